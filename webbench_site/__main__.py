from webbench_site.cli import main

main(prog_name="webbench")
