"""The review page, and the actions that label, override and contest verdicts."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Count
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from evaluation.core.errors import InputError, count_of
from evaluation.core.limits import format_size
from evaluation.files.tables import TextFile
from leaderboard.attempts.selectors.replays import open_replay
from leaderboard.attempts.views.attempts import describe_player
from leaderboard.errors import ConflictError
from leaderboard.models import Attempt, Label, SuiteVersion
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.permissions import LABEL, OVERRIDE, REPLACE_LABELS, require_permissions
from leaderboard.reviews import services as review_services
from leaderboard.reviews.selectors import (
    QUEUES,
    describe_contests,
    find_contest,
    find_latest_label,
    list_contests,
    list_queue,
    list_superseded,
)
from leaderboard.reviews.services import import_labels
from leaderboard.visibility import (
    find_submission_access,
    identify,
    visible_attempts,
    visible_submissions,
)
from leaderboard.web import parameters
from leaderboard.web.forms import read_form
from leaderboard.web.pages import action_view, page_view, paginate, signed_in_user, staff_view
from leaderboard.web.sessions import find_form_page, signed_in_view

_UNDOABLE = "undoable_label"  # in the session, so that undoing one label does not free the one before
_CONTESTS_A_PAGE = 25
_ANSWERS = {"passed": True, "failed": False, "unsure": None}


class LabelsForm(forms.Form):
    file = forms.FileField(help_text="CSV with task_id, agent, trial and label, or Online-Mind2Web's human_label.json.")
    credit = forms.CharField(label="Labelled by", max_length=200, help_text="Shown on the scorer's public page.")
    agent = forms.CharField(required=False, max_length=MAX_NAME_LENGTH, help_text="For rows that name none.")
    sampled = forms.BooleanField(label="These attempts were drawn at random", required=False)


def _locate_queue(version: SuiteVersion, queue: str) -> str:
    return f"{reverse('review', args=[version.suite.slug])}?version={version.number}&queue={queue}"


def _read_choice(given: Any, name: str, choices: Any, default: str = "") -> str:
    if (choice := given.get(name, default)) not in choices:
        raise InputError(f"should be one of {', '.join(choices)}", field=name)
    return str(choice)


@staff_view(LABEL)
@page_view
def review(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the next attempt to label, without its verdict. With `?answered=`, show the verdict beside that label."""
    version = parameters.read_version(slug, request.GET)
    queue = _read_choice(request.GET, "queue", QUEUES, "sample")
    labels = Label.objects.filter(attempt__submission__version=version, source=queue)
    label = labels.filter(attempt=parameters.parse_number(request.GET.get("answered", "")) or 0).first()
    attempt = label.attempt if label else list_queue(version, queue).first()
    label = label or labels.filter(attempt=attempt).first()  # a contest that is labelled, and not yet decided
    imported = Label.objects.filter(attempt__submission__version=version, author=None).exclude(credit="")
    latest = find_latest_label(version, queue, signed_in_user(request))
    context: dict[str, Any] = {
        "version": version,
        "queue": queue,
        "queues": [
            (key, name, _locate_queue(version, key), list_queue(version, key).count()) for key, name in QUEUES.items()
        ],
        "queue_url": _locate_queue(version, queue),
        "labelled": labels.count(),
        "label": label,
        "undoable": latest if latest and latest.attempt_id == request.session.get(_UNDOABLE) else None,
        "contest": find_contest(identify(request), attempt) if attempt and label else None,
        "labels_form": LabelsForm(),
        "imported": imported.values_list("credit").annotate(Count("pk")).order_by("credit"),
        "latest": parameters.require_version(slug),
        "moved_on": list_superseded(version.scorer).filter(version=version).exists(),
    }
    if attempt:
        access = find_submission_access(identify(request), attempt.submission)
        shown = open_replay(attempt, access)
        context |= describe_player(request, shown)
        context["differs"] = label and label.passed is not None and label.passed != (shown.outcome.status == "passed")
    return render(request, "reviews/review.html", context)


@staff_view(LABEL)
@action_view
def label(request: HttpRequest, pk: int) -> HttpResponse:
    attempt = get_object_or_404(Attempt, pk=pk)
    queue = _read_choice(request.POST, "queue", QUEUES)
    passed = _ANSWERS[_read_choice(request.POST, "answer", _ANSWERS)]
    if review_services.label_attempt(attempt, queue, passed, signed_in_user(request)):
        request.session[_UNDOABLE] = pk
    return redirect(f"{_locate_queue(attempt.submission.version, queue)}&answered={pk}")


