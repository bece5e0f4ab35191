"""Simulates how often equal agents are wrongly told apart, and how often a board's interval holds the true rate."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from evaluation.analysis.comparison import Paired
from evaluation.stats.intervals import clustered_interval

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


def main() -> None:
    print("tasks trials  winner: mean, worst cell   coverage: mean, worst cell")
    for tasks, trials in ((30, 1), (30, 8), (300, 1), (300, 8)):
        cells = simulate(tasks, trials, rounds=4000)
        most, least = max(cells, key=lambda cell: cell.winners), min(cells, key=lambda cell: cell.coverage)
        print(
            f"{tasks:5} {trials:6}  {fmean(cell.winners for cell in cells):.1%}, {most.winners:.1%} at {most.rate:.0%}"
            f"   {fmean(cell.coverage for cell in cells):.1%}, {least.coverage:.1%} at {least.rate:.0%}"
        )


if __name__ == "__main__":
    main()
