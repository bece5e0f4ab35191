"""Making what was written outlast a power cut."""

import os
from pathlib import Path

from evaluation.files.writing import write_whole


def sync_path(path: Path) -> None:
    """Wait until a file's bytes, or a folder's list of names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(path: Path) -> None:
    """A file, or a folder with all that it holds. Links are not followed."""
    for each in (*path.rglob("*"), path):
        if not each.is_symlink() and (each.is_file() or each.is_dir()):
            sync_path(each)


def write_synced(path: Path, content: bytes) -> None:
    """Even after a power cut, the file has its old content or its new. Only its owner can read it."""
    write_whole(draft := path.with_name(f"{path.name}.new"), content, private=True)
    sync_path(draft)
    draft.replace(path)
    sync_path(path.parent)
