"""Chooses the suite that a local import is scored against, which either exists or will be created by the import."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from evaluation.core.errors import InputError, Problem, count_of
from evaluation.core.tasks import Task, drop_retired
from evaluation.curation.changes import compare_tasks
from evaluation.files.sources import Source
from evaluation.layouts.table import NO_TABLE_OPTIONS, TableOptions
from evaluation.pipeline.detection import detect_scorable, read_task_file
from evaluation.pipeline.reading import ResultsReader, TaskMatch
from leaderboard.models import Submission, Suite, SuiteVersion
from leaderboard.scoring.services.revisions import check_takes_results
from leaderboard.submissions.services.staging import store_task_images
from leaderboard.suites.selectors.versions import find_version, read_tasks
from leaderboard.suites.services import drafts, versions


@dataclass(frozen=True)
class Target:
    """The suite to import into, with its tasks and trials if it is new."""

    slug: str
    task_file: Path | None = None
    trials: int | None = None
    is_temporary: bool = False  # the suite takes no runs, so its tasks need no login
    table: TableOptions = NO_TABLE_OPTIONS


class Plan:
    """Decides which tasks and trials the results are scored against. It writes no row."""

    def __init__(self, source: Source, target: Target) -> None:
        versions.check_slug(target.slug)
        self.target = target
        self.version = find_version(target.slug)
        unpublished = Suite.objects.filter(slug=target.slug).exclude(versions__published_at__isnull=False)
        if unpublished.exclude(versions__submissions__state=Submission.State.IMPORTING).exists():
            raise InputError(f"{target.slug} has only a draft. Publish it first: webbench suite publish {target.slug}")
        task_file = read_task_file(target.task_file, settings.LIMITS) if target.task_file else None
        self.warnings: list[Problem] = []
        if self.version:
            self.family = self.version.suite.family
        else:
            self.family = detect_scorable(source, task_file, target.table, self.warnings.extend)
        self.results = ResultsReader(self.family, source, table=target.table)
        self.tasks: list[Task] = []
        self.trials = target.trials or 0
        if task_file:
            self.tasks = self.family.tasks.load(task_file)
            self.warnings += task_file.warnings
            if not (self.version or target.is_temporary):
                drafts.check_no_logins(self.tasks)
        self.own = self.results.find_own_suite()
        self._named_scorer = self.version.scorer.name if self.version else None
        if self.own and not (task_file or self.version):
            self.tasks, scorer = self.family.adopt_suite(self.own)
            self._named_scorer = None if target.table.verdicts else scorer.name
            store_task_images(self.own.images)
        self.trials = self.trials or (self.own.trials if self.own and not self.version else 0)
        if self.version:
            check_takes_results(self.version)
            stored = read_tasks(self.version)
            self._check_agrees(self.version, stored)
            self.tasks = stored
            self.trials = self.version.trials
        self.results.scorer_name, self.results.known_tasks = self.scorer_name, self.tasks

    @property
    def scorer_name(self) -> str:
        """Return the suite's scorer. A new suite's depends on its tasks, which the results may yet have to name."""
        return self._named_scorer or self.results.choose_scorer(self.tasks).name

    def _check_agrees(self, version: SuiteVersion, stored: list[Task]) -> None:
        def identify(tasks: list[Task]) -> set[tuple[str, ...]]:
            return {(self.family.tasks.match_id(task.id), *task.instruction.split()) for task in drop_retired(tasks)}

        if (self.tasks and identify(self.tasks) != identify(stored)) or self.trials not in (
            0,
            version.trials,
        ):
            raise InputError(
                f"{version} already exists, with {count_of(len(stored), 'task')} and "
                f"{count_of(version.trials, 'trial')} that differ from those given. "
                "Leave out --tasks and --trials, or name a new suite"
            )
        edits = (edit for change in compare_tasks(self.family, stored, self.tasks) for edit in change.edits)
        if fields := sorted({edit.field for edit in edits if edit.new and edit.field != "id"}):
            self.warnings.append(Problem(f"{version} keeps its own {', '.join(fields)}, which --tasks has otherwise"))

    def match_tasks(self) -> TaskMatch:
        guessed = []
        if not self.tasks:
            self.tasks = self.results.list_own_tasks()
            guessed.append(f"{count_of(len(self.tasks), 'task')} (no --tasks)")
        if not self.trials:
            self.trials = self.results.trials
            guessed.append(f"{count_of(self.trials, 'trial')} (no --trials)")
        if guessed:
            message = f"The new suite takes its {' and '.join(guessed)} from these results"
            self.warnings.append(Problem(f"{message}, so what they leave out is not counted"))
        return self.results.fit(drop_retired(self.tasks), self.trials)
