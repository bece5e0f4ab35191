"""Stores maintainers' overrides of verdicts, and teams' contests with the replies of both sides."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evaluation.core.verdicts import Status
from leaderboard.attempts.selectors.attempts import find_verdicts
from leaderboard.database.locks import lock_suite
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.models import Attempt, Contest, Verdict
from leaderboard.notifications.services.events import name_entry
from leaderboard.notifications.services.inbox import notify_staff, notify_team
from leaderboard.permissions import LABEL
from leaderboard.reviews.selectors import list_judged
from leaderboard.reviews.services.checks import check_is_latest, clean_reason
from leaderboard.scoring.services.standings import rebuild_standing
from leaderboard.search.services import index_verdicts
from leaderboard.visibility import Requester, find_submission_access

MAX_CONTESTS = 25  # for one entry
MAX_TEAM_REPLIES = 10  # in one contest


@transaction.atomic
def override_verdict(attempt: Attempt, passed: bool, reason: str, user: User) -> None:
    """Add a maintainer's verdict, which takes precedence. The scorer's verdict stays on record."""
    submission = attempt.submission
    lock_suite(submission.version.suite_id)
    if not submission.standings.exists():
        raise ConflictError(f"{submission} has no score yet")
    check_is_latest(submission)
    status = Status.PASSED if passed else Status.FAILED
    earlier = find_verdicts(Attempt.objects.filter(pk=attempt.pk), submission.version.scorer).get(attempt.pk)
    contest = Contest.objects.filter(attempt=attempt).first()
    said = (user.pk, status, clean_reason(reason))
    if earlier and (earlier.author_id, earlier.status, earlier.reason) == said and (not contest or contest.reviewed_at):
        return  # the same form, sent twice
    measured = earlier.measures if earlier and earlier.checks else {}  # what rules saw in the evidence still holds
    verdict = Verdict.objects.create(
        attempt=attempt, author=user, status=status, score=int(passed), reason=clean_reason(reason), measures=measured
    )
    index_verdicts([verdict])
    if contest:
        is_reversed = passed != bool(earlier and earlier.status == Status.PASSED)
        is_changed = is_reversed != (contest.outcome == Contest.Outcome.CHANGED)
        may_read = find_submission_access(Requester(team_ids=frozenset([submission.team_id])), submission).reasons
        text = reason if may_read else f"The verdict is now {status}."
        _add_staff_reply(contest, text, user, Contest.Outcome.CHANGED if is_changed else Contest.Outcome.KEPT)
    rebuild_standing(submission, submission.version.scorer)


@transaction.atomic
def contest_verdict(attempt: Attempt, reason: str) -> None:
    """Record a team's objection to a verdict, which puts the attempt in the disputed queue."""
    submission = attempt.submission
    lock_suite(submission.version.suite_id)
    check_is_latest(submission)
    if not list_judged(attempt.submission.version.scorer).filter(attempt=attempt).exists():
        raise ConflictError("This attempt was not judged, so there is no verdict to contest")
    if earlier := Contest.objects.filter(attempt=attempt).first():
        if earlier.reason == clean_reason(reason) and not earlier.reviewed_at:
            return  # the same form, sent twice
        raise ConflictError("This verdict has been contested already. Reply there instead")
    if Contest.objects.filter(attempt__submission__in=submission.lineage).count() >= MAX_CONTESTS:
        raise QuotaError(f"A team can contest {MAX_CONTESTS} verdicts of one submission")
    _tell_staff(Contest.objects.create(attempt=attempt, reason=clean_reason(reason)), "contests")


@transaction.atomic
def reply_for_team(attempt: Attempt, text: str, user: User) -> None:
    """Add a team's reply to its contest. If that was decided, it is open again."""
    contest = _lock_contest(attempt)
    if contest.replies.filter(is_from_staff=False).count() >= MAX_TEAM_REPLIES:
        raise QuotaError(f"A team can reply {MAX_TEAM_REPLIES} times in one contest")
    contest.replies.create(author=user, is_from_staff=False, text=clean_reason(text))
    Contest.objects.filter(pk=contest.pk).update(reviewed_at=None)
    _tell_staff(contest, "replied in its contest of")


@transaction.atomic
def reply_for_staff(attempt: Attempt, text: str, user: User, *, decides: bool = False) -> None:
    """Add a maintainer's reply to a contest. One that `decides` it leaves the verdict as it now stands."""
    contest = _lock_contest(attempt)
    if decides and contest.reviewed_at and contest.outcome == Contest.Outcome.CHANGED:
        raise ConflictError("Someone else has just decided this contest, and changed the verdict")
    _add_staff_reply(contest, text, user, (contest.outcome or Contest.Outcome.KEPT) if decides else "")


def _add_staff_reply(contest: Contest, text: str, user: User, outcome: str) -> None:
    contest.replies.create(author=user, is_from_staff=True, text=clean_reason(text))
    if outcome:
        Contest.objects.filter(pk=contest.pk).update(reviewed_at=timezone.now(), outcome=outcome)
    answer = f"{'decided' if outcome else 'replied to'} your contest of {_name(contest.attempt)}"
    notify_team(contest.attempt.submission, f"A maintainer {answer}.", contest.get_absolute_url())


def _lock_contest(attempt: Attempt) -> Contest:
    lock_suite(attempt.submission.version.suite_id)
    contest = Contest.objects.filter(attempt=attempt).first()
    if contest is None:
        check_is_latest(attempt.submission)
        raise ConflictError("This verdict is not contested")
    return contest


def _name(attempt: Attempt) -> str:
    return f"{attempt.task.key}, trial {attempt.trial}, for {name_entry(attempt.submission)}"


def _tell_staff(contest: Contest, verb: str) -> None:
    attempt = contest.attempt
    notify_staff(LABEL, f"{attempt.submission.team} {verb} {_name(attempt)}.", contest.get_absolute_url())
