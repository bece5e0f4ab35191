"""Pages for choosing an agent: trade-offs, the matrix, and an agent across suites."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from evaluation.stats.summaries import MEAN_COST, MEAN_DURATION
from leaderboard import parameters
from leaderboard.models import Team
from leaderboard.selectors.histories import list_histories
from leaderboard.selectors.tradeoffs import draw_curves, weigh_tradeoff
from leaderboard.selectors.visibility import Reader, find_access, identify, visible_submissions
from leaderboard.views.pages import describe_board_filters, page_view, paginate

_MATRIX_COLUMNS = 12


@page_view
def charts(request: HttpRequest, slug: str) -> HttpResponse:
    board = parameters.read_board(identify(request), slug, request.GET)
    version, rows = board.version, [row for row in board.rows if row.rank]
    curves = version.suite.family.curves if rows and version.trials > 1 else ()
    context = {
        "version": version,
        "tradeoffs": [weigh_tradeoff(rows, metric) for metric in (MEAN_COST, MEAN_DURATION)] if rows else [],
        "curves": [draw_curves(rows, metric, version.trials) for metric in curves],
    }
    return render(request, "charts.html", context | describe_board_filters(request, board))


@page_view
def matrix(request: HttpRequest, slug: str) -> HttpResponse:
    board = parameters.read_board(identify(request), slug, request.GET)
    version = board.version
    shown = find_access(identify(request), version.suite).verdicts
    entries = paginate(request, board.rows if shown else [], "entries", _MATRIX_COLUMNS)
    hardest_first = sorted(enumerate(board.task_ids), key=lambda task: board.task_means.get(task[1], 0))
    page = paginate(request, hardest_first if entries else [])
    tasks = {task.key: task for task in version.tasks.filter(key__in=[key for _, key in page]).defer("reference")}
    lines = [
        (tasks[key], [(row, None if key in row.submission.lacking_tasks else row.task_scores[at]) for row in entries])
        for at, key in page
    ]
    context = {"version": version, "verdicts_shown": shown, "entries": entries, "page": page, "lines": lines}
    return render(request, "matrix.html", context | describe_board_filters(request, board))


@page_view
def agents(request: HttpRequest, slug: str) -> HttpResponse:
    """Only what is published, whoever is reading."""
    team, name = get_object_or_404(Team, slug=slug), request.GET.get("name", "")
    published = visible_submissions(Reader()).filter(team=team)
    histories = list_histories(published.filter(agent=name) if name else published)
    if not histories:
        raise Http404("Nothing is published under that name")
    return render(request, "agents.html", {"team": team, "name": name, "histories": histories})
