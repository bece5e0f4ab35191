"""Restores a backup into an unused installation, or repairs the files of one in use. Either can be run again."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction

from evaluation.core.errors import InputError, count_of, name_some
from evaluation.files.writing import write_synced
from leaderboard.database import triggers
from leaderboard.jobs.selectors import list_artifact_hashes, list_task_images
from leaderboard.models import DatabaseIdentity
from leaderboard.storage import blobs
from leaderboard.storage.folders import saving_many
from webbench_site.backups import generations, tables
from webbench_site.backups.folders import (
    COPIES_AT_ONCE,
    KEY,
    MANIFEST,
    OWN_FILES,
    Manifest,
    copy_own,
    has_intact_copy,
    hash_file,
)
from webbench_site.backups.generations import Generation
from webbench_site.installation import migrate

_BATCH_SIZE = 500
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


def find_generations(folder: Path) -> list[Generation]:
    if not (found := generations.list_generations(folder)):
        raise InputError(f"is no backup, or was cut off: it has no {MANIFEST}", file=str(folder))
    return found


def _choose(folder: Path, number: int | None) -> tuple[Generation, Manifest]:
    """Return the generation with this number, or else the newest, and its manifest.

    A damaged one is refused. Falling back to an earlier one would lose data that nobody chose to lose.
    """
    found = find_generations(folder)
    chosen = found[-1] if number is None else next((each for each in found if each.number == number), None)
    if chosen is None:
        numbers = ", ".join(str(each.number) for each in found)
        raise InputError(f"has no generation {number}, only {numbers}", file=str(folder))
    advice = ". See the other generations with --list, and choose one with --generation" if len(found) > 1 else ""
    if chosen.manifest is None and advice:
        raise InputError(f"is damaged, or from a later release{advice}", file=str(chosen.path / MANIFEST))
    manifest = chosen.manifest or generations.read_manifest(chosen.path)  # which says what is wrong with it
    if not (folder / manifest.database).is_file() or hash_file(folder / manifest.database) != manifest.sha256:
        raise InputError(f"is damaged{advice}", file=manifest.database)
    return chosen, manifest


def _restore_blobs(folder: Path, hashes: Iterable[str]) -> tuple[int, set[str]]:
    """Restore the blobs that are missing or damaged in the store.

    Return how many were restored, and the names of those of which the backup has no good copy.
    """

    def restore_blob(sha256: str) -> bool:
        if whole := has_intact_copy(folder, name := blobs.locate(sha256)):
            with (folder / "files" / name).open("rb") as file:
                save(name, File(file))
        return whole

    waiting = iter(hashes)
    count = 0
    lost = set[str]()
    with saving_many(default_storage) as save, ThreadPoolExecutor(COPIES_AT_ONCE) as pool:
        while batch := list(islice(waiting, _BATCH_SIZE)):
            damaged = blobs.select_damaged(batch)
            done = list(pool.map(restore_blob, damaged))
            lost |= {blobs.locate(sha256) for sha256, whole in zip(damaged, done, strict=True) if not whole}
            count += sum(done)
    return count, lost


def _restore_uploads(folder: Path, hashes: dict[str, str]) -> set[str]:
    """Restore the parts of unfinished uploads, and return the names of those with no good copy."""
    lost = {name for name, sha256 in hashes.items() if not has_intact_copy(folder, name, sha256)}
    for name in hashes.keys() - lost:
        with (folder / "files" / name).open("rb") as file:
            default_storage.save(name, File(file))
    return lost


def restore(folder: Path, *, skip_damaged: bool = False, generation: int | None = None) -> tuple[Manifest, list[str]]:
    """Restore a generation, and return its manifest and the names of the files that could not be restored.

    The rows are loaded in one transaction, into the schema as it was at the backup. The database is then migrated.
    """
    chosen, manifest = _choose(folder, generation)
    _check_unused()
    key = (chosen.path / KEY).read_bytes()
    known = tables.rebuild_schema(manifest.migrations)
    listed = chosen.list_blobs()
    lost = _restore_blobs(folder, listed or generations.list_held_blobs(folder))[1]
    lost |= _restore_uploads(folder, manifest.uploads if manifest.format > 1 else generations.hash_held_uploads(folder))
    for name in OWN_FILES:
        copy_own(chosen.path / name, settings.DATA_DIR / name)
    write_synced(settings.DATA_DIR / KEY, key)
    with transaction.atomic():
        tables.load_tables(folder / manifest.database, known, manifest.rows)
        if listed is None or manifest.identity is None:  # then only the rows can tell of a file that has gone
            lost |= {blobs.locate(sha256) for batch in list_artifact_hashes() for sha256 in blobs.select_damaged(batch)}
        if (unforeseen := sorted(lost - {*manifest.absent})) and not skip_damaged:
            advice = "Repeat the backup, or restore the rest with --skip-damaged"
            problem = f"lacks {count_of(len(unforeseen), 'file')}: {name_some(unforeseen)}. {advice}"
            raise InputError(problem, file=str(folder))
        connection.check_constraints()
        triggers.install(connection.alias)
    migrate(always=True)
    if manifest.identity is None and (identity := generations.find_identity(folder)):
        DatabaseIdentity.objects.update_or_create(id=1, defaults={"uuid": identity})  # so that it can back up there
    return manifest, sorted(lost)


def repair_files(folder: Path) -> tuple[int, list[str]]:
    """Restore the missing or damaged blobs of an installation in use, from any generation.

    Return how many were restored, and the names of those with no good copy.
    """
    find_generations(folder)
    count, lost = _restore_blobs(folder, (sha256 for batch in list_artifact_hashes() for sha256 in batch))
    # A suite that came as a task file alone names screenshots that were never stored.
    images = (
        each for each in list_task_images() if blobs.has_blob(each) or has_intact_copy(folder, blobs.locate(each))
    )
    image_count, lost_images = _restore_blobs(folder, images)
    return count + image_count, sorted(lost | lost_images)
