"""Reads a HAR file beside a result as its network capture, and writes a capture as HAR 1.2, where -1 is unknown."""

import hashlib
import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from typing import Any

from evaluation.core.bodies import read_form
from evaluation.core.errors import InputError
from evaluation.core.evidence import Result
from evaluation.core.limits import MAX_READ_BODY_BYTES
from evaluation.core.text import decode_json
from evaluation.core.traffic import Capture, Request, StreamMessage, split_url
from evaluation.files.sources import Source
from evaluation.layouts.common import validate
from evaluation.layouts.har_entries import CREATOR, EntryReader, Har

_ENDINGS = (".har", "har.zip")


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
    har = validate(decode_json(content, path), Har, path)
    starts = [step.started_at for step in result.evidence.trajectory.steps] if result.evidence.trajectory else []
    known_starts = [] if None in starts else sorted(start or 0 for start in starts)
    entries = EntryReader(har, read_file, known_starts).read()
    capture = Capture(requests=[validate(fields, Request, path) for fields in entries])
    digest = hashlib.sha256(f"{result.digest}{capture.model_dump_json(exclude_defaults=True)}".encode()).hexdigest()
    return replace(result, digest=digest, evidence=result.evidence.model_copy(update={"capture": capture}))


def _open(source: Source, path: str) -> tuple[bytes, Callable[[str], bytes]]:
    """Return the HAR's bytes, and a function that reads the bodies which Playwright keeps beside it."""
    content = source.read(path)
    if not content.startswith(b"PK"):
        beside = posixpath.dirname(path)
        return content, lambda name: source.read(found) if (found := source.find(posixpath.join(beside, name))) else b""

    def read(name: str, most: int = MAX_READ_BODY_BYTES) -> bytes:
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


def write_har(capture: Capture) -> dict[str, Any]:
    creator = {"name": CREATOR, "version": version("webbench")}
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
            "queryString": _pairs(read_form(split_url(request.url).query, request.charset)),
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
            **({"_fetchedViaServiceWorker": True} if request.from_service_worker else {}),
        },
        "cache": {},
        "timings": {"send": 0, "wait": wait_ms, "receive": total_ms - wait_ms},
        "_resourceType": request.resource_type,
        "_step": request.step,
        "_truncated": request.truncated,
        **({"_charset": request.charset} if request.charset else {}),
        **(_write_messages(request) if request.messages else {}),
    }


def _write_messages(request: Request) -> dict[str, Any]:
    """Write the messages as Chrome's developer tools do. A binary one has no data."""

    def write(message: StreamMessage, **fields: Any) -> dict[str, Any]:
        return {"time": message.at or -1, "data": message.text or "", "_step": message.step, **fields}

    if request.resource_type != "websocket":
        return {"_eventSourceMessages": [write(each, eventName=each.event, eventId="") for each in request.messages]}
    return {
        "_webSocketMessages": [
            write(each, type="send" if each.sent else "receive", opcode=2 if each.text is None else 1)
            for each in request.messages
        ]
    }
