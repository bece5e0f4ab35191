"""Serves the front page, each suite's board as a page and as CSV, and the health check."""

import csv
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.timezone import localdate
from django.views.decorators.cache import never_cache

from evaluation.files.tables import guard_cell
from evaluation.pipeline.detection import list_sources
from evaluation.stats.summaries import SCORE, UNAVAILABLE, UNSCORED, Metric, describe_list_price
from leaderboard.analysis.selectors.profiles import draw_profile
from leaderboard.boards.selectors.boards import Board, board_columns, cite_board, list_overviews
from leaderboard.boards.selectors.facets import PartScorer, list_breakdown_facets
from leaderboard.boards.selectors.labels import format_entry_score, name_download, name_entries
from leaderboard.boards.selectors.rows import Row
from leaderboard.permissions import IMPORT_BOARDS, may
from leaderboard.runs.selectors import list_public_runs
from leaderboard.submissions.selectors.submissions import FILTER_BY_METRIC
from leaderboard.templatetags.filtering import add_query
from leaderboard.visibility import find_access, find_copy, identify, removed_submissions, visible_versions
from leaderboard.web import parameters
from leaderboard.web.pages import BOARD_PAGE_SIZE, PAGE_SIZE, describe_board_filters, page_view, paginate

_CSV_HEADINGS = (
    *("rank", "rank_best", "rank_worst", "agent", "team", "model"),
    *("score", "interval_low", "interval_high", "tasks", "attempts", "provenance", "private_tries"),
)
_LAST_CSV_HEADINGS = ("url", "incomplete", "cost_note", "is_ceiling")
_VALUES_A_PAGE = 20
_MOST_VALUE_COLUMNS = 6  # a facet with more has a row for each value, and a column for each entry


@dataclass(frozen=True)
class Heading:
    """A metric's column heading, with the `sort` values that its links use."""

    metric: Metric
    order: str | None  # as aria-sort names it, if the board is sorted by this column
    best_first: str
    next_sort: str
    attempt_filter: str | None  # the attempt filter that lists the attempts behind this metric


def _heading(metric: Metric, sort: str) -> Heading:
    up, down = metric.key, f"-{metric.key}"
    best_first = up if metric.lower_is_better else down
    order = {up: "ascending", down: "descending"}.get(sort)
    return Heading(
        metric, order, best_first, {up: down, down: up}.get(sort, best_first), FILTER_BY_METRIC.get(metric.key)
    )


@page_view
def home(request: HttpRequest) -> HttpResponse:
    overviews = list_overviews()
    if copy := find_copy(request):
        held = [overview for overview in overviews if overview.version.suite.slug in copy.slugs]
        return render(request, "boards/home.html", {"overviews": held})
    runs = list_public_runs([overview.version for overview in overviews])
    context: dict[str, object] = {"overviews": overviews, "runs": runs}
    if all(overview.version.suite.is_practice for overview in overviews):
        context["offer"] = next((source for _, source in list_sources().values() if source.results), None)
        context["may_download"] = may(request.user, *IMPORT_BOARDS)
    return render(request, "boards/home.html", context)


