"""Reads and writes the columns of a browsing task that prepare its attempts: setup, login, files and limits."""

import base64
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo

from evaluation.core.limits import MAX_STEPS, format_size
from evaluation.core.setup_schema import MAX_TASK_FILE_BYTES, MAX_TASK_FILES, Script, Setup, TaskFiles
from evaluation.core.tasks import Task
from evaluation.files.task_files import Columns, FacetValue, LoginRow, read_json_cell

APP_PARTS = ("setup", "ends_when", "max_steps", "files", "storage_state", "lock")
APP_COLUMNS: Columns = {name: (name,) for name in APP_PARTS}


def _read_beside(folder: Path, name: str) -> bytes:
    """Read a file in or below the task file's folder. A task file from someone else must not reach any other."""
    try:
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise ValueError(f"names {name}, which is outside the task file's folder")
        if not path.is_file():
            raise ValueError(f"names {name}, which is not a file beside the task file")
        if path.stat().st_size > MAX_TASK_FILE_BYTES:
            raise ValueError(f"are over the limit of {format_size(MAX_TASK_FILE_BYTES)} a task")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"names {name}, which cannot be read: {error.strerror}") from None


def _include_files(given: Any, info: ValidationInfo) -> Any:
    """Replace a list of paths with the files' contents, so that the task no longer depends on this machine."""
    if isinstance(given, str):
        given = read_json_cell(given) if given.lstrip().startswith(("[", "{")) else [given.strip()]
    if not isinstance(given, list) or not all(isinstance(name, str) for name in given):
        return given
    if given and not info.context:
        raise ValueError(
            'names files by path, which an uploaded task file cannot. Give their content, as {"a.txt": "Text"}, '
            "or use: webbench suite import"
        )
    if len(given) > MAX_TASK_FILES:
        raise ValueError(f"are over the limit of {MAX_TASK_FILES} files a task")
    if len({Path(name).name for name in given}) < len(given):
        raise ValueError("holds two files of one name")
    contents = {Path(name).name: _read_beside(Path(str(info.context)), name) for name in given}
    return {name: {"base64": base64.b64encode(content).decode()} for name, content in contents.items()}


def _read_setup(given: Any) -> Any:
    """Parse a cell's JSON. Other text is passed on, so that its error says what a setup looks like."""
    return given if isinstance(given, str) and not given.lstrip().startswith(("[", "{")) else read_json_cell(given)


class AppRow(LoginRow):
    """The part of a row that has the columns in `APP_COLUMNS`."""

    setup: Annotated[Setup, BeforeValidator(_read_setup)] = []
    ends_when: Script = ""
    max_steps: int | None = Field(default=None, ge=1, le=MAX_STEPS)
    files: Annotated[TaskFiles, BeforeValidator(_include_files)] = {}
    lock: FacetValue = ""

    def complete(self, task: Task) -> Task:
        """Return the row's task with these columns added."""
        reference = task.reference.model_copy(update={"setup": self.setup, "ends_when": self.ends_when})
        own = {"reference": reference, "max_steps": self.max_steps, "files": self.files, "lock": self.lock}
        return super().complete(task).model_copy(update=own)


def write_app_columns(task: Task) -> dict[str, Any]:
    """Return those of the columns that a task uses."""
    written = task.model_dump(include={*APP_PARTS, "reference"}, exclude_defaults=True)
    written |= written.get("reference", {})
    return {name: written[name] for name in APP_PARTS if name in written}
