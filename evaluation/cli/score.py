"""`webbench score`."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.judging import JudgeFlags, judge_options
from evaluation.cli.terminal import progress_bar, warn
from evaluation.files.task_files import read_exclusions

if TYPE_CHECKING:
    from evaluation.core.verdicts import Verdict
    from evaluation.pipeline.scoring import ReadCounted, Report
    from evaluation.scoring.base import Scorer


@click.command()
@options.results_argument
@click.option("--tasks", "task_file", type=options.PATH, metavar="FILE", help="The tasks that should be there.")
@click.option("--trials", type=options.TRIALS, metavar="N", help="The trials that each task should have.")
@click.option("--exclude", type=options.PATH, metavar="FILE", help="A list of tasks to leave out.")
@click.option(
    "--scorer", metavar="NAME", help="rules, reported, exact-answer, harbor, one-driver, or a judge such as naveval."
)
@options.price_options
@judge_options(max_tokens=4096)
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
    **judge: Any,
) -> None:
    """Score RESULTS (a folder, zip or tar) without a database.

    Without --tasks and --trials, the results themselves say which tasks and how many trials there are.
    """
    from evaluation.core.environment import read_limits
    from evaluation.files.sources import open_source
    from evaluation.files.tables import TextFile
    from evaluation.pipeline.detection import detect_inputs
    from evaluation.pipeline.scoring import score_results

    prices = options.read_prices(input_price, output_price)
    limits = read_limits()
    with open_source(results, limits) as source:
        family, tasks = detect_inputs(source, task_file, warn)
        excluded = read_exclusions(TextFile.read(exclude, limits)) if exclude else {}
        with ExitStack() as reading:
            progress = reading.enter_context(progress_bar("Reading"))

            def judging(scorer: "Scorer", read_counted: Any) -> dict[str, "Verdict"]:
                reading.close()
                return _judge(JudgeFlags(**judge), scorer, read_counted)

            report = score_results(
                family,
                source,
                tasks=tasks,
                trials=trials,
                excluded=excluded,
                prices=prices,
                scorer_name=scorer,
                progress=progress,
                judging=judging,
            )
    show_report(report, as_json)


def show_report(report: "Report", as_json: bool) -> None:
    from evaluation.cli.score_tables import print_report

    warn(report.warnings)
    if as_json:
        click.echo(json.dumps(_as_json(report), indent=2, allow_nan=False))
    else:
        print_report(report)


def _judge(flags: JudgeFlags, scorer: "Scorer", read: "ReadCounted") -> dict[str, "Verdict"]:
    from evaluation.scoring.judges.methods import ScoringInput

    def list_attempts() -> Iterator[tuple[str, ScoringInput]]:
        for path, task, prepared in read():
            yield path, ScoringInput(task, prepared.evidence, prepared.read_image, flags.settings)

    verdicts: dict[str, Verdict] = {}
    flags.judge_all(scorer, list_attempts, lambda path, judged: verdicts.update({path: judged.verdict}))
    return verdicts


def _explain(report: "Report", task_id: str, trial: int) -> dict[str, Any]:
    verdict = report.verdicts.get((task_id, trial))
    if verdict is None or not (verdict.checks or verdict.caveat or report.scorer.method):
        return {}
    return verdict.model_dump(include={"reason", "checks"}) | ({"caveat": verdict.caveat} if verdict.caveat else {})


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
                **_explain(report, outcome.task_id, outcome.trial),
            }
            for outcome in report.outcomes
        ],
        "warnings": [str(warning) for warning in report.warnings],
    }
