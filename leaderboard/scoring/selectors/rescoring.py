"""Works out the progress of a draft's rescoring, and what publishing it would do to the board."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import Coalesce

from evaluation.core.errors import name_some
from evaluation.core.verdicts import Status
from evaluation.scoring.judges.budget import Estimate
from leaderboard.attempts.selectors.attempts import Cell
from leaderboard.boards.selectors.boards import build_board
from leaderboard.boards.selectors.rows import Row
from leaderboard.models import Job, Standing, Submission, SuiteVersion
from leaderboard.models.jobs import OPEN_STATES
from leaderboard.submissions.selectors.submissions import link_cells
from leaderboard.suites.selectors.drafts import find_previous

MOST_ENTRIES = 200
MOST_FLIPS = 200
_NOT_COPIED = (Submission.Listing.REJECTED, Submission.Listing.REMOVED)


def list_copyable(version: SuiteVersion) -> QuerySet[Standing]:
    """Return the standings of the submissions that are to be copied from this version to the next."""
    standings = Standing.objects.filter(submission__version=version, scorer=version.scorer_id)
    light = standings.select_related("submission").defer("summary", "task_scores", "breakdowns", "outcome_rows")
    return light.exclude(submission__listing__in=_NOT_COPIED).order_by("submission_id")


def list_behind(previous: SuiteVersion, draft: SuiteVersion) -> list[Standing]:
    """Return the standings of the entries that have no up-to-date copy on the draft."""
    copied = dict(draft.submissions.values_list("origin", "carried_as_of"))
    return [
        standing
        for standing in list_copyable(previous)
        if copied.get(standing.submission.origin_id or standing.submission_id) != standing.built_at
    ]


def list_stale_agents(previous: SuiteVersion, draft: SuiteVersion) -> list[str]:
    """Return the agents whose preview is out of date, or who have arrived since it was made."""
    copied = set(draft.submissions.values_list("origin", flat=True))
    newest = draft.submissions.aggregate(newest=Max("carried_as_of"))["newest"]
    # An entry with none of the draft's tasks is never copied, so one with no copy counts only if it is newer.
    stale = (
        each.submission.agent
        for each in list_behind(previous, draft)
        if (each.submission.origin_id or each.submission_id) in copied or (newest and each.built_at > newest)
    )
    return list(dict.fromkeys(stale))


def stamp_preview(previous: SuiteVersion, draft: SuiteVersion) -> str:
    """Return a stamp of what a preview was made from, which is the board's stamp and the draft's newest copy."""
    return f"{previous.board_stamp} {draft.submissions.aggregate(newest=Max('pk'))['newest'] or 0}"


def describe_changes(previous: SuiteVersion, draft: SuiteVersion, preview_stamp: str) -> str:
    """Return a message on how the draft's board differs from that preview of it, or "" if it does not."""
    board_stamp, _, newest = preview_stamp.partition(" ")
    copies = draft.submissions.filter(pk__gt=int(newest) if newest.isdecimal() and len(newest) < 19 else 0)
    if agents := list(dict.fromkeys(copies.order_by("pk").values_list("agent", flat=True))):
        return (
            f"Since the preview, {name_some(agents)} changed on the board, by a new entry, an override, a label "
            "or a price. What is published includes that, so scores and ranks may differ from the preview."
        )
    if board_stamp != str(previous.board_stamp):
        return "Since the preview, an entry has been published, withdrawn or taken down, so ranks may differ from it."
    return ""


@dataclass(frozen=True)
class Rescoring:
    """Counts a draft's submissions by the state of their rescoring."""

    total: int
    working: int
    held: int
    failed: int
    unscored: int  # wholly scored before, and beyond the new scorer
    estimate: str  # of judging those that are held
    is_cheap: bool  # that is within what the judge may spend unasked
    judged: int = 0  # attempts, of `to_judge`
    to_judge: int = 0

    @property
    def stuck(self) -> bool:
        return bool(self.held or self.failed or self.unscored)

    @property
    def done(self) -> int:
        return self.total - self.working


