"""The type of the callback through which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # done, total


def ignore_progress(_done: int, _total: int) -> None:
    pass
