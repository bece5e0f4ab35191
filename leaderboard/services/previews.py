"""A task file between its preview and its import."""

import uuid
from dataclasses import dataclass

from django.core import signing
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from evaluation.curation.changes import Change, compare_tasks, merge_tasks, retire_tasks
from evaluation.files.records import TextFile
from evaluation.problems import InputError, Problem
from evaluation.tasks import Task
from leaderboard.models import Suite
from leaderboard.selectors.drafts import read_working_tasks
from leaderboard.services.parts import FOLDER

MODES = {
    "replace": "Tasks: the draft becomes exactly this file",
    "merge": "Tasks: add these, and update the given fields of those with the same id",
    "exclusions": "An exclusion list: retire the tasks that it marks",
}


@dataclass(frozen=True)
class Preview:
    tasks: list[Task]  # the draft as it would be
    changes: list[Change]
    warnings: list[Problem]


def preview_file(suite: Suite, file: TextFile, mode: str) -> Preview:
    family, current = suite.family, read_working_tasks(suite)
    warnings: list[Problem] = []
    if mode == "exclusions":
        tasks, warnings = retire_tasks(family, current, family.read_exclusions(file))
    else:
        tasks = merge_tasks(family, current if mode == "merge" else [], family.read_tasks(file))
    return Preview(tasks, compare_tasks(family, current, tasks), warnings)


def hold_file(file: TextFile, mode: str) -> str:
    """Keep the file for a day, and give a signed ticket for it."""
    stored = default_storage.save(f"{FOLDER}/preview-{uuid.uuid4().hex}", ContentFile(file.content))
    return signing.dumps([stored, file.name, mode], salt=__name__)


def take_file(ticket: str) -> tuple[TextFile, str]:
    try:
        stored, name, mode = signing.loads(ticket, salt=__name__)
        with default_storage.open(stored) as file:
            content = file.read()
    except (signing.BadSignature, FileNotFoundError):
        raise InputError("That preview has been used or has expired. Choose the file again") from None
    default_storage.delete(stored)
    return TextFile(name, content), mode
