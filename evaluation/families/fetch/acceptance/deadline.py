"""Limits the time for scoring one response. Long loops check the limit, so no task or response can hang a worker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evaluation.core.limits import MAX_SCORING_S

_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


class TooSlowError(Exception):
    """Scoring exceeded a limit. The attempt gets no verdict, so it is neither a pass nor a failure."""


@contextmanager
def time_limit(seconds: float = MAX_SCORING_S) -> Iterator[None]:
    """Set the deadline that `check_time` enforces within the block."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    """Raise TooSlowError if the deadline has passed."""
    if time.monotonic() > _deadline.get():
        raise TooSlowError(f"Scoring this response took over the limit of {MAX_SCORING_S} s.")
