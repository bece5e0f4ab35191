"""Previews the import of a task file, and holds the file until the import is confirmed."""

import json
import uuid
from dataclasses import dataclass
from itertools import chain, islice

from django.contrib.auth.models import User
from django.core import signing
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from evaluation.core.errors import SHOWN_PROBLEMS, InputError, Problem, name_some
from evaluation.core.tasks import Task, hash_tasks
from evaluation.curation.changes import Change, compare_tasks, merge_tasks, retire_tasks
from evaluation.curation.edits import read_update
from evaluation.curation.review import find_bad_start_urls, find_impossible_rules
from evaluation.files.tables import TextFile
from evaluation.files.task_files import read_exclusions
from leaderboard.database.locks import lock_suite
from leaderboard.errors import ConflictError
from leaderboard.models import Suite, SuiteVersion
from leaderboard.submissions.services.upload_parts import FOLDER
from leaderboard.suites.selectors.drafts import read_working_tasks
from leaderboard.suites.services.drafts import Cause, check_no_logins
from leaderboard.suites.services.versions import fill_draft

_SALT = f"{__name__} format 2"  # a ticket for a file of another format counts as expired

MODES = {
    "replace": "Tasks: the draft becomes exactly this file",
    "merge": "Tasks: add these, and update the given fields of those with the same id",
    "exclusions": "An exclusion list: retire the tasks that it names",
}


@dataclass(frozen=True)
class Preview:
    tasks: list[Task]  # the draft as it would be
    changes: list[Change]
    warnings: list[Problem]
    compared: dict[str, str]  # a digest of each task as it is now, by id


@dataclass(frozen=True)
class Held:
    file: TextFile
    mode: str
    compared: dict[str, str]


class StalePreviewError(ConflictError):
    pass


def preview_file(suite: Suite, file: TextFile, mode: str) -> Preview:
    family = suite.family
    current = read_working_tasks(suite)
    warnings: list[Problem] = []
    if mode == "exclusions":
        tasks, warnings = retire_tasks(family, current, read_exclusions(file))
    else:
        kept = current if mode == "merge" else []
        tasks = merge_tasks(family, kept, read_update(family, kept, file) if kept else family.tasks.read(file))
        concerns = islice(chain(find_impossible_rules(tasks), find_bad_start_urls(tasks)), SHOWN_PROBLEMS)
        warnings = [*file.warnings, *(Problem(str(concern)) for concern in concerns)]
        check_no_logins(tasks)
    return Preview(tasks, compare_tasks(family, current, tasks), warnings, {task.id: _digest(task) for task in current})


def _digest(task: Task) -> str:
    return hash_tasks([task], 1)[:16]


def hold_file(file: TextFile, mode: str, preview: Preview) -> str:
    """Store the file for a day and return a signed ticket for it. A first line records what it was compared with."""
    content = json.dumps(preview.compared).encode() + b"\n" + file.content
    stored = default_storage.save(f"{FOLDER}/preview-{uuid.uuid4().hex}", ContentFile(content))
    return signing.dumps([stored, file.name, mode], salt=_SALT)


def take_file(ticket: str) -> Held:
    try:
        stored, name, mode = signing.loads(ticket, salt=_SALT)
        with default_storage.open(stored) as file:
            compared, _, content = file.read().partition(b"\n")
    except (signing.BadSignature, FileNotFoundError):
        raise InputError("That preview has been used or has expired. Choose the file again") from None
    default_storage.delete(stored)
    return Held(TextFile(name, content), mode, json.loads(compared))


@transaction.atomic
def import_held(suite: Suite, held: Held, user: User) -> tuple[SuiteVersion, list[Change]]:
    """Import a held file. It makes exactly the changes that were previewed, or none."""
    lock_suite(suite.pk)
    preview = preview_file(suite, held.file, held.mode)
    then, now = held.compared, preview.compared
    if changed := [key for key in then | now if then.get(key) != now.get(key)]:
        raise StalePreviewError(
            f"Someone else changed {name_some(changed)} after your preview, so nothing was imported. "
            "This is what your file would do now."
        )
    return fill_draft(suite, preview.tasks, Cause(f"Imported from {held.file.name}", user)), preview.changes
