from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render

from evaluation.core.limits import MAX_FRAMES
from evaluation.stats.failures import find_cause
from leaderboard.attempts.selectors.network import count_traffic
from leaderboard.attempts.selectors.players import Player, StepLabels, arrange_player, list_positions, read_step_labels
from leaderboard.attempts.selectors.replays import (
    STILL_TYPES,
    Replay,
    find_file,
    list_private_logs,
    open_replay,
    read_exchanges,
    read_logs,
)
from leaderboard.models import Artifact, Attempt
from leaderboard.reviews.selectors import find_contest, list_judged
from leaderboard.scoring.selectors.judgements import find_judged, list_history, may_see_judgement
from leaderboard.storage.blobs import open_blob
from leaderboard.storage.frames import find_frame
from leaderboard.submissions.selectors.downloads import plan_attempt_archive
from leaderboard.suites.selectors.tasks import list_entries, read_task_results
from leaderboard.templatetags.figures import status_word
from leaderboard.viewers.rendering import render_attempt
from leaderboard.visibility import (
    Access,
    Copy,
    Requester,
    find_copy,
    find_submission_access,
    identify,
    identify_for_marks,
    is_insider,
    visible_attempts,
)
from leaderboard.web.files import attach_download, serve_file
from leaderboard.web.pages import page_view
from leaderboard.web.parameters import parse_number

_OTHER_AGENTS = 10


def open_attempt(request: HttpRequest, pk: int) -> tuple[Attempt, Access]:
    return _open_for_copy(copy, pk) if (copy := find_copy(request)) else _open(identify(request), pk)


def _open(reader: Requester, pk: int) -> tuple[Attempt, Access]:
    related = ("task", "submission__team", "submission__version__suite", "submission__version__scorer")
    attempt = get_object_or_404(visible_attempts(reader).select_related(None).select_related(*related), pk=pk)
    attempt.task.version = attempt.submission.version
    return attempt, find_submission_access(reader, attempt.submission)


def _open_for_copy(copy: Copy, pk: int) -> tuple[Attempt, Access]:
    """Open an attempt once for all of its pictures and panels, which a copy reads one after another."""
    if pk not in copy.attempts:
        copy.attempts[pk] = _open(copy.reader, pk)
    opened: tuple[Attempt, Access] = copy.attempts[pk]
    return opened


def describe_player(
    request: HttpRequest,
    shown: Replay,
    first_step: int = 1,
    parameter: str = "step",
    *,
    labelled: bool = False,
    paged: bool = False,
) -> dict[str, Any]:
    """Return the context of `attempts/_player.html`.

    If it is `labelled`, it shows findings, tags and notes. If it is `paged`, its script asks this URL for other steps.
    """
    current = min(parse_number(request.GET.get(parameter, "")) or first_step, len(shown.slides) or 1)
    has_network = shown.access.network and shown.attempt.request_count is not None
    traffic = count_traffic(shown.attempt, shown.access) if has_network and shown.slides else {}
    kept = [(name, value) for name, values in request.GET.lists() if name != parameter for value in values]
    step_url = f"?{urlencode([*kept, (parameter, '')])}"
    labels = read_step_labels(identify_for_marks(request), shown.attempt) if labelled and shown.slides else StepLabels()
    positions = list_positions(shown.slides, traffic, labels)
    return {
        "replay": shown,
        "access": shown.access,
        "attempt": shown.attempt,
        "slides": shown.slides,
        "player": arrange_player(positions, current, parameter, step_url, paged=paged),
        "current": current,
        "with_annotations": labelled,
        "has_network": has_network,
        "has_marks": any(slide.drawings for slide in shown.slides),
        "is_last_page": bool(shown.evidence.ending and shown.evidence.final_url),
    }


