from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from evaluation.stats.outcomes import group_by_task
from evaluation.stats.trajectory_summaries import find_claimed
from leaderboard.boards.selectors.entries import read_entry_metrics
from leaderboard.errors import ConflictError
from leaderboard.jobs.selectors import find_progress, list_unscored_reasons
from leaderboard.models import Standing, Submission
from leaderboard.reviews.selectors import count_contests
from leaderboard.runs.selectors import list_live_attempts, name_failed_endpoint
from leaderboard.search.selectors.hits import SubmissionSearch
from leaderboard.search.views import describe_hits, describe_query
from leaderboard.submissions.selectors.causes import describe_failures
from leaderboard.submissions.selectors.losses import describe_stop, describe_withdrawal
from leaderboard.submissions.selectors.submissions import (
    ATTEMPT_FILTERS,
    FILTER_BY_METRIC,
    AttemptFilter,
    build_grid,
)
from leaderboard.submissions.services.actions import TEAM_ACTIONS
from leaderboard.submissions.views.submit import describe_unapplied
from leaderboard.suites.selectors.versions import Filters, list_facet_values
from leaderboard.visibility import (
    Access,
    Requester,
    find_submission_access,
    identify,
    is_insider,
    own_submissions,
    removed_submissions,
    visible_submissions,
)
from leaderboard.web import parameters
from leaderboard.web.pages import action_view, confirm, confirmed_view, describe_filters, page_view, paginate

_ALWAYS_OFFERED = ("all", "failures")
_OTHER_ENTRIES = 20
_JUST_FINISHED = 8
CONFIRMED = {"withdraw": describe_withdrawal, "cancel": describe_stop}


@page_view
def submission(request: HttpRequest, pk: int) -> HttpResponse:
    reader = identify(request)
    visible = visible_submissions(reader)
    shown = visible_submissions(reader, with_drafts=True).filter(pk=pk).prefetch_related("standings").first()
    if shown is None:
        removed = get_object_or_404(removed_submissions(), pk=pk)
        return render(request, "submissions/removed.html", {"submission": removed}, status=410)
    access = find_submission_access(reader, shown)
    others = visible.filter(version=shown.version, team=shown.team, agent=shown.agent, dry_run=False)
    context: dict[str, Any] = {
        "submission": shown,
        "version": shown.version,
        "access": access,
        "insider": is_insider(reader, shown),
        "own": shown.team_id in reader.team_ids,
        "progress": find_progress(shown) if shown.in_progress else None,
        "others": others.exclude(pk=pk).filter(is_cleared=False)[:_OTHER_ENTRIES],
        "lineage": visible.filter(pk__in=shown.lineage).exclude(pk=pk).order_by("version__number"),
    }
    if context["own"] and (shown.duplicate_of_id or "again" in request.GET):
        context |= describe_unapplied(shown)
    if context["own"] and shown.state == Submission.State.INVALID:
        context["endpoint"] = name_failed_endpoint(shown)
    if context["insider"]:
        context["contests"] = count_contests(reader, attempt__submission__in=shown.lineage)
    if shown.state == Submission.State.RUNNING:
        finished = shown.attempts.select_related("task").order_by("-pk")[:_JUST_FINISHED]
        context |= {"live_attempts": list_live_attempts(shown, access), "finished": finished}
    if standing := shown.standing:
        query = parameters.read_attempt_query(shown.version.suite.family, request.GET)
        context |= _describe_standing(reader, standing, access, query.facets)
        context |= _describe_attempts(request, SubmissionSearch.of(reader, shown, query), access)
    return render(request, "submissions/submission.html", context)


