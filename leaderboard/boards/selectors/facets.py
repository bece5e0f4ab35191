"""Breaks down the scores of a board's leading entries by each value of each facet."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from evaluation.core.tasks import natural_order
from evaluation.family import NO_VALUE, Facet
from leaderboard.boards.selectors.boards import Board, Row
from leaderboard.suites.selectors.versions import read_facets

MOST_ENTRIES = 6


@dataclass(frozen=True)
class FacetScore:
    """One entry's score on the tasks that have one value of a facet."""

    row: Row
    score: float
    passed: int
    is_best: bool


@dataclass(frozen=True)
class FacetValue:
    """One value of a facet, with each leading entry's score on its tasks."""

    value: str
    attempts: int
    shares: list[FacetScore]


def break_down_board(board: Board) -> list[tuple[Facet, list[FacetValue]]]:
    """Return a table for each facet, computed from the per-task scores that the rows already hold."""
    rows = board.rows[:MOST_ENTRIES]
    trials = board.version.trials
    facets = read_facets(board.version)
    tables = []
    for facet in board.facet_values if rows else ():
        places = defaultdict(list)
        for place, task_id in enumerate(board.task_ids):
            places[facets[task_id].get(facet.key, NO_VALUE)].append(place)
        parts = []
        for value in sorted(places, key=natural_order):
            attempts = len(places[value]) * trials
            scores = [fmean(row.task_scores[place] for place in places[value]) for row in rows]
            shares = [
                FacetScore(row, score, round(score * attempts), min(scores) < score == max(scores))
                for row, score in zip(rows, scores, strict=True)
            ]
            parts.append(FacetValue(value, attempts, shares))
        tables.append((facet, parts))
    return tables
