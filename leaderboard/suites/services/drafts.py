"""Edits a suite's draft. Every change to a task goes into its history, with who made it and why."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from simple_history.utils import bulk_create_with_history, bulk_update_with_history

from evaluation.core import tasks as library
from evaluation.core.errors import InputError, name_some
from evaluation.core.limits import MAX_TASKS
from evaluation.curation.edits import check_task
from leaderboard.database.locks import lock_suite
from leaderboard.database.rows import delete_attempts
from leaderboard.errors import ConflictError
from leaderboard.models import Attempt, Judge, Submission, Suite, SuiteVersion, Task
from leaderboard.scoring.services.revisions import register_latest_scorer, register_scorer
from leaderboard.suites.selectors.drafts import find_automatic_draft, find_draft, find_working_version
from leaderboard.suites.selectors.versions import read_all_tasks

_BATCH_SIZE = 500
_LONGEST_REASON = 100


@dataclass(frozen=True)
class Cause:
    """Records who made a change and how, for a task's history."""

    reason: str
    user: User | None = None

    def as_options(self) -> dict[str, object]:
        reason = self.reason[:_LONGEST_REASON]
        return {"default_user": self.user, "default_change_reason": reason, "batch_size": _BATCH_SIZE}


@transaction.atomic
def open_draft(suite: Suite, user: User | None = None) -> SuiteVersion:
    """Return the suite's draft. If it has none, start one as a copy of its latest version."""
    lock_suite(suite.pk)
    if draft := find_draft(suite):
        update_scorer(draft)
        return draft
    latest = find_working_version(suite)
    if latest is None:
        return suite.versions.create(number=1, scorer=register_scorer(suite.family.find_scorer()))
    draft = suite.versions.create(number=latest.number + 1, trials=latest.trials, scorer=register_latest_scorer(latest))
    tasks = list(map(suite.family.tasks.review, read_all_tasks(latest)))  # this release may know more rules
    set_tasks(draft, tasks, Cause(f"Copied from version {latest.number}", user))
    return draft


@transaction.atomic
def configure_draft(
    draft: SuiteVersion, trials: int | None = None, scorer_name: str | None = None, judge: Judge | None = None
) -> None:
    lock_draft(draft)
    before = (draft.trials, draft.scorer_id)
    draft.trials = trials or draft.trials
    if scorer_name or judge:
        draft.scorer = register_scorer(
            draft.suite.family.find_scorer(scorer_name or draft.scorer.name), judge or draft.scorer.judge
        )
    draft.save()
    if before != (draft.trials, draft.scorer_id):
        forget_rescoring(draft)


@transaction.atomic
def set_note(draft: SuiteVersion, note: str) -> None:
    lock_draft(draft)
    draft.note = note
    draft.save(update_fields=["note"])


def choose_first_scorer(draft: SuiteVersion, tasks: Sequence[library.Task]) -> str | None:
    """Return the name of the scorer that a suite's first tasks were written for. Later tasks choose none."""
    family = draft.suite.family
    is_first = draft.number == 1 and not draft.tasks.exists() and draft.scorer.name == family.find_scorer().name
    return family.choose_scorer(tasks).name if is_first else None


def update_scorer(draft: SuiteVersion) -> None:
    """Move a draft to its scorer's new revision, if an upgrade has removed the old one. Its edits are kept."""
    if draft.find_replacement_scorer():
        with transaction.atomic():
            lock_draft(draft)
            if scorer := draft.find_replacement_scorer():
                configure_draft(draft, scorer_name=scorer.name)


@transaction.atomic
def discard_draft(draft: SuiteVersion) -> None:
    lock_draft(draft)
    _delete_copies(draft)
    draft.delete()


def discard_automatic_draft(suite: Suite) -> None:
    """Stop the automatic rescoring, and give its number back to the maintainers' draft. Call under the suite's lock."""
    if automatic := find_automatic_draft(suite):
        discard_draft(automatic)
        suite.versions.filter(published_at=None).update(number=automatic.number)


@transaction.atomic
def delete_task(task: Task) -> None:
    lock_draft(task.version)
    forget_rescoring(task.version)
    task.delete()


def check_task_count(tasks: Sequence[library.Task]) -> None:
    if len(tasks) > MAX_TASKS:
        raise InputError(f"A suite is limited to {MAX_TASKS:,} tasks")


def check_no_logins(tasks: Sequence[library.Task]) -> None:
    """Refuse a login that is written into a task. Tasks are kept for good, and a login only while its run lasts."""
    if holders := [task.id for task in tasks if task.login]:
        raise InputError(
            f"holds a login in {name_some(holders)}, and a site stores no secret with its tasks. "
            "Write a name there, such as admin.json, and give the login when you start a run",
            field="storage_state",
        )


