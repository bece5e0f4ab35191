"""Records which databases have put blobs in the store. Each leaves a file there that is named by its identity."""

from collections.abc import Iterator

import zstandard
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.migrations.recorder import MigrationRecorder

from leaderboard.models import DatabaseIdentity, Suite

_FOLDER = "databases"
_UNKNOWN = "unknown"  # one that stored blobs before databases had identities


def register_database(stored: Iterator[str]) -> None:
    """Record that this database uses the store. Call this before storing a blob.

    `stored` lists the store's blobs, and is read only the first time.
    """
    identity = DatabaseIdentity.read()
    if not default_storage.exists(f"{_FOLDER}/{identity}"):
        for name in (*list_other_databases(stored), identity):
            _register(name)


def list_other_databases(stored: Iterator[str]) -> list[str]:
    """Return the identities of the other databases that have blobs in the store."""
    holds_blobs = next(stored, None) is not None  # first, since a blob's owner registers before storing it
    if registered := _list_registered():
        return sorted(registered - {DatabaseIdentity.read()})
    return [_UNKNOWN] if holds_blobs and not _predates_identities() else []


def forget_other_databases() -> None:
    """Register this database as the store's only user."""
    identity = DatabaseIdentity.read()
    _register(identity)
    for name in _list_registered() - {identity}:
        default_storage.delete(f"{_FOLDER}/{name}")


def _register(name: str) -> None:
    default_storage.save(f"{_FOLDER}/{name}", ContentFile(zstandard.compress(b'{"format":1}')))


def _list_registered() -> set[str]:
    try:
        return set(default_storage.listdir(_FOLDER)[1])
    except FileNotFoundError:
        return set()


def _predates_identities() -> bool:
    """Return whether this database had suites before it had an identity, and so may own unregistered blobs."""
    migration = MigrationRecorder.Migration.objects.filter(app="leaderboard", name="0008_database_identity")
    return Suite.objects.filter(created_at__lt=migration.values("applied")[:1]).exists()
