"""One case of an attempt, and its heatmap."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from evaluation.core.regions import PASS_MARK
from leaderboard.attempts.views.attempts import open_attempt
from leaderboard.viewers.cases.heatmaps import find_heatmap
from leaderboard.viewers.cases.selectors import find_pair, open_case
from leaderboard.web.files import serve_file
from leaderboard.web.pages import page_view


@page_view
def case(request: HttpRequest, pk: int, case_id: str) -> HttpResponse:
    attempt, access = open_attempt(request, pk)
    shown = open_case(attempt, access, case_id)
    if shown is None:
        raise Http404("No such case")
    return render(
        request,
        "viewers/cases/case.html",
        {"attempt": attempt, "access": access, "case": shown, "pass_mark": PASS_MARK},
    )


@page_view
def heatmap(request: HttpRequest, pk: int, case_id: str) -> HttpResponseBase:
    attempt, access = open_attempt(request, pk)
    shown = open_case(attempt, access, case_id)
    pair = find_pair(attempt, access, shown) if shown and "heatmap" in shown.images else None
    path = find_heatmap(pair, shown.row.outline.regions if shown.row.outline else ()) if shown and pair else None
    if path is None:
        raise Http404("No such heatmap")
    return serve_file(request, path.stem, lambda: path.open("rb"), "image/png")
