"""Reads a whole set of results, and matches it to a set of tasks."""

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from evaluation.core.errors import LISTED_PROBLEMS, InputError, Problem, count_of, name_some
from evaluation.core.evidence import Result
from evaluation.core.limits import MAX_ATTEMPTS
from evaluation.core.progress import Progress, ignore_progress
from evaluation.core.redaction import REDACTED, REDACTED_REFERENCE, redact
from evaluation.core.tasks import Task, list_counted, natural_order
from evaluation.core.verdicts import Provenance
from evaluation.family import Family
from evaluation.files.sources import Source
from evaluation.kinds.payloads import holds_verdict
from evaluation.layouts.base import Layout, OwnSuite
from evaluation.layouts.native import read_note
from evaluation.layouts.playwright.finding import list_likely_folders
from evaluation.layouts.recordings import attach_recordings
from evaluation.layouts.table import NO_TABLE_OPTIONS, TableOptions
from evaluation.layouts.table.joining import VerdictJoin
from evaluation.pipeline.attempts import at_recorded_port
from evaluation.pipeline.finding import find_results, warn_of_others
from evaluation.pipeline.matching import Entry, TaskFinder, list_differences, summarise_differences
from evaluation.scoring.base import REPORTED, Scorer
from evaluation.scoring.rules.scorer import RULES, list_rules

_SAMPLED = 12  # results from all over a set, which show whether it has verdicts
_ROW = re.compile(r"(.+):[0-9]+(?: \(item [0-9]+\))?")


@dataclass(frozen=True)
class TaskMatch:
    """Says which results count for which tasks of a set."""

    task_ids: dict[str, str]  # for each result that counts, by path: its task's id in the set
    fingerprint: str  # the same for the same results, however they were packed
    warnings: list[Problem]


