"""The `webbench export` command, which writes a static site."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.cli import options
from evaluation.cli.table_options import table_options
from evaluation.cli.terminal import progress_bar
from evaluation.core.errors import count_of
from evaluation.core.limits import format_size
from webbench_site.cli.starting import start_installation
from webbench_site.cli.temporary import temporary_site

if TYPE_CHECKING:
    from evaluation.layouts.table import TableOptions
    from leaderboard.copies.static_site import Exported, Screenshots

_HOST_LIMIT_BYTES = 10**9  # of a site on GitHub Pages


@click.command()
@click.argument("results", type=options.PATH, nargs=-1)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="DIR",
    help="Only what changed there is written again.",
)
@click.option("--suite", "slugs", multiple=True, metavar="SLUG", help="A suite to export. With RESULTS, their name.")
@click.option(
    "--screenshots",
    type=click.Choice(["full", "small", "none"]),
    default="full",
    show_default=True,
    help="Small ones are JPEGs of up to 800 pixels.",
)
@click.option("--base-url", default="", metavar="URL", help="Where it will be, for previews, feeds and citations.")
@click.option("--archives", is_flag=True, help="Add each bundle, and each attempt's zip and HAR file.")
@options.expected_options
@table_options
def export(
    results: tuple[Path, ...],
    output: Path,
    slugs: tuple[str, ...],
    screenshots: "Screenshots",
    base_url: str,
    archives: bool,
    task_file: Path | None,
    trials: int | None,
    table: "TableOptions",
) -> None:
    """Write RESULTS, or this installation's published suites, as a site for any static host."""
    if base_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~%-]*)?", base_url):
        raise click.UsageError("--base-url should be like https://example.github.io/board/")
    if results and len(slugs) > 1:
        raise click.UsageError("RESULTS make one suite, so give --suite once.")
    if not results and (task_file or trials or table.verdicts):
        raise click.UsageError("--tasks, --trials and --verdicts are for RESULTS.")
    with ExitStack() as stack:
        if results:
            stack.enter_context(temporary_site(results, task_file, trials, table, "".join(slugs) or "Results"))
        else:
            start_installation()
        from leaderboard.copies.static_site import export_site
        from leaderboard.jobs.services import backfills

        backfills.run_all()  # for the findings
        with progress_bar("Exporting") as progress:
            exported = export_site(
                () if results else slugs,
                output,
                screenshots=screenshots,
                base_url=base_url,
                with_archives=archives,
                progress=progress,
            )
    _report(exported, output, screenshots)


def _report(exported: "Exported", output: Path, screenshots: str) -> None:
    total = sum(exported.sizes.values())
    pictures = sum(size for name, size in exported.sizes.items() if name.startswith("media/"))
    click.echo(f"The site is at {output / 'index.html'}.")
    click.echo(
        f"It has {count_of(len(exported.sizes), 'file')} and takes {format_size(total)}, of which screenshots are "
        f"{format_size(pictures)}. The largest file takes {format_size(max(exported.sizes.values()))}."
    )
    click.echo(f"Wrote {count_of(exported.written, 'file')}, and removed {exported.removed:,}.")
    if total > _HOST_LIMIT_BYTES:
        smaller = {"full": "--screenshots small", "small": "--screenshots none"}.get(screenshots, "fewer suites")
        click.echo(f"That is over the 1 GB that GitHub Pages allows. Try {smaller}.", err=True)
