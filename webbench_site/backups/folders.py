"""A backup's folder: the database at one moment, the files that it names, and the installation's own."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone
from django.utils.encoding import force_bytes
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from evaluation.families.runners import CANDIDATES
from evaluation.files.text import decode_text, parse_json
from evaluation.files.writing import write_whole
from evaluation.layouts.documents import validate
from evaluation.problems import InputError, count_of, name_some
from leaderboard.models import UploadPart
from leaderboard.selectors.blobs import list_claimed, list_task_images
from leaderboard.storage import blobs
from leaderboard.storage.folders import FolderStore
from webbench_site.backups import tables
from webbench_site.installation import migrate

_HEAD = "backup.json"
_LOCK = "backup.lock"
_KEY = "secret-key"
_OWN = ("agents.toml", "practice-port", CANDIDATES)
_COPIES_AT_ONCE = 8


class Head(BaseModel):
    format: Literal[1]
    made_at: str
    migrations: list[tuple[str, str]]
    database: Annotated[str, Field(pattern=r"^database-\w+\.jsonl\.gz$")]
    sha256: str  # of that file
    rows: dict[str, int]
    files: int
    absent: list[str] = []  # named by the database, and not in the store


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _list_named() -> Iterator[list[str]]:
    """In batches."""
    yield from ([*map(blobs.locate, batch)] for batch in list_claimed())
    yield [blobs.locate(sha256) for sha256 in list_task_images() if blobs.has_blob(sha256)]


def _copy_own(source: Path, target: Path) -> None:
    for name in _OWN:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, symlinks=True, dirs_exist_ok=True)
        elif (source / name).exists():
            shutil.copy2(source / name, target / name)


def back_up(folder: Path) -> Head:
    """Into an earlier backup it copies only new files, and that one stays whole until this one is."""
    if folder.exists() and any(folder.iterdir()) and not {_HEAD, _LOCK} & {path.name for path in folder.iterdir()}:
        raise InputError("is neither empty nor a backup", file=str(folder))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return _write_backup(folder)
    except Timeout:
        raise InputError("is being written by another backup", file=str(folder)) from None


def _write_backup(folder: Path) -> Head:
    store, database = FolderStore(folder / "files"), folder / f"database-{uuid.uuid4().hex}.jsonl.gz"

    def copy(name: str) -> bool:
        try:
            if not store.exists(name):
                with default_storage.open(name) as file:
                    store.save(name, file)
        except FileNotFoundError:
            return False
        return True

    count, absent = 0, list[str]()
    with tables.snapshot(), ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
        # First, since a worker deletes an upload once it has read it. One that is gone can be sent again.
        uploads = list(UploadPart.objects.values_list("file_name", flat=True))
        count += sum(pool.map(copy, uploads))
        rows = tables.dump_tables(database)
        for names in _list_named():
            absent += [name for name, copied in zip(names, pool.map(copy, names), strict=True) if not copied]
            count += len(names)
    _copy_own(settings.DATA_DIR, folder)
    write_whole(folder / _KEY, force_bytes(settings.SECRET_KEY), private=True)
    described = {"database": database.name, "sha256": _hash(database), "rows": rows, "absent": absent}
    head = Head.model_validate(
        {"format": 1, "made_at": timezone.now().isoformat(), "migrations": tables.list_migrations()}
        | {"files": count - len(absent), **described}
    )
    write_whole(folder / _HEAD, head.model_dump_json(indent=1).encode())
    kept = {database, *(folder / "files" / name for name in uploads)}
    for path in {*folder.glob("database-*.jsonl.gz"), *folder.glob("files/uploads/*")} - kept:
        path.unlink()
    return head


def _check_unused() -> None:
    """A first start leaves only an admin who has never signed in."""
    present = connection.introspection.table_names()
    if present and "django_migrations" not in present:
        raise InputError("The database has another program's tables. Restore into an empty one")
    if "auth_user" in present and "leaderboard_suite" not in present and "knox_authtoken" not in present:
        raise InputError("The database has another site's tables. Restore into an empty one")
    used = {
        "leaderboard_suite": "1 = 1",
        "leaderboard_judge": "1 = 1",
        "auth_user": "last_login IS NOT NULL OR NOT is_superuser",
    }
    with connection.cursor() as cursor:
        for table in used.keys() & present:
            cursor.execute(f"SELECT 1 FROM {table} WHERE {used[table]} LIMIT 1")
            if cursor.fetchone():
                raise InputError("This installation is in use. Restore into an empty data folder and database")


def _put_back(folder: Path, name: str) -> bool:
    """False if the backup's copy is absent or altered."""
    path = folder / "files" / name
    if not path.is_file() or (name.startswith("blobs/") and _hash(path) != path.name):
        return False
    if not default_storage.exists(name):
        with path.open("rb") as file:
            default_storage.save(name, File(file))
    return True


def restore(folder: Path) -> Head:
    """All rows or none. The schema is built as it was, and then migrated."""
    if not (folder / _HEAD).is_file():
        raise InputError(f"is no backup, or was cut off: it has no {_HEAD}", file=str(folder))
    head = validate(parse_json(decode_text((folder / _HEAD).read_bytes(), _HEAD), _HEAD), Head, _HEAD)
    if _hash(folder / head.database) != head.sha256:
        raise InputError("is damaged", file=head.database)
    _check_unused()
    key = (folder / _KEY).read_bytes()
    stored = sorted(path.relative_to(folder / "files").as_posix() for path in folder.glob("files/blobs/*/*"))
    stored += [f"uploads/{path.name}" for path in folder.glob("files/uploads/*")]
    with ThreadPoolExecutor(_COPIES_AT_ONCE) as pool:
        sound = pool.map(partial(_put_back, folder), stored)
        if damaged := [name for name, whole in zip(stored, sound, strict=True) if not whole]:
            raise InputError(f"has {count_of(len(damaged), 'damaged file')}: {name_some(damaged)}", file=str(folder))
    known = tables.rebuild_schema(head.migrations)
    with transaction.atomic():
        tables.load_tables(folder / head.database, known, head.rows)
        held = {*stored, *head.absent}
        if lost := [name for batch in list_claimed() for name in map(blobs.locate, batch) if name not in held]:
            raise InputError(f"lacks {count_of(len(lost), 'file')}: {name_some(lost)}", file=str(folder))
    migrate(always=True)
    _copy_own(folder, settings.DATA_DIR)
    write_whole(settings.DATA_DIR / _KEY, key, private=True)
    return head
