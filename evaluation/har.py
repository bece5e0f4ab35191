"""A capture as HAR 1.2, which browsers' developer tools open. There, -1 means unknown."""

from datetime import UTC, datetime
from http.client import responses
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl

from evaluation.traffic import Capture, Request, split_url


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
