"""Describes what would be lost by deleting, taking down, withdrawing or cancelling a submission."""

from collections.abc import Iterator

from django.db.models import Count, Sum

from evaluation.core.errors import count_of
from leaderboard.losses import Loss, count_any, describe_paid_verdicts, format_usd, list_reviews
from leaderboard.models import Job, Submission, UploadPart
from leaderboard.models.jobs import OPEN_STATES
from leaderboard.suites.selectors.versions import find_version

_EVIDENCE_STAYS = "Its attempts, verdicts and labels, which its team and staff can still see."


def _name(submission: Submission) -> str:
    return f"{submission}, by {submission.team}"


def _refuse(submission: Submission, verb: str) -> Loss:
    state = f"{submission.state} and {submission.get_listing_display().lower()}"
    return Loss(_name(submission), refusal=f"It is {state}, so it cannot be {verb}.")


def _list_places(submission: Submission) -> Iterator[tuple[Submission, str]]:
    """Yield the entry's row on each version, newest first, with a phrase that names that version."""
    current = find_version(submission.version.suite.slug)
    for entry in submission.lineage.select_related("version__suite").order_by("-version__number"):
        if not entry.version.published_at:
            yield entry, f"the preview of {entry.version}"
        elif entry.version == current:
            yield entry, f"{entry.version}, the current {'board' if entry.listed else 'version'}"
        else:
            yield entry, f"{entry.version}, an earlier {'board' if entry.listed else 'version'}"


def _describe_successor(entry: Submission) -> str:
    others = entry.version.submissions.filter(team=entry.team_id, agent=entry.agent).exclude(pk=entry.pk)
    published = others.filter(listing=Submission.Listing.PUBLISHED, standings__scorer=entry.version.scorer_id)
    return " (another entry of this agent takes the row)" if entry.listed and published.exists() else ""


def _list_rows(submission: Submission) -> list[str]:
    if submission.listing == Submission.Listing.PENDING:
        return ["Its place among the entries that await approval"]
    rows = [f"Its row on {at}{_describe_successor(entry)}" for entry, at in _list_places(submission) if entry.listed]
    return [*rows, "Its public pages and downloads"]


def _describe_quota(submission: Submission) -> str:
    is_charged = submission.lineage.filter(uses_quota=True).exists() and not submission.team.is_maintainers
    return "It still counts against the team's quota." if is_charged else ""


def _list_jobs(submission: Submission) -> list[str]:
    waiting = submission.jobs.filter(state__in=(*OPEN_STATES, Job.State.HELD), task__isnull=False)
    counts = dict(waiting.values_list("kind").annotate(Count("pk")))
    return [
        count_any(counts.get(Job.Kind.RUN, 0), "attempt", " still to be run"),
        count_any(counts.get(Job.Kind.JUDGE, 0), "verdict", " still to be given by the judge"),
    ]


def describe_deletion(submission: Submission) -> Loss:
    if not submission.team.is_maintainers:
        return Loss(_name(submission), refusal="It is a team's, so it cannot be deleted. Remove it instead.")
    entries = submission.lineage
    paid = describe_paid_verdicts(submission.lineage)
    places = [
        f"The entry on {at}, with {count_of(entry.attempts.count(), 'attempt')}{_describe_successor(entry)}"
        for entry, at in _list_places(submission)
    ]
    return Loss(
        _name(submission),
        goes=[*places, *paid.goes, *list_reviews(entries), *_list_jobs(submission)],
        costs=[*paid.costs, "Only a backup can bring it back."],
        is_live=any(entry.in_progress for entry in entries),
    )


def describe_withdrawal(submission: Submission) -> Loss:
    if not submission.can_withdraw:
        return _refuse(submission, "withdrawn")
    approval = "Its approval, unless you change its details." if submission.approved_at else ""
    stays = [f"{_EVIDENCE_STAYS} You can publish it again.", approval]
    return Loss(_name(submission), _list_rows(submission), [_describe_quota(submission)], stays)


def describe_rejection(submission: Submission) -> Loss:
    if not submission.can_reject:
        return _refuse(submission, "rejected")
    return _describe_take_down(submission, "The team must change its details to put it forward again.")


def describe_removal(submission: Submission) -> Loss:
    if submission.listing != Submission.Listing.PUBLISHED:
        return _refuse(submission, "removed")
    return _describe_take_down(submission, "The team cannot publish it again. Approving it undoes the removal.")


def _describe_take_down(submission: Submission, consequence: str) -> Loss:
    goes = [*_list_rows(submission), "Its approval" if submission.approved_at else ""]
    if submission.has_attempts_under_way:
        stop = describe_stop(submission)
        return Loss(stop.subject, goes + stop.goes, stop.costs, stop.stays, stop.refusal, is_live=True)
    return Loss(_name(submission), goes, [consequence, _describe_quota(submission)], [_EVIDENCE_STAYS])


def describe_stop(submission: Submission) -> Loss:
    is_scored = submission.standings.exists()
    if submission.origin_id and not is_scored:
        return Loss(_name(submission), refusal="It is being carried over from an earlier version. Withdraw it instead.")
    if not (submission.in_progress or submission.can_retry):
        return _refuse(submission, "cancelled")
    if submission.in_progress and is_scored:
        stays = ["Its attempts and its score so far. What is left can be tried again."]
        return Loss(_name(submission), _list_jobs(submission), stays=stays, is_live=True)
    alone = Submission.objects.filter(pk=submission.pk)
    is_run = hasattr(submission, "run")
    paid = describe_paid_verdicts(alone)
    spent = submission.attempts.aggregate(usd=Sum("cost_usd"))["usd"]
    goes = [
        count_any(submission.attempts.count(), "finished attempt" if is_run else "stored attempt"),
        *paid.goes,
        *list_reviews(alone),
        *_list_jobs(submission),
        "The uploaded files" if UploadPart.objects.filter(upload__submission=submission).exists() else "",
        "The run's stored endpoint and key" if is_run and submission.run.sealed else "",
        "The request to publish it" if submission.can_withdraw else "",
    ]
    costs = [
        f"The agent's calls so far cost {format_usd(spent)}." if is_run and spent else "",
        *paid.costs,
        _describe_refund(submission, is_run),
        f"It cannot be resumed. You would have to {'start a new run' if is_run else 'submit again'}.",
    ]
    return Loss(_name(submission), goes, costs, is_live=True)


def _describe_refund(submission: Submission, is_run: bool) -> str:
    if submission.team.is_maintainers or not submission.uses_quota:
        return ""
    event = "an attempt has finished" if is_run else "a verdict has been given"
    if submission.has_shown_results:
        return f"Its quota is not refunded, since {event}."
    return f"Its quota is refunded, unless {event} by the time you confirm."
