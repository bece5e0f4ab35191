"""A time limit on scoring one response. Long loops look at it, so that no task or response can hang a worker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evaluation.core.limits import MAX_SCORING_S

_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


class TooSlowError(Exception):
    """There is no verdict, which is neither a pass nor a failure."""


@contextmanager
def time_limit(seconds: float = MAX_SCORING_S) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    if time.monotonic() > _deadline.get():
        raise TooSlowError(f"Scoring this response took over the limit of {MAX_SCORING_S} s.")
