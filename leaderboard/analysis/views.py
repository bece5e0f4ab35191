"""The pages that compare submissions, chart trade-offs, follow an agent across suites and show task health."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from evaluation.core.errors import InputError
from leaderboard.analysis.selectors.comparisons import Compared, align_replays, compare_submissions, link_changes
from leaderboard.analysis.selectors.health import MOST_SUBMISSIONS, find_health
from leaderboard.analysis.selectors.histories import list_histories
from leaderboard.analysis.selectors.tradeoffs import plot_board
from leaderboard.attempts.selectors.replays import open_replay
from leaderboard.attempts.views.attempts import describe_player, open_attempt
from leaderboard.boards.selectors.boards import build_board
from leaderboard.boards.selectors.facets import PartScorer
from leaderboard.boards.selectors.labels import name_entries
from leaderboard.models import Submission, Team
from leaderboard.permissions import CHANGE_TASK, may
from leaderboard.submissions.selectors.submissions import list_rivals
from leaderboard.suites.selectors.drafts import find_draft
from leaderboard.suites.selectors.losses import list_preview_losses
from leaderboard.suites.selectors.versions import find_version, list_facet_values, read_facets
from leaderboard.suites.services import drafts
from leaderboard.templatetags.filtering import add_query
from leaderboard.visibility import (
    Requester,
    find_access,
    find_copy,
    find_submission_access,
    identify,
    visible_submissions,
)
from leaderboard.web import parameters
from leaderboard.web.pages import (
    BOARD_PAGE_SIZE,
    PAGE_SIZE,
    confirm,
    confirmed_view,
    describe_board_filters,
    describe_filters,
    page_view,
    paginate,
    signed_in_user,
    staff_view,
)

_CHANGES_A_PAGE = 20
_MATRIX_COLUMNS = 12


@page_view
def compare(request: HttpRequest) -> HttpResponse:
    reader = identify(request)
    a, b = (parameters.read_submission(reader, request.GET, name) for name in "ab")
    if a is None:
        raise InputError("is needed. Choose Compare on a board or a submission", field="a")
    choices: list[Submission] = list(
        {each.pk: each for each in [a, *([b] if b else []), *list_rivals(reader, a)]}.values()
    )
    context: dict[str, Any] = {"a": a, "b": b, "version": a.version, "choices": choices}
    family = a.version.suite.family
    filters = parameters.read_filters(family, request.GET)
    by_task = all(find_submission_access(reader, each).verdicts for each in (a, b or a))
    offered = describe_filters(list_facet_values(family, read_facets(a.version)), filters) if by_task else []
    context |= {"filters": offered, "filtered": bool(filters)}
    try:
        context |= _describe(request, compare_submissions(reader, a, b, filters)) if b else {}
    except InputError as error:
        context["problem"] = str(error)
    return render(request, "analysis/compare.html", context)


def _describe(request: HttpRequest, compared: Compared) -> dict[str, Any]:
    comparison = compared.comparison
    lists = []
    for name, pairs in (("broken", comparison.broken), ("fixed", comparison.fixed)):
        page = paginate(request, pairs, name, _CHANGES_A_PAGE)
        turned = {
            label: add_query(request.get_full_path(), {name: page.number + step})
            for label, step, exists in (("Previous", -1, page.has_previous()), ("Next", 1, page.has_next()))
            if exists
        }
        lists.append({"name": name, "page": page, "changes": link_changes(compared, list(page)), "links": turned})
    facets = [(facet, [*parts.items()]) for facet, parts in comparison.facets.items()]
    return {"facets": facets, "compared": compared, "comparison": comparison, "score": comparison.score, "lists": lists}


@page_view
def beside(request: HttpRequest, pk: int, other: int) -> HttpResponse:
    """Show two attempts at the same task side by side, opened where they first differ."""
    opened = [open_attempt(request, each) for each in (pk, other)]
    (first, _), (second, _) = opened
    family = first.submission.version.suite.family
    if family.tasks.match_id(first.task.key) != family.tasks.match_id(second.task.key):
        raise InputError("Those attempts are at different tasks")
    replays = [open_replay(*each) for each in opened]
    alignment = align_replays(*replays)
    shared_step = parameters.parse_number(request.GET.get("step", ""))
    parting = alignment.parting if alignment else None
    sides = [
        describe_player(request, replay, shared_step or step, name, labelled=True) | {"other": other}
        for replay, other, name, step in zip(replays, reversed(replays), "ab", parting or (1, 1), strict=True)
    ]
    context = {"task": first.task, "sides": sides, "alignment": alignment}
    return render(request, "analysis/beside.html", context | {"version": first.submission.version})


@page_view
def charts(request: HttpRequest, slug: str) -> HttpResponse:
    board = parameters.read_board(identify(request), slug, request.GET)
    tradeoffs, curves = plot_board(board)
    context = {"version": board.version, "tradeoffs": tradeoffs, "curves": curves}
    return render(request, "analysis/charts.html", context | describe_board_filters(request, board))


@page_view
def matrix(request: HttpRequest, slug: str) -> HttpResponse:
    """Show each entry's mean score on each task, with the hardest tasks first."""
    board = parameters.read_board(identify(request), slug, request.GET)
    version = board.version
    shown = find_access(identify(request), version.suite).verdicts
    entries = paginate(request, board.rows.needing() if shown else [], "entries", _MATRIX_COLUMNS)
    hardest_first = sorted(board.task_ids, key=lambda key: board.task_means.get(key, 0))
    page = paginate(request, hardest_first if entries else [])
    tasks = {task.key: task for task in version.tasks.filter(key__in=list(page)).defer("reference")}
    scorer = PartScorer(board, list(entries))
    context = {
        "version": version,
        "verdicts_shown": shown,
        "entries": entries,
        "named_rows": [*zip(entries, name_entries([row.submission for row in entries]), strict=True)],
        "page": page,
        "lines": [(tasks[key], scorer.score([key])) for key in page],
    }
    return render(request, "analysis/matrix.html", context | describe_board_filters(request, board))


