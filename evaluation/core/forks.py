"""Spreads work over the machine's cores, in forked copies of this process.

A new interpreter takes longer to start than most sets of results take to read. `multiprocessing`'s pools are not used
because their workers outlive a parent that is killed, while these end when their pipe closes.
"""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")
Outcome = tuple[Any, Exception | None]

_QUEUED = 4  # items for each fork, so that it has work while this process is busy with one of its own
_MOST_AHEAD = 64  # items from a slow one on, whose values are held until their turn


def count_cores() -> int:
    """Return how many processes can work at once. That is 1 outside Linux, where forking is not safe."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1


def map_in_forks(work: Callable[[Item], Value], items: Sequence[Item], processes: int) -> Generator[Value, None, None]:
    """Yield `work`'s value for each item, in order. This process is one of those that work. Closing ends the others.

    Values and exceptions are pickled. What else `work` changes in memory may be lost, and it must not use a connection.
    """
    if processes == 1:
        yield from map(work, items)
        return

    def try_item(number: int) -> Outcome:
        try:
            return work(items[number]), None
        except Exception as error:
            error.add_note(traceback.format_exc())
            return None, error

    with ExitStack() as stack:
        pipes = _start_forks(try_item, processes - 1, stack)
        free = pipes * _QUEUED  # a pipe is here once for each further item that its fork can take
        done: dict[int, Outcome] = {}
        started = 0
        for number in range(len(items)):
            end = min(len(items), number + _MOST_AHEAD)
            while number not in done:
                with _explaining_loss():
                    while free and started < end:
                        free.pop().send(started)
                        started += 1
                    ready = [pipe for pipe in wait(pipes, 0 if started < end else None) if isinstance(pipe, Connection)]
                    done.update(pipe.recv() for pipe in ready)
                free += ready
                if not ready:
                    done[started] = try_item(started)
                    started += 1
            value, error = done.pop(number)
            if error:
                raise error
            yield value


def _start_forks(try_item: Callable[[int], Outcome], count: int, stack: ExitStack) -> list[Connection]:
    pipes = []
    for _ in range(count):
        ours, theirs = Pipe()
        pipes.append(stack.enter_context(ours))
        with theirs:
            if not (pid := os.fork()):
                _serve(try_item, theirs, pipes)
        stack.callback(_end, pid)
    return pipes


def _serve(try_item: Callable[[int], Outcome], pipe: Connection, unused: list[Connection]) -> NoReturn:
    try:
        gc.freeze()  # a collection would write to, and so copy, every page that is shared with the parent
        gc.set_threshold(50_000)  # parsing makes many objects, and few cycles
        sys.stderr = sys.__stderr__  # a progress bar replaces it, and the bar's thread may have held its lock
        for each in unused:  # or a read would not fail once the parent has gone
            each.close()
        while True:
            number = pipe.recv()
            try:
                pipe.send((number, try_item(number)))
            except Exception as error:  # the outcome cannot be pickled
                pipe.send((number, (None, error)))
    finally:
        os._exit(0)  # without the parent's clean-up


@contextmanager
def _explaining_loss() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise ChildProcessError("A process that was reading results ended early, perhaps for lack of memory") from None


def _end(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
