"""Locks that let a transaction check a condition and then write.

SQLite runs one writing transaction at a time, so there these do nothing. On PostgreSQL each lock lasts until its
transaction ends. Take locks before anything else, and to avoid deadlocks take them in this order: a name, a suite, a
team.
"""

from django.db import connection

from leaderboard.models import Submission


def lock_name(name: str) -> None:
    """Lock an arbitrary name. Use it for something that belongs to no suite or team, or does not exist yet."""
    assert connection.in_atomic_block, "a lock outside a transaction ends at once"
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


def lock_accounts() -> None:
    """Lock the usernames, email addresses and rights of all accounts. Signing in does not take this lock."""
    lock_name("accounts")


def lock_team_names() -> None:
    """Lock the names and slugs of teams, and the number of teams that each person owns."""
    lock_name("team names")


def lock_judges() -> None:
    """Lock the judges' settings, which are fixed by their first use. Unlike other names, take it after a suite."""
    lock_name("judges")


def lock_suite(suite_id: int) -> None:
    """Lock a suite's versions and tasks, and their submissions with everything that belongs to them."""
    lock_name(f"suite {suite_id}")


def lock_team(team_id: int) -> None:
    """Lock a team's members, tokens, invitations and quotas."""
    lock_name(f"team {team_id}")


def lock_submission(submission: Submission) -> None:
    """Lock the submission's suite, and then reload the submission."""
    lock_suite(submission.version.suite_id)
    submission.refresh_from_db()
