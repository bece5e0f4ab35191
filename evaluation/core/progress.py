"""Defines the callback through which long work reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # The arguments are the number done and the total.


def ignore_progress(_done: int, _total: int) -> None:
    pass