@transaction.atomic
def set_tasks(draft: SuiteVersion, tasks: Sequence[library.Task], cause: Cause) -> None:
    """Make the draft hold exactly these tasks, in this order."""
    lock_draft(draft)
    check_task_count(tasks)
    check_no_logins(tasks)
    family = draft.suite.family
    stored = {family.tasks.match_id(row.key): row for row in draft.tasks.all()}
    added = []
    edited = []
    moved = []
    for position, task in enumerate(tasks):
        row = Task.from_library(draft, position, task)
        old = stored.pop(family.tasks.match_id(task.id), None)
        if old is None:
            added.append(row)
            continue
        row.pk = old.pk
        if old.to_library() != task:
            edited.append(row)
        if old.position != position:
            moved.append(row)
    if added or edited or moved or stored:
        forget_rescoring(draft)
    for row in stored.values():
        row.delete()
    bulk_update_with_history(edited, Task, Task.CONTENT, **cause.as_options())
    Task.objects.bulk_update(moved, ["position"], batch_size=_BATCH_SIZE)
    bulk_create_with_history(added, Task, **cause.as_options())


@transaction.atomic
def edit_tasks(tasks: QuerySet[Task], edit: Callable[[Task], None], cause: Cause) -> int:
    """Apply one edit to many of a draft's tasks, and return how many it changed."""
    for suite_id in sorted(set(tasks.values_list("version__suite", flat=True))):
        lock_suite(suite_id)
    if tasks.filter(version__published_at__isnull=False).exists():
        raise ConflictError("Some of those tasks are in a published version, which cannot change. Edit the draft")
    edited = []
    for row in tasks.all():
        before = [getattr(row, name) for name in Task.CONTENT]
        edit(row)
        if before != [getattr(row, name) for name in Task.CONTENT]:
            edited.append(row)
    for draft in SuiteVersion.objects.filter(pk__in={row.version_id for row in edited}):
        lock_draft(draft)
        forget_rescoring(draft)
    bulk_update_with_history(edited, Task, Task.CONTENT, **cause.as_options())
    return len(edited)


def check_edited(draft: SuiteVersion, task: library.Task, row_pk: int | None) -> library.Task:
    """Return a typed task as an import would store it, with the draft's own spelling of each facet, or raise."""
    others = draft.tasks.exclude(pk=row_pk or 0).values_list("facets", flat=True)
    return library.unify_facets([check_task(draft.suite.family, task)], others)[0]


@transaction.atomic
def set_facet(tasks: QuerySet[Task], key: str, value: str, cause: Cause) -> int:
    """Set or clear one facet of many tasks, and return how many changed. It is checked as in a task file."""
    spelled: dict[int, list[dict[str, str]]] = {}

    def edit(row: Task) -> None:
        family = row.version.suite.family
        if all(facet.key != key for facet in family.facets):
            raise InputError(f"{family.title} tasks have no {key}")
        row.facets = {name: kept for name, kept in (row.facets | {key: value}).items() if kept}
        if row.version_id not in spelled:
            others = row.version.tasks.exclude(pk__in=tasks.values("pk")).values_list("facets", flat=True)
            spelled[row.version_id] = [
                {key: each} for each in dict.fromkeys(each[key] for each in others if key in each)
            ]
        try:
            (checked,) = library.unify_facets([check_task(family, row.to_library())], spelled[row.version_id])
        except InputError as error:
            raise InputError(
                f"Nothing was changed. {row}: {replace(error.problems[0], file=None, line=None)}"
            ) from None
        row.facets |= {key: checked.facets[key]} if key in checked.facets else {}
        row.unscorable_reason = checked.unscorable_reason

    return edit_tasks(tasks.select_related("version__suite"), edit, cause)


@transaction.atomic
def retire_task(suite: Suite, key: str, reason: str, user: User) -> SuiteVersion:
    if not reason:
        raise ConflictError("That task is no longer flagged")
    draft = open_draft(suite, user)
    task = draft.tasks.filter(key=key, retired_reason="")
    if not edit_tasks(task, lambda row: setattr(row, "retired_reason", reason), Cause("Retired for its health", user)):
        raise ConflictError(f"{key} is already retired in {draft}, or is not in it")
    return draft


def lock_draft(draft: SuiteVersion) -> None:
    """Lock a draft's suite and reload the draft, or raise if it cannot be edited. Call in a transaction."""
    lock_suite(draft.suite_id)
    if not SuiteVersion.objects.filter(pk=draft.pk, published_at=None).first():
        raise ConflictError(f"{draft.suite} v{draft.number} is no longer a draft")
    if draft.submissions.filter(state=Submission.State.IMPORTING).exists():
        raise ConflictError(f"{draft.suite} is being made by an import. Try again when that has ended")
    draft.refresh_from_db()


@transaction.atomic
def forget_rescoring(draft: SuiteVersion) -> None:
    """Discard the copies that were scored on a draft, and any request to publish it. Every change to it does this."""
    if draft.is_automatic:
        raise ConflictError(f"The site is rescoring the board on {draft}, so it cannot change. Edit the suite's draft")
    lock_suite(draft.suite_id)
    draft.rescored_stamp = ""
    draft.publishes_when_rescored = False
    draft.board_stamp = uuid.uuid4()
    draft.save(update_fields=["rescored_stamp", "publishes_when_rescored", "board_stamp"])
    _delete_copies(draft)


def _delete_copies(draft: SuiteVersion) -> None:
    for pk in list(draft.submissions.values_list("pk", flat=True)):  # one at a time, to bound memory
        delete_attempts(Attempt.objects.filter(submission=pk))
        draft.submissions.filter(pk=pk).delete()
