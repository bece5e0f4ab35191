from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request

from evaluation.core.limits import MIB, format_size
from leaderboard.tokens import TeamTokenAuthentication

FORM_BYTES = MIB  # what a request may hold besides its file
# In the WSGI environment: the server has read only the headers. It reads the body if it is answered with 100.
BODY_IS_PENDING = "webbench.body_is_pending"

Responder = Callable[[HttpRequest], HttpResponse]


def refuse_large_requests(get_response: Responder) -> Responder:
    """Refuse by the stated length. Django would write a whole multipart body to disk before any view saw it."""

    def respond(request: HttpRequest) -> HttpResponse:
        stated = request.headers.get("Content-Length", "")
        size_bytes = int(stated[:20]) if stated.isdecimal() else 0
        if size_bytes <= FORM_BYTES:
            return get_response(request)
        # The API checks its token before it reads a body.
        in_api = request.path.startswith("/api/")
        limit = settings.MAX_UPLOAD_BYTES if in_api or request.user.is_authenticated else 0
        if size_bytes <= limit + FORM_BYTES:
            return _answer_preflight(request) if request.META.get(BODY_IS_PENDING) else get_response(request)
        problem = f"The request is over this site's limit of {format_size(limit)}." if limit else "Sign in to upload."
        if in_api:
            return JsonResponse({"detail": problem}, status=413)
        return render(request, "400.html", {"problem": problem}, status=413)

    return respond


def _answer_preflight(request: HttpRequest) -> HttpResponse:
    """Only someone who is signed in, or has a token, may have the server store a large body."""
    try:
        if request.user.is_authenticated or TeamTokenAuthentication().authenticate(Request(request)):
            return HttpResponse(status=100)
        problem = str(NotAuthenticated.default_detail)
    except AuthenticationFailed as error:
        problem = str(error.detail)
    return JsonResponse({"detail": problem}, status=401, headers={"WWW-Authenticate": "Token"})