@page_view
def agents(request: HttpRequest, slug: str) -> HttpResponse:
    """Show a team's or one agent's results across suites. Everyone sees only what is published, even the team."""
    team = get_object_or_404(Team, slug=slug)
    name = request.GET.get("name", "")
    published = visible_submissions(Requester()).filter(team=team)
    if copy := find_copy(request):
        published = published.filter(version__suite__slug__in=copy.slugs)
    histories = list_histories(published.filter(agent=name) if name else published)
    if not histories:
        raise Http404("Nothing is published under that name")
    return render(request, "analysis/agents.html", {"team": team, "name": name, "histories": histories})


@page_view
def task_health(request: HttpRequest, slug: str) -> HttpResponse:
    reader = identify(request)
    version = parameters.read_version(slug, request.GET)
    if not find_access(reader, version.suite).verdicts:
        return render(request, "analysis/health.html", {"version": version})
    filters = parameters.read_filters(version.suite.family, request.GET)
    health = find_health(version, filters)
    board = build_board(version, filters)
    draft = find_draft(version.suite) if reader.is_staff else None
    tasks = {task.key: task for task in version.live_tasks.defer("reference", "extras")}
    context = {
        "version": version,
        "health": health,
        "most": MOST_SUBMISSIONS,
        "task_count": len(board.task_ids),
        "signs": [
            (sign, len(found), [(tasks[key], grounds) for key, grounds in [*found.items()][:PAGE_SIZE]])
            for sign, found in health.flagged.items()
        ],
        "unsolved": [
            (row.submission, len(keys), [tasks[key] for key in keys[:BOARD_PAGE_SIZE]])
            for row in board.rows.needing()[:BOARD_PAGE_SIZE]
            if (keys := health.unsolved.get(row.submission.pk))
        ],
        "can_retire": may(request.user, CHANGE_TASK) and find_version(slug) == version,
        "draft": draft,
        "retiring": set(draft.tasks.exclude(retired_reason="").values_list("key", flat=True)) if draft else set(),
    }
    return render(request, "analysis/health.html", context | describe_board_filters(request, board))


@staff_view(CHANGE_TASK)
@confirmed_view
def retire(request: HttpRequest, slug: str) -> HttpResponse:
    """Retire a flagged task in the suite's draft, with the sign that flagged it as the reason."""
    user = signed_in_user(request)
    version = parameters.require_version(slug)
    given = request.POST or request.GET
    back = add_query(reverse("task-health", args=[slug]), parameters.read_filters(version.suite.family, request.GET))
    key = given.get("task", "")
    sign_key = given.get("sign", "")
    if request.method != "POST":
        losses = list_preview_losses(version.suite)
        return confirm(request, f"Retire {key} in the draft?", losses, "Retire", back, task=key, sign=sign_key)
    flagged = find_health(version).flagged
    reason = next(
        (f"{sign.label}. {found[key]}" for sign, found in flagged.items() if sign.key == sign_key and key in found), ""
    )
    draft = drafts.retire_task(version.suite, key, reason, user)
    messages.success(request, f"{key} is retired in {draft}. It takes effect when you publish that.")
    return redirect(f"{back}#{sign_key}")
