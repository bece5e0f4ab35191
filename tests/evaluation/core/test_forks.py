import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from evaluation.core import forks
from evaluation.core.disk import NoRoomError
from evaluation.core.forks import map_in_forks


def test_values_come_in_order_from_each_process():
    def work(number):
        time.sleep(0.01)
        return number, os.getpid(), bytes(1_000_000)

    found = list(map_in_forks(work, range(100), 3))
    assert [number for number, _, _ in found] == list(range(100))
    assert len({pid for _, pid, _ in found} - {os.getpid()}) == 2


def test_this_process_works_while_a_fork_is_slow_but_not_far_ahead():
    parent, own = os.getpid(), []
    reading, writing = os.pipe()

    def work(number):
        if os.getpid() != parent:
            return number or os.read(reading, 1)
        own.append(number)
        return number == forks._MOST_AHEAD - 1 and os.write(writing, b"x")

    with os.fdopen(reading), os.fdopen(writing, "w"), closing(map_in_forks(work, range(1000), 2)) as values:
        assert next(values) == b"x"
    assert own == list(range(forks._QUEUED, forks._MOST_AHEAD))


def test_error_in_another_process_is_raised_in_its_turn():
    def work(number):
        if number == 1:
            raise NoRoomError("full")
        return number

    values = map_in_forks(work, range(4), 2)
    assert next(values) == 0
    with pytest.raises(NoRoomError, match="full"):
        next(values)


def test_a_value_that_cannot_be_sent_is_named():
    with pytest.raises(TypeError, match="cannot pickle 'generator'"):
        list(map_in_forks(lambda number: (each for each in [number]), range(2), 2))


def test_process_that_dies_is_an_error():
    with pytest.raises(ChildProcessError, match="ended early"):
        list(map_in_forks(lambda number: number and os.kill(os.getpid(), signal.SIGKILL), range(2), 2))


def test_closing_ends_the_other_processes():
    with closing(map_in_forks(lambda _: os.getpid(), range(10**9), 2)) as pids:
        other = next(pids)
        assert psutil.pid_exists(other)
    assert not psutil.pid_exists(other)


def test_other_processes_end_when_their_parent_is_killed():
    script = "import os; from evaluation.core.forks import map_in_forks as m\n"
    script += "for _ in m(abs, range(10**9), 3): os.kill(os.getpid(), 9)"
    # This returns only when every process that shares the output has ended.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9
