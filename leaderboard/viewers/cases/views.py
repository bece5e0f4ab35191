"""Serves the page of one case of an attempt, and its heatmap."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from evaluation.core.regions import PASS_MARK
from leaderboard.attempts.views.attempts import open_attempt
from leaderboard.viewers.cases.heatmaps import find_heatmap
from leaderboard.viewers.cases.selectors import open_case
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
        "cases/case.html",
        {"attempt": attempt, "access": access, "case": shown, "pass_mark": PASS_MARK},
    )


@page_view
def heatmap(request: HttpRequest, pk: int, case_id: str) -> HttpResponseBase:
    attempt, access = open_attempt(request, pk)
    shown = open_case(attempt, access, case_id)
    regions = shown.row.description.regions if shown and shown.row.description else ()
    path = find_heatmap(shown.pair, regions) if shown and shown.pair else None
    if path is None:
        raise Http404("No such heatmap")
    return serve_file(request, path.stem, lambda: path.open("rb"), "image/png")
