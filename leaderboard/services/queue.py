"""Telling workers of jobs, and recovering jobs that were dropped."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string

from leaderboard.errors import ConflictError
from leaderboard.models import Job, Submission
from leaderboard.services.leases import NO_LEASE
from leaderboard.services.submissions import end_submission

logger = logging.getLogger(__name__)

RUN_JOB = "leaderboard.run_job"
MAX_TRIES = 5
_ANNOUNCE_AGAIN_AFTER = timedelta(seconds=5)


def announce(job: Job) -> None:
    """Send a message once the transaction commits. If it is lost, the sweeper sends another."""
    Job.objects.filter(pk=job.pk).update(announced_at=timezone.now())
    transaction.on_commit(lambda: import_string(settings.CELERY_APP).send_task(RUN_JOB, [job.pk]), robust=True)


def announce_waiting(most: int) -> None:
    now = timezone.now()
    unheard = Q(announced_at=None) | Q(announced_at__lt=now - _ANNOUNCE_AGAIN_AFTER)
    for job in Job.objects.filter(unheard, state=Job.State.QUEUED, run_after__lte=now).order_by("pk")[:most]:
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
    if set_aside:
        message = f"Work on this submission failed {job.tries} times, through no fault of the results."
        end_submission(job.submission, Submission.State.FAILED, message)


@transaction.atomic
def retry_submission(submission: Submission) -> None:
    """Start again what failed through our fault, and nothing else."""
    submission.refresh_from_db()
    if not submission.can_retry:
        raise ConflictError(f"{submission} is {submission.state}. Only what failed through our fault can be retried")
    job = submission.jobs.latest("pk")
    job.state, job.tries, job.run_after = Job.State.QUEUED, 0, timezone.now()
    job.save()
    submission.state = Submission.State.READING if job.kind == Job.Kind.INGEST else Submission.State.SCORING
    submission.error = ""
    submission.save(update_fields=["state", "error"])
    announce(job)
