"""Tells why an attempt did not pass. Each gets one cause, which is the first that fits."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from evaluation.core.evidence import Ending
from evaluation.core.verdicts import Status
from evaluation.stats.outcomes import Outcome
from evaluation.stats.trajectory_summaries import CUT_OFF


@dataclass(frozen=True)
class Cause:
    key: str
    label: str
    explanation: str
    fits: Callable[[Outcome, int | None], bool]  # given the step limit to assume


def _ran_out(outcome: Outcome, step_limit: int | None) -> bool:
    if outcome.ending or step_limit is None:
        return outcome.ending in CUT_OFF
    return (outcome.steps or 0) >= step_limit


CAUSES = {
    cause.key: cause
    for cause in (
        Cause("missing", "Missing", "There is no attempt.", lambda each, _: each.status is Status.MISSING),
        Cause("crash", "Crash", "It ended in an error.", lambda each, _: each.status is Status.CRASHED),
        Cause("blocked", "Blocked", "The site turned it away.", lambda each, _: each.was_blocked),
        Cause(
            "false-claim", "False claim", "It claimed a success that it lacks.", lambda each, _: bool(each.false_claim)
        ),
        Cause(
            "loop",
            "Loop",
            "It ended repeating itself.",
            lambda each, _: each.looped or each.ending == Ending.LOOP,
        ),
        Cause("step-limit", "Step limit", "It ran out of steps or time.", _ran_out),
        Cause("wrong-answer", "Wrong answer", "It came to an end without all that was asked.", lambda *_: True),
    )
}


def find_cause(outcome: Outcome, step_limit: int | None = None) -> Cause | None:
    """Return why an attempt failed, or None if it passed or has no visible verdict.

    `step_limit` is assumed where results do not say how an attempt ended.
    """
    if outcome.status in (Status.PASSED, Status.UNSCORED, Status.HIDDEN):
        return None
    return next(cause for cause in CAUSES.values() if cause.fits(outcome, step_limit))


def count_causes(outcomes: Iterable[Outcome], step_limit: int | None = None) -> list[tuple[Cause, int]]:
    """Return each cause of failure with its count, the commonest first."""
    return Counter(filter(None, (find_cause(outcome, step_limit) for outcome in outcomes))).most_common()
