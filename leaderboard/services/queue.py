"""Telling workers of jobs, and recovering jobs that were dropped."""

import logging
from collections.abc import Collection
from datetime import timedelta
from itertools import chain, islice, zip_longest

from django.conf import settings
from django.db import transaction
from django.db.models import F, Max, Q
from django.utils import timezone
from django.utils.module_loading import import_string

from leaderboard.models import Job, LiveView, Submission
from leaderboard.models.jobs import OPEN_STATES
from leaderboard.services.leases import NO_LEASE
from leaderboard.services.submissions import end_submission

logger = logging.getLogger(__name__)

RUN_JOB = "leaderboard.run_job"
MAX_TRIES = 5
_ANNOUNCE_AGAIN_AFTER = timedelta(seconds=5)


def announce(job: Job) -> None:
    """Send a message once the transaction commits. If it is lost, the sweeper sends another."""
    Job.objects.filter(pk=job.pk).update(announced_at=timezone.now())
    app = import_string(settings.CELERY_APP)
    transaction.on_commit(lambda: app.send_task(RUN_JOB, [job.pk], queue=job.queue), robust=True)


def announce_waiting(most: int, kinds: Collection[str] = Job.Kind.values) -> None:
    """Teams take turns, from the one that has waited longest, so that one long run holds up no other."""
    now = timezone.now()
    unheard = Q(announced_at=None) | Q(announced_at__lt=now - _ANNOUNCE_AGAIN_AFTER)
    waiting = Job.objects.filter(unheard, kind__in=kinds, state=Job.State.QUEUED, run_after__lte=now)
    served = Job.objects.filter(kind__in=kinds, submission__in=waiting.values("submission")).values("submission__team")
    turns = served.annotate(last=Max("announced_at")).order_by(F("last").asc(nulls_first=True))[:most]
    lines = [waiting.filter(submission__team=turn["submission__team"]).order_by("pk")[:most] for turn in turns]
    for job in islice(filter(None, chain(*zip_longest(*lines))), most):
        announce(job)


def requeue_expired() -> None:
    expired = Job.objects.filter(state=Job.State.RUNNING, lease_ends_at__lt=timezone.now())
    for job_id in list(expired.values_list("pk", flat=True)):
        with transaction.atomic():
            if job := expired.select_for_update().filter(pk=job_id).first():
                logger.warning("%s lost its worker", job)
                retry_later(job, "The worker stopped while running this job.", pause_s=0)


def retry_later(job: Job, error: str, pause_s: float) -> None:
    """After a fault of ours. A job that keeps failing is set aside, so that it cannot take down every worker."""
    set_aside = job.tries >= MAX_TRIES
    Job.objects.filter(pk=job.pk).update(
        state=Job.State.FAILED if set_aside else Job.State.QUEUED,
        error=error,
        run_after=timezone.now() + timedelta(seconds=pause_s),
        announced_at=None,
        **NO_LEASE,
    )
    LiveView.objects.filter(job=job).delete()
    if set_aside and job.task_id:
        conclude(job.submission)
    elif set_aside:
        message = f"Work on this submission failed {job.tries} times, through no fault of the results."
        end_submission(job.submission, Submission.State.FAILED, message)


def conclude(submission: Submission) -> None:
    """Call in the transaction that closes one attempt's job. After the last, the score job takes stock."""
    locked = Submission.objects.select_for_update().get(pk=submission.pk)
    if locked.jobs.filter(state__in=OPEN_STATES).exists():
        return
    LiveView.objects.filter(job__submission=locked).delete()
    Submission.objects.filter(pk=locked.pk).update(state=Submission.State.SCORING)
    announce(locked.jobs.create(kind=Job.Kind.SCORE))
