"""Builds and cites boards. A board is made from standings alone, and never reads attempts or verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache, partial
from itertools import islice
from typing import Any
from uuid import UUID

from evaluation.core.errors import InputError
from evaluation.family import Facet, Family
from evaluation.stats.ranks import DIGITS
from evaluation.stats.summaries import CRASHED, MISSING, SCORE, Metric
from leaderboard.boards.selectors.columns import TaskSubset
from leaderboard.boards.selectors.labels import digest_filters, escape_tex, name_filters
from leaderboard.boards.selectors.rankings import Place, find_ranking, read_stamp
from leaderboard.boards.selectors.rows import Row, Rows, light_standings, load_rows, read_summaries
from leaderboard.models import Standing, SuiteVersion
from leaderboard.suites.selectors.versions import (
    Filters,
    TaskFacets,
    count_unscorable,
    current_versions,
    list_facet_values,
    read_facets,
    select_tasks,
)
from leaderboard.visibility import FULL_ACCESS, Access

DEFAULT_SORT = "-score"
_LEADERS = 3


@dataclass(frozen=True)
class Board:
    """A suite version's ranking over the tasks that pass the filters."""

    version: SuiteVersion
    family: Family  # with the metrics that its rows have
    rows: Rows
    facets: TaskFacets  # of all the version's tasks
    task_ids: list[str]
    facet_values: dict[Facet, list[str]]
    task_means: dict[str, float]  # over the ranked agents

    @property
    def leading_pair(self) -> list[int]:
        """The ids of the first two entries that are not oracles, or nothing if there is only one."""
        pair = [*islice((place.submission_id for place in self.rows.places if not place.is_oracle), 2)]
        return pair if len(pair) == 2 else []


def board_columns(family: Family) -> tuple[Metric, ...]:
    return (family.metrics.published, *family.metrics.columns, CRASHED, MISSING)


def build_board(
    version: SuiteVersion, filters: Filters | None = None, sort: str = DEFAULT_SORT, access: Access = FULL_ACCESS
) -> Board:
    """Rank the version's entries over the tasks that pass the filters. Sorting never changes a rank."""
    family = version.suite.family
    facets = read_facets(version)
    task_ids = select_tasks(facets, filters or {})
    values = list_facet_values(family, facets)
    shown = access.hide_family(family)
    if filters and not access.verdicts:
        raise InputError(f"{version.suite} keeps its verdicts private, so its board cannot be filtered")
    _find_sort_metric(shown, sort)
    if not task_ids:
        return Board(version, shown, Rows([], lambda *_: [], lambda *_: []), facets, task_ids, values, {})
    subset = None
    if filters and (len(task_ids) < len(facets) or version.unscorable_tasks.exists()):
        subset = TaskSubset.of(version, facets, task_ids, count_unscorable(version, filters))
    ranking = find_ranking(version, subset.task_ids if subset else None)
    order = [*ranking.places.values()] if sort == DEFAULT_SORT else _sort(version, read_stamp(version), subset, sort)

    def load(places: Sequence[Place], metrics: Sequence[Metric] | None) -> list[Row]:
        return [_hide_private(row, family, access) for row in load_rows(version, subset, places, metrics)]

    means = ranking.task_means if access.verdicts else {}
    return Board(
        version,
        shown,
        Rows(order, load, summarise=partial(read_summaries, version, subset)),
        facets,
        task_ids,
        values,
        means,
    )


def _hide_private(row: Row, family: Family, access: Access) -> Row:
    """Return the row without the metrics and task scores that the requester may not see."""
    scores = row.task_scores if access.verdicts else []
    return replace(row, summary=access.hide_summary(family, row.summary), task_scores=scores)


def _find_sort_metric(family: Family, sort: str) -> Metric | None:
    """Return the metric that `sort` names, or None if it names the agent. Raise InputError if it is unknown."""
    key = sort.removeprefix("-")
    metrics = {metric.key: metric for metric in (SCORE, *board_columns(family), *family.metrics.all)}
    if key != "agent" and key not in metrics:
        raise InputError(f"should be one of agent, {', '.join(metrics)}, with - in front for descending", field="sort")
    return metrics.get(key)


@lru_cache(maxsize=64)
def _sort(version: SuiteVersion, _stamp: UUID, subset: TaskSubset | None, sort: str) -> list[Place]:
    """Return the board's places in the order of `sort`.

    In either direction, unranked rows come last, and rows whose value is unknown come just before them.
    """
    metric = _find_sort_metric(version.suite.family, sort)
    places = {
        each.standing_id: each for each in find_ranking(version, subset.task_ids if subset else None).places.values()
    }
    found: dict[int, Any]
    if metric:
        summaries = read_summaries(version, subset, [*places.values()], [] if metric == SCORE else [metric])
        found = {pk: (value := metric.read(summary)) and round(value, DIGITS) for pk, summary in summaries}
    else:
        agents = Standing.objects.filter(submission__version=version, submission__listed=True)
        found = {pk: agent.casefold() for pk, agent in agents.values_list("pk", "submission__agent")}
    order = sorted((pk for pk in places if pk in found), key=lambda pk: found[pk] or 0, reverse=sort.startswith("-"))
    return [places[pk] for pk in sorted(order, key=lambda pk: (places[pk].rank is None, found[pk] is None))]


@dataclass(frozen=True)
class Overview:
    """Holds what the front page shows of one suite."""

    version: SuiteVersion
    entries: int = 0
    leaders: list[Row] = field(default_factory=list)


def _list_ranked(version: SuiteVersion) -> list[Place]:
    if not version.suite.has_family:
        return []
    return [place for place in find_ranking(version, stamp=version.board_stamp).places.values() if place.rank]


def list_overviews() -> list[Overview]:
    """Return each suite with the leading entries of its current board."""
    ranked = {version: _list_ranked(version) for version in current_versions()}
    top = [place for places in ranked.values() for place in places[:_LEADERS]]
    found = light_standings().defer("outcome_rows", "task_scores").in_bulk([place.standing_id for place in top])
    leaders = defaultdict(list)
    for place in top:
        if standing := found.get(place.standing_id):
            leaders[standing.submission.version_id].append(Row(standing, standing.summary, [], place.rank))
    return [Overview(version, len(places), leaders[version.pk]) for version, places in ranked.items()]


@dataclass(frozen=True)
class Citation:
    """A reference to a board, as plain text and as BibTeX."""

    text: str
    bibtex: str


def cite_board(version: SuiteVersion, url: str, today: date, filters: Filters) -> Citation:
    """Cite a board. A filtered one names its filters, and has a key of its own."""
    title = f"{version.suite.name} leaderboard, version {version.number}"
    key = f"{version.suite.slug}-v{version.number}"
    if filters:
        title += f" ({name_filters(version.suite.family, filters)})"
        key += f"-{digest_filters(filters)}"
    note = (
        f"Tasks {version.content_hash[:12]}. Scorer: {version.scorer} ({version.scorer.digest[:12]}). Read on {today}"
    )
    fields = {
        "title": f"{{{escape_tex(title)}}}",
        "howpublished": "Webbench",
        "year": str((version.published_at or today).year),
        "url": url,
        "note": escape_tex(note),
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return Citation(f"{title}. Webbench. {note}. {url}", f"@misc{{{key},\n{lines}}}")
