"""Correcting what was said of results that are already stored."""

from typing import Any

from django.db import transaction
from django.db.models import F

from leaderboard.errors import ConflictError
from leaderboard.models import Submission, Upload
from leaderboard.services.details import Details
from leaderboard.services.listings import publish_submission
from leaderboard.services.locks import lock_submission, lock_suite
from leaderboard.services.standings import rebuild_standing


@transaction.atomic
def update_details(submission: Submission, details: Details, *, replace: bool = False) -> None:
    """What is not given stays as it is, unless `replace` clears it."""
    lock_suite(submission.version.suite_id)
    for entry in submission.lineage.order_by("version__number"):
        old_prices = entry.prices
        details.apply_to(entry, replace=replace)
        entry.save()
        if (prices := entry.prices) != old_prices:
            cost = prices and (F("input_tokens") * prices.input_usd + F("output_tokens") * prices.output_usd) / 1e6
            entry.attempts.filter(cost_is_reported=False).update(cost_usd=cost)
            for standing in entry.standings.select_related("scorer"):
                rebuild_standing(entry, standing.scorer)
    submission.refresh_from_db()


@transaction.atomic
def amend_submission(submission: Submission, details: Details, *, replace: bool = False) -> None:
    """A team's correction. It needs approving afresh, and lets a rejected entry be put forward again."""
    lock_submission(submission)
    if not details.list_changes(submission, replace=replace):
        return
    if not submission.can_amend:
        advice = " Withdraw it first" if submission.can_withdraw else ""
        raise ConflictError(f"{submission} is {submission.listing}, so its details cannot change.{advice}")
    if hasattr(submission, "run") and details.model != submission.model and (details.model or replace):
        raise ConflictError(f"{submission} was run here, so its model stays the one that was called")
    if submission.listing == Submission.Listing.REJECTED:
        submission.listing, submission.reason = Submission.Listing.PRIVATE, ""
    submission.lineage.update(approved_at=None, listing=submission.listing, reason=submission.reason)
    update_details(submission, details, replace=replace)


@transaction.atomic
def apply_request(submission: Submission, details: Details) -> None:
    """Do what an upload asked for, or refuse, also when its results turn out to be this earlier submission's."""
    if not details.keep_details:
        amend_submission(submission, details)
    if details.publish and not details.dry_run and not submission.can_withdraw:
        publish_submission(submission)


def list_unapplied(submission: Submission) -> dict[str, Any]:
    """The details that came with the latest upload of its results, and were held back to ask about."""
    upload, entry = Upload.objects.filter(submission=submission).first(), submission.duplicate_of or submission
    if upload is None or submission.dry_run:
        return {}
    details = Details.model_validate(upload.details)
    return details.list_changes(entry) if details.keep_details else {}
