"""Loads a board's rows, with their metrics over all of its tasks or some of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, QuerySet

from evaluation.stats.outcomes import task_means
from evaluation.stats.summaries import Metric, Summary
from leaderboard.boards.selectors.columns import TaskSubset, read_columns
from leaderboard.boards.selectors.rankings import Place
from leaderboard.models import Standing, Submission, SuiteVersion

_ROWS_AT_ONCE = 500
_STANDINGS_AT_ONCE = 5  # with their outcome rows


@dataclass
class Row:
    """One entry on a board, with its metrics and rank."""

    standing: Standing
    summary: Summary  # over the board's tasks, which a filter narrows
    task_scores: list[float]
    rank: int | None = None
    rank_range: tuple[int, int] | None = None
    corrected: dict[str, float] | None = None  # None on a filtered board
    private_tries: int = 0  # by its team, on this version

    @property
    def submission(self) -> Submission:
        return self.standing.submission


@dataclass(frozen=True)
class Rows(Sequence[Row]):
    """A board's rows, loaded only when they are read, so that a page costs the same on a board of any length."""

    places: Sequence[Place]
    load: Callable[[Sequence[Place], Sequence[Metric] | None], list[Row]]
    # Gives each entry's summary by its standing's id, with at least the score and the metrics, without loading its row.
    summarise: Callable[[Sequence[Place], Sequence[Metric]], Iterable[tuple[int, Summary]]]
    metrics: Sequence[Metric] | None = None

    def needing(self, *metrics: Metric) -> "Rows":
        """Return the same rows, whose summaries may lack all but the score and these metrics."""
        return replace(self, metrics=metrics)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.load(self.places[index], self.metrics)
        return self.load([self.places[index]], self.metrics)[0]

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), _ROWS_AT_ONCE):
            yield from self[start : start + _ROWS_AT_ONCE]


def light_standings() -> QuerySet[Standing]:
    """Return standings without the large columns that a board does not show."""
    bulk = ("breakdowns", "submission__findings", "submission__notes")
    return Standing.objects.select_related("submission__team").defer(*bulk)


def load_rows(
    version: SuiteVersion, subset: TaskSubset | None, places: Sequence[Place], metrics: Sequence[Metric] | None = None
) -> list[Row]:
    """Load the rows at these places. With a subset of the tasks, their metrics are computed again over it.

    A caller that needs only some `metrics` besides the score may get a summary with little else, much sooner.
    """
    unread = ["outcome_rows", "built_at", *(["task_scores", "corrected"] if subset else [])]
    found = light_standings().defer(*unread).in_bulk([place.standing_id for place in places])
    tries = _count_private_tries(version)
    parts = dict(_summarise(version, subset, list(found), metrics)) if subset else {}
    rows = []
    for place in places:
        standing = found.get(place.standing_id)
        if standing is None or (subset and standing.pk not in parts):  # it was deleted after the board was ranked
            continue
        standing.submission.version = version
        summary, scores = parts[standing.pk] if subset else (standing.summary, standing.task_scores)
        corrected = None if subset else standing.corrected
        tried = tries.get(standing.submission.team_id, 0)
        rows.append(Row(standing, summary, scores, place.rank, place.rank_range, corrected, tried))
    return rows


def read_summaries(
    version: SuiteVersion, subset: TaskSubset | None, places: Sequence[Place], metrics: Sequence[Metric]
) -> Iterator[tuple[int, Summary]]:
    """Yield the id and the summary of each of these places' standings that still exists, in no set order."""
    for start in range(0, len(places), _ROWS_AT_ONCE):
        pks = [place.standing_id for place in places[start : start + _ROWS_AT_ONCE]]
        if subset:
            yield from ((pk, summary) for pk, (summary, _) in _summarise(version, subset, pks, metrics))
        else:
            yield from Standing.objects.filter(pk__in=pks).values_list("pk", "summary")


def _summarise(
    version: SuiteVersion, subset: TaskSubset, pks: list[int], metrics: Sequence[Metric] | None
) -> Iterator[tuple[int, tuple[Summary, list[float]]]]:
    """Yield each standing's id, with its summary and its tasks' scores over the subset."""
    if metrics is not None and all(metric.from_columns for metric in metrics):
        for pk, columns in read_columns(version, pks, subset):
            summary = columns.summarise_briefly(subset.weights, subset.cases * version.trials, metrics)
            yield pk, (summary, columns.task_means)
        return
    selected = set(subset.task_ids)
    for standing in Standing.objects.filter(pk__in=pks).only("outcome_rows").iterator(_STANDINGS_AT_ONCE):
        outcomes = standing.read_outcomes(selected)
        yield standing.pk, (version.suite.family.summarise_suite(outcomes, subset.unscorable), task_means(outcomes))


def _count_private_tries(version: SuiteVersion) -> dict[int, int]:
    """Count each team's scored submissions that the public cannot see.

    The board shows the count, because a public score that is the best of many tries may be luck.
    """
    unseen = version.submissions.filter(state=Submission.State.DONE).exclude(listing=Submission.Listing.PUBLISHED)
    unseen = unseen.filter(is_ceiling=False)  # an oracle is no try at a rank
    return dict(unseen.order_by().values_list("team").annotate(Count("pk")))
