import csv
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluation.summaries import SCORE, UNSCORED, Metric
from leaderboard import parameters
from leaderboard.selectors.boards import board_columns
from leaderboard.selectors.submissions import LENS_BY_METRIC
from leaderboard.selectors.visibility import visible_versions
from leaderboard.views.pages import describe_filters, page_view, paginate

_CSV_HEADINGS = (
    *("rank", "rank_best", "rank_worst", "agent", "team", "model"),
    *("score", "interval_low", "interval_high", "tasks", "attempts", "provenance"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


@dataclass(frozen=True)
class Heading:
    metric: Metric
    order: str | None  # as aria-sort names it, if the board is sorted by this column
    best_first: str
    next_sort: str
    lens: str | None  # that shows the attempts behind the figure


def _heading(metric: Metric, sort: str) -> Heading:
    up, down = metric.key, f"-{metric.key}"
    best_first = up if metric.lower_is_better else down
    order = {up: "ascending", down: "descending"}.get(sort)
    return Heading(
        metric, order, best_first, {up: down, down: up}.get(sort, best_first), LENS_BY_METRIC.get(metric.key)
    )


@page_view
def board(request: HttpRequest, slug: str) -> HttpResponse:
    shown, sort = parameters.read_board(slug, request.GET), parameters.read_sort(request.GET)
    suite = shown.version.suite
    filters = parameters.read_filters(suite.family, request.GET)
    context = {
        "board": shown,
        "version": shown.version,
        "versions": visible_versions().filter(suite=suite),
        "page": paginate(request, shown.rows),
        "sort": sort,
        "score_heading": _heading(SCORE, sort),
        "headings": [_heading(metric, sort) for metric in board_columns(suite.family)],
        "filters": describe_filters(shown.facet_values, filters),
        "filtered": bool(filters),
    }
    return render(request, "board.html", context)


@page_view
def board_csv(request: HttpRequest, slug: str) -> HttpResponse:
    shown = parameters.read_board(slug, request.GET)
    metrics = (*board_columns(shown.version.suite.family), UNSCORED)
    disposition = f'attachment; filename="{shown.version.suite.slug}-v{shown.version.number}.csv"'
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers={"Content-Disposition": disposition})
    writer = csv.writer(response)
    writer.writerow([*_CSV_HEADINGS, *(metric.key for metric in metrics), "url"])
    for row in shown.rows:
        submission, summary = row.submission, row.summary
        cells = [
            row.rank,
            *(row.rank_range or (None, None)),
            submission.agent,
            submission.team.name,
            submission.model,
        ]
        cells += [
            summary["score"],
            *summary["interval"],
            summary["tasks"],
            summary["attempts"],
            row.standing.provenance,
        ]
        cells += [
            *(metric.read(summary) for metric in metrics),
            request.build_absolute_uri(submission.get_absolute_url()),
        ]
        writer.writerow(map(_keep_as_text, cells))
    return response


def _keep_as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, also after splitting it at a semicolon."""
    if not isinstance(cell, str):
        return cell
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_STARTS) else part for part in cell.split(";"))
