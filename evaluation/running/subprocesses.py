"""Starts a child process that cannot outlive this one."""

import asyncio
import os
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any


def signal_group(process: asyncio.subprocess.Process, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


@asynccontextmanager
async def run_child_process(command: Sequence[str], **options: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start a command and yield its process.

    It is killed with its children at the end of the block, or when this process dies.
    """
    with ExitStack() as stack:
        theirs, ours = os.pipe()
        stack.callback(os.close, theirs)
        stack.callback(os.close, ours)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", str(Path(__file__).with_name("kill_with_parent.py")), str(theirs), *command),
            pass_fds=[theirs],
            start_new_session=True,
            **options,
        )
        try:
            yield process
        finally:
            signal_group(process, signal.SIGKILL)
            with suppress(TimeoutError):  # a child that left the group can hold its pipes open
                await asyncio.wait_for(process.wait(), 5)
