"""A backup's folder: the database at one moment, the files that it names, and the installation's own."""

import hashlib
import shutil
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

HEAD = "backup.json"
KEY = "secret-key"
COPIES_AT_ONCE = 8


class Head(BaseModel):
    format: Literal[1]
    made_at: str
    migrations: list[tuple[str, str]]
    database: Annotated[str, Field(pattern=r"^database-\w+\.jsonl\.gz$")]
    sha256: str  # of that file
    rows: dict[str, int]
    files: int
    absent: list[str] = []  # named by the database, and not whole in the store


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_whole(folder: Path, name: str) -> bool:
    """Of a stored file's copy. A blob's name is its hash."""
    path = folder / "files" / name
    return path.is_file() and (not name.startswith("blobs/") or hash_file(path) == path.name)


def copy_own(source: Path, target: Path) -> None:
    """A file or a folder, in place of an earlier copy."""
    if source.is_dir():
        shutil.rmtree(draft := target.with_name(f"{target.name}.new"), ignore_errors=True)
        shutil.copytree(source, draft, symlinks=True)
        shutil.rmtree(target, ignore_errors=True)
        draft.rename(target)
    elif source.exists():
        shutil.copy2(source, target)
