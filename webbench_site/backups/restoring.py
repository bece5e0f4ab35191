"""Filling an unused installation from a backup. One that is cut off can be run again."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction

from evaluation.families.runners import CANDIDATES
from evaluation.files.text import decode_text, parse_json
from evaluation.files.writing import write_whole
from evaluation.layouts.documents import validate
from evaluation.problems import InputError, count_of, name_some
from leaderboard import triggers
from leaderboard.selectors.blobs import list_claimed
from leaderboard.storage import blobs
from webbench_site.backups import tables
from webbench_site.backups.folders import COPIES_AT_ONCE, HEAD, KEY, Head, copy_own, hash_file, is_whole
from webbench_site.installation import migrate

_OUR_TABLES = ("account_", "auth_", "django_", "knox_", "leaderboard_")
_SIGNS_OF_USE = {
    "leaderboard_suite": "TRUE",
    "leaderboard_judge": "TRUE",
    "auth_user": "last_login IS NOT NULL OR NOT is_superuser",  # a first start leaves an admin
}


def _check_unused() -> None:
    present = connection.introspection.table_names()
    if foreign := [table for table in present if not table.startswith(_OUR_TABLES)]:
        raise InputError(f"The database has another program's tables ({name_some(foreign)}). Restore into an empty one")
    with connection.cursor() as cursor:
        for table in _SIGNS_OF_USE.keys() & present:
            cursor.execute(f"SELECT 1 FROM {table} WHERE {_SIGNS_OF_USE[table]} LIMIT 1")
            if cursor.fetchone():
                raise InputError("This installation is in use. Restore into an empty data folder and database")


def _put_back(folder: Path, name: str) -> bool:
    if (whole := is_whole(folder, name)) and not default_storage.exists(name):
        with (folder / "files" / name).open("rb") as file:
            default_storage.save(name, File(file))
    return whole


def restore(folder: Path, *, skip_damaged: bool = False) -> tuple[Head, list[str]]:
    """All rows or none, into the schema as it was, which is then migrated. Also gives the files that it lacks."""
    if not (folder / HEAD).is_file():
        raise InputError(f"is no backup, or was cut off: it has no {HEAD}", file=str(folder))
    head = validate(parse_json(decode_text((folder / HEAD).read_bytes(), HEAD), HEAD), Head, HEAD)
    if hash_file(folder / head.database) != head.sha256:
        raise InputError("is damaged", file=head.database)
    _check_unused()
    key, known = (folder / KEY).read_bytes(), tables.rebuild_schema(head.migrations)
    paths = (*folder.glob("files/blobs/*/[0-9a-f]*"), *folder.glob("files/uploads/*"))
    names = [path.relative_to(folder / "files").as_posix() for path in paths]
    with ThreadPoolExecutor(COPIES_AT_ONCE) as pool:
        held = {name for name, whole in zip(names, pool.map(partial(_put_back, folder), names), strict=True) if whole}
    for name in ("agents.toml", "practice-port", CANDIDATES):
        copy_own(folder / name, settings.DATA_DIR / name)
    write_whole(settings.DATA_DIR / KEY, key, private=True)
    with transaction.atomic():
        tables.load_tables(folder / head.database, known, head.rows)
        named = (name for batch in list_claimed() for name in map(blobs.locate, batch))
        lost = sorted(({*names} - held).union(name for name in named if name not in held) - {*head.absent})
        if lost and not skip_damaged:
            advice = "Repeat the backup, or restore the rest with --skip-damaged"
            raise InputError(f"lacks {count_of(len(lost), 'file')}: {name_some(lost)}. {advice}", file=str(folder))
        connection.check_constraints()
        triggers.install(connection.alias)
    migrate(always=True)
    return head, [*head.absent, *lost]
