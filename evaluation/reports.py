"""Scoring results where they lie, with no database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evaluation.evidence import Evidence
from evaluation.families.base import Family
from evaluation.files.sources import Source
from evaluation.outcomes import Outcome, Prices, fill_missing
from evaluation.problems import InputError, Problem
from evaluation.results import Inventory, Progress, ignore_progress
from evaluation.scorers import Scorer
from evaluation.summaries import Summary
from evaluation.tasks import Task, drop_retired
from evaluation.verdicts import Provenance, Verdict


@dataclass(frozen=True)
class Report:
    family: Family
    scorer: Scorer
    outcomes: list[Outcome]
    summary: Summary
    breakdowns: dict[str, dict[str, Summary]]
    warnings: list[Problem]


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
) -> Report:
    """Without `tasks` or `trials`, the results say what the denominator is."""
    scorer = family.find_scorer(scorer_name) if scorer_name else family.choose_scorer(tasks or ())
    inventory = Inventory(family, source, scorer.name)
    given = {family.match_id(task.id): task for task in tasks or ()}
    found = {}
    for result in inventory.read(progress):
        task = given.get(family.match_id(result.task.id), result.task)
        verdict = scorer.score(task, result.evidence)
        found[result.path] = _make_outcome(task, result.trial, result.evidence, verdict, prices)

    left_out = {family.match_id(task_id) for task_id in excluded}
    tasks = [task for task in drop_retired(tasks or inventory.tasks) if family.match_id(task.id) not in left_out]
    if not tasks:
        raise InputError("Every task is excluded, so there is nothing to score")
    trials = trials or inventory.trials
    fit = inventory.fit(tasks, trials)
    counted = (found[path]._replace(task_id=task_id) for path, task_id in fit.task_ids.items())
    outcomes = fill_missing(counted, [task.id for task in tasks], trials)
    breakdowns = family.break_down(outcomes, {task.id: task.facets for task in tasks})
    warnings = fit.warnings
    if not given and scorer.provenance is not Provenance.REPORTED and any(o.score is None for o in outcomes):
        warnings = [*warnings, Problem("Results do not hold their tasks' rules or references. Give --tasks")]
    return Report(family, scorer, outcomes, family.summarise(outcomes), breakdowns, warnings)


def _make_outcome(task: Task, trial: int, evidence: Evidence, verdict: Verdict, prices: Prices | None) -> Outcome:
    return Outcome(
        task_id=task.id,
        trial=trial,
        status=verdict.status,
        score=verdict.score,
        claimed_success=evidence.claimed_success,
        duration_s=evidence.duration_s,
        steps=evidence.step_count,
        input_tokens=evidence.input_tokens,
        output_tokens=evidence.output_tokens,
        cost_usd=prices.cost_usd(evidence.input_tokens, evidence.output_tokens) if prices else None,
        measures=verdict.measures,
        ending=evidence.ending,
        blocked=evidence.blocked,
    )
