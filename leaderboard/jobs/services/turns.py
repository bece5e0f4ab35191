"""Chooses the job that a free worker takes. On each queue teams take turns, so that one long run delays no other."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from leaderboard.database.locks import lock_name
from leaderboard.jobs.selectors import list_due
from leaderboard.jobs.services.leases import Lease
from leaderboard.models import Job, Submission, Turn
from leaderboard.models.jobs import QUEUES

_SPARE_AFTER = timedelta(seconds=10)


def claim_next(queues: Sequence[str], skipped: Collection[int] = ()) -> Lease | None:
    """Claim a job from the first queue that has one, leaving out the submissions in `skipped`."""
    leases = (_claim(queue, list_due(queue).exclude(submission__in=skipped)) for queue in queues)
    return next(filter(None, leases), None)


def claim_for_spare_slot() -> Lease | None:
    """Claim an attempt of a team that has none running, but only while another waits on a silent endpoint."""
    running = _list_running("browsers")
    if not running.filter(silent_since__lt=timezone.now() - _SPARE_AFTER).exists():
        return None
    return _claim("browsers", list_due("browsers").exclude(submission__team__in=running.values("submission__team")))


def _list_running(queue: str) -> QuerySet[Job]:
    return Job.objects.filter(kind__in=QUEUES[queue], state=Job.State.RUNNING)


def _claim(queue: str, due: QuerySet[Job]) -> Lease | None:
    """Claim the oldest job of the team that has the fewest running. A tie goes to the team served longest ago."""
    if not due.exists():
        return None
    served = Turn.objects.filter(team=OuterRef("team"), queue=queue).values("taken_at")
    waiting = Submission.objects.filter(Exists(due.filter(submission=OuterRef("pk")))).alias(last=Subquery(served))
    with transaction.atomic():
        lock_name(f"queue {queue}")
        running = Counter(_list_running(queue).values_list("submission__team", flat=True))
        in_turn = waiting.order_by(F("last").asc(nulls_first=True), "pk").values_list("pk", "team")
        for submission_pk, team_pk in sorted(in_turn, key=lambda row: running[row[1]]):
            # Skip a job whose row another transaction has locked, so that other suites do not wait for it.
            free = due.filter(submission=submission_pk).select_for_update(skip_locked=True, of=["self"])
            if (job := free.order_by("pk").first()) and (lease := Lease.claim(job.pk)):
                Turn.objects.update_or_create(team_id=team_pk, queue=queue, defaults={"taken_at": timezone.now()})
                return lease
    return None
