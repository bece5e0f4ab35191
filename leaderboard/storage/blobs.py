"""Blobs, named by the SHA-256 of their bytes. Documents are JSON under Zstandard, and carry their `format`."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

import zstandard
from django.core.files.storage import default_storage
from pydantic import BaseModel

from leaderboard.models import Orphan
from leaderboard.storage.folders import FinishedFile, FolderStore

_BATCH_SIZE = 500
_REQUESTS_AT_ONCE = 8
DOCUMENT_TYPE = "application/zstd"

Document = TypeVar("Document", bound=BaseModel)


def locate(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def pack(document: BaseModel) -> bytes:
    return zstandard.compress(document.model_dump_json().encode(), level=3)


def stage(folder: Path, content: bytes) -> str:
    """Write a blob to scratch space, where it is not yet part of the store."""
    sha256 = hashlib.sha256(content).hexdigest()
    (folder / sha256).write_bytes(content)
    return sha256


def promote(folder: Path, hashes: Collection[str]) -> None:
    """Move staged blobs into the store. Storing one twice is harmless."""

    def store(sha256: str) -> None:
        if not has_blob(sha256):
            with (folder / sha256).open("rb") as file:
                default_storage.save(locate(sha256), FinishedFile(file))

    waiting = iter(hashes)
    while batch := list(islice(waiting, _BATCH_SIZE)):
        if (orphans := Orphan.objects.filter(sha256__in=batch)).exists():
            orphans.delete()  # before looking in the store: see `services.cleaning`
        list(_map_at_once(store, batch))


def _map_at_once(work: Callable[[str], None], hashes: list[str]) -> Iterable[None]:
    """A remote store's time is mostly waiting."""
    if isinstance(default_storage, FolderStore) or len(hashes) == 1:
        return map(work, hashes)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(work, hashes))


def list_folder(name: str) -> list[str]:
    try:
        return default_storage.listdir(name)[1]
    except FileNotFoundError:
        return []


def list_blobs() -> Iterator[str]:
    return (name for start in range(256) for name in list_folder(f"blobs/{start:02x}") if len(name) == 64)


def delete_blob(sha256: str) -> None:
    default_storage.delete(locate(sha256))


def has_blob(sha256: str) -> bool:
    return default_storage.exists(locate(sha256))


def open_blob(sha256: str) -> IO[bytes]:
    return default_storage.open(locate(sha256))


def read_blob(sha256: str) -> bytes:
    with open_blob(sha256) as file:
        return file.read()


def read_document(sha256: str, document_type: type[Document]) -> Document:
    return document_type.model_validate_json(zstandard.decompress(read_blob(sha256)))
