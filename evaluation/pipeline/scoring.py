"""Scoring results where they lie, with no database."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from evaluation.core.errors import InputError, Problem, count_of
from evaluation.core.evidence import Evidence, Result
from evaluation.core.progress import Progress, ignore_progress
from evaluation.core.tasks import Task, drop_retired, list_counted
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.family import Family
from evaluation.files.sources import Source
from evaluation.pipeline.reading import ResultsReader, find_own_suite
from evaluation.scoring.base import Scorer
from evaluation.stats.outcomes import Outcome, Prices, fill_missing
from evaluation.stats.summaries import MOCK, Summary

# Gives each result's verdict by its path. It is handed a way to read the results that count, as often as it needs.
Judging = Callable[[Scorer, Callable[[], Iterable[tuple[Task, Result]]]], dict[str, Verdict]]


@dataclass(frozen=True)
class Report:
    family: Family
    scorer: Scorer
    outcomes: list[Outcome]
    summary: Summary
    breakdowns: dict[str, dict[str, Summary]]
    warnings: list[Problem]
    verdicts: dict[tuple[str, int], Verdict] = field(default_factory=dict)  # by task id and trial
    tasks: dict[str, Task] = field(default_factory=dict)  # those that count


def score_results(
    family: Family,
    source: Source,
    *,
    tasks: Sequence[Task] | None = None,
    trials: int | None = None,
    excluded: Collection[str] = (),
    prices: Prices | None = None,
    scorer_name: str | None = None,
    progress: Progress = ignore_progress,
    judging: Judging | None = None,
) -> Report:
    """Without `tasks` or `trials`, the results say what the denominator is. A judge is paid only once all are read."""
    if own := find_own_suite(family, source):
        if not tasks:
            tasks, adopted = family.adopt_suite(own)
            scorer_name = scorer_name or adopted.name
        trials = trials or own.trials
    scorer = family.find_scorer(scorer_name) if scorer_name else family.choose_scorer(tasks or ())
    inventory = ResultsReader(family, source, scorer.name)
    given = family.tasks.index(tasks or ())
    found, verdicts = dict[str, Outcome](), dict[str, Verdict]()
    for result in inventory.read(progress):
        if not scorer_name and not found:
            scorer = next((each for each in family.scorers if each.claims(result.evidence)), scorer)
        task = given.get(family.tasks.match_id(result.task.id), result.task)
        verdict = scorer.score(task, result.evidence, result.images.__getitem__)
        verdicts[result.path] = verdict.model_copy(update={"reading": None, "tally": None})
        found[result.path] = describe_evidence(result.trial, result.evidence, prices)

    left_out = {family.tasks.match_id(task_id) for task_id in excluded}
    tasks = [
        task
        for task in drop_retired(tasks or inventory.list_own_tasks())
        if family.tasks.match_id(task.id) not in left_out
    ]
    if not tasks:
        raise InputError("Every task is excluded, so there is nothing to score")
    trials = trials or inventory.trials
    fit, by_id = inventory.fit(tasks, trials), {task.id: task for task in list_counted(tasks)}

    def read_counted() -> Iterator[tuple[Task, Result]]:
        return ((by_id[task_id], inventory.read_one(path)) for path, task_id in fit.task_ids.items())

    if scorer.method and judging:
        verdicts |= judging(scorer, read_counted)
    counted = {(task_id, found[path].trial): verdicts[path] for path, task_id in fit.task_ids.items()}
    scored = (_rule(found[path], task_id, verdicts[path]) for path, task_id in fit.task_ids.items())
    facets, sizes = (
        {key: task.facets for key, task in by_id.items()},
        {key: task.sizes for key, task in by_id.items() if task.sizes},
    )
    outcomes = fill_missing(scored, list(by_id), trials, sizes, family.metrics.read_strata(facets))
    breakdowns = family.break_down(outcomes, facets)
    warnings = fit.warnings + _explain_unscored(scorer, counted.values(), had_tasks=bool(given))
    warnings += [
        Problem(f"{task_id}: {verdict.caveat}")
        for (task_id, _), verdict in counted.items()
        if scorer.reads_images and verdict.caveat
    ]
    summary = family.summarise_suite(outcomes, len(tasks) - len(by_id))
    if summary.get("mock"):
        warnings.append(Problem(MOCK))
    return Report(family, scorer, outcomes, summary, breakdowns, warnings, counted, by_id)


def _explain_unscored(scorer: Scorer, verdicts: Collection[Verdict], *, had_tasks: bool) -> list[Problem]:
    reasons = [verdict.reason for verdict in verdicts if verdict.status is Status.UNSCORED]
    if scorer.provenance is Provenance.REPORTED and not scorer.reads_images:  # the results' own warnings say so
        return []
    advice = "" if had_tasks or scorer.method or scorer.reads_images else " Give --tasks, or a judge as --scorer."
    return [
        Problem(f"Unscored: {count_of(reasons.count(reason), 'attempt')}. {reason}{advice}")
        for reason in sorted({*reasons})[:5]
    ]


def _rule(outcome: Outcome, task_id: str, verdict: Verdict) -> Outcome:
    return outcome._replace(task_id=task_id, status=verdict.status, score=verdict.score, measures=verdict.measures)


def describe_evidence(trial: int, evidence: Evidence, prices: Prices | None) -> Outcome:
    priced = prices.cost_usd(evidence.input_tokens, evidence.output_tokens) if prices else None
    return Outcome(
        task_id="",
        trial=trial,
        status=Status.UNSCORED,
        score=None,
        claimed_success=evidence.claimed_success,
        duration_s=evidence.duration_s,
        steps=evidence.step_count,
        input_tokens=evidence.input_tokens,
        output_tokens=evidence.output_tokens,
        cost_usd=priced if evidence.cost_usd is None else evidence.cost_usd,
        ending=evidence.ending,
        blocked=evidence.blocked,
        looped=evidence.looped,
    )
