"""The `webbench figures` command, which adds a publisher's own figures to a board's page."""

from pathlib import Path

import click

from evaluation.cli import options
from evaluation.cli.terminal import warn
from webbench_site.cli.suite import find_suite


@click.command()
@click.argument("file", type=options.PATH, required=False)
@click.option("--suite", "slug", required=True, metavar="SLUG", help="The suite whose board shows them.")
@click.option("--source", required=True, metavar="TEXT", help="Who published them, and when.")
@click.option("--link", default="", metavar="URL", help="Where they can be read.")
@click.option("--note", default="", metavar="TEXT", help="Their units, and how they were measured.")
@click.option("--show", "shown", multiple=True, metavar="HEADING", help="A column of figures to keep. Can be repeated.")
@click.option("--remove", is_flag=True, help="Remove this source's figures.")
def figures(file: Path | None, slug: str, source: str, link: str, note: str, shown: list[str], remove: bool) -> None:
    """Show FILE, a table with a row for each agent, below a board: unranked, as "published, no evidence here"."""
    from leaderboard.site_url import find_site_url
    from webbench_site.installation import start_django

    if remove == bool(file):
        raise click.UsageError("Give FILE or --remove.")
    start_django()
    from django.conf import settings

    from evaluation.core.errors import count_of
    from evaluation.curation.published_figures import read_figures
    from evaluation.files.tables import TextFile
    from leaderboard.figures.services import remove_figures, save_figures

    suite = find_suite(slug)
    if file is None:
        remove_figures(suite, source)
        click.echo("Removed.")
        return
    table = TextFile.read(file, settings.LIMITS)
    read = read_figures(table, shown)
    warn(table.warnings)
    save_figures(suite, read, source, link, note)
    click.echo(f"Added {count_of(len(read.rows), 'row')}, unranked.\n{find_site_url()}{suite.get_absolute_url()}")
