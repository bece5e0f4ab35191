"""The `webbench labels` commands, which import people's labels."""

from pathlib import Path

import click

from evaluation.cli import options
from evaluation.cli.terminal import warn


@click.group()
def labels() -> None:
    """Import people's labels, against which judges are measured."""


@labels.command("import")
@click.argument("file", type=options.PATH)
@click.option("--suite", required=True, metavar="SLUG", help="Its latest version's board is labelled.")
@click.option("--credit", required=True, metavar="TEXT", help="Who made the labels. It is public.")
@click.option("--agent", default="", metavar="NAME", help="For rows that name none.")
@click.option("--random-sample", is_flag=True, help="The labelled attempts were drawn at random.")
def import_file(file: Path, suite: str, credit: str, agent: str, random_sample: bool) -> None:
    """Import FILE: a table of task_id, agent, trial and label, or Online-Mind2Web's human_label.json."""
    from webbench_site.installation import find_site_url, start_django

    start_django()
    from django.conf import settings

    from evaluation.core.errors import count_of
    from evaluation.files.tables import TextFile
    from leaderboard.reviews.services import import_labels
    from leaderboard.suites.selectors.versions import find_version

    version = find_version(suite)
    if version is None:
        raise click.ClickException(f"There is no published suite called {suite}.")
    imported = import_labels(version, TextFile.read(file, settings.LIMITS), credit, sampled=random_sample, agent=agent)
    warn(imported.warnings)
    click.echo(f"Imported {count_of(imported.count, 'label')}.\n{find_site_url()}{version.scorer.get_absolute_url()}")
