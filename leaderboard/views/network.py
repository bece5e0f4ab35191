from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from evaluation.har import write_har
from evaluation.traffic import Capture
from leaderboard import parameters
from leaderboard.models import Attempt
from leaderboard.selectors import network
from leaderboard.selectors.visibility import find_submission_access, identify, visible_attempts
from leaderboard.views.pages import page_view, paginate


def _open(request: HttpRequest, pk: int) -> tuple[Attempt, Capture]:
    reader = identify(request)
    attempt = get_object_or_404(visible_attempts(reader), pk=pk)
    capture = network.read_capture(attempt, find_submission_access(reader, attempt.submission))
    if capture is None:
        raise Http404("No network capture")
    return attempt, capture


@page_view
def panel(request: HttpRequest, pk: int) -> HttpResponse:
    attempt, capture = _open(request, pk)
    wanted = parameters.read_request_filter(request.GET)
    page = paginate(request, network.select_requests(capture, wanted))
    context = {
        "attempt": attempt,
        "capture": capture,
        "wanted": wanted,
        "page": page,
        "waterfall": network.lay_out(list(page)),
        "steps": sorted(
            {step for step in (wanted.step, *(each.step for each in capture.requests)) if step is not None}
        ),
        "types": {key: label for key, (label, _) in network.TYPES.items()},
        "statuses": network.STATUSES,
    }
    return render(request, "network.html", context)


@page_view
def one_request(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    attempt, capture = _open(request, pk)
    if not 1 <= number <= len(capture.requests):
        raise Http404("No such request")
    shown = capture.requests[number - 1]
    context = {
        "attempt": attempt,
        "number": number,
        "shown": shown,
        "sides": [
            ("Request", shown.headers.items(), network.format_body(shown.body, shown.headers)),
            (
                "Response",
                shown.response_headers.items(),
                network.format_body(shown.response_body, shown.response_headers),
            ),
        ],
    }
    return render(request, "request.html", context)


@page_view
def har(request: HttpRequest, pk: int) -> HttpResponse:
    disposition = {"Content-Disposition": f'attachment; filename="attempt-{pk}.har"'}
    return JsonResponse(write_har(_open(request, pk)[1]), headers=disposition)
