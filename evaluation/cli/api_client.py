"""Calls a site's API on behalf of a team, for `webbench submit`."""

import gc
import hashlib
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from evaluation.cli.terminal import warn
from evaluation.core.errors import InputError, printable
from evaluation.core.limits import format_size
from evaluation.core.progress import Progress

_TRIES = 6
_TIMEOUT_S = 120
_MAX_BUSY_WAIT_S = 600


def _read_pause_s(response: httpx2.Response) -> int | None:
    """Return how long a busy server asks us to wait, or None if the response asks for no wait."""
    asked = response.headers.get("Retry-After", "")
    is_busy = response.status_code == httpx2.codes.SERVICE_UNAVAILABLE and re.fullmatch("[0-9]{1,6}", asked)
    return max(int(asked), 1) if is_busy else None


def wait_while_busy(send: Callable[[], httpx2.Response]) -> httpx2.Response:
    """Send again after each 503 that says when to, for up to ten minutes."""
    deadline = time.monotonic() + _MAX_BUSY_WAIT_S
    while (pause_s := _read_pause_s(response := send())) and time.monotonic() + pause_s < deadline:
        warn([f"The server is busy. Trying again in {pause_s} s"])
        time.sleep(pause_s)
    return response


class Client:
    """Calls one site with a team's token."""

    def __init__(self, server: str, token: str) -> None:
        if not token.isascii() or not token.isprintable():
            raise InputError("The token has characters that no token has; copy it again")
        if not server.startswith(("http://", "https://")):
            raise InputError(f"The server's address should start with https:// or http://, unlike {server}")
        self._server = server.rstrip("/")
        self._http = httpx2.Client(headers={"Authorization": f"Token {token}"}, timeout=_TIMEOUT_S)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Make a request and return its JSON. Outages are retried, since every call here is safe to repeat."""
        send = partial(self._http.request, method, f"{self._server}/api/v1/{path}", **options)
        failure = ""
        for attempt in range(_TRIES):
            time.sleep(attempt and 2**attempt / 4)
            try:
                response = wait_while_busy(send)
            except httpx2.InvalidURL as error:
                raise InputError(f"{self._server} is not an address: {error}") from None
            except httpx2.TransportError as error:
                failure = str(error) or type(error).__name__
                continue
            if response.is_server_error or (method == "PUT" and response.status_code == httpx2.codes.CONFLICT):
                failure = f"HTTP {response.status_code}"
                if _read_pause_s(response):  # it has been waited for already
                    break
                continue
            return _read(response)
        raise InputError(f"{self._server} did not answer ({failure}). Run the command again to go on from here")

    def check_size(self, suite: str, name: str, size_bytes: int) -> None:
        """Refuse a file that is over the suite's limit. The server would too, but only after we had hashed it."""
        limit = self.call("GET", f"suites/{quote(suite, safe='')}/")["max_upload_bytes"]
        if size_bytes > limit:
            raise InputError(
                f"is {format_size(size_bytes)}, over the limit of {format_size(limit)} for {suite}", file=name
            )

    def upload(self, archive: Path, name: str, entry: dict[str, Any], progress: Progress) -> dict[str, Any]:
        """Send the parts that the server lacks, and return the submission."""
        with archive.open("rb") as file:
            size_bytes = archive.stat().st_size
            key = hashlib.file_digest(file, "sha256").hexdigest()
            upload = self.call("POST", "uploads/", json={**entry, "name": name, "size_bytes": size_bytes, "key": key})
            missing = upload["missing_parts"]
            part_bytes = upload["part_bytes"]
            total = -(-size_bytes // part_bytes)
            for done, number in enumerate(missing, start=total - len(missing)):
                progress(done, total)
                file.seek(number * part_bytes)
                part = file.read(part_bytes)
                headers = {
                    "X-Part-SHA256": hashlib.sha256(part).hexdigest(),
                    "Content-Type": "application/octet-stream",
                }
                self.call("PUT", f"uploads/{upload['id']}/parts/{number}/", content=part, headers=headers)
                gc.collect(1)  # httpx2 leaves each request, with its part, in a reference cycle
        progress(total, total)
        return dict(self.call("POST", f"uploads/{upload['id']}/finish/"))


def _read(response: httpx2.Response) -> Any:
    if response.status_code == httpx2.codes.NO_CONTENT:
        return None
    try:
        body = response.json()
    except ValueError:
        moved = f" It has moved to {response.headers['Location']}" if response.has_redirect_location else ""
        raise InputError(
            f"{response.url} answered HTTP {response.status_code}, and not as Webbench does.{moved}"
        ) from None
    if response.is_success:
        return body
    explained = body.get("detail") if isinstance(body, dict) else None
    raise InputError(f"The server refused (HTTP {response.status_code}): {printable(str(explained or body))}")
