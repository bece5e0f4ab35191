"""Measures how long a team's endpoint has kept an attempt waiting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Silence:
    """Tracks the calls that an endpoint has not answered. The event loop updates it, and any thread may read it."""

    def __init__(self) -> None:
        self.timed_out = False  # whether the latest call timed out
        self._sent_at: list[float] = []

    @property
    def length_s(self) -> float:
        """How long the oldest unanswered call has waited, or 0 if there is none."""
        now = time.monotonic()
        return now - min(self._sent_at.copy(), default=now)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Track one call. Enter this outside the call's timeout, so that it sees the TimeoutError."""
        self._sent_at.append(sent_at := time.monotonic())
        self.timed_out = False
        try:
            yield
        except TimeoutError:
            self.timed_out = True
            raise
        finally:
            self._sent_at.remove(sent_at)
