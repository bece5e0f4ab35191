"""Reads and writes blobs, which are files named by the SHA-256 of their bytes.

A document is a blob of JSON compressed with Zstandard. Its `format` field gives its version.
"""

import hashlib
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

import zstandard
from django.core.files.storage import default_storage
from pydantic import BaseModel

from evaluation.core.limits import MIB
from leaderboard.errors import DamagedBlobError
from leaderboard.models import Orphan
from leaderboard.storage.folders import FinishedFile, FolderStore, map_at_once, sync_folders
from leaderboard.storage.owners import register_database

_BATCH_SIZE = 500
DOCUMENT_TYPE = "application/zstd"

Document = TypeVar("Document", bound=BaseModel)


class _Packer(threading.local):
    """Keeps a compressor for each thread, since making one takes as long as compressing a small document."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=3)


_packer = _Packer()


def locate(sha256: str) -> str:
    """Return a blob's path within the store."""
    return f"blobs/{sha256[:2]}/{sha256}"


def pack(document: BaseModel) -> bytes:
    """Return the bytes that store a document."""
    return _packer.compressor.compress(document.__pydantic_serializer__.to_json(document))


def stage(folder: Path, content: bytes) -> str:
    """Write a blob to scratch space, where it is not yet part of the store, and return its hash."""
    sha256 = hashlib.sha256(content).hexdigest()
    with suppress(FileExistsError), open(f"{folder}/{sha256}", "xb") as file:
        file.write(content)
        if sys.platform == "linux":  # this starts the write to the disk, so `promote` has less to wait for
            file.flush()
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return sha256


def promote(folder: Path, hashes: Iterable[str]) -> None:
    """Move staged blobs into the store, replacing any damaged copies. All are on the disk when this returns.

    Only one batch of `hashes` is in memory at a time. They may repeat, since one that is no longer staged has already
    been stored.
    """
    waiting = (sha256 for sha256 in hashes if os.path.exists(f"{folder}/{sha256}"))
    folders = set[str]()
    while batch := set(islice(waiting, _BATCH_SIZE)):
        if not folders:
            register_database(list_blobs())
        if (orphans := Orphan.objects.filter(sha256__in=batch)).exists():
            orphans.delete()  # before looking in the store: see `_remove` in jobs/services/housekeeping.py
        _store_all(folder, batch)
        folders |= {f"blobs/{sha256[:2]}" for sha256 in batch}
    sync_folders(default_storage, folders)  # even for existing blobs, whose writer may have died before syncing


def _store_all(folder: Path, hashes: Collection[str]) -> None:
    """Put in the store those of these staged blobs that it lacks, or has damaged."""

    def upload(sha256: str) -> None:
        if not is_intact(sha256):
            with (folder / sha256).open("rb") as file:
                default_storage.save(locate(sha256), FinishedFile(file))

    if isinstance(default_storage, FolderStore):
        present = {os.path.basename(name) for name in default_storage.select_present(map(locate, hashes))}
        stored = present.difference(select_damaged(present))
        default_storage.move_in({locate(sha256): f"{folder}/{sha256}" for sha256 in hashes if sha256 not in stored})
    else:
        map_at_once(upload, stored := set(hashes))
    for sha256 in stored:
        (folder / sha256).unlink(missing_ok=True)


def list_folder(name: str) -> list[str]:
    try:
        return default_storage.listdir(name)[1]
    except FileNotFoundError:
        return []


def list_blobs() -> Iterator[str]:
    try:
        starts = sorted(default_storage.listdir("blobs")[0])
    except FileNotFoundError:
        return
    yield from (name for start in starts for name in list_folder(f"blobs/{start}") if len(name) == 64)


def delete_blob(sha256: str) -> None:
    default_storage.delete(locate(sha256))


def has_blob(sha256: str) -> bool:
    """Return whether the store has a file of this name. `is_intact` also checks its bytes."""
    return default_storage.exists(locate(sha256))


def _open_unchecked(sha256: str) -> IO[bytes]:
    try:
        return default_storage.open(locate(sha256))
    except FileNotFoundError:
        raise DamagedBlobError(sha256, missing=True) from None


def open_blob(sha256: str) -> IO[bytes]:
    """Open a blob after checking its hash, so that DamagedBlobError is raised before any of its bytes are used."""
    with ExitStack() as stack:
        file = stack.enter_context(_open_unchecked(sha256))
        digest = hashlib.sha256()
        while chunk := file.read(MIB):
            digest.update(chunk)
        if digest.hexdigest() != sha256:
            raise DamagedBlobError(sha256)
        file.seek(0)
        stack.pop_all()
        return file


def is_intact(sha256: str) -> bool:
    """Return whether the blob is in the store, and its bytes match its hash."""
    try:
        open_blob(sha256).close()
    except DamagedBlobError:
        return False
    return True


def select_damaged(hashes: Collection[str]) -> list[str]:
    """Return the hashes whose blobs are missing, or whose bytes do not match."""
    return [sha256 for sha256, sound in zip(hashes, map_at_once(is_intact, hashes), strict=True) if not sound]


def read_blob(sha256: str) -> bytes:
    with _open_unchecked(sha256) as file:
        content = file.read()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise DamagedBlobError(sha256)
    return content


def _parse_document(sha256: str, document_type: type[Document]) -> Document:
    return document_type.model_validate_json(zstandard.decompress(read_blob(sha256)))


_parse = ContextVar[Callable[..., Any]]("parse", default=_parse_document)


def read_document(sha256: str, document_type: type[Document]) -> Document:
    document: Document = _parse.get()(sha256, document_type)
    return document


@contextmanager
def remembering_documents() -> Iterator[None]:
    """Keep the last few documents that are read, for work that renders a page for each of an attempt's requests."""
    token = _parse.set(lru_cache(maxsize=8)(_parse_document))
    try:
        yield
    finally:
        _parse.reset(token)
