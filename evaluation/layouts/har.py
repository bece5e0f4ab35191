"""Reads a HAR file beside a result as its network capture, and writes a capture as HAR 1.2, where -1 is unknown."""

import base64
import hashlib
import io
import posixpath
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, FiniteFloat

from evaluation.core.errors import InputError
from evaluation.core.evidence import Result
from evaluation.core.limits import MAX_BODY_BYTES, MAX_REQUESTS
from evaluation.core.text import decode_json
from evaluation.core.traffic import SCRIPTED_TYPES, Capture, Request, mask_headers, split_url
from evaluation.files.sources import Source
from evaluation.layouts.common import AnyText, validate

_ENDINGS = (".har", "har.zip")
_BY_MEDIA_TYPE = {"html": "document", "javascript": "script", "css": "stylesheet", "image/": "image", "font": "font"}


class _Pair(BaseModel):
    name: AnyText
    value: AnyText = ""


class _Body(BaseModel):
    media_type: AnyText = Field("", alias="mimeType")
    text: AnyText = ""
    encoding: AnyText = ""
    size: FiniteFloat | None = None
    file: AnyText = Field("", alias="_file")


class _Request(BaseModel):
    method: str = "GET"
    url: str
    headers: list[_Pair] = []
    body: _Body | None = Field(None, alias="postData")


class _Response(BaseModel):
    status: int = 0
    headers: list[_Pair] = []
    content: _Body = Field(default_factory=lambda: _Body.model_validate({}))
    failure: AnyText = Field("", alias="_failureText")


class _Entry(BaseModel):
    started: datetime | None = Field(None, alias="startedDateTime")
    time: FiniteFloat | None = None
    request: _Request
    response: _Response = Field(default_factory=lambda: _Response.model_validate({}))
    timings: dict[str, Any] = {}
    resource_type: AnyText = Field("", alias="_resourceType")
    step: int | None = Field(None, alias="_step", ge=0)


class _Log(BaseModel):
    entries: list[_Entry] = Field(max_length=MAX_REQUESTS)


class _Har(BaseModel):
    log: _Log


