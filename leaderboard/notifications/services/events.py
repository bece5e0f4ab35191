"""Decides who is told of each event in a submission's life, and in what words."""

from django.urls import reverse

from leaderboard.boards.selectors.labels import format_entry_score
from leaderboard.jobs.selectors import awaiting_approval
from leaderboard.models import Job, Standing, Submission
from leaderboard.notifications.services.inbox import notify_staff, notify_team
from leaderboard.permissions import CHANGE_SUBMISSION, CHANGE_SUITE


def name_entry(submission: Submission) -> str:
    return f"{submission.agent} on {submission.version.suite}"


def _locate_in_admin(submission: Submission) -> str:
    return reverse("admin:leaderboard_submission_change", args=[submission.pk])


def report_score(standing: Standing) -> None:
    """Report that scoring has ended. A team hears only of slow work, since it watches an upload being scored."""
    submission = standing.submission
    name = name_entry(submission)
    if not submission.version.published_at:
        if submission.awaits_go_ahead:
            path = reverse("admin:suite-publish", args=[submission.version.suite_id])
            notify_staff(CHANGE_SUITE, f"{submission.version} waits for a go-ahead for its judge.", path)
        return
    if submission.awaits_go_ahead:
        notify_staff(CHANGE_SUBMISSION, f"{name} waits for a go-ahead for its judge.", _locate_in_admin(submission))
    if submission.origin_id:
        return
    report_if_unapproved(submission)
    if submission.jobs.filter(task__isnull=False).exclude(state=Job.State.HELD).exists():
        ended = f"The run of {name} has ended" if hasattr(submission, "run") else f"Judging {name} has ended"
        score = (
            "Some attempts have no score yet"
            if standing.provisional
            else f"It scored {format_entry_score(standing.summary)}"
        )
        notify_team(submission, f"{ended}. {score}.")


def report_stop(submission: Submission) -> None:
    """Report that a submission has ended with no score, unless its team did that itself or has seen it."""
    if not submission.version.published_at:
        return
    if submission.state == Submission.State.FAILED:
        notify_team(submission, f"Work on {name_entry(submission)} failed on our side. It can be retried.")
        path = reverse("admin:leaderboard_job_changelist")
        notify_staff(CHANGE_SUBMISSION, f"Work on {name_entry(submission)} failed.", path)
    elif submission.state == Submission.State.INVALID and hasattr(submission, "run"):
        notify_team(submission, f"The run of {name_entry(submission)} could not start.")


def report_if_unapproved(submission: Submission) -> None:
    for entry in awaiting_approval(submission.lineage):
        text = f"{name_entry(entry)}, by {entry.team}, awaits approval."
        notify_staff(CHANGE_SUBMISSION, text, _locate_in_admin(entry), ending="awaits approval.")  # whatever its name


def report_decision(submission: Submission) -> None:
    """Report that a maintainer has approved, rejected or removed a team's entry."""
    if not submission.team.is_maintainers:
        decision = f"was {submission.listing}: {submission.reason}" if submission.reason else "is approved."
        notify_team(submission, f"{name_entry(submission)} {decision}")