@dataclass
class ResultsReader:
    """Reads results one at a time, so memory holds one attempt's evidence and a short line for the rest."""

    family: Family
    source: Source
    scorer_name: str | None = None
    entries: dict[tuple[str, int], Entry] = field(default_factory=dict)
    complete: bool = False  # every file has been looked at
    table: TableOptions = NO_TABLE_OPTIONS
    known_tasks: Sequence[Task] = ()  # those that the results will be matched to, if they are known
    own_tasks: dict[str, Task] = field(default_factory=dict)  # as the results describe them, redacted, by matching id
    trusts_outages: bool = True  # False for a team's upload, whose word leaves no attempt unscored
    _results_per_folder: Counter[str] = field(default_factory=Counter)  # the results in each folder
    _has_answers: bool = False
    _has_recordings: bool = False
    _unreadable: list[str] = field(default_factory=list)
    _warned: dict[str, list[str]] = field(default_factory=dict)  # the paths of the results that have each warning

    @cached_property
    def _found(self) -> tuple[Layout, list[str]]:
        return find_results(self.family, self.source, self.table)

    @property
    def layout(self) -> Layout:
        return self._found[0]

    @cached_property
    def _join(self) -> VerdictJoin | None:
        if self.table.verdicts is None:
            return None
        if not self.family.takes_verdicts:
            raise InputError(
                f"cannot be used, as {self.family.name} results are always scored here", file=self.table.verdicts.name
            )
        return VerdictJoin(self.table.verdicts, self.table.columns, self.family.tasks.match_id)

    def find_own_suite(self) -> OwnSuite | None:
        return self.layout.read_suite(self.source)

    def choose_scorer(self, tasks: Sequence[Task]) -> Scorer:
        """Return the scorer when none is named. Reported verdicts count if they are a table's, or if no rule can."""
        scorer = self.family.choose_scorer(tasks)
        is_table = self._join or self.layout.holds_only_verdicts
        no_rule_can = scorer is RULES and (self.layout.has_rewards or self._has_verdicts_but_no_rules(tasks))
        return REPORTED if is_table or no_rule_can else scorer

    def _has_verdicts_but_no_rules(self, tasks: Sequence[Task]) -> bool:
        if not self.layout.verdict_field or any(map(list_rules, tasks)):
            return False
        paths, has_verdicts = self._found[1], False
        for path in paths[:: -(-len(paths) // _SAMPLED)]:
            with suppress(InputError):  # it is reported when its turn comes
                result = self.layout.read_result(self.source, path)
                if not tasks and list_rules(result.task):
                    return False
                has_verdicts |= result.evidence.reported is not None
        return has_verdicts

    @property
    def paths(self) -> list[str]:
        return self._found[1]

    @property
    def can_be_shared(self) -> bool:
        """Whether copies of this reader may each call `read_one` for some paths, since it need remember nothing."""
        return self.layout.is_stateless and not self._join and not list_likely_folders(self.source)

    def read(
        self, progress: Progress = ignore_progress, read_one: Callable[[str], Result] | None = None
    ) -> Iterator[Result]:
        """Yield each sound result. Problems are gathered and raised together, after the last.

        `read_one` stands in for the method of that name, and is called for each of `paths` in order.
        """
        paths = self._found[1]
        join = self._join
        self._results_per_folder = Counter(map(posixpath.dirname, paths))
        problems: list[Problem] = []
        duplicates: list[Problem] = []
        for done, path in enumerate(paths):
            progress(done, len(paths))
            try:
                result = (read_one or self.read_one)(path)
            except InputError as error:
                problems += error.problems
                if len(problems) >= LISTED_PROBLEMS:
                    raise InputError.of(problems) from None
                continue
            first = self.entries.get((self.family.tasks.match_id(result.task.id), result.trial))
            if first is None:
                self._add(result)
                yield result
            elif first.digest == result.digest and not _share_file(first.path, path):
                self._warned.setdefault("Left out, as an exact copy of another", []).append(path)
            else:
                message = f"repeats trial {result.trial} of {result.task.id}, already in {first.path}"
                advice = "give one run of one agent at a time"
                duplicates.append(
                    Problem(f"{message}; {advice}", path, field=self.layout.trial_field, kind="duplicate")
                )
        self.complete = True
        progress(len(paths), len(paths))
        if problems or duplicates:
            raise InputError.of(problems + duplicates[:LISTED_PROBLEMS])
        if join:
            join.check([task.id for task in self.own_tasks.values()], self.trials)
        self._check_scorer_has_input()

    def _check_scorer_has_input(self) -> None:
        """Refuse a table of bare verdicts if they will not be used, since every attempt would fail."""
        scorer = self.family.find_scorer(self.scorer_name) if self.scorer_name else REPORTED
        has_input = self._has_recordings or (self._has_answers and not scorer.method)
        if self.layout.holds_only_verdicts and not has_input and scorer.provenance is not Provenance.REPORTED:
            raise InputError(
                f"these are only verdicts, and the scorer {scorer.name} needs evidence", file=self.source.name
            )

    def read_one(self, path: str) -> Result:
        alone = self._results_per_folder[posixpath.dirname(path)] == 1
        result = attach_recordings(self.source, self._identify(self.layout.read_result(self.source, path)), alone=alone)
        if self._join:
            result = self._join.apply(result)
        if (verdict := result.evidence.reported) and not verdict.is_possible:
            message = f"cannot be {verdict.status} with a score of {verdict.score}"
            raise InputError(message, file=path, field=self.layout.verdict_field)
        result = replace(result, withheld=result.withheld or read_note(self.source, path))
        if result.evidence.outage and not self.trusts_outages:
            evidence = result.evidence.model_copy(update={"outage": None, "crash": result.evidence.outage})
            result = replace(result, evidence=evidence)
        task = self._finder.find_by_id([result.task.id]) if self.known_tasks else None
        if task and not result.evidence.start_url and at_recorded_port(task, result.task.start_url) is not task:
            result = replace(result, evidence=result.evidence.model_copy(update={"start_url": result.task.start_url}))
        if self.scorer_name:
            scorer = self.family.find_scorer(self.scorer_name)
            if lack := scorer.find_withheld_input(result.evidence, result.withheld):
                message = f"was downloaded without its {lack}, which the scorer {scorer.name} reads"
                raise InputError(f"{message}. Ask the site's staff for a whole copy", file=path)
        return result

    def _identify(self, result: Result) -> Result:
        """Give a result whose id is not among the tasks the id of its task, if an alias or its text tells which."""
        if not self.known_tasks or self._finder.find_by_id([result.task.id]):
            return result
        task = self._finder.find_by_id(self.layout.list_aliases(self.source, result.path))
        if self.layout.guesses_ids and not task:
            is_only = len(self._found[1]) == len(self.known_tasks) == 1
            task = self.known_tasks[0] if is_only else self._finder.find_by_text(result.task.instruction)
        return replace(result, task=result.task.model_copy(update={"id": task.id})) if task else result

    @cached_property
    def _finder(self) -> TaskFinder:
        return TaskFinder(self.family, self.known_tasks)

    def check(self, progress: Progress = ignore_progress) -> None:
        """Read everything and keep no evidence."""
        for _ in self.read(progress):
            pass

    def _add(self, result: Result) -> None:
        key = self.family.tasks.match_id(result.task.id)
        self._has_answers |= bool(result.evidence.answer)
        self._has_recordings |= bool(result.evidence.trajectory or result.evidence.capture)
        lacks_verdict = not holds_verdict(result.evidence) and result.evidence.crash is None
        self.entries[key, result.trial] = Entry(result.trial, result.path, result.digest, lacks_verdict)
        if key not in self.own_tasks or (result.task.sizes and not self.own_tasks[key].sizes):
            self.own_tasks[key] = _redact_task(result.task)
        self._unreadable += result.unreadable
        for warning in dict.fromkeys(result.warnings):
            self._warned.setdefault(warning, []).append(result.path)

    @property
    def tasks(self) -> list[Task]:
        """Return the tasks that the results themselves name."""
        return sorted(map(self.family.tasks.review, self.own_tasks.values()), key=lambda task: natural_order(task.id))

    def list_own_tasks(self) -> list[Task]:
        """Return the results' own tasks, for scoring with no task file. Raise `InputError` if none can be scored."""
        if not list_counted(tasks := self.tasks):
            raise InputError("does not hold its tasks' rules. Give them with --tasks", file=self.source.name)
        return tasks

    @property
    def trials(self) -> int:
        return 1 + max(trial for _, trial in self.entries)

    def _resolve_aliases(self, tasks: Sequence[Task]) -> None:
        keys = {key: self.family.tasks.match_id(task.id) for key, task in self.family.tasks.index(tasks).items()}
        self.entries = {(keys.get(key, key), trial): entry for (key, trial), entry in self.entries.items()}
        self.own_tasks = {keys.get(key, key): task for key, task in self.own_tasks.items()}

    def fit(self, tasks: Sequence[Task], trials: int) -> TaskMatch:
        """Match the results to the tasks.

        Results for other tasks or later trials are left out, so nothing in them changes the denominator.
        """
        check_size(len(tasks), trials)
        self._resolve_aliases(tasks)
        if not list_counted(tasks):
            raise InputError(f"None of the tasks can be scored. {tasks[0].id}: {tasks[0].unscorable_reason}")
        known = {self.family.tasks.match_id(task.id): task for task in list_counted(tasks)}
        counted = {place: entry for place, entry in self.entries.items() if place[0] in known and place[1] < trials}
        if not counted:
            which = "" if known.keys().isdisjoint(self.own_tasks) else f"the first {count_of(trials, 'trial')} of "
            found = name_some([task.id for task in self.tasks])
            expected = name_some([task.id for task in tasks])
            raise InputError(
                f"has no attempt at {which}these tasks: it holds {found}, where {expected} were expected",
                file=self.source.name,
            )
        digests = "".join(sorted(entry.digest + str(entry.trial) for entry in counted.values()))
        return TaskMatch(
            task_ids={entry.path: known[key].id for (key, _), entry in counted.items()},
            fingerprint=hashlib.sha256(digests.encode()).hexdigest(),
            warnings=summarise_differences(self._compare(tasks, trials), trials) + self._list_layout_warnings(tasks),
        )

    def _list_layout_warnings(self, tasks: Sequence[Task]) -> list[Problem]:
        warnings = self.layout.list_warnings(self.source) + (self._join.list_warnings() if self._join else [])
        for warning, paths in self._warned.items():
            warnings.append(Problem(f"{warning}: {count_of(len(paths), 'attempt')} ({name_some(paths)})"))
        warnings += warn_of_others(
            self.family, self.source, *self._found, self.own_tasks, has_verdicts=bool(self._join)
        )
        if (self._join or self.layout.holds_only_verdicts) and self.scorer_name not in (None, REPORTED.name):
            warnings.append(
                Problem(f"The table's verdicts are not the score, which the scorer {self.scorer_name} gives")
            )
        elif self.scorer_name == RULES.name and self._has_verdicts_but_no_rules(tasks):
            warnings.append(Problem("The tasks have no rules. The results' own verdicts need the scorer `reported`"))
        if self.table.columns and not (self._join or self.layout.holds_only_verdicts):
            warnings.append(Problem("--column has no effect, as these results are not a table"))
        return warnings + self.source.warnings

    def list_findings(self, tasks: Sequence[Task], trials: int) -> list[Problem]:
        """Return the problems that `fit` warns of, one by one, each with its file and field."""
        self._resolve_aliases(tasks)
        listed: Counter[str] = Counter()
        findings = []
        for problem in dict.fromkeys(problem for _, problem in self._compare(tasks, trials)):
            listed[problem.kind] += 1
            if listed[problem.kind] <= LISTED_PROBLEMS:
                findings.append(problem)
        return findings

    def _compare(self, tasks: Sequence[Task], trials: int) -> Iterator[tuple[str, Problem]]:
        needs_verdicts = self.family.find_scorer(self.scorer_name).provenance is Provenance.REPORTED
        yield from list_differences(
            self.family, self.layout, self.entries, self.own_tasks, tasks, trials, needs_verdicts=needs_verdicts
        )
        for path in self._unreadable:
            yield path, Problem("is damaged, or not what its name says", path, kind="damaged")


def _share_file(first: str, second: str) -> bool:
    """Return whether two results are rows of one file, where a repeat may be a trial that lacks its number."""
    files = {match and match[1] for match in map(_ROW.fullmatch, (first, second))}
    return len(files) == 1 and None not in files


def _redact_task(task: Task) -> Task:
    """Redact a task that results describe. Its id and facets are names, which must stay apart however they look."""
    clean = redact(task)
    reference = task.reference
    if not (task.sizes or reference.requirements):  # a family's own rules are compared with text that is not redacted
        marked = clean.reference.model_dump_json().replace(REDACTED, REDACTED_REFERENCE)
        reference = type(reference).model_validate_json(marked)
    kept = {"id": task.id, "facets": task.facets, "reference": reference}
    return clean.model_copy(update=kept | {"tags": [], "retired_reason": ""})


def check_size(tasks: int, trials: int) -> None:
    if tasks * trials > MAX_ATTEMPTS:
        raise InputError(f"{tasks:,} tasks of {trials} trials are over the limit of {MAX_ATTEMPTS:,} attempts")
