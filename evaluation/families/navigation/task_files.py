"""WebRetriever's task files."""

import re
from typing import Any

from evaluation.families.navigation.schema import TASK_COLUMNS, TaskRow
from evaluation.files.records import TextFile
from evaluation.layouts.webretriever.schema import DEFAULT_REFERENCE_LENGTH
from evaluation.task_rows import read_rows, read_task_records, write_shared
from evaluation.tasks import Protocol, Task, read_protocol

_PROTOCOL_IN_NAME = re.compile(r"protocol[ _-]?([123]|i{1,3})(?![a-z0-9])", re.IGNORECASE)


def read_tasks(file: TextFile) -> list[Task]:
    """Upstream tells a file's protocol by its name alone, as in `protocol3.json`."""
    named = _PROTOCOL_IN_NAME.search(file.name)
    protocol = Protocol(read_protocol(named[1])) if named else None
    rows = read_rows(TaskRow, read_task_records(file, TASK_COLUMNS), file.name, str.casefold)
    return [row.to_task(protocol) for row in rows]


def write_task(task: Task) -> dict[str, Any]:
    return {
        "task_idx": task.index,
        "task_id": task.id,
        "website": task.start_url,
        "task": task.instruction,
        **{key: task.facets.get(key) for key in ("protocol", "level", "site")},
        "reference_length": task.reference_length,
        "keytra": task.manual,
        "key_points": task.reference.key_points,
        "answer": task.reference.answer,
        **write_shared(task),
    }


def find_step_limit(task: Task) -> int:
    return 2 * (task.reference_length or DEFAULT_REFERENCE_LENGTH)
