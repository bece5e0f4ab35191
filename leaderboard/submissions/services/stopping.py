"""Ends a submission that will not be scored, and records why."""

from collections.abc import Sequence
from dataclasses import asdict

from django.db import transaction

from evaluation.core.errors import Problem
from leaderboard.database.locks import lock_submission, lock_team
from leaderboard.database.rows import delete_attempts
from leaderboard.errors import ConflictError
from leaderboard.jobs.services.leases import NO_LEASE
from leaderboard.models import Job, LiveView, Run, Submission, Team
from leaderboard.models.jobs import OPEN_STATES
from leaderboard.notifications.services.events import report_stop
from leaderboard.submissions.selectors.submissions import IS_UNUSED
from leaderboard.submissions.services.upload_parts import discard_parts


def record_findings(submission: Submission, findings: Sequence[Problem], warnings: Sequence[Problem] = ()) -> None:
    submission.findings = [asdict(finding) for finding in findings]
    submission.warnings = [str(warning) for warning in warnings]
    submission.save(update_fields=["findings", "warnings"])


def end_submission(submission: Submission, state: str, error: str = "", *, keeps_upload: bool = False) -> None:
    """End a submission without a score, so that it costs no quota. Call in a transaction."""
    submission.state = state
    submission.error = error
    submission.uses_quota = False
    submission.save(update_fields=["state", "error", "uses_quota"])
    report_stop(submission)
    if state != Submission.State.FAILED:  # our own failure can be retried, and needs the upload
        if not keeps_upload:
            discard_parts(submission)
        submission.jobs.filter(state__in=(*OPEN_STATES, Job.State.HELD)).update(state=Job.State.CANCELLED, **NO_LEASE)
        LiveView.objects.filter(job__submission=submission).delete()
        Run.objects.filter(submission=submission).update(sealed="")
        # A maintainer's decision and its reason are kept.
        Submission.objects.filter(pk=submission.pk, reason="").update(
            listing=Submission.Listing.PRIVATE, published_at=None, listed=False
        )


@transaction.atomic
def discard_checked(submission: Submission) -> None:
    """Delete the upload that was kept after a check, unless it has been submitted meanwhile."""
    lock_team(submission.team_id)
    if Submission.objects.filter(pk=submission.pk, state=Submission.State.CHECKED).exists():
        discard_parts(submission)


@transaction.atomic
def clear_unused(team: Team) -> int:
    """Take checks and refused uploads off a team's page, and return their number.

    Their rows stay for some days, since they count towards the team's daily limit.
    """
    lock_team(team.pk)
    unused = team.submissions.filter(IS_UNUSED, is_cleared=False, origin=None)
    for submission in unused.filter(upload__parts__isnull=False).distinct():
        discard_parts(submission)
    Run.objects.filter(submission__in=unused).update(sealed_urls="")
    return unused.update(is_cleared=True)


@transaction.atomic
def cancel_submission(submission: Submission) -> None:
    """Cancel a submission and delete its attempts. Its worker loses the lease, and so stops at its next write."""
    lock_submission(submission)
    if not submission.in_progress and not submission.can_retry:
        raise ConflictError(f"This submission is {submission.state}, so there is nothing to cancel")
    keeps_quota_charge = submission.uses_quota and submission.has_shown_results
    delete_attempts(submission.attempts.all())
    end_submission(submission, Submission.State.CANCELLED)
    Submission.objects.filter(pk=submission.pk).update(fingerprint="", uses_quota=keeps_quota_charge)
    submission.refresh_from_db()
