"""Two submissions compared, and two attempts side by side."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluation.core.errors import InputError
from leaderboard import parameters
from leaderboard.models import Submission
from leaderboard.selectors.comparisons import Compared, compare_submissions, find_parting, link_changes
from leaderboard.selectors.exhibits import show_task
from leaderboard.selectors.replays import open_replay
from leaderboard.selectors.submissions import list_rivals
from leaderboard.selectors.verifications import list_case_rows
from leaderboard.selectors.visibility import identify
from leaderboard.views.attempts import describe_player, open_attempt
from leaderboard.views.pages import page_view, paginate

_CHANGES_A_PAGE = 20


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
    try:
        context |= _describe(request, compare_submissions(reader, a, b)) if b else {}
    except InputError as error:
        context["problem"] = str(error)
    return render(request, "compare.html", context)


def _describe(request: HttpRequest, compared: Compared) -> dict[str, Any]:
    comparison, lists = compared.comparison, []
    for name, pairs in (("broken", comparison.broken), ("fixed", comparison.fixed)):
        page = paginate(request, pairs, name, _CHANGES_A_PAGE)
        lists.append({"name": name, "page": page, "changes": link_changes(compared, list(page))})
    facets = [(facet, [*parts.items()]) for facet, parts in comparison.facets.items()]
    return {"facets": facets, "compared": compared, "comparison": comparison, "score": comparison.score, "lists": lists}


@page_view
def beside(request: HttpRequest, pk: int, other: int) -> HttpResponse:
    opened = [open_attempt(request, each) for each in (pk, other)]
    (first, access), (second, _) = opened
    family = first.submission.version.suite.family
    if family.match_id(first.task.key) != family.match_id(second.task.key):
        raise InputError("Those attempts are at different tasks")
    replays = [open_replay(*each) for each in opened]
    parting = find_parting(*replays)
    sides = [
        describe_player(request, replay, own_access, parting.step or 1)
        | {"shown": show_task(replay.attempt.task, own_access, replay.evidence), "text": text}
        for replay, (_, own_access), text in zip(replays, opened, parting.texts or ("", ""), strict=True)
    ]
    are_ruled = first.task.sizes and all(own_access.verdicts for _, own_access in opened)
    rows = list_case_rows(first.task, access, opened) if are_ruled else []
    differing = [row for row in rows if len({mark and mark.ruling.passed for mark in row.marks}) > 1]
    context = {"task": first.task, "sides": sides, "parting": parting, "page": paginate(request, differing)}
    return render(request, "beside.html", context | {"version": first.submission.version})