@page_view
def replay(request: HttpRequest, pk: int) -> HttpResponse:
    (attempt, access) = open_attempt(request, pk)
    reader = identify(request)
    submission = attempt.submission
    shown = open_replay(attempt, access)
    others = [entry for entry in list_entries(attempt.task) if entry != submission.pk]
    own, *rivals = read_task_results(reader, attempt.task, [submission.pk, *others[:_OTHER_AGENTS]])
    is_inside = is_insider(reader, submission) and not find_copy(request)
    context = {
        "task": attempt.task,
        "submission": submission,
        "version": submission.version,
        "own": own,
        "rivals": rivals,
        "insider": is_inside,
        "contest": find_contest(reader, attempt) if is_inside else None,
        "own_team": submission.team_id in reader.team_ids and not find_copy(request),
        "can_contest": access.verdicts and list_judged(submission.version.scorer).filter(attempt=attempt).exists(),
        "judged": find_judged(attempt) if may_see_judgement(attempt, access) else None,
        "history": list_history(attempt, access),
        "cause": find_cause(shown.outcome, submission.version.suite.family.metrics.assumed_step_limit),
        "leads_with_player": bool(shown.slides) and shown.payload is None,
    }
    player = describe_player(request, shown, labelled=True, paged=not find_copy(request))
    context["preview"] = _describe_preview(shown, player["player"])
    return HttpResponse(render_attempt(request, submission.version, player | context))


def _describe_preview(shown: Replay, player: Player) -> dict[str, str]:
    """Return what a link to this step of the replay shows elsewhere."""
    attempt = shown.attempt
    title = f"{attempt.submission.agent}: {attempt.task.title}"
    verdict = f"Verdict: {status_word(shown.outcome.status)}." if shown.access.verdicts else ""
    if not shown.slides:
        return {"title": title, "description": verdict}
    slide, seen = player.shown.slide, player.shown.seen
    description = f"{verdict} Step {slide.number} of {player.count}: {slide.caption}. {slide.gist}".strip()
    return {"title": title, "description": description, "image": seen.picture.url if seen and seen.picture else ""}


@page_view
def messages(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    attempt, access = open_attempt(request, pk)
    exchanges = read_exchanges(attempt, access, number)
    if exchanges is None:
        raise Http404("No such step")
    return render(
        request,
        "attempts/messages.html",
        {"attempt": attempt, "access": access, "number": number, "exchanges": exchanges},
    )


@page_view
def logs(request: HttpRequest, pk: int) -> HttpResponse:
    attempt, access = open_attempt(request, pk)
    may_lack = not access.transcripts or list_private_logs(attempt, access) != ()
    return render(
        request, "attempts/logs.html", {"attempt": attempt, "logs": read_logs(attempt, access), "may_lack": may_lack}
    )


def _find_image(request: HttpRequest, pk: int, sha256: str) -> Artifact:
    found = find_file(*open_attempt(request, pk), Artifact.Kind.IMAGE, sha256)
    if found is None:
        raise Http404("No such image")
    return found


@page_view
def image(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    found = _find_image(request, pk, sha256)
    media_type = found.media_type if found.media_type in STILL_TYPES else "image/webp"
    return serve_file(request, sha256, partial(open_blob, sha256), media_type)


@page_view
def frame(request: HttpRequest, pk: int, sha256: str, frame: int, thumbnail: bool = False) -> HttpResponseBase:
    _find_image(request, pk, sha256)
    path = find_frame(sha256, frame, thumbnail=thumbnail) if frame < MAX_FRAMES else None
    if path is None:
        raise Http404("No such frame")
    return serve_file(request, f"{sha256}-{path.stem}", lambda: path.open("rb"), "image/jpeg")


@page_view
def file(request: HttpRequest, pk: int, sha256: str) -> HttpResponseBase:
    """Serve one of a payload's files as a download, so that a browser never runs it."""
    if find_file(*open_attempt(request, pk), Artifact.Kind.FILE, sha256) is None:
        raise Http404("No such file")
    return serve_file(request, sha256, partial(open_blob, sha256), "application/octet-stream", sha256)


@page_view
def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    return attach_download(request, plan_attempt_archive(*open_attempt(request, pk)), f"attempt-{pk}.zip")
