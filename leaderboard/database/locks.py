"""What a transaction waits for, so that it can check and then write.

On SQLite transactions follow one another, and these do nothing. On PostgreSQL each lock lasts until its transaction
ends. Take them first, and in this order, so that none can deadlock: a name, a suite, a team.
"""

from django.db import connection

from leaderboard.models import Submission


def lock_name(name: str) -> None:
    """For what belongs to no suite or team, or does not exist yet."""
    assert connection.in_atomic_block, "a lock outside a transaction ends at once"
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


def lock_accounts() -> None:
    """Covers which usernames and addresses are taken, and who has which rights. Signing in does not take it."""
    lock_name("accounts")


def lock_team_names() -> None:
    """Covers which names and slugs are taken, and how many teams each person has made."""
    lock_name("team names")


def lock_judges() -> None:
    """Covers their settings, which are fixed by their first use. Unlike other names, it comes after a suite."""
    lock_name("judges")


def lock_suite(suite_id: int) -> None:
    """Covers its versions and tasks, and their submissions with all that belongs to them."""
    lock_name(f"suite {suite_id}")


def lock_team(team_id: int) -> None:
    """Covers its members, tokens, invitations and limits."""
    lock_name(f"team {team_id}")


def lock_submission(submission: Submission) -> None:
    """Lock its suite, and bring it up to date."""
    lock_suite(submission.version.suite_id)
    submission.refresh_from_db()
