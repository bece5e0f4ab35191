"""`webbench score`."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.gates import Gates, gate_options
from evaluation.cli.judging import JudgeFlags, judge_options
from evaluation.cli.table_options import table_options
from evaluation.cli.terminal import progress_bar, warn
from evaluation.files.task_files import read_exclusions

if TYPE_CHECKING:
    from evaluation.core.verdicts import Verdict
    from evaluation.layouts.table import TableOptions
    from evaluation.pipeline.scoring import ReadCounted, Report
    from evaluation.scoring.base import Scorer


@click.command()
@options.results_argument
@options.expected_options
@click.option("--exclude", type=options.PATH, metavar="FILE", help="A list of tasks to leave out.")
@click.option(
    "--scorer", metavar="NAME", help="rules, reported, exact-answer, harbor, one-driver, or a judge such as naveval."
)
@table_options
@options.price_options
@click.option("--agent-model", default="", metavar="NAME", help=options.AGENT_MODEL_HELP)
@judge_options(max_tokens=4096)
@gate_options
@options.json_option
def score(
    results: Path,
    task_file: Path | None,
    trials: int | None,
    exclude: Path | None,
    scorer: str | None,
    table: "TableOptions",
    input_price: float | None,
    output_price: float | None,
    agent_model: str,
    gates: Gates,
    as_json: bool,
    **judge: Any,
) -> None:
    """Score RESULTS (a folder, an archive or a table) without a database.

    Without --tasks and --trials, the results themselves say which tasks and how many trials there are.
    """
    from evaluation.core.environment import read_limits
    from evaluation.files.sources import open_source
    from evaluation.files.tables import TextFile
    from evaluation.pipeline.detection import detect_inputs
    from evaluation.pipeline.scoring import score_results

    if judge["estimate"] and gates.min_score is not None:
        raise click.UsageError("--estimate gives no score to hold against --min-score.")
    prices = options.read_prices(input_price, output_price)
    limits = read_limits()
    with open_source(results, limits) as source:
        family, tasks = detect_inputs(source, task_file, warn, table)
        is_judged = scorer and family.find_scorer(scorer).method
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
                model=agent_model or ("" if is_judged else judge["model"] or ""),
                scorer_name=scorer,
                table=table,
                progress=progress,
                judging=judging,
            )
    show_report(report, as_json, gates.as_json(report.summary))
    gates.finish_scoring(source.name, report)


def show_report(report: "Report", as_json: bool, more_json: dict[str, Any] | None = None) -> None:
    from evaluation.cli.score_tables import print_report

    warn(report.warnings)
    if as_json:
        click.echo(json.dumps(_as_json(report) | (more_json or {}), indent=2, allow_nan=False))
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
