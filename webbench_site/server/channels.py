"""Handles one HTTP connection, and asks the site before it accepts a large request body.

Waitress reads a whole request before it takes a thread, so it would store a body of any size from anyone. Here a large
request's headers first go to the site alone, as a preflight.
"""

import copy
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from waitress.buffers import ReadOnlyFileBasedBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask
from waitress.utilities import RequestEntityTooLarge

from evaluation.core.limits import format_size
from leaderboard.web.middleware import BODY_IS_PENDING, FORM_BYTES


class _Request(HTTPRequestParser):
    is_preflight = False  # a copy with no body, to ask whether the body is wanted
    was_asked = False
    is_admitted = False

    def __init__(self, adj: Any) -> None:
        super().__init__(adj)
        self.began_at = time.time()

    @property
    def awaits_admission(self) -> bool:
        return self.content_length > FORM_BYTES and not self.is_admitted and not self.error

    def received(self, data: bytes) -> int:
        consumed: int = super().received(data)
        if self.chunked and self.body_bytes_received > FORM_BYTES:
            problem = f"A body of over {format_size(FORM_BYTES)} needs a Content-Length."
            self.error = RequestEntityTooLarge(problem)
            self.completed = True
        return consumed

    def make_preflight(self) -> "_Request":
        self.was_asked = True
        self.headers["CONTENT_LENGTH"] = str(self.content_length)  # without leading zeros
        preflight = copy.copy(self)
        preflight.is_preflight = True
        preflight.body_rcv = None
        return preflight


class _Task(WSGITask):
    def get_environment(self) -> dict[str, Any]:
        environ: dict[str, Any] = super().get_environment()
        environ[BODY_IS_PENDING] = self.request.is_preflight
        if environ["REMOTE_ADDR"] in ("127.0.0.1", "::1") and environ.get("HTTP_X_FORWARDED_PROTO") == "https":
            environ["wsgi.url_scheme"] = "https"  # a proxy on this machine is believed with no setting
        return environ

    def write(self, data: bytes) -> None:
        if self.request.is_preflight:
            if self.status.startswith("100"):
                self.channel.request.is_admitted = True
                return
            self.set_close_on_finish()
        super().write(data)


class Channel(HTTPChannel):
    """A waitress connection that sends preflights, and reports how long it has waited and how much it holds."""

    parser_class = _Request
    task_class = _Task

    def received(self, data: bytes) -> bool:
        is_open: bool = super().received(data)
        with self.requests_lock:
            if is_open and (request := self.request) and request.awaits_admission and not request.was_asked:
                self.requests.append(request.make_preflight())  # nothing more is read until it is answered
                if len(self.requests) == 1:
                    self.server.add_task(self)
        return is_open

    def send_continue(self) -> None:
        """Hold back `100 Continue` until the body is admitted. Waitress calls this again after the preflight."""
        if not self.request.awaits_admission and not self.request.completed:
            super().send_continue()

    def service(self) -> None:
        """Answer only the first of several pipelined requests, since a client could ask for many and read none."""
        with self.requests_lock:
            if len(self.requests) > 1:
                self.requests[0].headers["CONNECTION"] = "close"
        super().service()

    def handle_close(self) -> None:
        if self.request:
            self.request.close()
        super().handle_close()

    @property
    def waiting_since(self) -> float:
        """The time when the client last sent or took a byte. While headers are arriving, it is when they began."""
        in_headers = self.request and not self.request.headers_finished and not self.total_outbufs_len
        return float(self.request.began_at if in_headers else self.last_activity)

    def measure_held_bytes(self) -> int:
        """Return the bytes that closing the connection would free.

        They are a partly read body, an unsent response, and any open download that has since left the cache.
        """
        body = self.request and self.request.body_rcv
        return (0 if body is None else len(body)) + sum(map(_measure_buffer, self.outbufs))


def _measure_buffer(buffer: Any) -> int:
    if not isinstance(buffer, ReadOnlyFileBasedBuffer):
        return len(buffer)
    with suppress(OSError, AttributeError):  # it need not be a file on disk
        status = os.fstat(buffer.file.fileno())
        return 0 if status.st_nlink else status.st_size
    return len(buffer)


def omit_head_bodies(application: Any) -> Any:
    """Wrap a WSGI application so that HEAD responses have no body. Django and waitress each leave that to the other."""

    def respond(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        body = application(environ, start_response)
        if environ["REQUEST_METHOD"] != "HEAD":
            return body  # type: ignore[no-any-return]
        body.close()
        return []

    return respond
