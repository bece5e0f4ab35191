"""Task lists and exclusion lists, in all of WebVoyager's forms."""

from typing import Any, TypeVar

from pydantic import ValidationError

from evaluation.families.operator.schema import TASK_COLUMNS, ExclusionRow, TaskRow
from evaluation.files.records import Record, TextFile, read_records
from evaluation.problems import InputError, Problem, explain_invalid
from evaluation.tasks import Task

Row = TypeVar("Row", TaskRow, ExclusionRow)

_COLUMNS = {"reason", "excluded"}.union(*TASK_COLUMNS.values())


def match_id(task_id: str) -> str:
    """`webvoyager--Allrecipes--0` and `Allrecipes--0` are one task."""
    return task_id.casefold().removeprefix("webvoyager--")


def read_tasks(file: TextFile) -> list[Task]:
    records = read_records(file, _COLUMNS)
    first = records[0]
    if "excluded" in first.values and not first.values.keys() & set(TASK_COLUMNS["question"]):
        raise InputError("is a list of exclusions, not of tasks", file=file.name, line=first.line)
    return [row.to_task() for row in _read_rows(TaskRow, records, file.name)]


def write_task(task: Task) -> dict[str, Any]:
    """Under open-operator-evals' names, which `read_tasks` reads back without loss."""
    return {
        "id": task.id,
        "website_name": task.facets.get("site"),
        "level": task.facets.get("level"),
        "question": task.instruction,
        "url": task.start_url,
        "answer": task.reference.answer,
        "tags": task.tags,
        "retired_reason": task.retired_reason,
    }


def read_exclusions(file: TextFile) -> dict[str, str]:
    rows = _read_rows(ExclusionRow, read_records(file, _COLUMNS), file.name)
    return {row.id: row.reason for row in rows if row.excluded}


def _read_rows(row_type: type[Row], records: list[Record], file: str) -> list[Row]:
    rows: list[Row] = []
    problems: list[Problem] = []
    lines: dict[str, int] = {}
    for record in records:
        try:
            row = row_type.model_validate(record.values)
        except ValidationError as error:
            problems += explain_invalid(error, file, record.line)
            continue
        if (key := match_id(row.id)) in lines:
            problems.append(Problem(f"repeats {row.id} from line {lines[key]}", file, record.line, "id"))
        lines.setdefault(key, record.line)
        rows.append(row)
    if problems:
        raise InputError.of(problems)
    return rows
