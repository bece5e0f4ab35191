from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control

from evaluation.limits import MAX_FRAMES
from leaderboard.models import Artifact, Attempt
from leaderboard.parameters import parse_number
from leaderboard.selectors.replays import STILL_TYPES, Slide, open_replay, read_exchanges, read_logs
from leaderboard.selectors.tasks import list_entries, read_task_results
from leaderboard.selectors.visibility import Reader, find_submission_access, identify, visible_attempts
from leaderboard.storage.blobs import open_blob
from leaderboard.storage.frames import find_frame
from leaderboard.views.pages import page_view

_OTHER_AGENTS = 10
_cache_for_good = cache_control(private=True, max_age=365 * 24 * 3600, immutable=True)  # the address names the content


def _find_attempt(reader: Reader, pk: int) -> Attempt:
    return get_object_or_404(visible_attempts(reader), pk=pk)


@page_view
def replay(request: HttpRequest, pk: int) -> HttpResponse:
    reader = identify(request)
    attempt = _find_attempt(reader, pk)
    submission = attempt.submission
    access = find_submission_access(reader, submission)
    shown = open_replay(attempt, access)
    others = [entry for entry in list_entries(attempt.task) if entry != submission]
    own, *rivals = read_task_results(reader, attempt.task, [submission, *others[:_OTHER_AGENTS]])
    step = parse_number(request.GET.get("step", ""))
    context = {
        "replay": shown,
        "access": access,
        "attempt": attempt,
        "task": attempt.task,
        "submission": submission,
        "version": submission.version,
        "slides": _with_last_seen(shown.slides),
        "current": 1 if step is None else min(max(step, 1), len(shown.slides)),
        "has_network": access.network and attempt.request_count is not None,
        "has_marks": any(slide.drawings for slide in shown.slides),
        "is_last_page": bool(shown.evidence.ending and shown.evidence.final_url),
        "own": own,
        "rivals": rivals,
    }
    return render(request, "replay.html", context)


def _with_last_seen(slides: list[Slide]) -> list[tuple[Slide, Slide | None]]:
    """Pair each slide with the latest one, itself included, that has a screenshot."""
    pairs, seen = [], None
    for slide in slides:
        seen = slide if slide.picture else seen
        pairs.append((slide, seen))
    return pairs


@page_view
def messages(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    attempt = _find_attempt(identify(request), pk)
    exchanges = read_exchanges(attempt, number)
    if exchanges is None:
        raise Http404("No such step")
    return render(request, "messages.html", {"attempt": attempt, "number": number, "exchanges": exchanges})


@page_view
def logs(request: HttpRequest, pk: int) -> HttpResponse:
    attempt = _find_attempt(identify(request), pk)
    return render(request, "logs.html", {"attempt": attempt, "logs": read_logs(attempt)})


def _find_image(request: HttpRequest, pk: int, sha256: str) -> Artifact:
    reader = identify(request)
    attempt = _find_attempt(reader, pk)
    shown = find_submission_access(reader, attempt.submission).artifacts(attempt)
    found = shown.filter(kind=Artifact.Kind.IMAGE, sha256=sha256).first()
    if found is None:
        raise Http404("No such image")
    return found


@page_view
@_cache_for_good
def image(request: HttpRequest, pk: int, sha256: str) -> FileResponse:
    found = _find_image(request, pk, sha256)
    media_type = found.media_type if found.media_type in STILL_TYPES else "image/webp"
    return FileResponse(open_blob(sha256), content_type=media_type)


@page_view
@_cache_for_good
def frame(request: HttpRequest, pk: int, sha256: str, frame: int, thumbnail: bool = False) -> FileResponse:
    _find_image(request, pk, sha256)
    path = find_frame(sha256, frame, thumbnail=thumbnail) if frame < MAX_FRAMES else None
    if path is None:
        raise Http404("No such frame")
    return FileResponse(path.open("rb"), content_type="image/jpeg")
