"""`webbench scan`."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evaluation.cli import options
from evaluation.cli.judging import JudgeFlags, judge_options
from evaluation.cli.table_options import table_options
from evaluation.cli.terminal import progress_bar, warn
from evaluation.core.errors import InputError, count_of

if TYPE_CHECKING:
    from evaluation.cli.scan_output import Findings
    from evaluation.layouts.table import TableOptions
    from evaluation.pipeline.scanning import Place
    from evaluation.scanning.base import ScanInput
    from evaluation.scanning.questions import ModelQuestion, QuestionResult


@click.command()
@options.results_argument
@options.expected_options
@click.option("--exclude", type=options.PATH, metavar="FILE", help="A list of tasks to leave out.")
@click.option("--scorer", metavar="NAME", help="For the pass rates: rules, reported, or another that needs no model.")
@table_options
@click.option("--scanner", "names", multiple=True, metavar="NAME", help="Run only this scanner. Can be repeated.")
@click.option("--question", "texts", multiple=True, metavar="TEXT", help="Ask a model this, for a yes or no. Likewise.")
@judge_options(max_tokens=4096, filters_requests=False)
@click.option("--all", "lists_all", is_flag=True, help="List every attempt with a finding, and not just five of each.")
@options.json_option
def scan(
    results: Path,
    task_file: Path | None,
    trials: int | None,
    exclude: Path | None,
    scorer: str | None,
    table: "TableOptions",
    names: tuple[str, ...],
    texts: tuple[str, ...],
    lists_all: bool,
    as_json: bool,
    **judge: Any,
) -> None:
    """Find what went wrong in RESULTS (a folder or an archive) without a database.

    It runs every scanner, asks a model each --question, and gives the pass rate with and without each finding.
    """
    from evaluation.cli.scan_output import Findings, describe_as_json, print_findings
    from evaluation.core.environment import read_limits
    from evaluation.files.sources import open_source
    from evaluation.files.tables import TextFile
    from evaluation.files.task_files import read_exclusions
    from evaluation.pipeline.detection import detect_inputs
    from evaluation.pipeline.scanning import read_scan_inputs
    from evaluation.pipeline.scoring import score_results
    from evaluation.registry import SCANNERS

    flags = JudgeFlags(**judge)
    if flags.estimate and not texts:
        raise click.UsageError("--estimate needs a --question. Scanners cost nothing.")
    scanners = [SCANNERS[name] for name in dict.fromkeys(names or SCANNERS)]
    questions = _read_questions(texts)
    limits = read_limits()
    with open_source(results, limits) as source:
        family, tasks = detect_inputs(source, task_file, warn, table)
        if family.evidence_kind != "trajectory":
            raise InputError(f"holds {family.name} results, which have no steps to scan", file=source.name)
        if scorer and family.find_scorer(scorer).method:
            raise click.UsageError(f"{scorer} is a judge, and scan judges nothing. Give its verdicts as --verdicts.")
        excluded = read_exclusions(TextFile.read(exclude, limits)) if exclude else {}
        with progress_bar("Reading") as progress:
            report = score_results(
                family,
                source,
                tasks=tasks,
                trials=trials,
                excluded=excluded,
                scorer_name=scorer,
                table=table,
                progress=progress,
            )
        asked, failed = _ask(flags, questions, lambda: read_scan_inputs(report, source, table)) if texts else ([], 0)
        scanned = [Findings(each.name, each.title, each.revision) for each in scanners]
        with progress_bar("Scanning") as progress:
            for place, attempt in read_scan_inputs(report, source, table, progress):
                for scanner, findings in zip(scanners, scanned, strict=True):
                    findings.by_place[place] = scanner.scan(attempt)
    warn(report.warnings)
    if as_json:
        click.echo(json.dumps(describe_as_json(report, scanned + asked), indent=2, allow_nan=False))
    else:
        print_findings(report, scanned + asked, lists_all)
    if failed:
        raise InputError(f"The model gave no answer to {count_of(failed, 'call')}. Run it again to retry only those")


def _read_questions(texts: Iterable[str]) -> list["ModelQuestion"]:
    if not texts:
        return []
    from evaluation.scanning.questions import ModelQuestion  # it imports the model's client, which is slow

    return [ModelQuestion(text) for text in dict.fromkeys(texts)]


def _ask(
    flags: JudgeFlags, questions: list["ModelQuestion"], read: Callable[[], Iterable[tuple["Place", "ScanInput"]]]
) -> tuple[list["Findings"], int]:
    """Ask every question of every attempt, under one cap. Return the findings, and the number of calls that failed."""
    from evaluation.cli.scan_output import Findings
    from evaluation.scanning.questions import QUESTION_REVISION

    asked = [Findings(f"question-{n}", each.text, QUESTION_REVISION) for n, each in enumerate(questions, start=1)]
    failed = 0

    def list_items() -> Iterator[tuple[tuple[Findings, "Place"], tuple["ModelQuestion", "ScanInput"]]]:
        for place, attempt in read():
            for question, findings in zip(questions, asked, strict=True):
                yield (findings, place), (question, attempt)

    def record(key: tuple[Findings, "Place"], result: "QuestionResult") -> None:
        nonlocal failed
        findings, place = key
        findings.by_place[place] = result.finding
        failed += result.failed

    flags.ask_all(
        "A question",
        list_items,
        lambda estimate, item: estimate.add_questions(item[0].list_calls(item[1]), is_new=item[0] is questions[0]),
        lambda client, item: item[0].ask(client, item[1], flags.settings),
        record,
    )
    return asked, failed
