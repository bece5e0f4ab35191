"""Correcting times that were stored while a clock was ahead, and that work would otherwise wait for."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from leaderboard.models import Job, Turn, Worker


def correct_future_times() -> None:
    """A live worker soon writes its own times again, so this does no harm if it is our clock that is behind."""
    now, lease = timezone.now(), timedelta(seconds=settings.LEASE_S)
    for rows, column, latest in (
        (Job.objects.filter(state=Job.State.RUNNING), "lease_ends_at", now + lease),
        (Turn.objects.all(), "taken_at", now),
        (Worker.objects.all(), "seen_at", now),
    ):
        if (ahead := rows.filter(**{f"{column}__gt": latest + lease})).exists():
            ahead.update(**{column: latest})
