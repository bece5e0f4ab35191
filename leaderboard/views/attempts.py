from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control

from evaluation.limits import MAX_FRAMES
from leaderboard.models import Artifact, Attempt
from leaderboard.parameters import parse_number
from leaderboard.selectors.replays import Slide, open_replay, read_exchanges, read_logs
from leaderboard.selectors.tasks import list_entries, read_task_results
from leaderboard.selectors.visibility import Reader, find_submission_access, identify, visible_attempts
from leaderboard.storage.frames import find_frame
from leaderboard.views.pages import page_view

_OTHER_AGENTS = 10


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


@page_view
@cache_control(private=True, max_age=365 * 24 * 3600, immutable=True)  # the address names the content
def frame(request: HttpRequest, pk: int, sha256: str, frame: int, thumbnail: bool = False) -> FileResponse:
    reader = identify(request)
    attempt = _find_attempt(reader, pk)
    shown = find_submission_access(reader, attempt.submission).artifacts(attempt)
    owned = shown.filter(kind=Artifact.Kind.IMAGE, sha256=sha256).exists()
    path = find_frame(sha256, frame, thumbnail=thumbnail) if owned and frame < MAX_FRAMES else None
    if path is None:
        raise Http404("No such frame")
    return FileResponse(path.open("rb"), content_type="image/jpeg")
