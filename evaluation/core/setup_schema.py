"""Defines a task's setup and its files to upload, as task files hold them."""

import base64
from collections.abc import Mapping
from itertools import groupby
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from evaluation.core.limits import MIB, format_size
from evaluation.core.rule_schema import MAX_MOVES, Move, Url

MAX_SETUP_STEPS = 50
MAX_TASK_FILES = 20
MAX_TASK_FILE_BYTES = MIB  # of one task's files together
TRIAL_PLACEHOLDER = "{trial}"
_KIND_BY_KEY = {"script": "script", "moves": "route", "url": "request", "method": "request"}
_SHAPES = (
    'A step is a request, {"method": "POST", "url": "/reset"}, a route, {"moves": [{"do": "click", "on": "Sign in"}]}, '
    'or a script, {"script": "localStorage.clear()"}'
)

Script = Annotated[str, Field(max_length=100_000)]


class _Strict(BaseModel):
    """A misspelt key must not quietly leave part of a setup undone."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class SetupRequest(_Strict):
    """Sends an HTTP request, which shares its cookies with the attempt's browser."""

    kind: Literal["request"]
    url: Url
    method: Annotated[str, Field(pattern="^[A-Za-z]{0,20}$"), AfterValidator(str.upper)] = ""
    headers: dict[str, str] = {}
    form: dict[str, str] | None = None
    body: JsonValue = None  # text is sent as it is, and any other value as JSON
    status: list[Annotated[int, Field(ge=100, le=599)]] = []  # those that are accepted; by default, any below 400

    @model_validator(mode="before")
    @classmethod
    def _accept_short_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = {"body" if name == "json" and "body" not in given else name: part for name, part in given.items()}
        return given | {"status": [given["status"]]} if isinstance(given.get("status"), int) else given

    @model_validator(mode="after")
    def _check_one_body(self) -> Self:
        if self.form is not None and self.body is not None:
            raise ValueError('takes "form" or "body", not both')
        return self

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.form is None and self.body is None else "POST")

    def __str__(self) -> str:
        return f"Sends {self.verb} to {self.url}"


class SetupRoute(_Strict):
    """Makes moves in the browser, on the page at `url` or else on the start page."""

    kind: Literal["route"]
    url: Url | None = None
    moves: list[Move] = Field(min_length=1, max_length=MAX_MOVES)

    def __str__(self) -> str:
        moves = (f"{move.do} {move.on}".strip() for move in self.moves)  # typed text may be a password
        return f"On {self.url or 'the start page'}: {', '.join(moves)}"


class SetupScript(_Strict):
    """Runs JavaScript, in the page at `url` or else in the start page."""

    kind: Literal["script"]
    url: Url | None = None
    script: Script = Field(min_length=1)
    gives_instruction: bool = False  # the agent is given the script's value in place of the task's instruction
    on_reload: bool = False  # it also runs whenever that page is loaded again

    def __str__(self) -> str:
        gives = ", which gives the instruction" if self.gives_instruction else ""
        return f"Runs a script in {self.url or 'the start page'}{gives}"


SetupStep = SetupRequest | SetupRoute | SetupScript


def _list_steps(given: Any) -> Any:
    """Accept one step in place of a list, and bare moves in place of a route."""
    if not isinstance(given, dict | list):
        raise ValueError(f"should be a list of steps. {_SHAPES}")
    steps: list[Any] = []
    for are_moves, group in groupby([given] if isinstance(given, dict) else given, _is_move):
        parts = list(group)
        steps += [parts] if are_moves else parts
    return [_name_kind(step, number) for number, step in enumerate(steps, start=1)]


def _is_move(step: Any) -> bool:
    return isinstance(step, dict) and "do" in step


def _name_kind(step: Any, number: int) -> Any:
    """Tell a step's kind from its keys, if it does not say."""
    if isinstance(step, SetupStep):
        return step
    step = {"moves": step} if isinstance(step, list) else step if isinstance(step, dict) else {}
    step = {"moves" if name == "route" and "moves" not in step else name: part for name, part in step.items()}
    kind = step.get("kind") or next((kind for key, kind in _KIND_BY_KEY.items() if key in step), None)
    if kind not in _KIND_BY_KEY.values():
        raise ValueError(f"has no known shape in step {number}. {_SHAPES}")
    return step | {"kind": kind}


Setup = Annotated[
    list[Annotated[SetupStep, Field(discriminator="kind")]],
    Field(max_length=MAX_SETUP_STEPS),
    BeforeValidator(_list_steps),
]


def fill_trial(value: Any, trial: int) -> Any:
    """Replace `{trial}` in every string of JSON-like data."""
    if isinstance(value, dict):
        return {name: fill_trial(item, trial) for name, item in value.items()}
    if isinstance(value, list):
        return [fill_trial(item, trial) for item in value]
    return value.replace(TRIAL_PLACEHOLDER, str(trial)) if isinstance(value, str) else value


class TaskFile(_Strict):
    """Holds a file's content, as text or in Base64. A bare string is text."""

    text: str = ""
    base64: str = ""

    @model_validator(mode="before")
    @classmethod
    def _accept_text(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_content(self) -> Self:
        if self.text and self.base64:
            raise ValueError('takes "text" or "base64", not both')
        try:
            self.decode()
        except ValueError:
            raise ValueError("is not valid Base64") from None
        return self

    def decode(self) -> bytes:
        return self.text.encode() or base64.b64decode("".join(self.base64.split()), validate=True)


def _check_files(files: Mapping[str, TaskFile]) -> Mapping[str, TaskFile]:
    for name in files:
        if name in ("", ".", "..") or not name.isprintable() or {"/", "\\"} & set(name) or len(name.encode()) > 200:
            raise ValueError(f"should name each file without a folder, in up to 200 bytes, unlike {name[:200]!r}")
    if sum(len(file.decode()) for file in files.values()) > MAX_TASK_FILE_BYTES:
        raise ValueError(f"are over the limit of {format_size(MAX_TASK_FILE_BYTES)} a task")
    return files


TaskFiles = Annotated[dict[str, TaskFile], Field(max_length=MAX_TASK_FILES), AfterValidator(_check_files)]
