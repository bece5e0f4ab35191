"""The `webbench view` command, which shows results on a temporary site."""

import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.cli import options
from evaluation.cli.table_options import table_options
from webbench_site.cli.serve import listen, open_site, port_option
from webbench_site.cli.temporary import temporary_site

if TYPE_CHECKING:
    from evaluation.layouts.table import TableOptions


@click.command()
@click.argument("results", type=options.PATH, nargs=-1, required=True)
@options.expected_options
@table_options
@port_option(default=0)
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
def view(
    results: tuple[Path, ...],
    task_file: Path | None,
    trials: int | None,
    table: "TableOptions",
    port: int,
    no_browser: bool,
) -> None:
    """Open RESULTS in the viewer, on a site of their own that lasts until you stop it. Several can be compared."""
    from webbench_site.supervisor import is_responding, supervise

    with listen(port) as listener, temporary_site(results, task_file, trials, table) as path:
        from leaderboard.jobs.worker import start_backfills

        port = listener.getsockname()[1]
        url = f"http://127.0.0.1:{port}{path}"

        def announce() -> bool:
            if not is_responding(port, "/healthz"):
                return False
            start_backfills()  # the viewer has no workers
            click.echo(f"The viewer is at {url} until you stop it with Ctrl+C.")
            if not no_browser:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            return True

        with open_site(listener) as site:
            supervise([site], announce)
