"""Defines a family, which is one kind of benchmark: its tasks, its metrics, and how results are read and scored."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, Self

from evaluation.bundles.reading import BUNDLE
from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ImageFile, Result, Trajectory
from evaluation.core.facet_order import NO_VALUE as NO_VALUE
from evaluation.core.tasks import Task, drop_retired, natural_order, unify_facets
from evaluation.files.archive_names import strip_archive_ending
from evaluation.files.downloads import SuiteSource
from evaluation.files.folders import Folder
from evaluation.files.tables import TextFile
from evaluation.files.task_files import Columns
from evaluation.layouts import native
from evaluation.layouts.base import Layout, OwnSuite
from evaluation.registry import LAYOUTS, SCORERS
from evaluation.running.runner import Runner
from evaluation.scoring.base import REPORTED, Scorer
from evaluation.stats.outcomes import Outcome, group_outcomes
from evaluation.stats.summaries import CRASHED, MISSING, UNAVAILABLE, Metric, Summary


@dataclass(frozen=True)
class Facet:
    """Names a property of tasks by which results are broken down and boards are filtered."""

    key: str
    label: str


TRIAL = Facet("trial", "Trial")


@dataclass(frozen=True)
class FoundSuite:
    """Holds a suite that was found in a publisher's folder."""

    slug: str
    name: str
    note: str  # which of the publisher's data it is
    tasks: list[Task]
    images: Mapping[str, ImageFile] = field(default_factory=dict)  # that its tasks name, by SHA-256
    scorer_name: str | None = None  # set if the folder says which scorer its tasks are for


def name_suite(folder: Folder) -> tuple[str, str]:
    """Return a slug and a name for the suite in a folder that gives neither."""
    name = strip_archive_ending(Path(folder.locate()).resolve().name)
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")[:50] or "suite", name


@dataclass(frozen=True, kw_only=True)
class TaskFormat:
    """Says how a family's tasks are read from files, written back and matched to results."""

    columns: Columns  # each field of a task file, with the headings that it may have
    read: Callable[[TextFile], list[Task]]
    write_row: Callable[[Task], dict[str, Any]]
    parts: tuple[str, ...] = ()  # the optional fields of a task and its reference that its files hold
    match_id: Callable[[str], str] = str.casefold  # gives the same key for every spelling of one task's id
    find_alias: Callable[[Task], str | None] = lambda _task: None  # what results without ids call a task
    telling_columns: tuple[str, ...] = ()  # those that only this family's files have; by default the instruction's
    claims_row: Callable[[Mapping[str, Any]], bool] = lambda _row: False  # recognises a row, whatever its columns
    sources: tuple[SuiteSource, ...] = ()  # published suites that can be downloaded by name
    read_suites: Callable[[Folder, Folder | None], list[FoundSuite]] = lambda _folder, _inputs: []
    explain_unscorable: Callable[[Task], str] = lambda _task: ""  # says why no attempt at a task can get a verdict
    list_requirements: Callable[[Task], list[str]] = lambda _task: []  # puts `reference.requirements` in words
    step_limit: Callable[[Task], int] | None = None  # set if browsing agents can be run on the tasks

    def load(self, file: TextFile) -> list[Task]:
        """Read a user's task file. Unlike `read`, this makes "hard" and "Hard" one level."""
        return unify_facets(self.read(file))

    def make_row(self, task: Task) -> dict[str, Any]:
        """Return a task's row, with the two columns that every family has."""
        return self.write_row(task) | {"tags": task.tags, "retired_reason": task.retired_reason}

    def write(self, tasks: Sequence[Task]) -> bytes:
        """Return the tasks as JSON Lines."""
        rows = ({key: cell for key, cell in self.make_row(task).items() if cell or cell == 0} for task in tasks)
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()

    def index(self, tasks: Sequence[Task]) -> dict[str, Task]:
        """Return the tasks, keyed by every id and alias that results may use for them."""
        aliases = {self.match_id(alias): task for task in tasks if (alias := self.find_alias(task))}
        return aliases | {self.match_id(task.id): task for task in tasks}

    def review(self, task: Task) -> Task:
        """Return the task with its `unscorable_reason` brought up to date."""
        return task.model_copy(update={"unscorable_reason": self.explain_unscorable(task)})


