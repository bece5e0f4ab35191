"""Retries and stops a submission's jobs. Only a failure of the site's can be retried, and a retry costs no quota."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone

from leaderboard.database.locks import lock_submission, lock_suite
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.leases import NO_LEASE
from leaderboard.models import Job, Submission
from leaderboard.models.jobs import OPEN_STATES, STOPPED_BY_HAND
from leaderboard.submissions.services.stopping import cancel_submission

TEAM_ROUNDS_A_DAY = 10  # each round costs a judge's fees
AUTOMATIC_ROUNDS = 4


@transaction.atomic
def retry_submission(submission: Submission) -> int:
    """Queue a submission's failed jobs again and return their number, or raise ConflictError if it has none."""
    lock_submission(submission)
    if submission.has_gaps:
        return _reopen(submission, Job.State.FAILED)
    if not submission.can_retry:
        raise ConflictError(f"{submission} is {submission.state}. Only what failed through our fault can be retried")
    job = submission.jobs.filter(task=None).latest("pk")
    job.state = Job.State.QUEUED
    job.tries = 0
    job.run_after = timezone.now()
    job.save()
    submission.state = Submission.State.READING if job.kind == Job.Kind.INGEST else Submission.State.SCORING
    submission.error = ""
    submission.save(update_fields=["state", "error"])
    queue.announce(job)
    return 1


@transaction.atomic
def retry_for_team(submission: Submission) -> None:
    """Retry at the team's request, which is limited each day, and refused if a maintainer turned the entry down."""
    lock_submission(submission)
    rounds = submission.jobs.filter(kind=Job.Kind.SCORE, created_at__gt=timezone.now() - timedelta(days=1))
    if submission.reason:
        raise ConflictError(f"{submission} was {submission.listing} by a maintainer")
    if submission.has_gaps and rounds.count() > TEAM_ROUNDS_A_DAY:
        raise QuotaError(f"{submission} has been tried {TEAM_ROUNDS_A_DAY} times today. Ask a maintainer, or wait")
    retry_submission(submission)


@transaction.atomic
def give_go_ahead(submission: Submission) -> None:
    """Queue the judge jobs that were held until a maintainer had seen their estimated cost."""
    lock_submission(submission)
    if submission.state != Submission.State.DONE or not submission.awaits_go_ahead:
        raise ConflictError(f"{submission} is not waiting to be judged")
    _reopen(submission, Job.State.HELD)


def retry_judge_outages() -> None:
    """Queue failed judge jobs again.

    Workers call this hourly. After AUTOMATIC_ROUNDS, a submission is retried only when a person asks.
    """
    rounds = Count("jobs", filter=Q(jobs__kind=Job.Kind.SCORE))
    failed = (
        Job.objects.filter(kind=Job.Kind.JUDGE, state=Job.State.FAILED)
        .exclude(error=STOPPED_BY_HAND)
        .values("submission")
    )
    waiting = Submission.objects.filter(pk__in=failed, state=Submission.State.DONE, reason="").annotate(rounds=rounds)
    for submission in waiting.filter(rounds__lte=AUTOMATIC_ROUNDS):
        with transaction.atomic():
            lock_suite(submission.version.suite_id)
            if Submission.objects.filter(pk=submission.pk, state=Submission.State.DONE).exists():
                _reopen(submission, Job.State.FAILED, Job.Kind.JUDGE)


def _reopen(submission: Submission, state: str, kind: str | None = None) -> int:
    """Queue the submission's jobs that are in this state, and of this kind if one is given. Return their number."""
    jobs = submission.jobs.filter(state=state, **{"kind": kind} if kind else {})
    runs_again = jobs.filter(kind=Job.Kind.RUN).exists()
    if runs_again and not (submission.run.sealed and submission.version.suite.accepts_runs):
        raise ConflictError("This run's key has been erased, or its suite no longer takes runs, so it cannot go on")
    count = jobs.update(state=Job.State.QUEUED, tries=0, error="", run_after=timezone.now())
    submission.state = Submission.State.RUNNING if runs_again else Submission.State.SCORING
    submission.save(update_fields=["state"])
    return count


@transaction.atomic
def stop_submission(submission: Submission) -> None:
    """Cancel a submission. If it already has a score, stop only the retry that is under way."""
    lock_submission(submission)
    if submission.origin_id and not submission.standings.exists():
        raise ConflictError(f"{submission} is being carried over from an earlier version. Withdraw it instead")
    if not (submission.in_progress and submission.standings.exists()):
        cancel_submission(submission)
        return
    submission.jobs.filter(state__in=OPEN_STATES, task__isnull=False).update(
        state=Job.State.FAILED, error=STOPPED_BY_HAND, **NO_LEASE
    )
    queue.conclude(submission)
