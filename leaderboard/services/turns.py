"""Which job a free worker takes. On each queue teams take turns, so that one long run holds up no other."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Subquery
from django.utils import timezone

from leaderboard.models import Submission, Turn
from leaderboard.selectors.operations import list_due
from leaderboard.services.leases import Lease


def claim_next(queues: Sequence[str], skipped: Collection[int] = ()) -> Lease | None:
    """From the first of the queues that has work: the oldest job of the team that was served longest ago."""
    for queue in queues:
        due = list_due(queue).exclude(submission__in=skipped)
        if not due.exists():
            continue
        served = Turn.objects.filter(team=OuterRef("team"), queue=queue).values("taken_at")
        waiting = Submission.objects.filter(Exists(due.filter(submission=OuterRef("pk")))).alias(last=Subquery(served))
        with transaction.atomic():
            first = waiting.order_by(F("last").asc(nulls_first=True), "pk").values_list("pk", "team").first()
            job = due.filter(submission=first[0]).order_by("pk").first() if first else None
            if first and job and (lease := Lease.claim(job.pk)):
                Turn.objects.update_or_create(team_id=first[1], queue=queue, defaults={"taken_at": timezone.now()})
                return lease
    return None
