"""Charts a board's ranked entries by score against cost or time, and by score over several trials."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from evaluation.stats.ranks import find_front
from evaluation.stats.summaries import MEAN_COST, MEAN_DURATION, Metric, Summary, Unit, format_figure
from leaderboard.analysis.selectors.charts import COLOURS, Axis, Chart, Point, Series, draw_chart, fit_axis
from leaderboard.boards.selectors.boards import Board
from leaderboard.boards.selectors.labels import format_entry_score, name_entries
from leaderboard.boards.selectors.rows import Row, Rows

_MOST_LINES = 30
_MOST_COLUMNS = 8
_PRICES = (MEAN_COST, MEAN_DURATION)


@dataclass(frozen=True)
class TradeoffEntry:
    """One entry on a trade-off chart. Its `price` is its mean cost or time, and `on_front` marks it Pareto-optimal."""

    row: Row
    name: str
    price: float | None
    is_complete: bool
    on_front: bool


@dataclass(frozen=True)
class Tradeoff:
    """Holds the chart and table of score against one metric, and the number of entries left out of them."""

    metric: Metric
    chart: Chart | None
    entries: list[TradeoffEntry]  # the leading entries, and the leading ones of the rest of the Pareto front
    unlisted: int
    unlisted_on_front: int


def _is_complete(summary: Summary, metric: Metric) -> bool:
    return bool(metric != MEAN_COST or summary["costed_attempts"] == summary["attempts"])


def _find_front(summaries: Mapping[int, Summary], metric: Metric) -> set[int]:
    """Return the ids on the Pareto front of score against the metric.

    An entry whose cost is unknown for some attempts could cost anything, so it is never on the front.
    """
    points = {
        pk: (price, summary["score"])
        for pk, summary in summaries.items()
        if (price := metric.read(summary)) is not None and _is_complete(summary, metric)
    }
    ids = list(points)
    return {ids[at] for at in find_front([*points.values()])}


def build_tradeoffs(rows: Rows) -> list[Tradeoff]:
    """Chart these rows' scores against cost and against time. Only the rows that are listed are loaded."""
    summaries = dict(rows.summarise(rows.places, _PRICES))
    ids = [place.standing_id for place in rows.places]
    fronts = {metric: _find_front(summaries, metric) for metric in _PRICES}
    further = {metric: [pk for pk in ids[_MOST_LINES:] if pk in front] for metric, front in fronts.items()}
    listed = {metric: ids[:_MOST_LINES] + rest[:_MOST_LINES] for metric, rest in further.items()}
    wanted = set().union(*listed.values())
    loaded = rows.load([place for place in rows.places if place.standing_id in wanted], _PRICES)
    names = name_entries([row.submission for row in loaded])
    tradeoffs = []
    for metric in _PRICES:
        entries = [
            TradeoffEntry(
                row,
                name,
                metric.read(row.summary),
                _is_complete(row.summary, metric),
                row.standing.pk in fronts[metric],
            )
            for row, name in zip(loaded, names, strict=True)
            if row.standing.pk in listed[metric]
        ]
        drawn = [entry for entry in entries if entry.price is not None]
        unlisted = (len(ids) - len(entries), len(further[metric][_MOST_LINES:]))
        tradeoffs.append(Tradeoff(metric, _draw(drawn, metric) if drawn else None, entries, *unlisted))
    return tradeoffs


def _draw(entries: Sequence[TradeoffEntry], metric: Metric) -> Chart:
    def point(entry: TradeoffEntry) -> Point:
        summary = entry.row.summary
        title = f"{entry.name}: {format_entry_score(summary)} at {metric.show(summary)}"
        title += f" ({words})" if (words := metric.qualify(summary)) else ""
        title += ", Pareto-optimal" if entry.on_front else "" if entry.is_complete else ", with some costs unknown"
        place = (entry.price or 0, summary["score"], entry.row.submission.get_absolute_url())
        return Point(*place, title, entry.name, not entry.is_complete, tuple(summary["interval"]))

    def show(value: float) -> str:
        if metric.unit is Unit.USD:
            return f"${value:,.10f}".rstrip("0").removesuffix(".")
        return f"{value * 1000:g} ms" if 0 < value < 1 else f"{value:,g} s"

    front = sorted((point(entry) for entry in entries if entry.on_front), key=lambda each: each.x)
    others = [point(entry) for entry in entries if not entry.on_front]
    axis = fit_axis(f"{metric.label} of an attempt", [entry.price or 0 for entry in entries], show)
    series = [Series(front, is_stepped=True), Series(others, colour=COLOURS, is_joined=False)]
    return draw_chart(f"Score against {metric.label.lower()}", axis, series)


@dataclass(frozen=True)
class Curves:
    """Holds the chart and table of a metric such as pass@k, for the leading entries."""

    metric: Metric
    chart: Chart
    names: list[str]
    lines: list[tuple[int, list[str]]]  # each k, with every row's formatted value


def draw_curves(rows: Sequence[Row], metric: Metric, trials: int) -> Curves:
    ks = sorted({*range(1, trials + 1, math.ceil(trials / _MOST_COLUMNS)), trials})

    names = name_entries([row.submission for row in rows])

    def point(row: Row, name: str, k: int) -> Point:
        rate = metric.at(k).read(row.summary) or 0
        title = f"{name}, k = {k}: {format_figure(rate, Unit.RATE)}"
        return Point(k, rate, f"{row.submission.get_absolute_url()}#attempts", title, name if k == trials else "")

    series = [Series([point(row, names[at], k) for k in ks], at + 1) for at, row in enumerate(rows)]
    chart = draw_chart(metric.label, Axis("k, the number of trials", 1, trials, [(k, str(k)) for k in ks]), series)
    return Curves(metric, chart, names, [(k, [metric.at(k).show(row.summary) for row in rows]) for k in ks])


def plot_board(board: Board) -> tuple[list[Tradeoff], list[Curves]]:
    """Return the charts of a board's ranked entries."""
    trials = board.version.trials
    if not (rows := replace(board.rows, places=[place for place in board.rows.places if place.rank])):
        return [], []
    curves = board.version.suite.family.metrics.curves if trials > 1 else ()
    leaders = rows.needing(*curves)[:COLOURS] if curves else []
    return build_tradeoffs(rows), [draw_curves(leaders, each, trials) for each in curves]
