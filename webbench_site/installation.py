"""Starts an installation: loads Django, migrates the database and creates the first admin."""

import gc
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import django
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

_MIGRATION_LOCK = 0x77656202


@contextmanager
def loading_modules() -> Iterator[None]:
    """Pause the garbage collector during imports, and exempt what they create from later collections.

    Modules are never garbage, and not scanning them saves a third of a command's start and exit.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # by default, one attempt's JSON is scanned several times while it is parsed
        gc.enable()


def load_django() -> None:
    if not settings.configured:
        os.environ["DJANGO_SETTINGS_MODULE"] = "webbench_site.settings"
        with loading_modules():
            django.setup()


def start_django() -> None:
    """Load Django and bring the database up to date."""
    load_django()
    migrate()


def needs_migrating() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate(*, always: bool = False) -> None:
    """Apply any pending migrations, under a lock, since several commands on several machines may do so at once.

    With `always`, Django's `migrate` runs even if none is pending, which restores triggers and permissions.
    """
    with FileLock(settings.DATA_DIR / "migrate.lock"), ExitStack() as stack:
        if connection.vendor == "postgresql":
            connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            stack.callback(connection.cursor().execute, "SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
        if always or needs_migrating():
            call_command("migrate", interactive=False, verbosity=0)


@transaction.atomic
def create_first_admin() -> tuple[str, str] | None:
    """Create a superuser if there is none, and return its name and password. Only the password's hash is kept."""
    from leaderboard.database.locks import lock_name  # which needs Django loaded

    lock_name("first admin")
    users = get_user_model().objects
    if users.filter(is_superuser=True).exists():
        return None
    name = f"admin-{secrets.token_hex(2)}" if users.filter(username="admin").exists() else "admin"
    password = secrets.token_urlsafe(15)
    users.create_superuser(name, password=password)
    return name, password
