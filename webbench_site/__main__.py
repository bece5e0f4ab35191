"""Runs the `webbench` command as `python -m webbench_site`."""

from webbench_site.cli import main

main(prog_name="webbench")
