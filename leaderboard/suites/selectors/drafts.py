"""Finds a suite's draft, and works out how each version differs from the one before."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from evaluation.core.tasks import Task, hash_tasks
from evaluation.curation.changes import Change, Edit, compare_tasks, count_changes, list_edits
from evaluation.curation.review import Concern, review_tasks
from leaderboard import models
from leaderboard.models import Suite, SuiteVersion
from leaderboard.suites.selectors.versions import read_all_tasks
from leaderboard.visibility import visible_versions


def find_draft(suite: Suite) -> SuiteVersion | None:
    return suite.versions.filter(published_at=None, is_automatic=False).first()


def find_automatic_draft(suite: Suite) -> SuiteVersion | None:
    """Return the unpublished version on which the site is rescoring the board after an upgrade."""
    return suite.versions.filter(published_at=None, is_automatic=True).first()


def find_working_version(suite: Suite) -> SuiteVersion | None:
    """Return the suite's draft, or else the version that a new draft would start from."""
    return suite.versions.order_by("-number").first()


def read_working_tasks(suite: Suite) -> list[Task]:
    latest = find_working_version(suite)
    return read_all_tasks(latest) if latest else []


@dataclass(frozen=True)
class Difference:
    version: SuiteVersion
    previous: SuiteVersion | None
    tasks: list[Task]
    changes: list[Change]
    settings: list[str]

    @property
    def is_empty(self) -> bool:
        return not self.changes and not self.settings

    @property
    def summary(self) -> str:
        return "; ".join([count_changes(self.changes), *self.settings])

    @property
    def stamp(self) -> str:
        """A string that changes whenever what would be published does."""
        return f"{hash_tasks(self.tasks, self.version.trials)}-{self.version.scorer_id}"

    def list_concerns(self) -> list[Concern]:
        scorer = self.version.find_scorer()
        return review_tasks(self.tasks, scorer, timezone.localdate()) if scorer else []


def find_previous(version: SuiteVersion) -> SuiteVersion | None:
    return visible_versions().filter(suite=version.suite_id, number__lt=version.number).order_by("-number").first()


def find_next(version: SuiteVersion) -> SuiteVersion | None:
    """Return the published version that follows this one."""
    return visible_versions().filter(suite=version.suite_id, number__gt=version.number).order_by("number").first()


def find_difference(version: SuiteVersion) -> Difference:
    previous = find_previous(version)
    tasks = read_all_tasks(version)
    changes = compare_tasks(version.suite.family, read_all_tasks(previous) if previous else [], tasks)
    settings = [
        f"{name} from {getattr(previous, name)} to {getattr(version, name)}"
        for name in ("trials", "scorer")
        if previous and getattr(previous, name) != getattr(version, name)
    ]
    return Difference(version, previous, tasks, changes, settings)


@dataclass(frozen=True)
class HistoryEntry:
    record: Any  # a row of the task's historical model
    edits: list[Edit]


def read_history(task: models.Task) -> list[HistoryEntry]:
    """Return every recorded state of the task, in this and the suite's other versions, newest first."""
    suite = task.version.suite
    keys = task.history.values("key")
    row_ids = models.Task.history.filter(version__suite=suite, key__in=keys).values("id")
    records = models.Task.history.filter(id__in=row_ids).select_related("history_user", "version")
    entries = []
    before = None
    for record in records.order_by("history_id"):
        content = {name: getattr(record, name) for name in models.Task.CONTENT}
        after = models.Task(**content).to_library()
        entries.append(HistoryEntry(record, list_edits(before, after) if before else []))
        before = after
    return entries[::-1]
