from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluation.families.base import TRIAL
from evaluation.outcomes import group_by_task
from evaluation.summaries import CRASHED, MISSING
from evaluation.tasks import natural_order
from leaderboard import parameters
from leaderboard.models import Standing, Submission
from leaderboard.selectors.boards import build_board
from leaderboard.selectors.submissions import LENSES, build_grid
from leaderboard.selectors.suites import list_facet_values, read_facets, select_tasks
from leaderboard.selectors.visibility import visible_submissions
from leaderboard.views.pages import describe_filters, page_view, paginate

_ALWAYS_OFFERED = ("all", "failures", "crashes", "false-claims")
_OTHER_ENTRIES = 20


@page_view
def submission(request: HttpRequest, pk: int) -> HttpResponse:
    visible = visible_submissions(request.user)
    shown = get_object_or_404(visible, pk=pk)
    context: dict[str, Any] = {
        "submission": shown,
        "version": shown.version,
        "job": shown.jobs.order_by("-pk").first() if shown.in_progress else None,
        "others": visible.filter(version=shown.version, team=shown.team, agent=shown.agent).exclude(pk=pk)[
            :_OTHER_ENTRIES
        ],
    }
    if standing := shown.standing:
        context |= _describe_standing(shown, standing) | _describe_grid(request, shown, standing)
    return render(request, "submission.html", context)


def _describe_standing(shown: Submission, standing: Standing) -> dict[str, Any]:
    family, summary = shown.version.suite.family, standing.summary
    rows = build_board(shown.version).rows if shown.listed else []
    headline = (family.published, *family.columns)
    return {
        "standing": standing,
        "summary": summary,
        "row": next((row for row in rows if row.submission == shown), None),
        "headline": headline,
        "details": [metric for metric in family.metrics if metric not in headline],
        "curves": family.curves,
        "curve_points": [(k, [curve.at(k) for curve in family.curves]) for k in range(1, summary["trials"] + 1)],
        "breakdown_columns": (*family.columns[:2], CRASHED, MISSING),
        "breakdowns": [
            (facet, sorted(parts.items(), key=lambda part: natural_order(part[0])))
            for facet in (*family.facets, TRIAL)
            if len(parts := standing.breakdowns.get(facet.key, {})) > 1
        ],
    }


def _describe_grid(request: HttpRequest, shown: Submission, standing: Standing) -> dict[str, Any]:
    family, facets = shown.version.suite.family, read_facets(shown.version)
    lens, filters = parameters.read_lens(request.GET), parameters.read_filters(family, request.GET)
    outcomes = standing.read_outcomes(set(select_tasks(facets, filters)))
    page = paginate(request, [group for group in group_by_task(outcomes).values() if any(map(lens.matches, group))])
    counts = [(other, sum(map(other.matches, outcomes))) for other in LENSES.values()]
    return {
        "page": page,
        "grid": [
            (row, [(cell, lens.matches(cell.outcome)) for cell in row.cells])
            for row in build_grid(shown, [outcome for group in page for outcome in group])
        ],
        "trials": range(shown.version.trials),
        "lens": lens,
        "lenses": [(other, count) for other, count in counts if count or other.key in _ALWAYS_OFFERED],
        "filters": describe_filters(list_facet_values(family, facets), filters),
        "filtered": bool(filters),
    }
