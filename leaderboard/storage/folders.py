"""Keeps the store in a folder, where no file is ever seen half written, even after a power cut."""

import errno
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate, chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage

from evaluation.core.limits import MIB
from evaluation.files.writing import sync_path

DRAFTS = "drafts"
_BYTES_A_SYNC = 6 * MIB
_REQUESTS_AT_ONCE = 8
_SHARES = 4 * _REQUESTS_AT_ONCE

Item = TypeVar("Item")
Result = TypeVar("Result")


class FinishedFile(File):
    """A complete file in scratch space, which a FolderStore moves into place instead of copying."""


class FolderStore(FileSystemStorage):
    """A file system storage whose writes are atomic and durable."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        """Keep the name, so that an existing file is replaced.

        Names are hashes or random, so a file of the same name should hold the same bytes.
        """
        return name

    def _save(self, name: str, content: Any) -> str:
        self.place(name, content)
        sync_folders(self, [name.rpartition("/")[0]])
        return name

    def place(self, name: str, content: Any) -> None:
        """Write a file, syncing its bytes before it gets its name.

        The name itself may not survive a power cut until the caller has called `sync_folders`.
        """
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, FinishedFile):
            try:
                _rename_synced(Path(str(content.name)), target)
                return
            except OSError as error:
                if error.errno != errno.EXDEV:  # the store is on a volume of its own
                    raise
        (drafts := Path(self.path(DRAFTS))).mkdir(exist_ok=True)
        with NamedTemporaryFile(dir=drafts, delete=False) as draft:
            try:
                shutil.copyfileobj(content, draft)
                draft.flush()
                _rename_synced(Path(draft.name), target)
            finally:
                Path(draft.name).unlink(missing_ok=True)

    def select_present(self, names: Iterable[str]) -> set[str]:
        """Return the names that have a file. Unlike `exists`, this trusts them to lie within the store."""
        return {name for name in names if os.access(f"{self.location}/{name}", os.F_OK)}

    def move_in(self, files: Mapping[str, str]) -> None:
        """Move finished files to these names, as `place` does.

        All are synced before any is renamed, since a rename between two syncs gives the second more to write.
        """
        map_at_once(sync_path, files.values())
        for folder in {name.rpartition("/")[0] for name in files}:
            os.makedirs(f"{self.location}/{folder}", exist_ok=True)
        for name, path in files.items():
            try:
                os.replace(path, f"{self.location}/{name}")
            except OSError:  # as when the store is on a volume of its own
                with open(path, "rb") as file:
                    self.place(name, file)
                os.remove(path)


@contextmanager
def saving_many(store: Storage) -> Iterator[Callable[[str, Any], object]]:
    """Yield a `save` function that any number of threads can call. Each folder is synced once, at the end."""
    if not isinstance(store, FolderStore):
        yield store.save
        return
    names = set[str]()

    def save(name: str, content: Any) -> None:
        store.place(name, content)
        names.add(name.rpartition("/")[0])

    yield save
    sync_folders(store, names)


def sync_folders(store: Storage, names: Iterable[str]) -> None:
    """Sync these folders and all their parents, since any may be new. For a bucket this does nothing."""
    if isinstance(store, FolderStore):
        root = os.path.split(store.location)
        folders = {each for name in names for each in accumulate((*root, *name.split("/")), os.path.join)}
        map_at_once(sync_path, folders)


@contextmanager
def syncing_early(folder: Path) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the bytes written to a folder so far. It syncs the folder in the background.

    The disk then works while this process does, and leaves less to wait for when the files themselves are synced.
    """
    last: Future[None] | None = None
    synced_bytes = 0

    def note_written(total_bytes: int) -> None:
        nonlocal last, synced_bytes
        if total_bytes >= synced_bytes + _BYTES_A_SYNC and (last is None or last.done()):
            last, synced_bytes = pool.submit(sync_path, folder), total_bytes

    with ThreadPoolExecutor(1) as pool:
        yield note_written


def map_at_once(work: Callable[[Item], Result], items: Collection[Item]) -> list[Result]:
    """Apply `work` to the items in several threads.

    The time is mostly spent waiting, and a disk serves the syncs of several threads with one write of its journal.
    """
    if len(items) <= 1:
        return [*map(work, items)]
    listed = list(items)
    size = 1 + len(listed) // _SHARES  # handing one item to a thread can take longer than its work
    shares = [listed[start : start + size] for start in range(0, len(listed), size)]
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(chain.from_iterable(pool.map(lambda share: [*map(work, share)], shares)))


def _rename_synced(source: Path, target: Path) -> None:
    sync_path(source)
    source.replace(target)
