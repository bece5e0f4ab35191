"""Ranks a board's entries. That needs every entry's scores, so each process caches it until the board changes."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from uuid import UUID

from django.db.models import BooleanField, ExpressionWrapper, F, QuerySet

from evaluation.core.tasks import ALL_CASES
from evaluation.stats.outcomes import weigh_tasks
from evaluation.stats.ranks import DIGITS, places, rank_ranges
from leaderboard.models import Standing, SuiteVersion
from leaderboard.models.scoring import RANKED
from leaderboard.suites.selectors.versions import read_facets, read_sizes

_ranking_lock = threading.Lock()  # requests that arrive together wait for one computation


@dataclass(frozen=True)
class Place:
    """An entry's rank, and the range of ranks that paired tests cannot rule out. Both are None if it is unranked."""

    standing_id: int
    submission_id: int
    rank: int | None
    rank_range: tuple[int, int] | None
    is_oracle: bool


@dataclass(frozen=True)
class Ranking:
    """Holds the order of a board's entries, and each task's mean score."""

    places: dict[int, Place]  # by submission id, in order of score, with the unranked last
    task_means: dict[str, float]  # over the ranked entries


def listed_standings() -> QuerySet[Standing]:
    """Return the standings that have a row on a board."""
    return Standing.objects.filter(submission__listed=True, scorer=F("submission__version__scorer"))


def read_stamp(version: SuiteVersion) -> UUID:
    """Return the version's current board stamp, which changes whenever its board does. Caches use it as a key."""
    return SuiteVersion.objects.values_list("board_stamp", flat=True).get(pk=version.pk)


def find_ranking(version: SuiteVersion, task_ids: tuple[str, ...] | None = None, stamp: UUID | None = None) -> Ranking:
    """Rank the entries over these tasks, or over all of them.

    A caller that has only just loaded the version can pass its `stamp` to save a query.
    """
    stamp = stamp or read_stamp(version)
    with _ranking_lock:
        return _rank(version, stamp, task_ids)


def weigh_selection(
    task_ids: Sequence[str], sizes: Mapping[str, Mapping[str, int]], strata: Mapping[str, str]
) -> list[float]:
    """Return each task's weight in a score over just these tasks."""
    cases = [sizes[key][ALL_CASES] if sizes else 1 for key in task_ids]
    return weigh_tasks(cases, [strata.get(key) for key in task_ids])


@lru_cache(maxsize=64)
def _rank(version: SuiteVersion, _stamp: UUID, task_ids: tuple[str, ...] | None) -> Ranking:
    facets = read_facets(version)
    sizes = read_sizes(version)
    keys = task_ids or tuple(facets)
    strata = version.suite.family.metrics.read_strata(facets)
    columns = {key: place for place, key in enumerate(facets)}
    weights = weigh_selection(keys, sizes, strata)
    standings = listed_standings().filter(submission__version=version).order_by("provisional", "submission_id")
    described = standings.annotate(ranked=ExpressionWrapper(RANKED, BooleanField()))
    entries = []
    for pk, submission_id, is_ranked, score, scores, is_oracle in described.values_list(
        "pk", "submission_id", "ranked", "score", "task_scores", "submission__is_ceiling"
    ):
        if task_ids:
            scores = [scores[columns[key]] for key in keys]
            score = fmean(scores, weights)
        entries.append((pk, submission_id, is_ranked, round(score, DIGITS), scores, is_oracle))
    entries.sort(key=lambda entry: (not entry[2], -entry[3]))
    table = [entry[4] for entry in entries if entry[2]]
    ranks = dict(enumerate(places([entry[3] for entry in entries[: len(table)]])))
    ranges = dict(enumerate(rank_ranges(table, weights)))
    return Ranking(
        {
            entry[1]: Place(entry[0], entry[1], ranks.get(at), ranges.get(at), entry[5])
            for at, entry in enumerate(entries)
        },
        dict(zip(keys, map(fmean, zip(*table, strict=True)), strict=False)),
    )
