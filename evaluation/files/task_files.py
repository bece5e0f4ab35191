"""Reads what all families' task files share: rows whose columns have several spellings, and exclusion lists."""

import difflib
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from evaluation.core.errors import SHOWN_PROBLEMS, InputError, Problem, explain_invalid, name_some
from evaluation.core.logins import Login
from evaluation.core.rule_schema import MAX_MOVES, MAX_RULES, Move, Rule
from evaluation.core.tasks import Task, TaskId, split_tags
from evaluation.core.text import parse_json
from evaluation.files.tables import Record, TextFile, read_records

Columns = Mapping[str, tuple[str, ...]]  # each field's spellings
FacetValue = Annotated[str, Field(max_length=200)]

SHARED_COLUMNS: Columns = {name: (name,) for name in ("level", "tags", "retired_reason", "rules", "route", "domains")}
_EXCLUSION_KEYS = {"id", "task_id", "reason"}
# The labels of the admin's task form that differ from a column's name, with the fields that they may stand for.
_LABELS = {
    "instruction": ("instruction",),
    "start_url": ("url", "website"),
    "reference_answer": ("answer",),
    "reference_route": ("route",),
    "extra_domains": ("domains",),
    "steps_needed": ("reference_length",),
    "number": ("index",),
    "step_limit": ("max_steps",),
    "saved_login": ("storage_state",),
}


def column(spellings: Sequence[str], **options: Any) -> Any:
    """Return a model field that is read from the first of these columns that a row has."""
    return Field(validation_alias=AliasChoices(*spellings), **options)


def read_json_cell(cell: Any) -> Any:
    """Parse a cell's text as JSON, which is how a spreadsheet holds a list. Other values are returned as they are."""
    try:
        return parse_json(cell, "") if isinstance(cell, str) else cell
    except InputError as error:
        raise ValueError(error.problems[0].message) from None


Value = TypeVar("Value")
JsonCell = Annotated[Value, BeforeValidator(read_json_cell)]  # a list or an object, which a CSV file holds as JSON


def _read_tags(tags: Any) -> list[str]:
    return split_tags(",".join(map(str, tags)) if isinstance(tags, list) else str(tags))


Tags = Annotated[list[FacetValue], BeforeValidator(_read_tags)]


class Row(BaseModel):
    """A row that is about one task. Blank cells count as missing."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: TaskId = column(("id", "task_id"))

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        return {key: value for key, value in row.items() if value is not None and str(value).strip()}


class TaskRow(Row):
    """The base of a family's row in a task file. It has the id, and the two columns that a site's maintainers fill."""

    tags: Tags = []
    retired_reason: str = Field(default="", max_length=10_000)

    def to_task(self) -> Task:
        """Return the row's task. `read_task_rows` adds the tags and the reason for retiring it."""
        raise NotImplementedError


class SharedRow(TaskRow):
    """A browsing task's row, with the columns in `SHARED_COLUMNS`."""

    level: FacetValue | None = None
    rules: JsonCell[list[Rule]] = Field(default=[], max_length=MAX_RULES)
    route: JsonCell[list[Move]] = Field(default=[], max_length=MAX_MOVES)
    domains: Tags = []


INLINE_LOGIN = "(in the task file)"