def find_rescoring(draft: SuiteVersion) -> Rescoring:
    jobs = Job.objects.filter(submission__version=draft).exclude(state__in=(Job.State.DONE, Job.State.CANCELLED))
    states = set(jobs.values_list("submission", "state").distinct())
    working = {pk for pk, state in states if state in OPEN_STATES}
    held, failed = (
        {pk for pk, state in states if state == kind} - working for kind in (Job.State.HELD, Job.State.FAILED)
    )
    judge_jobs = Job.objects.filter(submission__version=draft, kind=Job.Kind.JUDGE).exclude(state=Job.State.HELD)
    needed = Counter[str]()
    judge = draft.scorer.judge
    for estimate in Submission.objects.filter(pk__in=held).values_list("estimate", flat=True):
        needed.update(estimate)
    estimate = Estimate(**needed)
    provisional = Standing.objects.filter(provisional=True, submission__version__suite=draft.suite_id)
    earlier = provisional.filter(submission__version=find_previous(draft)).values(
        entry=Coalesce("submission__origin", "submission")
    )
    newly_provisional = provisional.filter(submission__version=draft).exclude(submission__origin__in=earlier)
    return Rescoring(
        *(draft.submissions.count(), len(working), len(held), len(failed)),
        unscored=len({*newly_provisional.values_list("submission", flat=True)} - working - held - failed),
        estimate=estimate.describe(judge.prices) if held and judge else "",
        is_cheap=bool(held and judge and (estimate.cost_usd(judge.prices) or 0) <= judge.unasked_usd),
        **judge_jobs.aggregate(to_judge=Count("pk"), judged=Count("pk", filter=~Q(state__in=OPEN_STATES))),
    )


@dataclass(frozen=True)
class Move:
    before: Row
    after: Row | None  # None if it is not copied to the draft
    is_unjudged: bool = False  # so its new score is not known yet

    @property
    def change(self) -> float | None:
        return self.after.standing.score - self.before.standing.score if self.after else None

    @property
    def is_moved(self) -> bool:
        if self.is_unjudged:
            return False
        return self.after is None or self.after.rank != self.before.rank or abs(self.change or 0) > 1e-12


@dataclass(frozen=True)
class Flip:
    agent: str
    before: Cell
    after: Cell

    @property
    def cells(self) -> tuple[Cell, Cell]:
        return self.before, self.after


@dataclass(frozen=True)
class Effect:
    entries: int
    moves: list[Move]  # of the first entries
    flips: list[Flip]  # the first of theirs
    flip_count: int

    @property
    def is_known(self) -> bool:
        return not any(move.is_unjudged for move in self.moves)


def preview_effect(previous: SuiteVersion, draft: SuiteVersion) -> Effect:
    rows = build_board(previous).rows
    match_id = draft.suite.family.tasks.match_id
    after = {row.submission.origin_id: row for row in build_board(draft).rows}
    held = set(draft.submissions.filter(jobs__state=Job.State.HELD).values_list("origin", flat=True))
    entries = [(row, row.submission.origin_id or row.submission.pk) for row in rows[:MOST_ENTRIES]]
    moves = [Move(row, after.get(entry), entry in held) for row, entry in entries]
    flips = list[Flip]()
    count = 0
    for move in moves:
        if move.after is None:
            continue
        old = move.before.submission
        new = move.after.submission
        was = {(match_id(each.task_id), each.trial): each for each in move.before.standing.read_outcomes()}
        pairs = [
            (earlier, now)
            for now in new.drop_unasked(move.after.standing.read_outcomes())
            if (earlier := was.get((match_id(now.task_id), now.trial)))
            and (earlier.status, earlier.score) != (now.status, now.score)
            and not (move.is_unjudged and now.status is Status.UNSCORED)
        ]
        count += len(pairs)
        if shown := pairs[: MOST_FLIPS - len(flips)]:
            cells = link_cells(old, [pair[0] for pair in shown]), link_cells(new, [pair[1] for pair in shown])
            flips += [Flip(new.agent, *pair) for pair in zip(*cells, strict=True)]
        move.before.standing.outcome_rows = move.after.standing.outcome_rows = []
    return Effect(len(rows), moves, flips, count)
