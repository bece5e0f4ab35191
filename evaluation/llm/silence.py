"""How long a team's endpoint has kept an attempt waiting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Silence:
    """Calls are noted in the event loop, and any thread may read it."""

    def __init__(self) -> None:
        self.timed_out = False  # the last call to end did
        self._sent_at: list[float] = []

    @property
    def length_s(self) -> float:
        """Of the oldest call that has had no answer, or 0."""
        now = time.monotonic()
        return now - min(self._sent_at.copy(), default=now)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Goes around one call and its timeout."""
        self._sent_at.append(sent_at := time.monotonic())
        self.timed_out = False
        try:
            yield
        except TimeoutError:
            self.timed_out = True
            raise
        finally:
            self._sent_at.remove(sent_at)