@page_view
def board(request: HttpRequest, slug: str) -> HttpResponse:
    reader = identify(request)
    shown = parameters.read_board(reader, slug, request.GET)
    sort = parameters.read_sort(request.GET)
    suite = shown.version.suite
    verdicts_shown = find_access(reader, suite).verdicts
    headings = [_heading(metric, sort) for metric in board_columns(shown.family) if metric != UNAVAILABLE]
    groups = [
        (name, len(list(run))) for name, run in groupby(each.metric.group and each.metric.group[0] for each in headings)
    ]
    filters = parameters.read_filters(suite.family, request.GET)
    url = request.build_absolute_uri(add_query(shown.version.get_absolute_url(), filters))
    metrics = shown.family.metrics
    rows = shown.rows.needing(*board_columns(shown.family), *metrics.levels, *metrics.profile)
    context = {
        "board": shown,
        "version": shown.version,
        "versions": visible_versions().filter(suite=suite),
        "page": (page := paginate(request, rows, size=BOARD_PAGE_SIZE)),
        "named_rows": (named := [*zip(page, name_entries([row.submission for row in page]), strict=True)]),
        "level_entries": [(row.submission, row.summary) for row in page] if shown.family.metrics.levels else [],
        "profile": draw_profile(shown.family.metrics.profile, list(page), request.GET.getlist("compare")),
        "sort": sort,
        "score_heading": _heading(SCORE, sort),
        "headings": headings,
        "groups": groups if len(groups) > 1 else [],
        "breakdowns": _describe_breakdowns(request, shown, named) if verdicts_shown else [],
        "any_diagnostic": any(row.summary.get("diagnostic") for row in page),
        "verdicts_shown": verdicts_shown,
        "removed": removed_submissions().filter(version=shown.version)[:PAGE_SIZE],
        "runs": [] if find_copy(request) else list_public_runs([shown.version]),
        "provenances": sorted({(row.standing.provenance, row.standing.get_provenance_display()) for row in page}),
        "preview": ", ".join(f"{name} {format_entry_score(row.summary)}" for row, name in named[:3] if row.rank),
        "citation": cite_board(shown.version, url, localdate(), filters),
    }
    return render(request, "boards/board.html", context | describe_board_filters(request, shown))


def _describe_breakdowns(request: HttpRequest, shown: Board, named: list[tuple[Row, str]]) -> list[dict[str, Any]]:
    """Return a table for each facet in which the board's tasks differ, with one page of its values."""
    if not (named and (facets := list_breakdown_facets(shown))):
        return []
    scorer = PartScorer(shown, [row for row, _ in named])
    here = request.get_full_path()
    tables = []
    for facet in facets:
        groups = scorer.group_tasks(facet)
        if len(groups) < 2:
            continue
        parameter = f"{facet.key}_page"
        page = paginate(request, list(groups), parameter, _VALUES_A_PAGE)
        values: list[dict[str, Any]] = [
            {
                "name": value,
                "tasks": len(groups[value]),
                "parts": scorer.score(groups[value]),
                "url": add_query(here, {facet.key: value, "page": None, parameter: None}),
            }
            for value in page
        ]
        by_entry = [
            (row, name, [(value["name"], value["parts"][at]) for value in values])
            for at, (row, name) in enumerate(named if len(groups) <= _MOST_VALUE_COLUMNS else [])
        ]
        previous = page.has_previous() and add_query(here, {parameter: page.number - 1})
        following = page.has_next() and add_query(here, {parameter: page.number + 1})
        tables.append(
            {
                "facet": facet,
                "values": values,
                "by_entry": by_entry,
                "page": page,
                "previous": previous,
                "next": following,
            }
        )
    return sorted(tables, key=lambda table: not table["by_entry"])


@page_view
def board_csv(request: HttpRequest, slug: str) -> HttpResponse:
    shown = parameters.read_board(identify(request), slug, request.GET)
    family = shown.version.suite.family  # the same columns for every reader, with hidden metrics left empty
    metrics = (*board_columns(family), UNSCORED, *family.metrics.levels)
    counts = [*family.metrics.published.parts, *(["diagnostic"] if UNAVAILABLE in family.metrics.columns else [])]
    filters = parameters.read_filters(family, request.GET)
    name = name_download(f"{shown.version.suite.slug}-v{shown.version.number}", filters, "csv")
    disposition = f'attachment; filename="{name}"'
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers={"Content-Disposition": disposition})
    writer = csv.writer(response)
    writer.writerow([*_CSV_HEADINGS, *(metric.key for metric in metrics), *counts, *_LAST_CSV_HEADINGS])
    for row in shown.rows:
        submission = row.submission
        summary = row.summary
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
            row.private_tries,
        ]
        cells += [
            *(metric.read(summary) for metric in metrics),
            *map(summary.get, counts),
            request.build_absolute_uri(add_query(submission.get_absolute_url(), filters)),
            submission.is_incomplete,
            describe_list_price(summary),
            submission.is_ceiling,
        ]
        writer.writerow(map(guard_cell, cells))
    return response


@page_view
@never_cache
def health(_request: HttpRequest) -> HttpResponse:
    """Answer 200 if the database can be reached, and 503 if not."""
    try:
        visible_versions().exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
