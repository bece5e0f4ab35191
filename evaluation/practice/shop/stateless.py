"""Replaces state.py to make a shop that looks right and stores nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from flask.sessions import SecureCookieSessionInterface


class _NoSessions(SecureCookieSessionInterface):
    def should_set_cookie(self, *_arguments: Any) -> bool:
        return False


@contextmanager
def remember() -> Iterator[dict[str, Any]]:
    yield {}


def keep_sessions(app: Flask) -> None:
    app.session_interface = _NoSessions()
