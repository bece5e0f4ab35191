"""Serves a task's screenshot, and the gallery of a submission's mistakes."""

import io
from collections import Counter
from functools import partial

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from evaluation.core.verdicts import Status
from evaluation.kinds.visual import VISUAL_KIND
from leaderboard.models import Task
from leaderboard.submissions.selectors.submissions import read_outcomes
from leaderboard.suites.selectors.images import find_image, read_task_image
from leaderboard.suites.selectors.versions import list_facet_values, read_facets, select_tasks
from leaderboard.viewers.visual.selectors import list_mistakes
from leaderboard.visibility import find_access, find_submission_access, identify, visible_submissions, visible_versions
from leaderboard.web import parameters
from leaderboard.web.files import serve_file
from leaderboard.web.pages import describe_filters, page_view

_CARDS_A_PAGE = 18


@page_view
def task_image(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    task = get_object_or_404(Task, pk=pk, version__in=visible_versions())
    reader = identify(request)
    # A team that may see the screenshots of its own attempts may see those of their tasks.
    team_id = (
        task.attempts.filter(submission__team__in=reader.team_ids).values_list("submission__team", flat=True).first()
    )
    is_shown = find_image(task, find_access(reader, task.version.suite, team_id)) == sha256
    if (image := read_task_image(task) if is_shown else None) is None:
        raise Http404("No such image")
    return serve_file(request, sha256, partial(io.BytesIO, image.content), image.media_type)


@page_view
def mistakes(request: HttpRequest, pk: int) -> HttpResponse:
    reader = identify(request)
    submission = get_object_or_404(visible_submissions(reader), pk=pk)
    version = submission.version
    access = find_submission_access(reader, submission)
    family = version.suite.family
    facets = read_facets(version)
    if family.evidence_kind != VISUAL_KIND.name:
        raise Http404("This suite has no gallery")
    filters = parameters.read_filters(family, request.GET)
    outcomes = read_outcomes(submission, access, set(select_tasks(facets, filters)))
    wrong = [outcome for outcome in outcomes if outcome.status is Status.FAILED]
    wrong.sort(key=lambda outcome: [facets[outcome.task_id].get(facet.key, "") for facet in family.facets])
    page = Paginator(wrong, _CARDS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "submission": submission,
        "version": version,
        "access": access,
        "page": page,
        "mistakes": list_mistakes(submission, access, list(page)),
        "counts": dict(Counter(outcome.stratum for outcome in wrong)),
        "filters": describe_filters(list_facet_values(family, facets), filters),
        "filtered": bool(filters),
    }
    return render(request, "visual/mistakes.html", context)
