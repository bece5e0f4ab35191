"""The commands `webbench import` and `webbench labels import`, which store results and people's labels."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evaluation.cli import options
from evaluation.cli.table_options import table_options
from evaluation.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from evaluation.layouts.table import TableOptions


@click.command("import")
@options.results_argument
@click.option("--suite", required=True, metavar="SLUG", help="The suite to add to. It is created if it is new.")
@click.option("--agent", required=True, metavar="NAME", help="The agent's name on the board.")
@click.option("--model", default="", metavar="NAME", help="The model that the agent used.")
@click.option("--tasks", "task_file", type=options.PATH, metavar="FILE", help="A new suite's tasks.")
@click.option("--trials", type=options.TRIALS, metavar="N", help="A new suite's trials for each task.")
@table_options
@options.price_options
@click.option("--queue", is_flag=True, help="Check the results, then leave the work to a worker and return.")
@options.json_option
def import_results(
    results: Path,
    suite: str,
    agent: str,
    model: str,
    task_file: Path | None,
    trials: int | None,
    table: "TableOptions",
    input_price: float | None,
    output_price: float | None,
    queue: bool,
    as_json: bool,
) -> None:
    """Store, score and publish RESULTS (a folder, an archive or a table) on this installation.

    It works with or without a server running. Importing the same results again adds nothing.
    """
    from leaderboard.site_url import find_site_url
    from webbench_site.installation import start_django

    options.read_prices(input_price, output_price)
    start_django()
    from evaluation.cli.score_tables import describe_score
    from leaderboard.jobs.services import dispatch
    from leaderboard.submissions.services import imports
    from leaderboard.submissions.services.details import Details

    details = Details.read(agent=agent, model=model, input_price_usd=input_price, output_price_usd=output_price)
    target = imports.Target(suite, task_file, trials, table=table)
    start = imports.queue_results if queue else imports.import_results
    with progress_bar("Reading") as progress:
        imported = start(results, target, details, progress)
    warn(imported.warnings)
    submission = imported.submission
    if not queue:
        with progress_bar("Scoring") as progress:
            dispatch.finish_here(submission, progress)

    standing = submission.standing
    url = find_site_url() + submission.get_absolute_url()
    if as_json:
        printed = {"id": submission.pk, "created": imported.created, "state": submission.state, "url": url}
        click.echo(json.dumps(printed | {"metrics": standing.summary if standing else None}, indent=2))
        return
    outcome = describe_score(standing.summary) if standing else "queued for a worker"
    click.echo(f"{'Imported' if imported.created else 'Already imported'} {submission.agent}: {outcome}\n{url}")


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
    from leaderboard.site_url import find_site_url
    from webbench_site.installation import start_django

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