class LoginRow(Row):
    """The part of a row that names a saved login by its path, or holds one."""

    storage_state: str = Field(default="", max_length=1000)
    login: Login | None = Field(default=None, validation_alias="storage_state content", exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _move_inline_login(cls, row: Any) -> Any:
        given = row.get("storage_state") if isinstance(row, dict) else None
        if isinstance(given, dict) or (isinstance(given, str) and "{" in given):
            return row | {"storage_state": INLINE_LOGIN, "storage_state content": read_json_cell(given)}
        return row

    def complete(self, task: Task) -> Task:
        """Return the row's task with its login added."""
        return task.model_copy(update={"storage_state": self.storage_state, "login": self.login})


class ExclusionRow(Row):
    reason: str = ""
    excluded: bool


AnyRow = TypeVar("AnyRow", bound=Row)


def write_shared(task: Task) -> dict[str, Any]:
    """Return a task's tags, retirement reason, rules, route and domains, as columns of a task file."""
    reference = task.reference.model_dump(exclude_defaults=True)
    shared = {"tags": task.tags, "retired_reason": task.retired_reason}
    return shared | {name: reference.get(name) for name in ("rules", "route", "domains")}


def read_task_records(file: TextFile, columns: Columns) -> list[Record]:
    """Read a task file's records, refusing an exclusion list that was given in its place."""
    records = _read_records(file, columns)
    first = records[0]
    keys = first.values.keys() - {""}
    is_exclusion = "excluded" in keys or ("reason" in keys and keys <= _EXCLUSION_KEYS)
    if is_exclusion and keys.isdisjoint(columns.get("instruction", ())):
        raise InputError("is a list of exclusions, not of tasks", file=file.name, line=first.line)
    return records


def list_unknown_fields(
    file: str, records: Sequence[Record], row_type: type[Row], also_known: Collection[str] = ()
) -> list[Problem]:
    """Return a warning for each field that has a value and that the row does not read, at its first line."""
    known = set(also_known)
    for name, info in row_type.model_fields.items():
        alias = info.validation_alias or name
        known.update(map(str, alias.choices) if isinstance(alias, AliasChoices) else [str(alias)])
    lines: dict[str, int] = {}
    for record in records:
        for name, value in record.values.items():
            if name not in known and value not in (None, "", [], {}):
                lines.setdefault(name, record.line)
    warnings = []
    for name, line in list(lines.items())[:SHOWN_PROBLEMS]:
        advice = "".join(f'. Is it "{each}"?' for each in difflib.get_close_matches(name[:100], known, 1, 0.75))
        warnings.append(Problem(f"is not a field of these tasks, and has no effect{advice}", file, line, name or " "))
    return warnings


def read_file_rows(
    file: TextFile,
    row_type: type[AnyRow],
    columns: Columns,
    match_id: Callable[[str], str] = str.casefold,
    also_known: Collection[str] = (),
) -> list[AnyRow]:
    """Read a task file's rows, and set the file's warnings. `also_known` are fields that are ignored without one."""
    records = read_task_records(file, columns)
    file.warn(list_unknown_fields(file.name, records, row_type, also_known))
    return read_rows(row_type, records, file.name, match_id, file.folder)


def read_task_rows(
    file: TextFile, row_type: type[TaskRow], columns: Columns, match_id: Callable[[str], str] = str.casefold
) -> list[Task]:
    """Read the tasks of a CSV, JSON or JSON Lines file. Raise `InputError` with the line and field of each fault."""
    columns = {"tags": ("tags",), "retired_reason": ("retired_reason",), **columns}
    rows = read_file_rows(file, row_type, columns, match_id, set().union(*columns.values()))
    return [row.to_task().model_copy(update={"tags": row.tags, "retired_reason": row.retired_reason}) for row in rows]


def read_exclusions(file: TextFile) -> dict[str, str]:
    """Return the reason for each excluded task, by task id. A list of only ids and any reasons excludes them all."""
    ids = ("id", "task_id")
    records = _read_records(file, {"id": ids}, alone=ids)
    present = {key for record in records for key in record.values if key}
    if "excluded" not in present:
        if others := sorted(present - _EXCLUSION_KEYS):  # It may be tasks or results, given by mistake.
            message = f'has other columns than "id" and "reason" ({name_some(others)}). Remove them, or add "excluded"'
            raise InputError(message, file=file.name, line=records[0].line)
        records = [Record(record.line, record.values | {"excluded": True}) for record in records]
    rows = read_rows(ExclusionRow, records, file.name, str.casefold)
    return {row.id: row.reason for row in rows if row.excluded}


def find_labels(columns: Columns) -> dict[str, str]:
    """Return the form's labels that these columns lack as a spelling, each with the field that it stands for."""
    own = set().union(*columns.values())
    return {label: name for label, names in _LABELS.items() for name in names if name in columns and label not in own}


def _read_records(file: TextFile, columns: Columns, alone: Collection[str] = ()) -> list[Record]:
    labels = find_labels(columns)
    records = read_records(file, {"reason", "excluded", *labels}.union(*columns.values()), alone)
    for values in (record.values for record in records):
        for label in labels.keys() & values.keys():
            if values.keys().isdisjoint(spellings := columns[labels[label]]):
                values[spellings[0]] = values.pop(label)
    return records


def _is_storable(row: Row) -> bool:
    try:
        json.dumps(row.model_dump(warnings=False), allow_nan=False, default=str)
    except ValueError:
        return False
    return True


def read_rows(
    row_type: type[AnyRow], records: list[Record], file: str, match_id: Callable[[str], str], folder: Path | None = None
) -> list[AnyRow]:
    """Validate records as rows, and report all problems together. Ids must still differ after `match_id`.

    `folder` is where the paths in a row start from. Without it, a row can name no file.
    """
    rows: list[AnyRow] = []
    problems: list[Problem] = []
    lines: dict[str, int] = {}
    for record in records:
        try:
            row = row_type.model_validate(record.values, context=folder)
        except ValidationError as error:
            problems += explain_invalid(error, file, record.line)
            continue
        if not _is_storable(row):
            problems.append(Problem("holds NaN or an infinite number; write null or leave it out", file, record.line))
        if (key := match_id(row.id)) in lines:
            problems.append(Problem(f"repeats {row.id} from line {lines[key]}", file, record.line, "id"))
        lines.setdefault(key, record.line)
        rows.append(row)
    if problems:
        raise InputError.of(problems)
    return rows
