"""What a family must provide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evaluation.downloads import SuiteSource
from evaluation.files.records import TextFile
from evaluation.layouts.base import Layout
from evaluation.outcomes import Outcome, group_outcomes
from evaluation.problems import InputError
from evaluation.scorers import Scorer
from evaluation.summaries import CRASHED, MISSING, Metric, Summary
from evaluation.task_rows import Columns
from evaluation.tasks import Task, drop_retired, natural_order

NO_VALUE = "(none)"


@dataclass(frozen=True)
class Facet:
    """A property of tasks by which results are broken down and boards are filtered."""

    key: str
    label: str


TRIAL = Facet("trial", "Trial")


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    layouts: tuple[Layout, ...]  # results in one of these are this family's, unless they name another
    facets: tuple[Facet, ...]
    metrics: tuple[Metric, ...]  # every figure besides the score, in reading order
    columns: tuple[Metric, ...]  # those that a board has room for
    curves: tuple[Metric, ...]  # figures keyed by k, a number of trials
    published: Metric  # the headline as upstream computes it
    scorers: tuple[Scorer, ...]  # the first is the default
    task_type: type[Task]
    task_columns: Columns
    task_parts: tuple[str, ...]  # the optional fields of a task and its reference that its files hold
    match_id: Callable[[str], str]  # gives the same key for every spelling of one task's id
    read_tasks: Callable[[TextFile], list[Task]]
    write_task: Callable[[Task], dict[str, Any]]  # one row of a task file
    read_exclusions: Callable[[TextFile], dict[str, str]]  # task id to reason
    sources: tuple[SuiteSource, ...]  # real suites that can be downloaded
    summarise: Callable[[Sequence[Outcome]], Summary]
    shared_layouts: tuple[Layout, ...] = ()  # those that other families' suites take too
    step_limit: Callable[[Task], int] | None = None  # if agents can be run on its tasks

    @property
    def breakdown_columns(self) -> tuple[Metric, ...]:
        """What stands beside the score in a table by facet or trial."""
        return (*self.columns[:2], CRASHED, MISSING)

    @property
    def readable_layouts(self) -> list[Layout]:
        """In the order in which they are looked for."""
        return [*(layout for layout in self.layouts if layout not in self.shared_layouts), *self.shared_layouts]

    @property
    def is_runnable(self) -> bool:
        return self.step_limit is not None

    def find_scorer(self, name: str | None = None) -> Scorer:
        scorer = next((scorer for scorer in self.scorers if name in (None, scorer.name)), None)
        if scorer is None:
            raise InputError(f"should be one of {', '.join(scorer.name for scorer in self.scorers)}", field="scorer")
        return scorer

    def choose_scorer(self, tasks: Sequence[Task]) -> Scorer:
        """The one that all the tasks were written for, else the default."""
        live = drop_retired(tasks)
        return next((scorer for scorer in self.scorers if live and all(map(scorer.fits, live))), self.scorers[0])

    def break_down(
        self, outcomes: Sequence[Outcome], task_facets: Mapping[str, Mapping[str, str]]
    ) -> dict[str, dict[str, Summary]]:
        """A summary for each value of each facet that the tasks have, and for each trial."""
        groups = {
            facet.key: _group_by_facet(outcomes, task_facets, facet)
            for facet in self.facets
            if any(facet.key in facets for facets in task_facets.values())
        }
        groups[TRIAL.key] = group_outcomes(outcomes, lambda outcome: str(outcome.trial))
        return {
            key: {value: self.summarise(group[value]) for value in sorted(group, key=natural_order)}
            for key, group in groups.items()
        }


def _group_by_facet(
    outcomes: Sequence[Outcome], task_facets: Mapping[str, Mapping[str, str]], facet: Facet
) -> dict[str, list[Outcome]]:
    return group_outcomes(outcomes, lambda outcome: task_facets[outcome.task_id].get(facet.key, NO_VALUE))
