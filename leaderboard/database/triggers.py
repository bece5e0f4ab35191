"""Triggers for the invariants that a check constraint cannot state, since they involve a row's old values or parent.

They are installed again after every `migrate`, because SQLite alters a table by rebuilding it, which drops its
triggers.
"""

from typing import Any

from django.db import connections

_FROZEN = "(SELECT published_at FROM leaderboard_suiteversion WHERE id = {}.version_id) IS NOT NULL"
# Early releases find a scorer by name alone, and leave `code_revision` empty. The CASE gives the revisions they ran.
_MISLABELLED = (
    "EXISTS (SELECT 1 FROM leaderboard_scorerrevision AS label WHERE label.id = NEW.scorer_id AND ("
    "label.code_revision <> NEW.code_revision OR (NEW.code_revision IS NULL"
    " AND label.code_revision > CASE label.name WHEN 'acceptance' THEN 2 ELSE 1 END)))"
)
_ONLY_DRAFTS = "a published version cannot change"

# Each trigger's name maps to its event, the condition that it refuses, and its error message.
_TRIGGERS = {
    "verdict_is_append_only": ("UPDATE ON leaderboard_verdict", "TRUE", "verdicts are append-only"),
    "verdict_names_its_revision": (
        "INSERT ON leaderboard_verdict",
        _MISLABELLED,
        "another revision of the scorer wrote this verdict",
    ),
    "published_task_is_frozen": (
        "UPDATE ON leaderboard_task",
        f"{_FROZEN.format('OLD')} OR {_FROZEN.format('NEW')}",
        _ONLY_DRAFTS,
    ),
    "published_version_takes_no_task": ("INSERT ON leaderboard_task", _FROZEN.format("NEW"), _ONLY_DRAFTS),
    "published_version_is_frozen": (
        "UPDATE ON leaderboard_suiteversion",
        "OLD.published_at IS NOT NULL AND (NEW.published_at IS NULL OR"
        " (NEW.suite_id, NEW.number, NEW.trials, NEW.content_hash, NEW.published_at)"
        " <> (OLD.suite_id, OLD.number, OLD.trials, OLD.content_hash, OLD.published_at))",
        _ONLY_DRAFTS,
    ),
}
_DROP = {"sqlite": "DROP TRIGGER IF EXISTS {name}", "postgresql": "DROP FUNCTION IF EXISTS {name} CASCADE"}
_CREATE = {
    "sqlite": "CREATE TRIGGER IF NOT EXISTS {name} BEFORE {event} WHEN {condition} "
    "BEGIN SELECT RAISE(ABORT, '{message}'); END",
    "postgresql": "CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
    "IF {condition} THEN RAISE integrity_constraint_violation USING MESSAGE = '{message}'; END IF; RETURN NEW; END $$; "
    "CREATE OR REPLACE TRIGGER {name} BEFORE {event} FOR EACH ROW EXECUTE FUNCTION {name}()",
}


def remove(using: str, **_: Any) -> None:
    connection = connections[using]
    with connection.cursor() as cursor:
        for name in _TRIGGERS:
            cursor.execute(_DROP[connection.vendor].format(name=name))


def install(using: str, **_: Any) -> None:
    connection = connections[using]
    if "leaderboard_verdict" not in connection.introspection.table_names():
        return
    with connection.cursor() as cursor:
        for name, (event, condition, message) in _TRIGGERS.items():
            statement = _CREATE[connection.vendor]
            cursor.execute(statement.format(name=name, event=event, condition=condition, message=message))
