"""What a request gets when a service or a stored file fails it, or no database could store its text."""

import logging

from django.db import DataError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from leaderboard.errors import DamagedBlobError

logger = logging.getLogger(__name__)

_DOWN = "The site cannot reach its database or files just now. Nothing was lost: try again shortly."
_LOST = "A file that this needs is not in the site's store. Its maintainers can look for it with webbench doctor."
_UNSTORABLE = "The request holds a character or a length that cannot be stored."


class ExplainOutages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return explain_outage(request, error)


def explain_outage(request: HttpRequest, error: Exception) -> HttpResponse | None:
    if isinstance(error, DamagedBlobError):
        return _explain_damage(request, error)
    if isinstance(error, DataError):
        problem, status, template = _UNSTORABLE, 400, "400.html"
    elif isinstance(error, FileNotFoundError):
        problem, status, template = _LOST, 500, "503.html"
        logger.error("A stored file is absent", exc_info=error)
    elif isinstance(error, OperationalError | InterfaceError | OSError) or type(error).__module__ == "redis.exceptions":
        problem, status, template = _DOWN, 503, "503.html"
        logger.error("A request met an outage", exc_info=error)
    else:
        return None
    headers = {"Retry-After": "5"} if status == 503 else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": problem}, status=status, headers=headers)
    # With no request, so that rendering asks the database nothing.
    return HttpResponse(render_to_string(template, {"problem": problem}), status=status, headers=headers)


def _explain_damage(request: HttpRequest, error: DamagedBlobError) -> HttpResponse:
    """With no Retry-After, since waiting repairs nothing."""
    logger.error("The blob %s is %s", error.sha256, "missing" if error.missing else "damaged")
    headers = {"Cache-Control": "no-store"}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": str(error), "code": "damaged_file"}, status=503, headers=headers)
    return HttpResponse(render_to_string("damaged.html", {"error": error}, request), status=503, headers=headers)
