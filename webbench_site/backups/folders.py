"""Describes a backup's folder, which holds a database dump, its stored files and the installation's own files."""

import hashlib
import shutil
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from evaluation.running.runner import CANDIDATES

MANIFEST = "backup.json"
KEY = "secret-key"
OWN_FILES = ("agents.toml", "practice-port", CANDIDATES)
COPIES_AT_ONCE = 8


class Manifest(BaseModel):
    """The contents of `backup.json`, which describes one generation of a backup."""

    format: Literal[1, 2]
    made_at: str
    migrations: list[tuple[str, str]]
    database: Annotated[str, Field(pattern=r"^database-\w+\.jsonl\.gz$")]
    sha256: str  # of that file
    rows: dict[str, int]
    files: int
    absent: list[str] = []  # files that the database refers to, but were missing or damaged in the store
    # Format 1 has none of these.
    identity: str | None = None  # of the database
    blobs_sha256: str = ""  # of the generation's list of blobs
    uploads: dict[Annotated[str, Field(pattern=r"^uploads/[\w-]+$")], str] = {}  # the hash of each


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_intact_copy(folder: Path, name: str, sha256: str = "") -> bool:
    """Return whether the backup has an undamaged copy of a stored file.

    A blob's name is its hash. For an upload, pass the hash that the manifest records.
    """
    path = folder / "files" / name
    expected = path.name if name.startswith("blobs/") else sha256
    return path.is_file() and (not expected or hash_file(path) == expected)


def copy_own(source: Path, target: Path) -> None:
    """Copy one of the installation's own files or folders if it exists, replacing any earlier copy."""
    if source.is_dir():
        shutil.rmtree(draft := target.with_name(f"{target.name}.new"), ignore_errors=True)
        shutil.copytree(source, draft, symlinks=True)
        shutil.rmtree(target, ignore_errors=True)
        draft.rename(target)
    elif source.exists():
        shutil.copy2(source, target)
