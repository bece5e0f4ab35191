"""What a family must provide."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import filterfalse
from pathlib import Path
from typing import Any, Self

from evaluation.bundles.reading import BUNDLE
from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ImageFile, Result
from evaluation.core.tasks import Task, drop_retired, natural_order
from evaluation.files.downloads import SuiteSource
from evaluation.files.folders import Folder
from evaluation.files.tables import TextFile
from evaluation.files.task_files import Columns
from evaluation.kinds.cases import Outline
from evaluation.kinds.visual import VisualQuestionView
from evaluation.layouts import native, withholding
from evaluation.layouts.base import Layout, OwnSuite
from evaluation.running.runner import Runner
from evaluation.scoring.base import REPORTED, Scorer
from evaluation.stats.outcomes import Outcome, group_outcomes
from evaluation.stats.summaries import CRASHED, MISSING, UNAVAILABLE, Metric, Summary

NO_VALUE = "(none)"


@dataclass(frozen=True)
class Facet:
    """A property of tasks by which results are broken down and boards are filtered."""

    key: str
    label: str


TRIAL = Facet("trial", "Trial")


@dataclass(frozen=True)
class FoundSuite:
    """One of the suites in a publisher's folder."""

    slug: str
    name: str
    note: str  # which of the publisher's data it is
    tasks: list[Task]
    images: Mapping[str, ImageFile] = field(default_factory=dict)  # that its tasks name, by SHA-256


