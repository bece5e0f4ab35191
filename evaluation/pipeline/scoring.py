"""Scores a whole set of results with no database, for the commands and the Python API."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from evaluation.core.errors import InputError, Problem, count_of, name_some, printable
from evaluation.core.evidence import Evidence
from evaluation.core.progress import Progress, ignore_progress
from evaluation.core.tasks import ENDS_WHEN, Task, drop_retired, list_counted
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.family import Family
from evaluation.files.sources import Source
from evaluation.layouts.table import NO_TABLE_OPTIONS, TableOptions
from evaluation.pipeline.attempts import PreparedAttempt, describe_attempt, prepare_evidence, score_attempt
from evaluation.pipeline.reading import ResultsReader
from evaluation.pipeline.rows import EvidenceText, StepText, describe_evidence, list_steps
from evaluation.pipeline.summarising import summarise_submission
from evaluation.scoring.base import Scorer
from evaluation.scoring.undecided import INCOMPLETE_CAVEAT, UNDECIDED_CAVEAT
from evaluation.stats.outcomes import Outcome, Prices
from evaluation.stats.summaries import MOCK, Summary

# Reads the attempts that count afresh on each call, each with its result's path and its task.
ReadCounted = Callable[[], Iterable[tuple[str, Task, PreparedAttempt]]]
# Asks a model for the verdicts, and returns them by the result's path.
Judging = Callable[[Scorer, ReadCounted], dict[str, Verdict]]

_NOT_SCORED = Verdict(status=Status.UNSCORED, score=None)  # for an attempt at a task that is in no denominator


@dataclass(frozen=True)
class Report:
    """Holds a scored set of results. Its dictionaries of attempts are keyed by task id and trial."""

    family: Family
    scorer: Scorer
    outcomes: list[Outcome]
    summary: Summary
    breakdowns: dict[str, dict[str, Summary]]
    warnings: list[Problem]
    verdicts: dict[tuple[str, int], Verdict] = field(default_factory=dict)
    tasks: dict[str, Task] = field(default_factory=dict)  # those that count
    texts: dict[tuple[str, int], EvidenceText] = field(default_factory=dict)  # empty unless they were asked for
    steps: dict[tuple[str, int], list[StepText]] = field(default_factory=dict)  # likewise


def score_results(
    family: Family,
    source: Source,
    *,
    tasks: Sequence[Task] | None = None,
    trials: int | None = None,
    excluded: Collection[str] = (),
    prices: Prices | None = None,
    model: str = "",
    scorer_name: str | None = None,
    table: TableOptions = NO_TABLE_OPTIONS,
    progress: Progress = ignore_progress,
    judging: Judging | None = None,
    keeps_text: bool = False,
) -> Report:
    """Score and summarise results. Without `tasks` or `trials`, the results say what the denominator is.

    A judge is paid only once all the results have been read.
    """
    reader = ResultsReader(family, source, table=table)
    if own := reader.find_own_suite():
        if not tasks:
            tasks, adopted = family.adopt_suite(own)
            scorer_name = scorer_name or (None if table.verdicts else adopted.name)
        trials = trials or own.trials
    scorer = family.find_scorer(scorer_name) if scorer_name else reader.choose_scorer(tasks or ())
    reader.scorer_name, reader.known_tasks = scorer.name, tasks or ()
    given = family.tasks.index(tasks or ())
    described: dict[str, Outcome] = {}
    verdicts: dict[str, Verdict] = {}
    texts: dict[str, EvidenceText] = {}
    steps: dict[str, list[StepText]] = {}
    script_errors: dict[str, str] = {}
    for result in reader.read(progress):
        prepared = prepare_evidence(result)
        if not scorer_name and not described:
            scorer = next((each for each in family.scorers if each.claims(prepared.evidence)), scorer)
        key = family.tasks.match_id(result.task.id)
        task = given.get(key) or family.tasks.review(reader.own_tasks[key])
        if error := _find_script_error(task, prepared.evidence):
            script_errors[result.path] = error
        verdict = _NOT_SCORED if task.unscorable_reason else score_attempt(scorer, task, prepared)
        verdicts[result.path] = verdict.model_copy(update={"attachment": None})
        if keeps_text:
            texts[result.path] = describe_evidence(prepared.evidence, result.withheld, task.reference.gives_instruction)
            steps[result.path] = list_steps(prepared.evidence)
        described[result.path] = describe_attempt(task.id, result.trial, prepared.evidence, prices, model)

    left_out = {family.tasks.match_id(task_id) for task_id in excluded}
    tasks = [
        task
        for task in drop_retired(tasks or reader.list_own_tasks())
        if family.tasks.match_id(task.id) not in left_out
    ]
    if not tasks:
        raise InputError("Every task is excluded, so there is nothing to score")
    trials = trials or reader.trials
    match = reader.fit(tasks, trials)
    by_id = {task.id: task for task in list_counted(tasks)}

    def read_counted() -> Iterator[tuple[str, Task, PreparedAttempt]]:
        for path, task_id in match.task_ids.items():
            yield path, by_id[task_id], prepare_evidence(reader.read_one(path))

    if scorer.method and judging:
        verdicts |= judging(scorer, read_counted)
    paths = {(task_id, described[path].trial): path for path, task_id in match.task_ids.items()}
    counted = {place: verdicts[path] for place, path in paths.items()}
    scored = (described[path].with_verdict(verdicts[path]) for path in match.task_ids)
    summary = summarise_submission(family, tasks, trials, scored)
    warnings = match.warnings + _explain_unscored(scorer, counted.values(), had_tasks=bool(given))
    warnings += own.warn_of_revision(scorer.name, scorer.revision) if own else []
    warnings += _list_caveats(scorer, counted)
    if broken := [(task_id, script_errors[path]) for path, task_id in match.task_ids.items() if path in script_errors]:
        named = f"{count_of(len(broken), 'attempt')} ({name_some([*dict(broken)])})"
        warnings.append(Problem(f"A script of the task gave no value: {named}. The first: {printable(broken[0][1])}"))
    if summary.metrics.get("mock"):
        warnings.append(Problem(MOCK))
    return Report(
        family,
        scorer,
        summary.outcomes,
        summary.metrics,
        summary.breakdowns,
        warnings,
        verdicts=counted,
        tasks=by_id,
        texts={place: texts[path] for place, path in paths.items() if keeps_text},
        steps={place: steps[path] for place, path in paths.items() if keeps_text},
    )


def _find_script_error(task: Task, evidence: Evidence) -> str:
    keys = [*task.reference.scripts, ENDS_WHEN] if evidence.script_values else []
    return next((found.error for key in keys if (found := evidence.script_values.get(key)) and found.error), "")


def _list_caveats(scorer: Scorer, verdicts: Mapping[tuple[str, int], Verdict]) -> Iterator[Problem]:
    caveats = [(task_id, verdict.caveat) for (task_id, _), verdict in verdicts.items() if verdict.caveat]
    if scorer.reads_images:
        by_caveat = defaultdict(list)
        for task_id, caveat in caveats:
            by_caveat[caveat].append(task_id)
        for said, task_ids in by_caveat.items():
            count = f" ({count_of(len(task_ids), 'attempt')})" if len(task_ids) > 1 else ""
            yield Problem(f"{name_some([*dict.fromkeys(task_ids)])}: {said}{count}")
    for sentence, fault in ((UNDECIDED_CAVEAT, "redacted"), (INCOMPLETE_CAVEAT, "missing")):
        if undecided := [task_id for task_id, caveat in caveats if sentence in caveat]:
            named = f"{count_of(len(undecided), 'attempt')} ({name_some([*dict.fromkeys(undecided)])})"
            yield Problem(f"May have been right, but what was scored is partly {fault}: {named}")


def _explain_unscored(scorer: Scorer, verdicts: Collection[Verdict], *, had_tasks: bool) -> list[Problem]:
    reasons = [verdict.reason for verdict in verdicts if verdict.status is Status.UNSCORED]
    if scorer.provenance is Provenance.REPORTED and not scorer.reads_images:  # the results' own warnings say so
        return []
    advice = "" if had_tasks or scorer.method or scorer.reads_images else " Give --tasks, or a judge as --scorer."
    return [
        Problem(f"Unscored: {count_of(reasons.count(reason), 'attempt')}. {reason}{advice}")
        for reason in sorted({*reasons})[:5]
    ]
