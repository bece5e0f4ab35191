"""Turns the outcomes of a submission's attempts into its metrics, in the same way for commands, sites and bundles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evaluation.core.tasks import Task
from evaluation.family import Family
from evaluation.stats.outcomes import Outcome, fill_missing
from evaluation.stats.summaries import Summary


class TaskOutline(NamedTuple):
    """Holds the fields of a task that a summary needs, for a caller that would rather not load whole tasks."""

    id: str
    facets: dict[str, str]
    sizes: dict[str, int]
    unscorable_reason: str


@dataclass(frozen=True)
class SubmissionSummary:
    """Holds a submission's metrics and the outcomes that they were computed from."""

    outcomes: list[Outcome]  # one for every counted task and trial, in task order
    metrics: Summary
    breakdowns: dict[str, dict[str, Summary]]  # by facet, and then by the facet's value


def summarise_submission(
    family: Family, tasks: Sequence[Task | TaskOutline], trials: int, outcomes: Iterable[Outcome]
) -> SubmissionSummary:
    """Summarise the outcomes over every task and trial, counting those without an outcome as missing.

    `tasks` are all but the retired ones. Those that cannot be scored are counted apart, outside the denominator.
    """
    counted = [task for task in tasks if not task.unscorable_reason]
    facets = {task.id: task.facets for task in counted}
    sizes = {task.id: task.sizes for task in counted if task.sizes}
    filled = fill_missing(outcomes, list(facets), trials, sizes, family.metrics.read_strata(facets))
    metrics = family.summarise_suite(filled, len(tasks) - len(counted))
    return SubmissionSummary(filled, metrics, family.break_down(filled, facets))
