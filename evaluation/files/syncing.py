"""Making what was written outlast a power cut."""

import os
from pathlib import Path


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
