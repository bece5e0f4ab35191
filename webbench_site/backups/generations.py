"""Manages the generations of a backup. They share one `files` folder, and each has a numbered folder for the rest."""

import gzip
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evaluation.core.errors import InputError
from evaluation.core.text import decode_json
from evaluation.files.writing import sync_path, sync_tree
from evaluation.layouts.common import validate
from webbench_site.backups.folders import KEY, MANIFEST, OWN_FILES, Manifest, copy_own, hash_file

EARLIER_KEPT = 4
GENERATIONS = "generations"
_DRAFT = "draft"
_BLOB_LIST = "blobs.txt.gz"


@dataclass(frozen=True)
class Generation:
    """One backup among those that a folder holds."""

    number: int
    path: Path  # holds its manifest, its list of blobs and the installation's own files
    manifest: Manifest | None  # None if that is unreadable

    def list_blobs(self) -> Iterator[str] | None:
        """Return the hashes of its blobs, or None if its list is missing or damaged.

        In that case it may need any blob in the backup's folder.
        """
        path = self.path / _BLOB_LIST
        is_intact = self.manifest and path.is_file() and hash_file(path) == self.manifest.blobs_sha256
        return _read_lines(path) if is_intact else None


def _read_lines(path: Path) -> Iterator[str]:
    with gzip.open(path, "rt", encoding="ascii") as file:
        yield from map(str.strip, file)


def read_manifest(path: Path) -> Manifest:
    return validate(decode_json((path / MANIFEST).read_bytes(), MANIFEST), Manifest, MANIFEST)


def _try_manifest(path: Path) -> Manifest | None:
    with suppress(FileNotFoundError, InputError):
        return read_manifest(path)
    return None


def list_generations(folder: Path) -> list[Generation]:
    """Return the generations, oldest first. A format 1 backup is one generation, kept in the folder itself."""
    paths = sorted((int(path.name), path) for path in folder.glob(f"{GENERATIONS}/*") if path.name.isdecimal())
    found = [Generation(number, path, _try_manifest(path)) for number, path in paths]
    manifest = _try_manifest(folder)
    databases = {each.manifest.database for each in found if each.manifest}
    is_format_1 = manifest and manifest.format == 1 and manifest.database not in databases
    if is_format_1 or (not found and (folder / MANIFEST).exists()):
        found.append(Generation(found[-1].number + 1 if found else 1, folder, manifest))
    return found


def find_identity(folder: Path) -> str | None:
    """Return the identity of the database that this folder backs up, if any generation records it."""
    manifests = (_try_manifest(folder), *(each.manifest for each in list_generations(folder)))
    return next((manifest.identity for manifest in manifests if manifest and manifest.identity), None)


def open_draft(folder: Path) -> Path:
    """Return an empty folder for a new generation, replacing any that an interrupted backup left."""
    shutil.rmtree(draft := folder / GENERATIONS / _DRAFT, ignore_errors=True)
    draft.mkdir(parents=True)
    return draft


def write_blob_list(draft: Path, hashes: Iterable[str]) -> str:
    """Write a generation's list of blobs, and return the hash of that file."""
    with gzip.open(draft / _BLOB_LIST, "wt", compresslevel=1, encoding="ascii") as file:
        file.writelines(f"{sha256}\n" for sha256 in hashes)
    return hash_file(draft / _BLOB_LIST)


def commit_draft(draft: Path, number: int, manifest: Manifest) -> None:
    """Write the manifest, and rename the draft to its number.

    The generation exists from the rename on, so everything that it refers to must be on the disk by then.
    """
    (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1))
    sync_tree(draft)
    sync_path(draft.parent.parent)
    draft.rename(draft.with_name(str(number)))
    sync_path(draft.parent)


def list_held_blobs(folder: Path) -> Iterator[str]:
    paths = folder.glob("files/blobs/*/*")
    return (path.name for path in paths if len(path.name) == 64 and path.name[:2] == path.parent.name)


def hash_held_uploads(folder: Path) -> dict[str, str]:
    return {f"uploads/{path.name}": hash_file(path) for path in folder.glob("files/uploads/*")}


def convert_format_1(folder: Path, old: Generation) -> None:
    """Give a format 1 backup a numbered folder. This only copies, so an interruption leaves the backup whole."""
    assert old.manifest
    draft = open_draft(folder)
    for name in (KEY, *OWN_FILES):
        copy_own(folder / name, draft / name)
    listed = {"blobs_sha256": write_blob_list(draft, list_held_blobs(folder)), "uploads": hash_held_uploads(folder)}
    commit_draft(draft, old.number, old.manifest.model_copy(update={"format": 2, **listed}))


def drop_oldest(folder: Path) -> None:
    """Delete all but the newest generation and EARLIER_KEPT before it.

    One with no identity stays, since it may be the last backup of a database that is lost.
    """
    ours = [each for each in list_generations(folder) if each.manifest is None or each.manifest.identity]
    for generation in ours[: -1 - EARLIER_KEPT]:
        shutil.rmtree(generation.path.replace(open_draft(folder)))
    sync_path(folder / GENERATIONS)
