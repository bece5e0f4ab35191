"""Reads, inserts and deletes many rows at once, where the ORM would take several times as long."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, models

from leaderboard.models import Artifact, Attempt, Contest, ContestReply, Label, Passage, Scan, Verdict

_ROWS_A_STATEMENT = 500


def read_binary(values: models.QuerySet[Any, tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Return the rows of a `values_list` of numbers and bytes. The ORM has PostgreSQL send bytes as hexadecimal."""
    if connection.vendor != "postgresql":
        return list(values)
    import psycopg

    connection.ensure_connection()
    binary = psycopg.Cursor(connection.connection)
    binary.format = psycopg.pq.Format.BINARY
    with connection.make_cursor(binary) as cursor:  # type: ignore[arg-type]  # the stubs ask for a wrapped one
        cursor.execute(*values.query.sql_with_params())
        return list(cursor.fetchall())


def insert_rows(template: models.Model, names: Sequence[str], rows: Iterable[Sequence[int | str]]) -> None:
    """Insert rows that have their own values for the named columns, and take the rest from the unsaved `template`."""
    others = [field for field in template._meta.concrete_fields if not field.primary_key and field.column not in names]
    shared = [field.get_db_prep_save(field.pre_save(template, True), connection) for field in others]
    columns = [connection.ops.quote_name(name) for name in (*names, *(field.column or "" for field in others))]
    table = connection.ops.quote_name(template._meta.db_table)
    statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        cursor.executemany(statement, [(*row, *shared) for row in rows])


def insert_together(model: type[models.Model], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert rows, many to a statement. SQLite's text index writes a new segment after each statement."""
    columns = ", ".join(map(connection.ops.quote_name, names))
    statement = f"INSERT INTO {connection.ops.quote_name(model._meta.db_table)} ({columns}) VALUES "
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            batch = rows[start : start + _ROWS_A_STATEMENT]
            places = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(batch))
            cursor.execute(statement + places, [cell for row in batch for cell in row])


def delete_rows(rows: models.QuerySet[Any]) -> None:
    """Delete rows in one statement, without cascading or sending signals."""
    rows._raw_delete(rows.db)


def delete_attempts(attempts: models.QuerySet[Attempt]) -> None:
    """Delete attempts with all the rows that belong to them. Call this in a transaction."""
    delete_rows(ContestReply.objects.filter(contest__attempt__in=attempts))
    for model in (Passage, Verdict, Label, Contest, Scan, Artifact):
        delete_rows(model._default_manager.filter(attempt__in=attempts))
    delete_rows(attempts)
