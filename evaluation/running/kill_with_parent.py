"""Runs a command, and kills its process group when the runner's end of a pipe closes, as it does on kill -9.

Usage: python kill_with_parent.py PIPE_DESCRIPTOR COMMAND...
"""

import os
import signal
import subprocess
import sys
import threading


def _watch(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_watch, args=[int(sys.argv[1])], daemon=True).start()
    try:
        sys.exit(subprocess.call(sys.argv[2:]))
    except OSError as error:
        sys.exit(f"{sys.argv[2]} could not be started: {error.strerror}")
