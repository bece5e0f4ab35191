"""Defines the record of the requests that a page made during an attempt, and reads their parameters."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from evaluation.core.bodies import read_declared_charset, read_form, read_multipart, restore_characters
from evaluation.core.errors import InputError
from evaluation.core.limits import (
    MAX_CONSOLE_LINES,
    MAX_MESSAGE_CHARACTERS,
    MAX_MESSAGES,
    MAX_REQUESTS,
    MAX_STREAM_MESSAGES,
    MAX_TOTAL_MESSAGE_CHARACTERS,
)
from evaluation.core.redaction import REDACTED
from evaluation.core.text import fix_strings, parse_json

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
# Format 2 added the fields that carry this. They are written only if used, so that nothing older changes its hash.
_SINCE_FORMAT_2 = Field(exclude_if=lambda value: not value)


class StreamMessage(BaseModel):
    """One message of a WebSocket, or one event of an event stream."""

    model_config = ConfigDict(frozen=True)

    step: int | None = Field(default=None, ge=0)
    at: Epoch | None = None
    sent: bool = False  # This is True if the page sent it.
    event: str = ""  # This is the name that an event stream gave it.
    text: str | None = None  # This is None if it is binary.
    truncated: bool = False


class ConsoleLine(BaseModel):
    """Something that a page wrote to its console, or an exception that it did not catch."""

    model_config = ConfigDict(frozen=True)

    step: int | None = Field(default=None, ge=0)
    at: Epoch | None = None
    level: Literal["exception", "error", "warning", "log"]
    text: str
    source: str = ""  # This is the script's URL and line.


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
    truncated: bool = False  # This is True if either body was cut short, or the request's could not be kept.
    charset: Annotated[str, _SINCE_FORMAT_2] = Field("", max_length=40)  # This is its page's, unless that is UTF-8.
    from_service_worker: Annotated[bool, _SINCE_FORMAT_2] = False  # The page's service worker answered, not the server.
    messages: Annotated[list[StreamMessage], _SINCE_FORMAT_2] = Field([], max_length=2 * MAX_STREAM_MESSAGES)
    dropped_messages: Annotated[int, _SINCE_FORMAT_2] = Field(0, ge=0)  # These were over the limits.

    @property
    def went_wrong(self) -> bool:
        return self.status >= 400 if self.status else bool(self.failure)

    def read_parameters(self) -> dict[str, list[str]]:
        """Return the parameters in the query and the body. A nested JSON value is named by its dotted path."""
        found = defaultdict(list)
        for name, value in (*read_form(split_url(self.url).query, self.charset), *self._read_body()):
            found[name].append(value)
        return dict(found)

    def _read_body(self) -> Iterator[tuple[str, str]]:
        body = (self.body or "").lstrip()
        charset = read_declared_charset(self.headers.get("content-type", "")) or self.charset
        if body.startswith("--"):
            for part in read_multipart(body):
                # A Blob that was given no file name is how a script puts typed text, such as JSON, in a form.
                if part.file_name == "blob" and (document := read_json_body(part.value)) is not None:
                    yield from _flatten(part.name, document)
                else:
                    yield part.name, restore_characters(part.file_name or part.value, charset)
        elif (document := read_json_body(body)) is not None:
            yield from _flatten("", document)
        else:
            yield from read_form(body, charset)


class Capture(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1, 2] = 1
    requests: list[Request] = Field(default=[], max_length=MAX_REQUESTS)
    dropped: int = 0  # This counts the requests that were over the limit and not recorded.
    console: Annotated[list[ConsoleLine], _SINCE_FORMAT_2] = Field([], max_length=4 * MAX_CONSOLE_LINES)
    dropped_console_lines: Annotated[int, _SINCE_FORMAT_2] = Field(0, ge=0)
    # This is True if a task's setup opened the start page and no request followed, so that none is missing.
    quiet_after_setup: Annotated[bool, _SINCE_FORMAT_2] = False

    @model_validator(mode="after")
    def _name_lowest_format(self) -> Self:
        """Make the format 2 exactly if a field that it added is used."""
        used = (r.charset or r.from_service_worker or r.messages or r.dropped_messages for r in self.requests)
        is_newer = self.console or self.dropped_console_lines or self.quiet_after_setup or any(used)
        vars(self)["format"] = 2 if is_newer else 1
        return self


class MessageBudget:
    """Keeps the messages of one attempt within their limits."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, bool]] = Counter()
        self._total = 0
        self._characters = 0

    def add(self, request: dict[str, Any], text: str | None, event: str = "", **fields: Any) -> None:
        """Add a message to the fields of a `Request`, or count it as dropped."""
        direction = (id(request), bool(fields.get("sent")))
        is_full = self._total >= MAX_MESSAGES or self._characters >= MAX_TOTAL_MESSAGE_CHARACTERS
        if is_full or self._counts[direction] >= MAX_STREAM_MESSAGES:
            request["dropped_messages"] = request.get("dropped_messages", 0) + 1
            return
        kept = text and fix_strings(text[:MAX_MESSAGE_CHARACTERS])
        self._counts[direction] += 1
        self._total += 1
        self._characters += len(kept or "")
        truncated = len(text or "") > MAX_MESSAGE_CHARACTERS
        name = "" if event == "message" else fix_strings(event[:200])  # That is the name of an unnamed event.
        request.setdefault("messages", []).append({"text": kept, "truncated": truncated, "event": name, **fields})


class PageCharsets:
    """Remembers the charset of each page, to tell that of a request by its referrer."""

    def __init__(self) -> None:
        self._by_url: dict[str, str] = {}
        self._by_action: dict[str, str] = {}
        self._by_host: dict[str | None, str] = {}  # Another origin is told only the referrer's origin.

    def note(self, url: str, charset: str) -> None:
        self._by_url[url.partition("#")[0]] = self._by_host[split_url(url).hostname] = charset

    def note_form(self, action: str, charset: str) -> None:
        """Note a form that names a charset of its own."""
        self._by_action[action.partition("#")[0].partition("?")[0]] = charset

    def find(self, url: str, referrer: str, body: bytes | None, resource_type: str) -> str:
        """Return the legacy charset in which a request may be written, or "" if it needs none."""
        content = unquote_to_bytes(split_url(url).query.encode(errors="replace") + b" " + (body or b""))
        is_page = resource_type == "document"
        if content.isascii() and not (is_page and (b"&#" in content or b"\x1b" in content)):
            return ""
        if not is_page and "\ufffd" not in content.decode(errors="replace"):
            return ""  # Scripts send UTF-8 from any page.
        if is_page and (action := url.partition("?")[0]) in self._by_action:
            return self._by_action[action]
        page = referrer or url.partition("#")[0]
        return self._by_url.get(page, self._by_host.get(split_url(page).hostname, ""))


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