def name_suite(folder: Folder) -> tuple[str, str]:
    """A slug and a name, for a folder that gives none."""
    name = re.sub(r"(\.(zip|tar|gz|tgz))+$", "", Path(folder.locate()).resolve().name)
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:50] or "suite", name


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
    loose_layouts: tuple[Layout, ...] = ()  # too plain to tell a family by, so read only when it is known
    telling_columns: tuple[str, ...] = ()  # that only its task files have; by default the instruction's
    part_columns: tuple[Metric, ...] = ()  # for tables by facet; by default the first two columns
    breaks_down_board: bool = False  # its board also shows every entry by facet
    step_limit: Callable[[Task], int] | None = None  # if agents can be run on its tasks
    assumed_step_limit: int | None = None  # for results that do not say how an attempt ended
    runner: Runner | None = None  # if something other than an agent can
    read_suites: Callable[[Folder, Folder | None], list[FoundSuite]] = lambda _folder, _inputs: []
    explain_unscorable: Callable[[Task], str] = lambda _task: ""  # why no attempt at it can get a verdict
    list_requirements: Callable[[Task], list[str]] = lambda _task: []  # `reference.requirements`, in words
    write_result: Callable[[Result], Iterator[tuple[str, bytes]]] | None = None  # by default, as a trajectory
    list_cases: Callable[[Task], Sequence[Outline]] = lambda _task: ()  # if its tasks are made of cases
    levels: tuple[Metric, ...] = ()  # the score at each level of those
    strata: str | None = None  # a facet whose values weigh alike in the score, however many tasks each has
    profile: tuple[Metric, ...] = ()  # the score in each of those, for a chart
    partial_figures: tuple[str, ...] = ()  # paths to the groups in a summary that tell of some tasks and not all
    exhibit: Callable[[Task, Evidence | None, str], VisualQuestionView] | None = (
        None  # if a task is a screenshot; by scorer
    )
    name_alias: Callable[[Task], str | None] = lambda _task: None  # by which results with no ids know it
    claims_row: Callable[[Mapping[str, Any]], bool] = lambda _row: False  # of a task file, whatever its other columns

    @property
    def breakdown_columns(self) -> tuple[Metric, ...]:
        """What stands beside the score in a table by facet or trial."""
        return (*(self.part_columns or self.columns[:2]), CRASHED, MISSING)

    @property
    def readable_layouts(self) -> list[Layout]:
        """In the order in which they are looked for."""
        own = (layout for layout in self.layouts if layout not in self.shared_layouts)
        return [BUNDLE, *own, *self.shared_layouts, *self.loose_layouts]

    @property
    def runs_agents(self) -> bool:
        return self.step_limit is not None

    @property
    def is_runnable(self) -> bool:
        return self.runs_agents or self.runner is not None

    def is_partial(self, metric: Metric) -> bool:
        return metric.key.startswith(tuple(f"{path}." for path in self.partial_figures))

    def with_totals_only(self) -> Self:
        """For a reader who may not see verdicts."""
        names = ("metrics", "columns", "part_columns", "levels", "profile")
        kept: dict[str, Any] = {name: tuple(filterfalse(self.is_partial, getattr(self, name))) for name in names}
        return replace(self, **kept, breaks_down_board=False)

    def keep_totals(self, summary: Summary) -> Summary:
        """A copy whose `partial_figures` are empty."""
        return reduce(_empty_group, self.partial_figures, summary)

    def write_attempt(self, result: Result) -> Iterator[tuple[str, bytes]]:
        """As files that it reads back."""
        yield from self.write_result(result) if self.write_result else native.write_result(self.name, result)
        yield from withholding.write_note(result.withheld)

    def read_strata(self, task_facets: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
        """By task id."""
        return {key: facets.get(self.strata, NO_VALUE) for key, facets in task_facets.items()} if self.strata else {}

    def key_tasks(self, tasks: Sequence[Task]) -> dict[str, Task]:
        """By everything that results may call them."""
        aliases = {self.match_id(alias): task for task in tasks if (alias := self.name_alias(task))}
        return aliases | {self.match_id(task.id): task for task in tasks}

    def review_task(self, task: Task) -> Task:
        """With its `unscorable_reason` brought up to date."""
        return task.model_copy(update={"unscorable_reason": self.explain_unscorable(task)})

    def summarise_suite(self, outcomes: Sequence[Outcome], unscorable: int) -> Summary:
        """Unscorable tasks have no outcomes, so their number is added here."""
        return self.summarise(outcomes) | ({UNAVAILABLE.key: unscorable} if UNAVAILABLE in self.metrics else {})

    def find_scorer(self, name: str | None = None) -> Scorer:
        scorer = next((scorer for scorer in self.scorers if name in (None, scorer.name)), None)
        if scorer is None:
            raise InputError(f"should be one of {', '.join(scorer.name for scorer in self.scorers)}", field="scorer")
        return scorer

    def choose_scorer(self, tasks: Sequence[Task]) -> Scorer:
        """The one that all the tasks were written for, else the default."""
        live = drop_retired(tasks)
        return next((scorer for scorer in self.scorers if live and all(map(scorer.fits, live))), self.scorers[0])

    def adopt_suite(self, own: OwnSuite) -> tuple[list[Task], Scorer]:
        """Its tasks, checked as a file's are, and its scorer. If that cannot rule here, its verdicts are reported."""
        scorer = next((each for each in self.scorers if each.name == own.scorer_name and not each.method), None)
        if scorer is None or any(scorer.needs(part, own.withheld) for part in own.withheld):
            if REPORTED not in self.scorers or "verdicts" in own.withheld:
                lacks = f"its {' and '.join(own.withheld)} were withheld" if scorer else "its scorer is not known here"
                raise InputError(f"The bundle cannot be scored by itself, as {lacks}. Give --tasks, or a whole bundle")
            scorer = REPORTED
        return self.read_tasks(TextFile("tasks.jsonl", self.write_tasks(own.tasks))), scorer

    def write_tasks(self, tasks: Sequence[Task]) -> bytes:
        """As JSON Lines."""
        rows = ({key: cell for key, cell in self.write_task(task).items() if cell or cell == 0} for task in tasks)
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()

    def has_same_input(self, old: Task, new: Task) -> bool:
        """Whether an attempt at one is an attempt at the other: all that the agent was given is the same."""

        def given(task: Task) -> tuple[object, ...]:
            limit = self.step_limit(task) if self.step_limit else None
            stratum = task.facets.get(self.strata or "")
            return task.instruction, task.start_url, task.without_reference().manual, task.details, limit, stratum

        return given(old) == given(new)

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


def _empty_group(summary: Summary, path: str) -> Summary:
    name, _, rest = path.partition(".")
    return summary | {name: _empty_group(summary.get(name, {}), rest) if rest else {}}


def _group_by_facet(
    outcomes: Sequence[Outcome], task_facets: Mapping[str, Mapping[str, str]], facet: Facet
) -> dict[str, list[Outcome]]:
    return group_outcomes(outcomes, lambda outcome: task_facets[outcome.task_id].get(facet.key, NO_VALUE))
