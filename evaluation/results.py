"""Reading a whole set of results, and fitting it to a set of tasks."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from evaluation.evidence import Result
from evaluation.families.base import Family
from evaluation.files.sources import Source
from evaluation.limits import MAX_ATTEMPTS
from evaluation.problems import SHOWN_PROBLEMS, InputError, Problem, count_of, name_some
from evaluation.redaction import redact
from evaluation.tasks import Task, natural_order

Progress = Callable[[int, int], None]  # done, total


def ignore_progress(_done: int, _total: int) -> None:
    pass


@dataclass(frozen=True)
class Entry:
    """What is remembered of a result once its evidence has passed by."""

    task_id: str
    trial: int
    path: str
    digest: str


@dataclass(frozen=True)
class Fit:
    """How results meet a set of tasks."""

    task_ids: dict[str, str]  # for each result that counts, by path: its task's id in the set
    fingerprint: str  # the same for the same results, however they were packed
    warnings: list[Problem]


@dataclass
class Inventory:
    """Reads results one at a time, so memory holds one attempt's evidence and a short line for the rest."""

    family: Family
    source: Source
    entries: dict[tuple[str, int], Entry] = field(default_factory=dict)
    _tasks: dict[str, Task] = field(default_factory=dict)
    _unreadable: list[str] = field(default_factory=list)

    def read(self, progress: Progress = ignore_progress) -> Iterator[Result]:
        """Yield each sound result. Problems are gathered and raised together, after the last."""
        paths = self.family.find_results(self.source)
        if not paths:
            raise InputError(f"holds no results; expected {self.family.layout}", file=self.source.name)
        problems: list[Problem] = []
        for done, path in enumerate(paths):
            progress(done, len(paths))
            try:
                result = self.family.read_result(self.source, path)
                self._add(result)
            except InputError as error:
                problems += error.problems
                if len(problems) >= SHOWN_PROBLEMS:
                    break
            else:
                yield result
        if problems:
            raise InputError.of(problems)
        progress(len(paths), len(paths))

    def check(self, progress: Progress = ignore_progress) -> None:
        """Read everything and keep no evidence."""
        for _ in self.read(progress):
            pass

    def _add(self, result: Result) -> None:
        key = self.family.match_id(result.task.id)
        if first := self.entries.get((key, result.trial)):
            raise InputError(
                f"repeats trial {result.trial} of {result.task.id}, already in {first.path}; "
                "give one run of one agent at a time",
                file=result.path,
            )
        self.entries[key, result.trial] = Entry(result.task.id, result.trial, result.path, result.digest)
        if key not in self._tasks:
            self._tasks[key] = redact(result.task)
        self._unreadable += result.unreadable

    @property
    def tasks(self) -> list[Task]:
        """The tasks that the results themselves name."""
        return sorted(self._tasks.values(), key=lambda task: natural_order(task.id))

    @property
    def trials(self) -> int:
        return 1 + max(trial for _, trial in self.entries)

    def fit(self, tasks: Sequence[Task], trials: int) -> Fit:
        """Results for other tasks or later trials are left out; nothing in them changes the denominator."""
        check_size(len(tasks), trials)
        known = {self.family.match_id(task.id): task for task in tasks}
        counted = {place: entry for place, entry in self.entries.items() if place[0] in known and place[1] < trials}
        if not counted:
            found, expected = (
                name_some([task.id for task in self.tasks]),
                name_some([task.id for task in tasks]),
            )
            raise InputError(
                f"has no attempt at the first {count_of(trials, 'trial')} of these tasks: "
                f"it holds {found}, where {expected} were expected",
                file=self.source.name,
            )
        digests = "".join(sorted(entry.digest + str(entry.trial) for entry in counted.values()))
        return Fit(
            task_ids={entry.path: known[key].id for (key, _), entry in counted.items()},
            fingerprint=hashlib.sha256(digests.encode()).hexdigest(),
            warnings=list(self._warn(known, trials)),
        )

    def _warn(self, known: dict[str, Task], trials: int) -> Iterator[Problem]:
        findings = {
            "Left out, as not among the tasks": (
                "task",
                [task.id for key, task in self._tasks.items() if key not in known],
            ),
            f"Left out, as only trials 0 to {trials - 1} count": (
                "attempt",
                [entry.path for (key, trial), entry in self.entries.items() if key in known and trial >= trials],
            ),
            "Missing, and scored 0": (
                "attempt",
                [
                    f"{task.id} trial {trial}"
                    for key, task in known.items()
                    for trial in range(trials)
                    if (key, trial) not in self.entries
                ],
            ),
            "Worded differently in the results": (
                "task",
                [
                    task.id
                    for key, task in self._tasks.items()
                    if key in known and task.instruction.split() != redact(known[key]).instruction.split()
                ],
            ),
            "Damaged, and left out": ("image", self._unreadable),
        }
        for finding, (noun, names) in findings.items():
            if names:
                yield Problem(f"{finding}: {count_of(len(names), noun)} ({name_some(names)})")


def check_size(tasks: int, trials: int) -> None:
    if tasks * trials > MAX_ATTEMPTS:
        raise InputError(f"{tasks:,} tasks of {trials} trials are over the limit of {MAX_ATTEMPTS:,} attempts")
