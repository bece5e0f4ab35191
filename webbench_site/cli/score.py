"""`webbench score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from webbench_site.cli import options
from webbench_site.cli.terminal import progress_bar, warn

if TYPE_CHECKING:
    from evaluation.reports import Report


@click.command()
@options.results_argument
@click.option("--tasks", "task_file", type=options.PATH, metavar="FILE", help="The tasks that should be there.")
@click.option("--trials", type=options.TRIALS, metavar="N", help="The trials that each task should have.")
@click.option("--exclude", type=options.PATH, metavar="FILE", help="A list of tasks to leave out.")
@click.option("--scorer", metavar="NAME", help="One of the family's scorers. Its first by default.")
@options.price_options
@options.json_option
def score(
    results: Path,
    task_file: Path | None,
    trials: int | None,
    exclude: Path | None,
    scorer: str | None,
    input_price: float | None,
    output_price: float | None,
    as_json: bool,
) -> None:
    """Score RESULTS (a folder, zip or tar) without a database.

    Without --tasks and --trials, the results themselves say which tasks and how many trials there are.
    """
    from evaluation.families.registry import detect_results
    from evaluation.files.records import TextFile
    from evaluation.files.sources import open_source
    from evaluation.reports import score_results
    from webbench_site.cli.score_tables import print_report
    from webbench_site.environment import read_limits

    prices, limits = options.read_prices(input_price, output_price), read_limits()
    with open_source(results, limits) as source:
        family = detect_results(source)
        tasks = family.read_tasks(TextFile.read(task_file, limits)) if task_file else None
        excluded = family.read_exclusions(TextFile.read(exclude, limits)) if exclude else {}
        with progress_bar("Reading") as progress:
            report = score_results(
                family,
                source,
                tasks=tasks,
                trials=trials,
                excluded=excluded,
                prices=prices,
                scorer_name=scorer,
                progress=progress,
            )
    warn(report.warnings)
    if as_json:
        click.echo(json.dumps(_as_json(report), indent=2, allow_nan=False))
    else:
        print_report(report)


def _as_json(report: "Report") -> dict[str, Any]:
    return {
        "family": report.family.name,
        "scorer": report.scorer.name,
        "metrics": report.summary,
        "breakdowns": report.breakdowns,
        "attempts": [
            {
                "task_id": outcome.task_id,
                "trial": outcome.trial,
                "status": outcome.status,
                "score": outcome.score,
            }
            for outcome in report.outcomes
        ],
        "warnings": [str(warning) for warning in report.warnings],
    }