def attach_har(source: Source, result: Result, *, alone: bool) -> Result:
    """Add a HAR file's requests to a result that has none of its own.

    If the result is `alone` in its folder, any HAR file there is used. Otherwise the file must be named like the
    result.
    """
    if result.evidence.capture and result.evidence.capture.requests:
        return result
    folder, stem = posixpath.dirname(result.path), posixpath.splitext(result.path)[0]
    if alone:
        path = next((path for path in source.list_folder(folder) if path.lower().endswith(_ENDINGS)), None)
    else:
        path = source.find(f"{stem}.har") or source.find(f"{stem}.har.zip")
    if path is None:
        return result
    content, read_file = _open(source, path)
    entries = validate(decode_json(content, path), _Har, path).log.entries
    starts = [step.started_at for step in result.evidence.trajectory.steps] if result.evidence.trajectory else []
    known_starts = [] if None in starts else sorted(start or 0 for start in starts)
    capture = Capture(
        requests=[validate(_describe(entry, read_file, known_starts), Request, path) for entry in entries]
    )
    digest = hashlib.sha256(f"{result.digest}{capture.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()
    return replace(result, digest=digest, evidence=result.evidence.model_copy(update={"capture": capture}))


def _open(source: Source, path: str) -> tuple[bytes, Callable[[str], bytes]]:
    """Return the HAR's bytes, and a function that reads the bodies which Playwright keeps beside it."""
    content = source.read(path)
    if not content.startswith(b"PK"):
        beside = posixpath.dirname(path)
        return content, lambda name: source.read(found) if (found := source.find(posixpath.join(beside, name))) else b""

    def read(name: str, most: int = MAX_BODY_BYTES) -> bytes:
        try:
            member = archive.getinfo(name)
            if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                with archive.open(member) as file:
                    return file.read(most + 1)
        except (KeyError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
            pass
        return b""

    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError):
        raise InputError("is a truncated or damaged zip", file=path) from None
    har = read("har.har", source.limits.file_bytes)
    if not har or len(har) > source.limits.file_bytes:
        raise InputError("holds no readable har.har within the limit on one file", file=path)
    return har, read


def _read_body(body: _Body | None, read_file: Callable[[str], bytes]) -> bytes:
    """Return a body's bytes, or none if it is binary."""
    if body is None:
        return b""
    content = read_file(posixpath.basename(body.file)) if body.file else body.text.encode()
    with suppress(ValueError):
        content = base64.b64decode(content) if body.encoding == "base64" and not body.file else content
    return b"" if b"\0" in content[:MAX_BODY_BYTES] else content


def _known(number: Any) -> float | None:
    """Return a HAR number, or None if it is unknown (-1) or out of range."""
    return float(number) if isinstance(number, int | float) and 0 <= number < 10**12 else None


def _describe(entry: _Entry, read_file: Callable[[str], bytes], step_starts: list[float]) -> dict[str, Any]:
    """Return an entry as the fields of a `Request`. One that names no step is placed by its start time."""
    request, response = entry.request, entry.response
    guessed = (kind for part, kind in _BY_MEDIA_TYPE.items() if part in response.content.media_type)
    resource_type = entry.resource_type.lower() or next(guessed, "fetch")
    sent = _read_body(request.body, read_file)
    received = _read_body(response.content, read_file) if resource_type in (*SCRIPTED_TYPES, "document") else b""
    started_at = entry.started.replace(tzinfo=entry.started.tzinfo or UTC).timestamp() if entry.started else None
    timed_step = bisect_right(step_starts, started_at) if step_starts and started_at else None
    size = _known(response.content.size)
    return {
        "step": timed_step if entry.step is None else entry.step,
        "started_at": _known(started_at),
        "wait_ms": _known(entry.timings.get("wait")),
        "duration_ms": _known(entry.time),
        "method": request.method,
        "url": request.url,
        "resource_type": resource_type,
        "headers": mask_headers({pair.name: pair.value for pair in request.headers}),
        "body": sent[:MAX_BODY_BYTES].decode(errors="replace") or None,
        "status": response.status if response.status > 0 else None,
        "failure": response.failure,
        "response_headers": mask_headers({pair.name: pair.value for pair in response.headers}),
        "response_body": received[:MAX_BODY_BYTES].decode(errors="replace") or None,
        "size_bytes": None if size is None else int(size),
        "truncated": max(len(sent), len(received)) > MAX_BODY_BYTES,
    }


def write_har(capture: Capture) -> dict[str, Any]:
    creator = {"name": "Webbench", "version": version("webbench")}
    return {"log": {"version": "1.2", "creator": creator, "entries": [*map(_write_entry, capture.requests)]}}


def _pairs(pairs: Any) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _write_entry(request: Request) -> dict[str, Any]:
    common = {"httpVersion": "", "cookies": [], "headersSize": -1, "bodySize": -1}
    total_ms = request.duration_ms or request.wait_ms or 0
    wait_ms = min(request.wait_ms or 0, total_ms)
    posted = {"postData": {"mimeType": request.headers.get("content-type", ""), "text": request.body}}
    content = {"size": request.size_bytes or 0, "mimeType": request.response_headers.get("content-type", "")}
    return {
        "startedDateTime": datetime.fromtimestamp(request.started_at or 0, UTC).isoformat(timespec="milliseconds"),
        "time": total_ms,
        "request": {
            "method": request.method,
            "url": request.url,
            "headers": _pairs(request.headers.items()),
            "queryString": _pairs(parse_qsl(split_url(request.url).query, keep_blank_values=True)),
            **common,
            **(posted if request.body else {}),
        },
        "response": {
            "status": request.status or 0,
            "statusText": responses.get(request.status or 0, ""),
            "headers": _pairs(request.response_headers.items()),
            "content": content | ({"text": request.response_body} if request.response_body else {}),
            "redirectURL": request.response_headers.get("location", ""),
            **common,
            **({"_failureText": request.failure} if request.failure else {}),
        },
        "cache": {},
        "timings": {"send": 0, "wait": wait_ms, "receive": total_ms - wait_ms},
        "_resourceType": request.resource_type,
        "_step": request.step,
        "_truncated": request.truncated,
    }
