"""Reads files of human labels, which are tables or Online-Mind2Web's `human_label.json`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from evaluation.core.errors import InputError, Problem, explain_invalid
from evaluation.core.limits import MAX_TRIALS
from evaluation.files.tables import Record, TextFile, read_records
from evaluation.files.task_files import Row, column

_PER_AGENT = "_human_label"
_LABEL = ("label", "human_label", "trajectory_success")
_AGENT = ("agent", "model_name")
# Online-Mind2Web's 2 is a task that the agent could not run, which its authors count as a failure.
_VALUES = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "pass", "passed", "success", "successful"), True),
    **dict.fromkeys(("0", "0.0", "2", "false", "no", "fail", "failed", "failure", "unsuccessful"), False),
    **dict.fromkeys(("unsure", "unknown"), None),
}


def _read_value(value: Any) -> bool | None:
    if (word := str(value).strip().lower()) not in _VALUES:
        raise ValueError("should be 1 or 0, pass or fail, or unsure")
    return _VALUES[word]


class LabelRow(Row):
    agent: str = column(_AGENT, default="")
    trial: int = Field(default=0, ge=0, lt=MAX_TRIALS)
    passed: Annotated[bool | None, BeforeValidator(_read_value)] = column(_LABEL)


def _spread(record: Record) -> list[dict[str, Any]]:
    """Split a row that has a label column for each agent into one row for each agent."""
    agents = {key.removesuffix(_PER_AGENT): value for key, value in record.values.items() if key.endswith(_PER_AGENT)}
    filled = [
        record.values | {"agent": agent, "label": value} for agent, value in agents.items() if value not in ("", None)
    ]
    return filled if agents else [record.values]


def read_labels(file: TextFile) -> list[LabelRow]:
    rows = []
    problems: list[Problem] = []
    for record in read_records(file, {"id", "task_id", "confirmed_task", "trial", *_AGENT, *_LABEL}):
        for values in _spread(record):
            try:
                rows.append(LabelRow.model_validate(values))
            except ValidationError as error:
                problems += explain_invalid(error, file.name, record.line)
    if problems:
        raise InputError.of(problems)
    return rows
