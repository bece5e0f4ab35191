"""Intervals and paired tests. The task is the unit throughout, since its trials are not independent."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np
from scipy.special import stdtrit

_QUANTILE = 0.975
_Z = 1.959963984540054
# Five tasks that all fall one way happen by chance 1 time in 16, whatever a t-test says of them.
_FEWEST_DIFFERING_TASKS = 6
_TOLERANCE = 1e-12


def standard_error(task_means: Sequence[float]) -> float | None:
    if len(task_means) < 2:
        return None
    return stdev(task_means) / math.sqrt(len(task_means))


def clustered_interval(task_means: Sequence[float], attempts: int) -> tuple[float, float]:
    """A 95% Wilson interval on the effective sample size.

    The effective size lies between the number of tasks (trials always agree) and of attempts (trials are
    independent). It is estimated with two extra tasks, one always failed and one always passed: near 0 and 1
    a sample often lacks the few tasks that make the spread, and would otherwise look too certain.
    """
    tasks, rate = len(task_means), fmean(task_means)
    padded = [*task_means, 0.0, 1.0]
    padded_rate = fmean(padded)
    spread = sum((mean - padded_rate) ** 2 for mean in padded) / (tasks + 1)
    size = min(max(tasks * padded_rate * (1 - padded_rate) / spread, tasks), attempts)
    weight = _Z**2 / size
    centre = (rate + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return max(0.0, min(centre - reach, rate)), min(1.0, max(centre + reach, rate))


def rank_ranges(task_scores: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """The best and worst place of each entry that two-sided paired t-tests at 5% leave open."""
    entries = len(task_scores)
    if not entries or len(task_scores[0]) < _FEWEST_DIFFERING_TASKS:
        return [(1, entries)] * entries
    scores = np.asarray(task_scores, dtype=float)
    tasks = scores.shape[1]
    critical = float(stdtrit(tasks - 1, _QUANTILE))
    ranges = []
    for row in scores:
        differences = row - scores
        means = differences.mean(axis=1)
        errors = differences.std(axis=1, ddof=1) / math.sqrt(tasks)
        differing = (np.abs(differences) > _TOLERANCE).sum(axis=1)
        clear = (np.abs(means) > critical * errors) & (differing >= _FEWEST_DIFFERING_TASKS)
        ranges.append((1 + int((clear & (means < 0)).sum()), entries - int((clear & (means > 0)).sum())))
    return ranges


def places(scores: Sequence[float]) -> list[int]:
    """Competition ranking: equal scores share a place, and the next place is skipped."""
    rounded = [round(score, 12) for score in scores]
    first_place: dict[float, int] = {}
    for place, score in enumerate(sorted(rounded, reverse=True), start=1):
        first_place.setdefault(score, place)
    return [first_place[score] for score in rounded]


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials, drawn without replacement, passes."""
    return 1 - math.comb(trials - passes, k) / math.comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """The chance that all of k trials, drawn without replacement, pass."""
    return math.comb(passes, k) / math.comb(trials, k)
