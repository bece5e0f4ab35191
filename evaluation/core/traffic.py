"""Defines the record of the requests that a page made during an attempt, and reads their parameters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal
from urllib.parse import SplitResult, parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from evaluation.core.errors import InputError
from evaluation.core.limits import MAX_REQUESTS
from evaluation.core.redaction import REDACTED
from evaluation.core.text import parse_json

SCRIPTED_TYPES = ("xhr", "fetch")

Epoch = Annotated[FiniteFloat, Field(ge=0, le=10**11)]
Milliseconds = Annotated[FiniteFloat, Field(ge=0, le=10**12)]

# Any other header can carry a credential under a name of the site's own choosing.
_HARMLESS_HEADERS = re.compile(
    r"accept(?:-\w+)?|content-[\w-]+|sec-(?:ch|fetch)-[\w-]+|access-control-[\w-]+|cross-origin-[\w-]+|age|allow|date"
    r"|cache-control|connection|expires|host|last-modified|location|origin|pragma|priority|range|referer|server|vary"
    r"|referrer-policy|retry-after|strict-transport-security|transfer-encoding|upgrade-insecure-requests|user-agent"
    r"|x-(?:requested-with|content-type-options|frame-options|cache)"
)
_FORM_PART = re.compile(r'name="([^"\r\n]{1,200})"\r?\n\r?\n([^\r\n]*)')


class Request(BaseModel):
    """None means unknown, or that nothing was kept."""

    model_config = ConfigDict(frozen=True)

    # This is the step whose action caused the request, counted from 1. Step 0 opens the start page.
    step: int | None = Field(default=None, ge=0)
    started_at: Epoch | None = None
    wait_ms: Milliseconds | None = None  # This is the time to the first byte.
    duration_ms: Milliseconds | None = None
    method: str = "GET"
    url: str
    resource_type: str = "other"
    headers: dict[str, str] = {}
    body: str | None = None
    status: int | None = None
    failure: str = ""
    response_headers: dict[str, str] = {}
    response_body: str | None = None
    size_bytes: int | None = None  # This is the size of the whole response body.
    truncated: bool = False  # This is True if either body was cut short.

    @property
    def went_wrong(self) -> bool:
        return self.status >= 400 if self.status else bool(self.failure)

    def read_parameters(self) -> dict[str, list[str]]:
        """Return the parameters in the query and the body. A nested JSON value is named by its dotted path."""
        found = defaultdict(list)
        for name, value in (*read_form(split_url(self.url).query), *self._read_body()):
            found[name].append(value)
        return dict(found)

    def _read_body(self) -> Iterator[tuple[str, str]]:
        body = (self.body or "").lstrip()
        if body.startswith("--"):
            yield from _FORM_PART.findall(body)
        elif (document := read_json_body(body)) is not None:
            yield from _flatten("", document)
        else:
            yield from read_form(body)


class Capture(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    requests: list[Request] = Field(default=[], max_length=MAX_REQUESTS)
    dropped: int = 0  # This counts the requests that were over the limit and not recorded.


def mask_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers with lower-case names, and with all values redacted except those known to be harmless."""
    lowered = {name.lower()[:200]: value for name, value in headers.items()}
    return {name: value[:2000] if _HARMLESS_HEADERS.fullmatch(name) else REDACTED for name, value in lowered.items()}


def split_url(url: str) -> SplitResult:
    """Split a URL as `urlsplit` does.

    Pages and agents write these, so an invalid one gives empty parts, not an error.
    """
    try:
        return urlsplit(url)
    except ValueError:
        return urlsplit("")


def read_form(text: str) -> list[tuple[str, str]]:
    """Parse a query or a form's body. Text that is not UTF-8 is read as GBK, which older Chinese sites send."""
    try:
        return parse_qsl(text, keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        return parse_qsl(text, keep_blank_values=True, encoding="gb18030")


def read_json_body(body: str | None) -> Any:
    """Return the JSON object or array that a body holds, or None."""
    if not body or not body.lstrip().startswith(("{", "[")):
        return None
    try:
        return parse_json(body, "body")
    except InputError:
        return None


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(f"{name}.{key}" if name else key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(name, item)
    else:
        yield name, "" if value is None else str(value)