@dataclass(frozen=True, kw_only=True)
class MetricSet:
    """Says how a family's outcomes are summarised, and which metrics its pages show."""

    summarise: Callable[[Sequence[Outcome]], Summary]
    published: Metric  # the headline as the benchmark's publisher computes it
    all: tuple[Metric, ...]  # every metric besides the score, in reading order
    columns: tuple[Metric, ...] = ()  # those that a board has room for
    part_columns: tuple[Metric, ...] = ()  # those for tables by facet; by default the first two columns
    curves: tuple[Metric, ...] = ()  # metrics keyed by k, a number of trials
    levels: tuple[Metric, ...] = ()  # the score at each level of case, if tasks are made of cases
    strata: str | None = None  # a facet whose values weigh alike in the score, however many tasks each has
    profile: tuple[Metric, ...] = ()  # the score in each stratum, for a chart
    partial_groups: tuple[str, ...] = ()  # paths to the groups in a summary that cover only some of the tasks
    breaks_down_board: bool = False  # accepted from plugins and not read: every board shows its entries by facet
    assumed_step_limit: int | None = None  # explains failures in results that do not say how an attempt ended

    @property
    def breakdown_columns(self) -> tuple[Metric, ...]:
        """Return the metrics that are shown beside the score in a table by facet or trial."""
        return (*(self.part_columns or self.columns[:2]), CRASHED, MISSING)

    def without_partial(self) -> Self:
        """Return only the metrics that cover all tasks, for a reader who may not see single verdicts."""
        prefixes = tuple(f"{path}." for path in self.partial_groups)
        kept: dict[str, Any] = {
            name: tuple(metric for metric in getattr(self, name) if not metric.key.startswith(prefixes))
            for name in ("all", "columns", "part_columns", "levels", "profile")
        }
        return replace(self, **kept)

    def keep_totals(self, summary: Summary) -> Summary:
        """Return a copy of a summary in which the `partial_groups` are empty."""
        return reduce(_empty_group, self.partial_groups, summary)

    def read_strata(self, task_facets: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
        """Return each task's stratum by its id, or nothing if all tasks weigh alike."""
        return {key: facets.get(self.strata, NO_VALUE) for key, facets in task_facets.items()} if self.strata else {}


@dataclass(frozen=True, kw_only=True)
class Family:
    """Describes a kind of benchmark. Commands, workers and pages know a family only through this record."""

    name: str
    title: str
    evidence_kind: str  # its name in `registry.EVIDENCE_KINDS`
    tasks: TaskFormat
    metrics: MetricSet
    facets: tuple[Facet, ...] = ()
    own_layouts: tuple[Layout, ...] = ()  # results in one of these are this family's, unless they name another
    own_scorers: tuple[Scorer, ...] = ()  # the first is the default
    runner: Runner[Any] | None = None  # set if entrants can be run on its tasks
    write_result: Callable[[Result], Iterator[tuple[str, bytes]]] | None = None  # by default, in Webbench's layout
    # Lays out a task for a viewer, given the evidence and the scorer's name. The kind says what it returns.
    describe_task: Callable[[Task, Evidence | None, str], Any] = lambda _task, _evidence, _scorer_name: None
    # Corrects what a harness is known to record wrongly. It is applied on reading, so stored evidence keeps its hash.
    correct_trajectory: Callable[[Trajectory], Trajectory] = lambda trajectory: trajectory

    @cached_property
    def layouts(self) -> list[Layout]:
        """Return every layout that this family reads, in the order in which they are looked for."""
        shared = [layout for layout in LAYOUTS.values() if layout.evidence_kind == self.evidence_kind]
        own = [layout for layout in self.own_layouts if layout not in shared]
        written = [] if self.write_result or native.NATIVE in (*own, *shared) else [native.NATIVE]
        return sorted([BUNDLE, *own, *shared, *written], key=lambda layout: (layout.is_last_resort, layout.is_loose))

    @property
    def takes_verdicts(self) -> bool:
        """Return whether a table's verdicts can be its score."""
        return REPORTED in self.scorers

    @cached_property
    def scorers(self) -> list[Scorer]:
        """Return the family's own scorers, and then the registered ones for its kind of evidence."""
        own = {scorer.name for scorer in self.own_scorers}
        shared = (each for each in SCORERS.values() if each.evidence_kind == self.evidence_kind)
        return [*self.own_scorers, *(scorer for scorer in shared if scorer.name not in own)]

    def with_totals_only(self) -> Self:
        """Return the family as a reader who may not see single verdicts gets it."""
        return replace(self, metrics=self.metrics.without_partial())

    def write_attempt(self, result: Result) -> Iterator[tuple[str, bytes]]:
        """Yield the names and contents of files from which this family reads the attempt back."""
        yield from self.write_result(result) if self.write_result else native.write_result(self.name, result)
        yield from native.write_note(result.withheld)

    def summarise_suite(self, outcomes: Sequence[Outcome], unscorable: int) -> Summary:
        """Summarise a whole suite's outcomes. Unscorable tasks have none, so their number is added here."""
        counted = {UNAVAILABLE.key: unscorable} if UNAVAILABLE in self.metrics.all else {}
        return self.metrics.summarise(outcomes) | counted

    def find_scorer(self, name: str | None = None) -> Scorer:
        if not self.scorers:
            raise InputError(f"The family {self.name} has no scorer that can be loaded. `webbench doctor` may say why")
        scorer = next((scorer for scorer in self.scorers if name in (None, scorer.name)), None)
        if scorer is None:
            raise InputError(f"should be one of {', '.join(scorer.name for scorer in self.scorers)}", field="scorer")
        return scorer

    def get_scorer(self, name: str) -> Scorer | None:
        """Return the latest revision of a scorer, or None if it is not installed."""
        return next((scorer for scorer in self.scorers if scorer.name == name), None)

    def choose_scorer(self, tasks: Sequence[Task]) -> Scorer:
        """Return the scorer that all the tasks were written for, or else the default."""
        live = drop_retired(tasks)
        return next((scorer for scorer in self.scorers if live and all(map(scorer.fits, live))), self.find_scorer())

    def adopt_suite(self, own: OwnSuite) -> tuple[list[Task], Scorer]:
        """Return the tasks and scorer of a bundle. If that scorer cannot run here, its verdicts count as reported."""
        scorer = next((each for each in self.scorers if each.name == own.scorer_name and not each.method), None)
        if scorer is None or any(scorer.needs(part, own.withheld) for part in own.withheld):
            if REPORTED not in self.scorers or "verdicts" in own.withheld:
                lacks = f"its {' and '.join(own.withheld)} were withheld" if scorer else "its scorer is not known here"
                raise InputError(f"The bundle cannot be scored by itself, as {lacks}. Give --tasks, or a whole bundle")
            scorer = REPORTED
        return self.tasks.read(TextFile("tasks.jsonl", self.tasks.write(own.tasks))), scorer

    def pair_tasks(self, first: Iterable[Task], second: Iterable[Task]) -> list[tuple[Task, Task]]:
        """Return each of the first tasks with its namesake among the second, if both give the agent the same input."""
        others = {self.tasks.match_id(task.id): task for task in second}
        pairs = ((task, others.get(self.tasks.match_id(task.id))) for task in first)
        return [(task, other) for task, other in pairs if other and self.has_same_input(task, other)]

    def correct_evidence(self, evidence: Evidence) -> Evidence:
        """Return stored evidence as a reader should see it. Scorers and bundles take it uncorrected."""
        trajectory = evidence.trajectory and self.correct_trajectory(evidence.trajectory)
        return evidence.model_copy(update={"trajectory": trajectory})

    def has_same_input(self, old: Task, new: Task) -> bool:
        """Return whether the agent is given the same for both tasks, so that an attempt at one counts for the other."""

        def given(task: Task) -> tuple[object, ...]:
            limit = self.tasks.step_limit(task) if self.tasks.step_limit else None
            stratum = task.facets.get(self.metrics.strata or "")
            manual = task.without_reference().manual
            prepared = (task.files, task.storage_state, task.reference.setup, task.reference.ends_when)
            return task.instruction, task.start_url, manual, task.details, limit, stratum, prepared

        return given(old) == given(new)

    def break_down(
        self, outcomes: Sequence[Outcome], task_facets: Mapping[str, Mapping[str, str]]
    ) -> dict[str, dict[str, Summary]]:
        """Return a summary for each value of each facet that the tasks have, and for each trial."""
        groups = {
            facet.key: _group_by_facet(outcomes, task_facets, facet)
            for facet in self.facets
            if any(facet.key in facets for facets in task_facets.values())
        }
        groups[TRIAL.key] = group_outcomes(outcomes, lambda outcome: str(outcome.trial))
        return {
            key: {value: self.metrics.summarise(group[value]) for value in sorted(group, key=natural_order)}
            for key, group in groups.items()
        }


def _empty_group(summary: Summary, path: str) -> Summary:
    name, _, rest = path.partition(".")
    return summary | {name: _empty_group(summary.get(name, {}), rest) if rest else {}}


def _group_by_facet(
    outcomes: Sequence[Outcome], task_facets: Mapping[str, Mapping[str, str]], facet: Facet
) -> dict[str, list[Outcome]]:
    return group_outcomes(outcomes, lambda outcome: task_facets[outcome.task_id].get(facet.key, NO_VALUE))