@staff_view(LABEL)
@action_view
def undo_label(request: HttpRequest, pk: int) -> HttpResponse:
    attempt = get_object_or_404(Attempt, pk=pk)
    queue = _read_choice(request.POST, "queue", QUEUES)
    if request.session.get(_UNDOABLE) != pk:
        raise ConflictError("Only your latest label can be undone")
    review_services.undo_label(attempt, queue, signed_in_user(request))
    messages.success(request, f"Your label on {attempt.task.key} is undone, and it is back in the queue.")
    return redirect(_locate_queue(attempt.submission.version, queue))


@staff_view(OVERRIDE)
@action_view
def override(request: HttpRequest, pk: int) -> HttpResponse:
    attempt = get_object_or_404(Attempt, pk=pk)
    answer = _read_choice(request.POST, "answer", ("passed", "failed"))
    review_services.override_verdict(
        attempt, answer == "passed", request.POST.get("reason", ""), signed_in_user(request)
    )
    messages.success(request, f"The verdict on {attempt.task.key} is now {answer}.")
    queue = request.POST.get("queue")
    return redirect(_locate_queue(attempt.submission.version, queue) if queue in QUEUES else attempt.get_absolute_url())


@staff_view(LABEL, REPLACE_LABELS)
@action_view
def upload_labels(request: HttpRequest, slug: str) -> HttpResponse:
    version = parameters.read_version(slug, request.GET)
    given = read_form(LabelsForm(request.POST, request.FILES))
    if (file := given["file"]).size > settings.LIMITS.file_bytes:
        raise InputError(f"is over the limit of {format_size(settings.LIMITS.file_bytes)} a file", file=file.name)
    done = import_labels(
        version, TextFile(file.name, file.read()), given["credit"], sampled=given["sampled"], agent=given["agent"]
    )
    messages.success(request, "\n".join([f"Imported {count_of(done.count, 'label')}.", *map(str, done.warnings)]))
    return redirect(_locate_queue(version, "sample"))


@action_view
def contest(request: HttpRequest, pk: int) -> HttpResponse:
    reader = identify(request)
    attempt = get_object_or_404(visible_attempts(reader), pk=pk, submission__team__in=reader.team_ids)
    if not find_submission_access(reader, attempt.submission).verdicts:
        raise InputError("This suite keeps its verdicts private, so they cannot be contested")
    review_services.contest_verdict(attempt, request.POST.get("reason", ""))
    messages.success(request, "A maintainer will review this verdict. Their answer comes to your inbox.")
    return redirect(attempt)


@action_view
def reply(request: HttpRequest, pk: int) -> HttpResponse:
    """Add a reply to a contest. A maintainer's `decision` is to keep the verdict, or to override it."""
    reader = identify(request)
    user = signed_in_user(request)
    attempt = get_object_or_404(visible_attempts(reader), pk=pk)
    is_own = (
        attempt.submission.team_id in reader.team_ids and find_submission_access(reader, attempt.submission).verdicts
    )
    if not (is_own or reader.is_staff):
        raise Http404("No such contest")
    text = request.POST.get("text", "")
    decision = _read_choice(request.POST, "decision", ("none", "keep", "passed", "failed"), "none")
    if decision == "none" and is_own:
        review_services.reply_for_team(attempt, text, user)
    elif decision in ("none", "keep"):
        require_permissions(user, LABEL)
        review_services.reply_for_staff(attempt, text, user, decides=decision == "keep")
    else:
        require_permissions(user, OVERRIDE)
        review_services.override_verdict(attempt, decision == "passed", text, user)
    messages.success(
        request, "Your reply is sent." if decision == "none" else "The contest is decided, and the team is told."
    )
    return redirect(find_form_page(request))


@page_view
@signed_in_view
def contests(request: HttpRequest) -> HttpResponse:
    """List contests with their replies. `?team=` and `?submission=` narrow the list."""
    reader = identify(request)
    listed = list_contests(reader)
    if team := request.GET.get("team"):
        listed = listed.filter(attempt__submission__team__slug=team.replace("\0", ""))
    if pk := parameters.parse_number(request.GET.get("submission", "")):
        listed = listed.filter(attempt__submission__in=get_object_or_404(visible_submissions(reader), pk=pk).lineage)
    page = paginate(request, listed, size=_CONTESTS_A_PAGE)
    context = {"page": page, "rows": describe_contests(reader, page), "is_narrowed": bool(team or pk)}
    return render(request, "reviews/contests.html", context)
