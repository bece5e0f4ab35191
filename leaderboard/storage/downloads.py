"""Builds each large download once, and caches it on this machine's disk. The folder can be deleted at any time."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from filelock import FileLock, Timeout

import evaluation
import leaderboard

KEEP_UNUSED_S = 24 * 3600
_LONGEST_WAIT_S = 30
_POLL_S = 0.1
_SUFFIX = ".download"


class BusyError(Exception):
    """Raised when too many downloads are being built, or waiting to be."""


class BuildQueue:
    """A queue in which this machine builds one file at a time.

    A request holds a thread while it builds or waits, so each process admits only a few.
    """

    def __init__(self, name: str, requests_per_process: int) -> None:
        self.name = name
        self._places = threading.BoundedSemaphore(requests_per_process)

    @contextmanager
    def admit(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise BusyError
        try:
            yield
        finally:
            self._places.release()


# Together they leave three of a process's eight threads for pages.
SLOW_BUILDS = BuildQueue("slow", 3)
QUICK_BUILDS = BuildQueue("quick", 2)


@dataclass(frozen=True)
class Download:
    """Says how to build a file, and under which key to cache it."""

    key: Any  # JSON of everything that decides its bytes, including what the requester may see
    write: Callable[[IO[bytes]], object]
    queue: BuildQueue = QUICK_BUILDS
    # Lists what the file must leave out for now. That is slow, so it is called only if no complete copy is cached.
    list_absent: Callable[[], list[str]] = list
    may_keep: Callable[[], bool] = lambda: True  # asked once it is written. If not, it is served and not cached


def open_download(download: Download) -> IO[bytes]:
    """Open the whole file, building it first if it is not cached. A build that fails leaves nothing behind."""
    if file := _open_cached(_locate(download.key, [])):
        return file
    with download.queue.admit():
        path = _locate(download.key, download.list_absent())
        deadline = time.monotonic() + _LONGEST_WAIT_S
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_name(f"{download.queue.name}.lock"))
        while (file := _open_cached(path)) is None:
            if time.monotonic() > deadline:
                raise BusyError
            with suppress(Timeout), lock.acquire(timeout=_POLL_S):
                return _open_cached(path) or _build(download, path)
        return file


def prune_downloads() -> None:
    """Remove the downloads that were unused for a day, and the least recently used ones beyond the size limit.

    The latest one stays, whatever its size.
    """
    found = []
    for path in settings.DOWNLOAD_CACHE_DIR.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    kept_bytes = 0
    for used_at, size_bytes, path in sorted(found, reverse=True):
        is_over = kept_bytes and kept_bytes + size_bytes > settings.DOWNLOAD_CACHE_BYTES
        if is_over or used_at < time.time() - KEEP_UNUSED_S:
            path.unlink(missing_ok=True)
        else:
            kept_bytes += size_bytes


@cache
def _describe_code() -> list[int]:
    """Return the times of the source files, for the cache key. An upgrade can change what a file holds or hides."""
    folders = (Path(package.__path__[0]) for package in (evaluation, leaderboard))
    return sorted(path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*.py"))


def _locate(key: Any, absent: list[str]) -> Path:
    text = json.dumps([_describe_code(), key, absent], default=str)
    return Path(settings.DOWNLOAD_CACHE_DIR, hashlib.sha256(text.encode()).hexdigest() + _SUFFIX)


def _open_cached(path: Path) -> IO[bytes] | None:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    _note_use(file)
    return file


def _note_use(file: IO[bytes]) -> None:
    now = time.time_ns()  # the file system's own clock is too coarse to order uses
    os.utime(file.fileno(), ns=(now, now))


def _build(download: Download, path: Path) -> IO[bytes]:
    draft = path.with_name(f"{download.queue.name}.draft")  # so the next build overwrites what a killed one left
    try:
        with draft.open("wb") as output:
            download.write(output)
            output.flush()
            os.fsync(output.fileno())
            _note_use(output)
        file = draft.open("rb")
        if download.may_keep():
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    prune_downloads()
    return file
