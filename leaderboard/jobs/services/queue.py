"""Wakes workers, and retries or fails the jobs that went wrong."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from leaderboard.database.locks import lock_suite
from leaderboard.database.rows import delete_attempts
from leaderboard.jobs.selectors import list_due
from leaderboard.jobs.services.leases import NO_LEASE
from leaderboard.models import Job, LiveView, Submission, Turn, Worker
from leaderboard.models.jobs import LONGEST_PAUSE_S, OPEN_STATES
from leaderboard.submissions.services.stopping import end_submission

logger = logging.getLogger(__name__)

RUN_JOB = "leaderboard.run_job"
MAX_TRIES = 5


def announce(job: Job) -> None:
    """Wake a worker once the transaction commits. If the message is lost, a sweeper sends another."""
    transaction.on_commit(partial(_wake, job.queue))


def announce_waiting(idle: int, queues: Sequence[str]) -> None:
    """Send a message for each due job, but no more than there are idle threads, so as not to fill the broker."""
    for queue in queues:
        for _ in range(list_due(queue)[:idle].count() if idle else 0):
            if not _wake(queue):
                return


def _wake(queue: str) -> bool:
    try:
        import_string(settings.CELERY_APP).send_task(RUN_JOB, queue=queue)
    except Exception as error:
        logger.warning("The broker took no message: %s", error)
        return False
    return True


def requeue_expired() -> None:
    """Retry the running jobs whose lease has expired, which means that their worker has died."""
    correct_future_times()
    expired = Job.objects.filter(state=Job.State.RUNNING, lease_ends_at__lt=timezone.now())
    for job_id, suite_id in list(expired.values_list("pk", "submission__version__suite")):
        with transaction.atomic():
            lock_suite(suite_id)
            if job := expired.select_for_update().filter(pk=job_id).first():
                logger.warning("%s lost its worker", job)
                retry_later(job, "The worker stopped while running this job.", pause_s=0)


def retry_later(job: Job, error: str, pause_s: float) -> None:
    """Queue a job again after a failure of the site's.

    After MAX_TRIES it fails for good instead, so that one bad job cannot take down every worker.
    """
    if job.tries >= MAX_TRIES:
        set_aside(job, error, f"Work on this submission failed {job.tries} times, through no fault of the results.")
        return
    Job.objects.filter(pk=job.pk).update(
        state=Job.State.QUEUED,
        error=error,
        run_after=timezone.now() + timedelta(seconds=min(pause_s, LONGEST_PAUSE_S)),
        **NO_LEASE,
    )
    LiveView.objects.filter(job=job).delete()


def set_aside(job: Job, error: str, message: str) -> None:
    """Mark the job as failed until someone retries it.

    If the job is for the whole submission, that fails too, and its page shows `message`.
    """
    Job.objects.filter(pk=job.pk).update(state=Job.State.FAILED, error=error, **NO_LEASE)
    LiveView.objects.filter(job=job).delete()
    if job.task_id:
        conclude(job.submission)
        return
    if job.kind == Job.Kind.INGEST:
        delete_attempts(job.submission.attempts.all())
    end_submission(job.submission, Submission.State.FAILED, message)


def conclude(submission: Submission) -> None:
    """Queue the submission's score job if none of its jobs is still open.

    Call this in the transaction that closes one attempt's job.
    """
    if submission.jobs.filter(state__in=OPEN_STATES).exists():
        return
    LiveView.objects.filter(job__submission=submission).delete()
    Submission.objects.filter(pk=submission.pk).update(state=Submission.State.SCORING)
    announce(submission.jobs.create(kind=Job.Kind.SCORE))


def correct_future_times() -> None:
    """Pull back the lease, turn and heartbeat times that a wrong clock has put far in the future.

    A live worker soon writes its own times again, so this does no harm if it is our clock that is behind.
    """
    now = timezone.now()
    lease = timedelta(seconds=settings.LEASE_S)
    for rows, column, latest in (
        (Job.objects.filter(state=Job.State.RUNNING), "lease_ends_at", now + lease),
        (Turn.objects.all(), "taken_at", now),
        (Worker.objects.all(), "seen_at", now),
    ):
        if (ahead := rows.filter(**{f"{column}__gt": latest + lease})).exists():
            ahead.update(**{column: latest})
