"""Changes whether a submission is public, at the request of its team or of a maintainer."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from evaluation.core.errors import InputError
from leaderboard.database.locks import lock_submission, lock_suite
from leaderboard.database.rows import delete_attempts
from leaderboard.errors import ConflictError
from leaderboard.jobs.services.retries import stop_submission
from leaderboard.models import Attempt, Submission
from leaderboard.notifications.services.events import report_decision, report_if_unapproved
from leaderboard.scoring.services.copying import copy_to_next_version
from leaderboard.scoring.services.standings import relist_agent
from leaderboard.submissions.services.upload_parts import discard_parts

Listing = Submission.Listing


def date_publication(submission: Submission) -> datetime:
    """Return the time to record as a submission's publication, which is normally now.

    If the clock has been set back, it is just after the agent's latest entry, since the latest is the one listed.
    """
    entries = Submission.objects.filter(version__suite=submission.version.suite_id, team=submission.team_id)
    latest = entries.filter(agent=submission.agent).aggregate(latest=Max("published_at"))["latest"]
    return max(timezone.now(), latest + timedelta(microseconds=1)) if latest else timezone.now()


def _move(submission: Submission, listing: str) -> None:
    if listing == Listing.PUBLISHED and submission.listing != listing:
        submission.published_at = date_publication(submission)
    submission.listing = listing
    submission.listed = False
    shared = {
        name: getattr(submission, name) for name in ("listing", "listed", "published_at", "approved_at", "reason")
    }
    entries = submission.lineage.filter(Q(pk=submission.pk) | ~Q(state=Submission.State.CANCELLED))
    entries.update(**shared)  # on every version, so that what is withdrawn or removed is gone from older boards too
    for entry in entries.order_by("version__number"):
        relist_agent(submission if entry == submission else entry)
    if entry.state == Submission.State.DONE:
        copy_to_next_version(entry)


def _refuse(submission: Submission, verb: str) -> ConflictError:
    state = f"{submission.state} and {submission.get_listing_display().lower()}"
    return ConflictError(f"{submission} is {'a dry run' if submission.dry_run else state}, so it cannot be {verb}")


@transaction.atomic
def publish_submission(submission: Submission) -> None:
    lock_submission(submission)
    if not submission.can_publish:
        raise _refuse(submission, "published")
    if submission.team.is_maintainers:
        submission.approved_at = timezone.now()
    must_wait = submission.version.suite.requires_approval and submission.approved_at is None
    _move(submission, Listing.PENDING if must_wait else Listing.PUBLISHED)
    report_if_unapproved(submission)


@transaction.atomic
def bring_to_front(submission: Submission) -> None:
    """Publish an entry again, which makes it its agent's latest."""
    lock_submission(submission)
    if submission.can_withdraw:
        withdraw_submission(submission)
    publish_submission(submission)


@transaction.atomic
def delete_submission(submission: Submission) -> None:
    """Delete an entry that the maintainers made by mistake. A team's entry is removed instead, with a public reason."""
    lock_suite(submission.version.suite_id)
    if not submission.team.is_maintainers:
        raise _refuse(submission, "deleted")
    discard_parts(submission)
    entries = list(submission.lineage.order_by("version__number"))
    delete_attempts(Attempt.objects.filter(submission__in=entries))
    submission.lineage.delete()
    for entry in entries:
        relist_agent(entry)


@transaction.atomic
def withdraw_submission(submission: Submission) -> None:
    lock_submission(submission)
    if not submission.can_withdraw:
        raise _refuse(submission, "withdrawn")
    _move(submission, Listing.WITHDRAWN if submission.listing == Listing.PUBLISHED else Listing.PRIVATE)


@transaction.atomic
def approve_submission(submission: Submission) -> None:
    """Approve and publish an entry, which also undoes a rejection or removal.

    A maintainer can never publish what a team keeps private.
    """
    lock_submission(submission)
    if submission.state != Submission.State.DONE or submission.listing in (Listing.PRIVATE, Listing.WITHDRAWN):
        raise _refuse(submission, "approved")
    is_news = submission.approved_at is None
    submission.approved_at = timezone.now()
    submission.reason = ""
    _move(submission, Listing.PUBLISHED)
    if is_news:
        report_decision(submission)


@transaction.atomic
def reject_submission(submission: Submission, reason: str) -> None:
    """Turn down an entry that was never approved. Only its team is told why."""
    lock_submission(submission)
    if not submission.can_reject:
        raise _refuse(submission, "rejected")
    _take_down(submission, Listing.REJECTED, reason)


@transaction.atomic
def remove_submission(submission: Submission, reason: str) -> None:
    """Take down a public entry. The reason stays on the board in its place."""
    lock_submission(submission)
    if submission.listing != Listing.PUBLISHED:
        raise _refuse(submission, "removed")
    _take_down(submission, Listing.REMOVED, reason)


def _take_down(submission: Submission, listing: str, reason: str) -> None:
    if not reason.strip():
        raise InputError("is needed", field="reason")
    submission.reason = reason.strip()
    submission.approved_at = None
    _move(submission, listing)
    report_decision(submission)
    if submission.has_attempts_under_way:
        stop_submission(submission)  # browsers and judges cost something
