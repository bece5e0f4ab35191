"""Reads and writes reconstruction tasks as rows, which is how a suite is exported and read back."""

from typing import Annotated, Any

from pydantic import Field

from evaluation.core.tasks import ALL_CASES, MAX_CASES, Task
from evaluation.families.reconstruction.cases import LEVELS, Cases, match_id, read_cases, with_cases
from evaluation.files.tables import TextFile
from evaluation.files.task_files import FacetValue, JsonCell, TaskRow, read_task_rows

TELLING_COLUMNS = ("case_list", "case_counts", "content_hash")
TASK_COLUMNS = {"instruction": ("description",), **{name: (name,) for name in ("id", "task", *TELLING_COLUMNS)}}

Count = Annotated[int, Field(ge=1, le=MAX_CASES)]


class _Row(TaskRow):
    description: str = Field(default="", max_length=100_000)
    difficulty: FacetValue = ""
    category: FacetValue = ""
    content_hash: str = Field(default="", pattern="^([0-9a-f]{64})?$")
    details: JsonCell[dict[str, Any]] = {}
    case_counts: JsonCell[dict[str, Count]] = {}  # if the cases are private
    case_list: JsonCell[Cases] = []

    def to_task(self) -> Task:
        counts = {level: count for level, count in self.case_counts.items() if level in LEVELS}
        task = Task(
            id=self.id.rpartition("/")[2],
            instruction=self.description or f"Rebuild {self.id}",
            facets=self.model_dump(include={"difficulty", "category"}, exclude_defaults=True),
            details=self.details | self.model_dump(include={"content_hash"}, exclude_defaults=True),
        )
        return with_cases(task, self.case_list, {ALL_CASES: sum(counts.values()), **counts} if counts else None)


def read_tasks(file: TextFile) -> list[Task]:
    return read_task_rows(file, _Row, TASK_COLUMNS, match_id)


def write_task(task: Task) -> dict[str, Any]:
    return {
        "id": task.id,
        "description": task.instruction,
        **task.facets,
        "content_hash": task.details.get("content_hash"),
        "details": {name: value for name, value in task.details.items() if name != "content_hash"},
        "case_counts": {level: task.sizes[level] for level in LEVELS if level in task.sizes},
        "case_list": [case.model_dump(mode="json", exclude_defaults=True) for case in read_cases(task)],
    }
