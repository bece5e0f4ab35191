"""Simulates how often equal agents are wrongly told apart, and how often an interval holds the true value."""

import sys
from dataclasses import dataclass
from functools import partial
from itertools import product
from multiprocessing import Pool
from statistics import fmean

import numpy as np

from evaluation.analysis.comparison import Paired
from evaluation.stats.intervals import clustered_interval

MOST_WINNERS = 0.07
LEAST_COVERAGE = 0.93
_RATES = [percent / 100 for percent in range(5, 100, 5)]
_CORRELATION = 0.4  # between trials of one task


@dataclass(frozen=True)
class Cell:
    rate: float
    winners: float
    coverage: float


def simulate(tasks: int, trials: int, rounds: int) -> list[Cell]:
    """Return the rate of false winners and the interval's coverage at each true success rate.

    Each round draws tasks whose chances of success follow a beta distribution, and two agents who share those chances.
    """
    random = np.random.default_rng([tasks, trials])
    cells = []
    size = 1 / _CORRELATION - 1
    for rate in _RATES:
        winners = covered = 0
        for _ in range(rounds):
            chances = random.beta(rate * size, (1 - rate) * size, tasks)
            a, b = (random.binomial(trials, chances, (2, tasks)) / trials).tolist()
            low, high = clustered_interval(a, tasks * trials)
            winners += Paired.of(a, b).higher is not None
            covered += low <= rate <= high
        cells.append(Cell(rate, winners / rounds, covered / rounds))
    return cells


def cover_differences(tasks: int, trials: int, rounds: int) -> list[float]:
    """Return how often the interval of a difference holds the true one, for each true rate and kind of change.

    The new agent loses a share of its passes, either on every task alike or by breaking on that share of the tasks.
    """
    random = np.random.default_rng([tasks, trials])
    size = 1 / _CORRELATION - 1
    coverages = []
    for rate, loss, breaks in product((0.2, 0.5, 0.8, 0.95), (0, 0.05, 0.2, 0.5, 0.9), (False, True)):
        covered = 0
        for _ in range(rounds):
            chances = random.beta(rate * size, (1 - rate) * size, tasks)
            kept = random.random(tasks) >= loss if breaks else 1 - loss
            a, b = (random.binomial(trials, [chances * kept, chances]) / trials).tolist()
            low, high = Paired.of(a, b).interval or (0, 0)
            covered += low <= -rate * loss <= high
        coverages.append(covered / rounds)
    return coverages


def main() -> int:
    missed = False
    with Pool() as pool:
        print("tasks trials  winner: mean, worst cell   coverage: mean, worst cell")
        sizes = list(product((30, 300), (1, 8)))
        for (tasks, trials), cells in zip(sizes, pool.starmap(partial(simulate, rounds=4000), sizes, 1), strict=True):
            most, least = max(cells, key=lambda cell: cell.winners), min(cells, key=lambda cell: cell.coverage)
            winners, coverage = fmean(cell.winners for cell in cells), fmean(cell.coverage for cell in cells)
            print(
                f"{tasks:5} {trials:6}  {winners:.1%}, {most.winners:.1%} at {most.rate:.0%}"
                f"   {coverage:.1%}, {least.coverage:.1%} at {least.rate:.0%}"
            )
            missed |= most.winners > MOST_WINNERS or coverage < LEAST_COVERAGE
        print("tasks trials  coverage of a difference: mean, worst cell")
        sizes = list(product((5, 10, 30, 100), (1, 8)))
        found = pool.starmap(partial(cover_differences, rounds=500), sizes, 1)
        for (tasks, trials), coverages in zip(sizes, found, strict=True):
            print(f"{tasks:5} {trials:6}  {fmean(coverages):.1%}, {min(coverages):.1%}")
            missed |= fmean(coverages) < LEAST_COVERAGE
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
