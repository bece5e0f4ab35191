from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from evaluation.limits import MIB, format_size

_FORM_BYTES = MIB  # what a request may hold besides its file

Responder = Callable[[HttpRequest], HttpResponse]


def refuse_large_requests(get_response: Responder) -> Responder:
    """Refuse by the stated length. Django would write a whole multipart body to disk before any view saw it."""

    def respond(request: HttpRequest) -> HttpResponse:
        stated = request.headers.get("Content-Length", "")
        size_bytes = int(stated[:20]) if stated.isdecimal() else 0
        if size_bytes <= _FORM_BYTES:
            return get_response(request)
        # The API checks its token before it reads a body.
        in_api = request.path.startswith("/api/")
        limit = settings.MAX_UPLOAD_BYTES if in_api or request.user.is_authenticated else 0
        if size_bytes <= limit + _FORM_BYTES:
            return get_response(request)
        problem = f"The request is over this site's limit of {format_size(limit)}." if limit else "Sign in to upload."
        if in_api:
            return JsonResponse({"detail": problem}, status=413)
        return render(request, "400.html", {"problem": problem}, status=413)

    return respond
