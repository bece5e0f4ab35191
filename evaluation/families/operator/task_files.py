"""Task lists, in all of WebVoyager's forms."""

from typing import Any

from evaluation.families.operator.schema import TASK_COLUMNS, TaskRow
from evaluation.files.records import TextFile
from evaluation.task_rows import read_rows, read_task_records, write_shared
from evaluation.tasks import Task


def match_id(task_id: str) -> str:
    """`webvoyager--Allrecipes--0` and `Allrecipes--0` are one task."""
    return task_id.casefold().removeprefix("webvoyager--")


def read_tasks(file: TextFile) -> list[Task]:
    return [row.to_task() for row in read_rows(TaskRow, read_task_records(file, TASK_COLUMNS), file.name, match_id)]


def write_task(task: Task) -> dict[str, Any]:
    """Under open-operator-evals' names, which `read_tasks` reads back without loss."""
    return {
        "id": task.id,
        "website_name": task.facets.get("site"),
        "level": task.facets.get("level"),
        "question": task.instruction,
        "url": task.start_url,
        "answer": task.reference.answer,
        **write_shared(task),
    }
