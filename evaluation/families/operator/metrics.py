"""The operator figures: strict, and as open-operator-evals publishes them."""

from collections import Counter
from collections.abc import Callable, Sequence

from evaluation import summaries
from evaluation.outcomes import Outcome, group_by_task, group_outcomes
from evaluation.statistics import pass_all_k, pass_at_k
from evaluation.summaries import Metric, Summary, Unit, mean_of_known, summarise_common
from evaluation.verdicts import Status

SELF_REPORTED = Metric(
    "self_reported",
    "Claimed",
    Unit.RATE,
    "The share of all tasks and trials on which the agent claimed success.",
)
MISMATCHES = Metric(
    "mismatches",
    "False claims",
    Unit.COUNT,
    "Attempts that claim success where the verdict says anything else, an unsure judge included.",
    True,
)
RELIABILITY = Metric(
    "reliability",
    "Reliability",
    Unit.RATE,
    "The share of tasks passed in at least one trial: pass@k at its largest k.",
)
CONSISTENCY = Metric(
    "consistency",
    "Every trial",
    Unit.RATE,
    "The share of tasks passed in every trial: pass^k at its largest k.",
)
PUBLISHED_SCORE = Metric(
    "published.score",
    "Published style",
    Unit.RATE,
    "The judged success rate as open-operator-evals computes it: crashed and missing attempts are left out, "
    "and the rest are averaged within each trial, then over trials. It never decides a rank.",
)

COLUMNS = (SELF_REPORTED, MISMATCHES, RELIABILITY, summaries.MEAN_DURATION, summaries.MEAN_COST)
CURVES = (
    Metric("pass_at_k", "pass@k", Unit.RATE, "The chance that at least one of k trials of a task passes."),
    Metric("pass_all_k", "pass^k", Unit.RATE, "The chance that all of k trials of a task pass."),
)
METRICS = (
    SELF_REPORTED,
    Metric(
        "alignment",
        "Alignment",
        Unit.RATIO,
        "Claimed over judged success. Above 1, the agent overclaims.",
        True,
    ),
    MISMATCHES,
    RELIABILITY,
    CONSISTENCY,
    summaries.CRASHED,
    summaries.MISSING,
    summaries.UNKNOWN,
    Metric(
        "judge_errors",
        "Judge errors",
        Unit.COUNT,
        "Reported failures whose stated reason is that the judge never replied. They stand as reported.",
        True,
    ),
    summaries.UNSCORED,
    *summaries.USAGE_METRICS,
    PUBLISHED_SCORE,
    Metric("published.self_reported", "Claimed, published style", Unit.RATE, "Claimed success without crashes."),
    Metric("published.alignment", "Alignment, published style", Unit.RATIO, "Alignment without crashes.", True),
    Metric(
        "published.mean_duration_s",
        "Time, published style",
        Unit.SECONDS,
        "Time without crashes, averaged within each trial, then over trials.",
        True,
    ),
)


def summarise(outcomes: Sequence[Outcome]) -> Summary:
    """Every task and trial is in the denominator, except under `published`."""
    summary = summarise_common(outcomes)
    trials, tasks = summary["trials"], summary["tasks"]
    tasks_by_passes = Counter(
        sum(outcome.status is Status.PASSED for outcome in group) for group in group_by_task(outcomes).values()
    )

    def curve(chance: Callable[[int, int, int], float]) -> dict[str, float]:
        return {
            str(k): sum(chance(trials, passes, k) * count for passes, count in tasks_by_passes.items()) / tasks
            for k in range(1, trials + 1)
        }

    self_reported = sum(bool(outcome.claimed_success) for outcome in outcomes) / len(outcomes)
    any_of_k, all_of_k = curve(pass_at_k), curve(pass_all_k)
    return summary | {
        "self_reported": self_reported,
        "alignment": None if summary["unscored"] else _ratio(self_reported, summary["score"]),
        "mismatches": sum(outcome.false_claim for outcome in outcomes),
        "judge_errors": sum("judge_errors" in outcome.measures for outcome in outcomes),
        "reliability": any_of_k[str(trials)],
        "consistency": all_of_k[str(trials)],
        "pass_at_k": any_of_k,
        "pass_all_k": all_of_k,
        "published": _summarise_published(outcomes),
    }


def _summarise_published(outcomes: Sequence[Outcome]) -> Summary:
    """The denominator is the attempts that finished, trial by trial."""
    finished = [outcome for outcome in outcomes if outcome.status not in (Status.CRASHED, Status.MISSING)]
    by_trial = group_outcomes(finished, lambda outcome: outcome.trial).values()

    def average(value: Callable[[Outcome], float | None]) -> float | None:
        return mean_of_known(mean_of_known(map(value, trial)) for trial in by_trial)

    score = average(lambda outcome: outcome.score)
    self_reported = average(lambda outcome: bool(outcome.claimed_success))
    return {
        "score": score,
        "self_reported": self_reported,
        "alignment": _ratio(self_reported, score),
        "mean_duration_s": average(lambda outcome: outcome.duration_s),
    }


def _ratio(claimed: float | None, judged: float | None) -> float | None:
    return claimed / judged if claimed is not None and judged else None
