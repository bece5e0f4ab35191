"""Making a backup beside a running site."""

import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone
from django.utils.encoding import force_bytes
from filelock import FileLock, Timeout

from evaluation.families.runners import CANDIDATES
from evaluation.files.writing import write_whole
from evaluation.problems import InputError
from leaderboard.models import UploadPart
from leaderboard.selectors.blobs import list_claimed, list_task_images, select_claimed
from leaderboard.storage import blobs
from leaderboard.storage.folders import FolderStore
from webbench_site.backups import tables
from webbench_site.backups.folders import COPIES_AT_ONCE, HEAD, KEY, Head, copy_own, hash_file, is_whole
from webbench_site.installation import migrate

_LOCK = "backup.lock"
_BATCH_SIZE = 500


def back_up(folder: Path) -> Head:
    """Into an earlier backup it copies only what that lacks, and that one stays whole until this one is."""
    if "leaderboard_suite" not in connection.introspection.table_names():
        raise InputError("There is no installation here to back up. Check WEBBENCH_DATA_DIR and WEBBENCH_DATABASE_URL")
    held = {path.name for path in folder.iterdir()} - {"lost+found"} if folder.exists() else set()
    if held and not held & {HEAD, _LOCK}:
        raise InputError("is neither empty nor a backup", file=str(folder))
    if HEAD in held and KEY in held and (folder / KEY).read_bytes() != force_bytes(settings.SECRET_KEY):
        raise InputError("is the backup of a site with another secret key. Choose a new folder", file=str(folder))
    migrate()
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        with FileLock(folder / _LOCK, timeout=0), tables.snapshot():
            return _write_backup(folder)
    except Timeout:
        raise InputError("is being written by another backup", file=str(folder)) from None


def _list_named(images: set[str]) -> Iterator[list[str]]:
    """In batches. A suite that came as a task file alone names screenshots that were never stored."""
    yield from ([*map(blobs.locate, batch)] for batch in list_claimed())
    yield [blobs.locate(sha256) for sha256 in images if blobs.has_blob(sha256) and not select_claimed([sha256])]


def _copy(folder: Path, name: str) -> bool:
    if is_whole(folder, name):
        return True
    with suppress(FileNotFoundError), default_storage.open(name) as file:
        FolderStore(folder / "files").save(name, file)
    if not (copied := is_whole(folder, name)):
        (folder / "files" / name).unlink(missing_ok=True)
    return copied


def _write_backup(folder: Path) -> Head:
    database, images, absent = folder / f"database-{uuid.uuid4().hex}.jsonl.gz", list_task_images(), list[str]()
    with ThreadPoolExecutor(COPIES_AT_ONCE) as pool:
        # First, since a worker deletes an upload once it has read it. One that is gone can be sent again.
        uploads = list(UploadPart.objects.values_list("file_name", flat=True))
        count = sum(pool.map(partial(_copy, folder), uploads))
        rows = tables.dump_tables(database)
        for names in _list_named(images):
            copied = list(pool.map(partial(_copy, folder), names))
            absent += [name for name, whole in zip(names, copied, strict=True) if not whole]
            count += sum(copied)
    for name in ("practice-port", CANDIDATES):
        copy_own(settings.DATA_DIR / name, folder / name)
    if settings.AGENTS_FILE:
        copy_own(settings.AGENTS_FILE, folder / "agents.toml")
    write_whole(folder / KEY, force_bytes(settings.SECRET_KEY), private=True)
    head = Head(
        format=1,
        made_at=timezone.now().isoformat(),
        migrations=tables.list_migrations(),
        database=database.name,
        sha256=hash_file(database),
        rows=rows,
        files=count,
        absent=absent,
    )
    write_whole(folder / HEAD, head.model_dump_json(indent=1).encode())
    _prune(folder, {database, *(folder / "files" / name for name in uploads)}, images)
    return head


def _prune(folder: Path, kept: set[Path], images: set[str]) -> None:
    """What only an earlier backup named."""
    for path in {*folder.glob("database-*.jsonl.gz"), *folder.glob("files/uploads/*")} - kept:
        path.unlink()
    held = folder.glob("files/blobs/*/*")
    while batch := {path.name: path for path in islice(held, _BATCH_SIZE)}:
        for sha256 in batch.keys() - images - select_claimed(batch):
            batch[sha256].unlink()
