"""Defines a saved response, which is a line of JSON Lines or a folder's `fetch.json`."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, model_validator

from evaluation.core.base import Seconds
from evaluation.core.limits import MAX_CALLS, MAX_DELIVERED_FILES, MAX_TRIALS
from evaluation.core.tasks import TaskId
from evaluation.core.traffic import Epoch
from evaluation.files.tables import normalise_key
from evaluation.files.task_files import column
from evaluation.kinds.fetch import Origin

RECORD_FILE = "fetch.json"
TEXT_KEYS = ("response", "text", "content", "markdown")


class SavedFile(BaseModel):
    path: str | None = None
    name: str = ""
    content: Base64Bytes | None = column(("base64", "content_base64"), default=None)
    claimed_type: str = column(("claimed_type", "mime"), default="")

    @model_validator(mode="after")
    def _check(self) -> "SavedFile":
        if (self.path is None) == (self.content is None):
            raise ValueError("needs a path or base64, and not both")
        return self


def _list_files(files: Any) -> Any:
    if isinstance(files, dict):
        return [{"name": name, "base64": content} for name, content in files.items()]
    return [{"path": file} if isinstance(file, str) else file for file in files] if isinstance(files, list) else files


class SavedCall(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str | None = column(TEXT_KEYS, default=None)
    response_file: str | None = None
    files: Annotated[list[SavedFile], BeforeValidator(_list_files)] = Field(default=[], max_length=MAX_DELIVERED_FILES)
    metadata: dict[str, Any] = {}
    ok: bool | None = None
    request_failed: bool = False
    error: str = ""
    status_code: int | None = Field(default=None, ge=0, le=999)
    final_url: str = Field(default="", max_length=10_000)
    title: str = Field(default="", max_length=10_000)
    started_at: Epoch | None = None
    duration_s: Seconds | None = None
    duration_ms: FiniteFloat | None = column(("duration_ms", "latency_ms", "elapsed_ms"), default=None, ge=0, le=10**12)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {normalise_key(name): value for name, value in given.items() if value is not None}

    @property
    def succeeded(self) -> bool:
        return not self.request_failed and (not self.error if self.ok is None else self.ok)


class SavedAttempt(SavedCall, Origin):
    """Holds a saved attempt. Its own fields describe the last call."""

    format: Literal[1] = 1
    task_id: TaskId = column(("task_id", "id", "case_id"))
    trial: int | None = Field(default=None, ge=0, lt=MAX_TRIALS)
    earlier: list[SavedCall] = Field(default=[], max_length=MAX_CALLS - 1)
    before: SavedCall | None = None
    after: SavedCall | None = None
