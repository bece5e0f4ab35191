"""Intervals and pass rates. The task is the unit throughout, since its trials are not independent."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

_Z = 1.959963984540054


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


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials, drawn without replacement, passes."""
    return 1 - math.comb(trials - passes, k) / math.comb(trials, k)


def pass_all_k(trials: int, passes: int, k: int) -> float:
    """The chance that all of k trials, drawn without replacement, pass."""
    return math.comb(passes, k) / math.comb(trials, k)
