from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from leaderboard.selectors.boards import list_overviews
from leaderboard.selectors.runs import list_public_runs
from leaderboard.selectors.visibility import visible_versions
from leaderboard.views.pages import page_view


@page_view
def home(request: HttpRequest) -> HttpResponse:
    overviews = list_overviews()
    runs = list_public_runs([overview.version for overview in overviews])
    return render(request, "home.html", {"overviews": overviews, "runs": runs})


@page_view
def health(_request: HttpRequest) -> HttpResponse:
    try:
        visible_versions().exists()
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
