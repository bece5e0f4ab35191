"""Refuses a review that would be lost, or that says nothing."""

from evaluation.core.errors import InputError
from leaderboard.errors import ConflictError
from leaderboard.models import Submission, SuiteVersion

MAX_REASON_LENGTH = 2000


def check_is_no_preview(submission: Submission) -> None:
    if not SuiteVersion.objects.filter(pk=submission.version_id, published_at__isnull=False).exists():
        raise ConflictError(
            "This is a preview, which is made afresh from the board, so that would be lost. "
            "Do it on the board, or here once the draft is published"
        )


def check_is_latest(submission: Submission) -> None:
    """Raise ConflictError if the submission is a preview, or has been copied to a later published version."""
    check_is_no_preview(submission)
    later = submission.lineage.filter(
        version__number__gt=submission.version.number, version__published_at__isnull=False
    )
    if copy := later.order_by("-version__number").first():
        raise ConflictError(f"This entry has moved on to {copy.version}. Do that on its attempt there")


def clean_reason(reason: str) -> str:
    """Return the reason without NULs and surrounding spaces, or raise InputError if it is empty or too long."""
    reason = reason.replace("\0", "").strip()
    if not reason or len(reason) > MAX_REASON_LENGTH:
        raise InputError(f"Give a reason, of up to {MAX_REASON_LENGTH:,} characters")
    return reason
