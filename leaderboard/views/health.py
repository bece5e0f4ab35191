"""Task health, and retiring a task from there."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from leaderboard import parameters
from leaderboard.permissions import CHANGE_TASK, may
from leaderboard.selectors.boards import build_board
from leaderboard.selectors.drafts import find_draft
from leaderboard.selectors.health import MOST_SUBMISSIONS, find_health
from leaderboard.selectors.losses.suites import list_preview_losses
from leaderboard.selectors.suites import find_version
from leaderboard.selectors.visibility import find_access, identify
from leaderboard.services import drafts
from leaderboard.views.pages import (
    BOARD_PAGE_SIZE,
    PAGE_SIZE,
    confirm,
    confirmed_view,
    page_view,
    signed_in_user,
    staff_view,
)


@page_view
def task_health(request: HttpRequest, slug: str) -> HttpResponse:
    reader, version = identify(request), parameters.read_version(slug, request.GET)
    if not find_access(reader, version.suite).verdicts:
        return render(request, "health.html", {"version": version})
    health, draft = find_health(version), find_draft(version.suite) if reader.is_staff else None
    tasks = {task.key: task for task in version.live_tasks.defer("reference", "extras")}
    context = {
        "version": version,
        "health": health,
        "most": MOST_SUBMISSIONS,
        "signs": [
            (sign, len(found), [(tasks[key], grounds) for key, grounds in [*found.items()][:PAGE_SIZE]])
            for sign, found in health.flagged.items()
        ],
        "unsolved": [
            (row.submission, len(keys), [tasks[key] for key in keys[:BOARD_PAGE_SIZE]])
            for row in build_board(version).rows[:BOARD_PAGE_SIZE]
            if (keys := health.unsolved.get(row.submission.pk))
        ],
        "can_retire": may(request.user, CHANGE_TASK) and find_version(slug) == version,
        "draft": draft,
        "retiring": set(draft.tasks.exclude(retired_reason="").values_list("key", flat=True)) if draft else set(),
    }
    return render(request, "health.html", context)


@staff_view(CHANGE_TASK)
@confirmed_view
def retire(request: HttpRequest, slug: str) -> HttpResponse:
    user, version = signed_in_user(request), parameters.require_version(slug)
    given, back = request.POST or request.GET, reverse("task-health", args=[slug])
    key, sign_key = given.get("task", ""), given.get("sign", "")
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
