"""Reads changes to stored tasks through their family's own reader, so that every door checks the same things."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evaluation.core.errors import InputError, Problem
from evaluation.core.tasks import Protocol, Task
from evaluation.family import Family
from evaluation.files.tables import TextFile
from evaluation.files.task_files import read_task_records

_A_URL = "https://start.invalid/"


def _read_row(family: Family, row: Mapping[str, Any]) -> Task:
    given = {key: cell for key, cell in row.items() if cell or cell == 0}
    return family.tasks.read(TextFile("task.jsonl", json.dumps(given).encode()))[0]


def check_task(family: Family, task: Task) -> Task:
    """Return a task as importing it would leave it, or raise the `InputError` that importing it would."""
    # A manual that is named as one makes its task Protocol II, unless it has another.
    read = _read_row(family, family.tasks.make_row(task) | {"manual": task.manual})
    corrected: dict[str, Any] = {"start_url": read.start_url, "facets": task.facets | read.facets}
    if read.instruction != task.instruction.strip():  # hints for a judge were moved out of it
        reference = task.reference.model_copy(update={"key_points": read.reference.key_points})
        corrected |= {"instruction": read.instruction, "reference": reference}
    return family.tasks.review(task.model_copy(update=corrected))


def needs_start_url(family: Family, task: Task) -> bool:
    """Return whether a task file would be refused for leaving out this task's start URL."""
    row = family.tasks.make_row(task.model_copy(update={"start_url": _A_URL}))
    try:
        _read_row(family, {key: cell for key, cell in row.items() if cell != _A_URL})
    except InputError as error:
        return any(row.get(problem.field or "") == _A_URL for problem in error.problems)
    return False


def read_update(family: Family, stored: Sequence[Task], file: TextFile) -> list[Task]:
    """Read a file that adds and updates tasks. A stored task's row needs only its id and what is to change."""
    try:
        return family.tasks.read(file)
    except InputError as error:
        if not any(problem.message == "is missing" for problem in error.problems):
            raise
    columns = family.tasks.columns
    by_id = {family.tasks.match_id(task.id): task for task in stored}
    lines: list[str] = []
    for record in read_task_records(file, columns):
        given = {key: cell for key, cell in record.values.items() if cell is not None and str(cell).strip()}
        task_id = next((str(given[name]).strip() for name in columns.get("id", ("id", "task_id")) if name in given), "")
        task = by_id.get(family.tasks.match_id(task_id))
        if task is None and given.keys().isdisjoint(columns.get("instruction", given)):
            message = f"names {task_id or 'no task'}, which is not among the tasks. A new task needs its instruction"
            raise InputError(message, file=file.name, line=record.line, field="id")
        if task and task.protocol is not Protocol.II and "manual" in given and "protocol" not in given:
            file.warn(
                [Problem("Agents get a manual only under Protocol II, and some tasks here have another", file.name)]
            )
        replaced = {name for spellings in columns.values() if given.keys() & spellings for name in spellings}
        kept = {key: cell for key, cell in family.tasks.make_row(task).items() if key not in replaced} if task else {}
        lines += [""] * (record.line - len(lines) - 1)  # so that a problem names the file's own line
        lines.append(json.dumps({key: cell for key, cell in kept.items() if cell or cell == 0} | given))
    return family.tasks.read(replace(file, content="\n".join(lines).encode()))
