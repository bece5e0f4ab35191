"""What people say of verdicts: labels, overrides and contests."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evaluation.core.errors import InputError
from evaluation.core.verdicts import Status
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.models import Attempt, Contest, Label, Submission, SuiteVersion, Verdict
from leaderboard.selectors.attempts import find_verdicts
from leaderboard.selectors.audits import list_judged, list_superseded
from leaderboard.selectors.reviews import list_queue
from leaderboard.services.locks import lock_suite
from leaderboard.services.standings import rebuild_standing

MAX_REASON_LENGTH = 2000
MAX_CONTESTS = 25  # for one submission


@transaction.atomic
def label_attempt(attempt: Attempt, queue: str, passed: bool | None, user: User) -> None:
    """Only the head of the sample can be labelled for it, or it would not be random."""
    lock_suite(attempt.submission.version.suite_id)
    same = Label.objects.filter(attempt=attempt, source=queue, passed=passed, author=user)
    if same.exists() and (queue == Label.Source.SAMPLE or not _is_contested(attempt)):
        return  # the same form, sent twice
    _check_is_no_preview(attempt.submission)
    waiting = list_queue(attempt.submission.version, queue)
    if attempt != (waiting if queue == Label.Source.SAMPLE else waiting.filter(pk=attempt.pk)).first():
        if list_superseded(attempt.submission.version.scorer).filter(pk=attempt.submission_id).exists():
            _check_is_latest(attempt.submission)
        raise ConflictError("That attempt is no longer next in this queue. Someone else may have answered it")
    Label.objects.update_or_create(attempt=attempt, source=queue, defaults={"passed": passed, "author": user})
    if queue == Label.Source.DISPUTED:
        _close_contest(attempt)
    rebuild_standing(attempt.submission, attempt.submission.version.scorer)


@transaction.atomic
def override_verdict(attempt: Attempt, passed: bool, reason: str, user: User) -> None:
    """A new verdict, on top of the scorer's, which stays on record."""
    submission = attempt.submission
    lock_suite(submission.version.suite_id)
    if not submission.standings.exists():
        raise ConflictError(f"{submission} has no score yet")
    _check_is_latest(submission)
    status = Status.PASSED if passed else Status.FAILED
    earlier = find_verdicts(Attempt.objects.filter(pk=attempt.pk), submission.version.scorer).get(attempt.pk)
    said = (user.pk, status, _check(reason))
    if earlier and (earlier.author_id, earlier.status, earlier.reason) == said and not _is_contested(attempt):
        return  # the same form, sent twice
    measured = earlier.measures if earlier and earlier.checks else {}  # what rules saw in the evidence still holds
    Verdict.objects.create(
        attempt=attempt, author=user, status=status, score=int(passed), reason=_check(reason), measures=measured
    )
    _close_contest(attempt)
    rebuild_standing(submission, submission.version.scorer)


@transaction.atomic
def contest_verdict(attempt: Attempt, reason: str) -> None:
    submission = attempt.submission
    lock_suite(submission.version.suite_id)
    _check_is_latest(submission)
    if not list_judged(attempt.submission.version.scorer).filter(attempt=attempt).exists():
        raise ConflictError("This attempt was not judged, so there is no verdict to contest")
    if earlier := Contest.objects.filter(attempt=attempt).first():
        if earlier.reason == _check(reason) and not earlier.reviewed_at:
            return  # the same form, sent twice
        raise ConflictError("This verdict has been contested already")
    if Contest.objects.filter(attempt__submission=submission).count() >= MAX_CONTESTS:
        raise QuotaError(f"A team can contest {MAX_CONTESTS} verdicts of one submission")
    Contest.objects.create(attempt=attempt, reason=_check(reason))


def _check_is_no_preview(submission: Submission) -> None:
    if not SuiteVersion.objects.filter(pk=submission.version_id, published_at__isnull=False).exists():
        raise ConflictError(
            "This is a preview, which is made afresh from the board, so that would be lost. "
            "Do it on the board, or here once the draft is published"
        )


def _check_is_latest(submission: Submission) -> None:
    _check_is_no_preview(submission)
    later = submission.lineage.filter(
        version__number__gt=submission.version.number, version__published_at__isnull=False
    )
    if copy := later.order_by("-version__number").first():
        raise ConflictError(f"This entry has moved on to {copy.version}. Do that on its attempt there")


def _is_contested(attempt: Attempt) -> bool:
    return Contest.objects.filter(attempt=attempt, reviewed_at=None).exists()


def _close_contest(attempt: Attempt) -> None:
    Contest.objects.filter(attempt=attempt, reviewed_at=None).update(reviewed_at=timezone.now())


def _check(reason: str) -> str:
    reason = reason.replace("\0", "").strip()
    if not reason or len(reason) > MAX_REASON_LENGTH:
        raise InputError(f"Give a reason, of up to {MAX_REASON_LENGTH:,} characters")
    return reason
