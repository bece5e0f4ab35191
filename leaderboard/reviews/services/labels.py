"""Stores the labels that staff give in the review queues."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from leaderboard.database.locks import lock_suite
from leaderboard.errors import ConflictError
from leaderboard.models import Attempt, Label
from leaderboard.reviews.selectors import find_latest_label, list_queue, list_superseded
from leaderboard.reviews.services.checks import check_is_latest, check_is_no_preview
from leaderboard.scoring.services.standings import rebuild_standing


@transaction.atomic
def label_attempt(attempt: Attempt, queue: str, passed: bool | None, user: User) -> bool:
    """Store a person's label, rebuild the standing, and return whether the label is new.

    In the random sample only the next attempt can be labelled, or the sample would not be random.
    """
    lock_suite(attempt.submission.version.suite_id)
    same = Label.objects.filter(attempt=attempt, source=queue, passed=passed, author=user)
    if same.exists():
        return False  # the same form, sent twice
    check_is_no_preview(attempt.submission)
    waiting = list_queue(attempt.submission.version, queue)
    if attempt != (waiting if queue == Label.Source.SAMPLE else waiting.filter(pk=attempt.pk)).first():
        if list_superseded(attempt.submission.version.scorer).filter(pk=attempt.submission_id).exists():
            check_is_latest(attempt.submission)
        raise ConflictError("That attempt is no longer next in this queue. Someone else may have answered it")
    Label.objects.update_or_create(
        attempt=attempt, source=queue, defaults={"passed": passed, "author": user, "created_at": timezone.now()}
    )
    rebuild_standing(attempt.submission, attempt.submission.version.scorer)
    return True


@transaction.atomic
def undo_label(attempt: Attempt, queue: str, user: User) -> None:
    """Delete a person's latest label in a queue, which puts its attempt back there.

    Earlier ones stay, or a reviewer could go back through the sample and drop those that disagree with the scorer.
    """
    version = attempt.submission.version
    lock_suite(version.suite_id)
    label = find_latest_label(version, queue, user)
    if label is None or label.attempt_id != attempt.pk:
        raise ConflictError("Only your latest label can be undone")
    check_is_latest(attempt.submission)
    label.delete()
    rebuild_standing(attempt.submission, version.scorer)
