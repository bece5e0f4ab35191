"""Handles requests that bypass the TLS proxy, and so lack its X-Forwarded-Proto header."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from leaderboard.web.middleware import Responder


def admit_direct_requests(get_response: Responder) -> Responder:
    """Return middleware that treats a request without X-Forwarded-Proto as HTTPS.

    Health checks, metrics scrapers and local scripts bypass the TLS proxy. A redirect to HTTPS would make them fail, or
    send them the long way round.
    """

    def respond(request: HttpRequest) -> HttpResponse:
        if settings.SECURE_SSL_REDIRECT and "HTTP_X_FORWARDED_PROTO" not in request.META:
            request.META.update(HTTP_X_FORWARDED_PROTO="https", HTTP_HOST=urlsplit(settings.SITE_URL).netloc)
        return get_response(request)

    return respond