@action_view
def act(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    shown = get_object_or_404(own_submissions(identify(request)), pk=pk)
    try:
        TEAM_ACTIONS[action].take(shown)
    except ConflictError:
        if not TEAM_ACTIONS[action].is_done(shown):
            raise
        messages.info(request, "That was done already, so nothing has changed.")
    return redirect(shown)


@confirmed_view
def confirm_and_act(request: HttpRequest, pk: int, action: str) -> HttpResponseBase:
    if request.method == "POST":
        return act(request, pk=pk, action=action)
    shown = get_object_or_404(own_submissions(identify(request)), pk=pk)
    verb = action.capitalize()
    noun = "run" if action == "cancel" and hasattr(shown, "run") else "submission"
    losses = [CONFIRMED[action](shown)]
    return confirm(request, f"{verb} this {noun}?", losses, f"{verb} the {noun}", shown.get_absolute_url())


def _describe_standing(reader: Requester, standing: Standing, access: Access, filters: Filters) -> dict[str, Any]:
    shown = standing.submission
    family = access.hide_family(shown.version.suite.family)
    entry = read_entry_metrics(reader, standing, filters)
    headline = (family.metrics.published, *family.metrics.columns)
    return {
        "standing": standing,
        "summary": entry.summary,
        "unfiltered": entry.unfiltered,
        "unscored_reasons": list_unscored_reasons(shown, with_scorers=access.reasons) if standing.provisional else [],
        "row": entry.place,
        "rival": entry.rival,
        "headline": headline,
        "details": [metric for metric in family.metrics.all if metric not in (*headline, *family.metrics.levels)],
        "level_entries": [(None, entry.summary)] if family.metrics.levels else [],
        "curves": family.metrics.curves,
        "curve_points": [
            (k, [curve.at(k) for curve in family.metrics.curves]) for k in range(1, entry.summary["trials"] + 1)
        ],
        "breakdown_columns": family.metrics.breakdown_columns,
        "breakdowns": entry.breakdowns,
    }


def _describe_attempts(request: HttpRequest, search: SubmissionSearch, access: Access) -> dict[str, Any]:
    """Describe the attempts that match: as a list of hits where those have places to open at, and else as a grid."""
    shown, query = search.submission, search.query
    family = shown.version.suite.family
    context = describe_hits(request, search) if query.has_places else _describe_grid(request, search)
    facet_values = list_facet_values(family, search.task_facets)
    return {
        **context,
        **describe_query(request, query, "show", *(facet.key for facet in facet_values)),
        "failures": describe_failures(shown, search.found) if access.verdicts else None,
        "part": family.metrics.summarise(search.outcomes)
        if query.facets and search.outcomes and access.verdicts
        else None,
        "attempt_filters": _count_by_filter(search, access),
        "filters": describe_filters(facet_values, query.facets),
        "filtered": bool(query.facets),
    }


def _describe_grid(request: HttpRequest, search: SubmissionSearch) -> dict[str, Any]:
    matches = {(outcome.task_id, outcome.trial) for outcome in search.matches}
    task_ids = {task_id for task_id, _ in matches}
    page = paginate(request, [group for key, group in group_by_task(search.outcomes).items() if key in task_ids])
    return {
        "page": page,
        "grid": [
            (row, [(cell, (row.task.key, cell.outcome.trial) in matches) for cell in row.cells])
            for row in build_grid(search.submission, [outcome for group in page for outcome in group])
        ],
        "trials": range(search.submission.version.trials),
    }


def _count_by_filter(search: SubmissionSearch, access: Access) -> list[tuple[AttemptFilter, int, int]]:
    """Return the values of `?show=` to offer, each with its count of matches, and of attempts whatever the search."""
    metrics = search.submission.version.suite.family.metrics
    offered = {*_ALWAYS_OFFERED, *(FILTER_BY_METRIC.get(metric.key) for metric in metrics.all)} - {"missing", "cut-off"}
    if "unconfirmed-claims" in offered and (not search.outcomes or find_claimed(search.outcomes) is not None):
        offered.add("false-claims")
    offered.discard("unconfirmed-claims")
    totals = [
        (show, sum(bool(show.matches(each, metrics.assumed_step_limit)) for each in search.outcomes))
        for show in ATTEMPT_FILTERS.values()
        if access.verdicts or not show.reads_verdicts
    ]
    return [
        (show, len(search.select(show)) if search.query.narrows_show else total, total)
        for show, total in totals
        if total or show == search.query.show or (access.verdicts and show.key in offered)
    ]
