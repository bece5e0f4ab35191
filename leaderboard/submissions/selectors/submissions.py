"""Reads one submission's standing, its grid of attempts, and the submissions that are related to it."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import islice

from django.db.models import Prefetch, Q, QuerySet

from evaluation.core.verdicts import Status
from evaluation.stats.outcomes import Outcome, group_by_task
from evaluation.stats.summaries import Summary
from leaderboard.attempts.selectors.attempts import Cell, count_passes, describe_passes
from leaderboard.boards.selectors.rankings import find_ranking
from leaderboard.models import Standing, Submission, Task
from leaderboard.visibility import Access, Requester, visible_submissions

_RIVALS = 20
# Checks and refused uploads: they have ended with no score, and cost no quota.
IS_UNUSED = Q(
    state__in=(
        Submission.State.CHECKED,
        Submission.State.INVALID,
        Submission.State.DUPLICATE,
        Submission.State.CANCELLED,
    ),
    uses_quota=False,
    reason="",
)


@dataclass(frozen=True)
class AttemptFilter:
    """A filter that narrows a submission's grid to the attempts that match it."""

    key: str
    label: str
    matches: Callable[[Outcome, int | None], bool | None]  # given the step limit to assume
    reads_verdicts: bool = False  # so its count would be too low where they are hidden


ATTEMPT_FILTERS = {
    attempt_filter.key: attempt_filter
    for attempt_filter in (
        AttemptFilter("all", "All", lambda *_: True),
        AttemptFilter("failures", "Failures", lambda each, _: each.status in (Status.FAILED, Status.UNKNOWN), True),
        AttemptFilter("crashes", "Crashes", lambda each, _: each.status is Status.CRASHED),
        AttemptFilter("false-claims", "False claims", lambda each, _: each.false_claim, True),
        AttemptFilter("unconfirmed-claims", "Unconfirmed claims", lambda each, _: each.unconfirmed_claim, True),
        AttemptFilter("blocked", "Blocked", lambda each, _: each.was_blocked),
        AttemptFilter("retried", "Retried", lambda each, _: "retried" in each.measures, True),
        AttemptFilter("cut-off", "Cut off", Outcome.was_cut_off),
        AttemptFilter("missing", "Missing", lambda each, _: each.status is Status.MISSING),
        AttemptFilter("unscored", "Unscored", lambda each, _: each.status is Status.UNSCORED),
    )
}
FILTER_BY_METRIC = {
    "crashed": "crashes",
    "mismatches": "unconfirmed-claims",
    "cut_off": "cut-off",
    "missing": "missing",
}


@dataclass(frozen=True)
class GridRow:
    task: Task
    cells: list[Cell]

    @property
    def passes(self) -> int:
        return count_passes(self.cells)

    @property
    def share(self) -> str:
        return describe_passes(self.cells)


def with_scores(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Prefetch standings without their large columns, so that a list reads each `standing` with no further query."""
    light = Standing.objects.defer("outcome_rows", "task_scores", "breakdowns")
    return submissions.prefetch_related(Prefetch("standings", light))


def list_rivals(reader: Requester, submission: Submission) -> list[Submission]:
    """Return the submissions that this one is likely to be compared with: its board's top and its team's latest."""
    visible = visible_submissions(reader).filter(version=submission.version).exclude(pk=submission.pk).defer("findings")
    own = visible.filter(team=submission.team, state=Submission.State.DONE).order_by("-created_at")[:_RIVALS]
    leaders = [*islice(find_ranking(submission.version).places, _RIVALS)]
    found = visible.in_bulk(leaders)
    return list(dict.fromkeys([*(found[pk] for pk in leaders if pk in found), *own]))


def find_duplicate(submission: Submission, fingerprint: str) -> Submission | None:
    """Return another submission of the same results for the same version, team and agent, if there is one."""
    same = {"version": submission.version, "team": submission.team, "agent": submission.agent}
    return Submission.objects.filter(fingerprint=fingerprint, **same).exclude(pk=submission.pk).first()


def find_under_other_name(submission: Submission, fingerprint: str) -> Submission | None:
    """Return the team's submission of the same results under another agent's name, if there is one."""
    same = Submission.objects.filter(fingerprint=fingerprint, version=submission.version, team=submission.team)
    return same.exclude(agent=submission.agent).first()


def read_outcomes(submission: Submission, access: Access, task_ids: Container[str] | None = None) -> list[Outcome]:
    standing = submission.standing
    return [access.hide_outcome(outcome) for outcome in standing.read_outcomes(task_ids)] if standing else []


def read_summary(submission: Submission, access: Access) -> Summary | None:
    standing = submission.standing
    return access.hide_summary(submission.version.suite.family, standing.summary) if standing else None


def read_breakdowns(submission: Submission, access: Access) -> dict[str, dict[str, Summary]]:
    """Return a submission's metrics by facet, or nothing if the reader may not see verdicts.

    A facet can hold a single task, so its metrics are as private as verdicts.
    """
    standing = submission.standing
    return dict(standing.breakdowns) if standing and access.verdicts else {}


def link_cells(submission: Submission, outcomes: Sequence[Outcome]) -> list[Cell]:
    """Return a cell for each outcome on one page, with the id of its attempt."""
    attempts = submission.attempts.filter(task__key__in={outcome.task_id for outcome in outcomes})
    ids = {(key, trial): pk for key, trial, pk in attempts.values_list("task__key", "trial", "pk")}
    return [Cell(outcome, ids.get((outcome.task_id, outcome.trial))) for outcome in outcomes]


def build_grid(submission: Submission, outcomes: Sequence[Outcome]) -> list[GridRow]:
    by_task = group_by_task(outcomes)
    rows = {task.key: GridRow(task, []) for task in submission.version.tasks.filter(key__in=by_task)}
    for cell in link_cells(submission, outcomes):
        rows[cell.outcome.task_id].cells.append(cell)
    return list(rows.values())
