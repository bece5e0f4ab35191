"""Keeps child processes running until told to stop."""

import http.client
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from celery.platforms import set_pdeathsig

_POLL_S = 0.1
_GRACE_S = 8
_STEADY_AFTER_S = 10
_LONGEST_PAUSE_S = 30
_DEATHS_BEFORE_GIVING_UP = 3  # only while starting; a site that has run is always brought back


@dataclass
class Child:
    """A child process that `supervise` keeps running."""

    name: str
    command: list[str]
    sockets: tuple[int, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None
    start_at: float = 0
    pause_s: float = 0
    deaths: int = 0

    def keep_running(self) -> None:
        """Start the process, or restart it if it has ended. The pause before a restart grows while it keeps dying."""
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            print(f"The {self.name} ended with code {self.process.returncode}; replacing it.", file=sys.stderr)
            self.kill()
            self.deaths += 1
            steady = now - self.start_at > _STEADY_AFTER_S
            self.pause_s = 0 if steady else min(self.pause_s * 2 + 0.25, _LONGEST_PAUSE_S)
            self.start_at = now + self.pause_s
        if self.process is None and now >= self.start_at:
            self.start_at = now
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                env=os.environ | self.environment,
                pass_fds=self.sockets,
                start_new_session=True,
                preexec_fn=lambda: set_pdeathsig("SIGTERM"),
            )

    def kill(self) -> None:
        """End the process and whatever it started."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None


def is_responding(port: int, path: str, host: str = "127.0.0.1") -> bool:
    """Return whether a GET of this path gets a 200 within a second."""
    connection = http.client.HTTPConnection(host, port, timeout=1)
    try:
        connection.request("GET", path, headers={"Host": "localhost"})
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def supervise(children: Sequence[Child], announce: Callable[[], bool]) -> None:
    """Run until SIGTERM, SIGINT or SIGHUP. `announce` is called until it returns True."""
    received: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # respect nohup
            signal.signal(number, lambda number, _frame: received.append(number))
    announced = False
    try:
        while not received:
            for child in children:
                child.keep_running()
                if child.deaths >= _DEATHS_BEFORE_GIVING_UP and not announced:
                    raise ChildProcessError(f"The {child.name} could not start. Its error is above.")
            announced = announced or announce()
            time.sleep(_POLL_S)
    finally:
        _stop(children)


def _stop(children: Sequence[Child]) -> None:
    running = [child.process for child in children if child.process]
    for process in running:
        process.terminate()
    deadline = time.monotonic() + _GRACE_S
    for process in running:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
    for child in children:
        child.kill()
