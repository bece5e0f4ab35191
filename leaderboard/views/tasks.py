from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard import parameters
from leaderboard.selectors.tasks import list_entries, read_task_results
from leaderboard.views.pages import describe_filters, page_view, paginate


@page_view
def task_list(request: HttpRequest, slug: str) -> HttpResponse:
    board = parameters.read_board(slug, request.GET)
    version, means, page = board.version, board.task_means(), paginate(request, board.task_ids)
    filters = parameters.read_filters(version.suite.family, request.GET)
    context = {
        "version": version,
        "page": page,
        "tasks": [(task, means.get(task.key)) for task in version.tasks.filter(key__in=list(page))],
        "filters": describe_filters(board.facet_values, filters),
        "filtered": bool(filters),
    }
    return render(request, "tasks.html", context)


@page_view
def task(request: HttpRequest, slug: str, task_id: str) -> HttpResponse:
    version = parameters.read_version(slug, request.GET)
    shown = get_object_or_404(version.tasks, key=task_id)
    page = paginate(request, list_entries(shown))
    context = {
        "version": version,
        "task": shown,
        "page": page,
        "results": read_task_results(shown, list(page)),
    }
    return render(request, "task.html", context)
