"""Keeps a stamp for each table, which changes with every committed write to it, from any process.

Triggers do the stamping, so no code can forget to. On SQLite a table has one row, which each write replaces. On
PostgreSQL such a row would make all writers wait for one another. So there each statement adds a row, a table's stamp
is the sum of its rows, and workers merge them.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.apps import apps
from django.db import InterfaceError, OperationalError, connection, connections

_STAMPS = "leaderboard_tablestamp"
_MODULUS = 2**48
# These are written too often to be worth stamping. Whatever reads one is not cached.
_UNSTAMPED = {_STAMPS, "leaderboard_cacheentry", "leaderboard_worker", "django_session"}
_EVENTS = {"insert": "NEW", "update": "NEW", "delete": "OLD"}
_FUNCTION = (
    "CREATE OR REPLACE FUNCTION stamp_table() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
    f"INSERT INTO {_STAMPS} (name, stamp) SELECT TG_TABLE_NAME, 1 + floor(random() * {_MODULUS - 1}) "
    "WHERE EXISTS (SELECT FROM written); RETURN NULL; END $$"
)
_CREATE = {
    "sqlite": "CREATE TRIGGER IF NOT EXISTS stamp_{table}_{event} AFTER {event} ON {table} BEGIN "
    f"UPDATE {_STAMPS} SET stamp = random() & {_MODULUS - 1} WHERE name = '{{table}}'; "
    f"INSERT INTO {_STAMPS} (name, stamp) SELECT '{{table}}', random() & {_MODULUS - 1} WHERE changes() = 0; END",
    "postgresql": "CREATE OR REPLACE TRIGGER stamp_{event} AFTER {event} ON {table} "
    "REFERENCING {rows} TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION stamp_table()",
}
_READ = f"SELECT name, CAST(SUM(stamp) % {_MODULUS} AS bigint) FROM {_STAMPS} GROUP BY name"
_MERGE = f"""
    WITH merged AS (
        DELETE FROM {_STAMPS} WHERE id IN (
            SELECT id FROM {_STAMPS} WHERE name IN (SELECT name FROM {_STAMPS} GROUP BY name HAVING COUNT(*) > 1)
            FOR UPDATE SKIP LOCKED
        ) RETURNING name, stamp
    )
    INSERT INTO {_STAMPS} (name, stamp) SELECT name, SUM(stamp) % {_MODULUS} FROM merged GROUP BY name
"""
_TABLE_IN_QUERY = re.compile(r"\w+")


@cache
def _list_tables() -> frozenset[str]:
    return frozenset(model._meta.db_table for model in apps.get_models(include_auto_created=True))


@cache
def _list_stamped() -> frozenset[str]:
    return _list_tables() - _UNSTAMPED


def install(using: str, **_: Any) -> None:
    database = connections[using]
    present = database.introspection.table_names()
    if _STAMPS not in present:
        return
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            cursor.execute(_FUNCTION)
        for table in sorted(_list_stamped().intersection(present)):
            for event, rows in _EVENTS.items():
                cursor.execute(_CREATE[database.vendor].format(table=table, event=event, rows=rows))


def remove(using: str, **_: Any) -> None:
    with connections[using].cursor() as cursor:
        if connections[using].vendor == "postgresql":
            cursor.execute("DROP FUNCTION IF EXISTS stamp_table CASCADE")
            return
        for table in _list_stamped():
            for event in _EVENTS:
                cursor.execute(f"DROP TRIGGER IF EXISTS stamp_{table}_{event}")


def read_stamps() -> dict[str, int]:
    """Return each table's stamp. A table that was never written has none.

    This query stands in for Django's check of a reused connection, so that a cached page costs one round trip.
    """
    reused: Any = connection
    if reused.connection and reused.health_check_enabled and not reused.health_check_done:
        reused.health_check_done = True
        try:
            return _query_stamps()
        except (InterfaceError, OperationalError):
            connection.close()
    return _query_stamps()


def _query_stamps() -> dict[str, int]:
    with connection.cursor() as cursor:
        cursor.execute(_READ)
        return dict(cursor.fetchall())


def merge_stamps() -> None:
    """Replace each table's rows with one that has the same sum."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_MERGE)


@contextmanager
def note_tables() -> Iterator[set[str]]:
    """Yield a set that gains each model's table that this thread queries."""
    tables = set[str]()

    def note(execute: Any, sql: str, *arguments: Any) -> Any:
        tables.update(_list_tables().intersection(_TABLE_IN_QUERY.findall(sql)))
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        yield tables


def are_stamped(tables: set[str]) -> bool:
    return tables <= _list_stamped()
