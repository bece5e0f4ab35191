"""Requests that reach a site behind a TLS proxy without the proxy's word on how they came."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from leaderboard.web.middleware import Responder


def admit_direct_requests(get_response: Responder) -> Responder:
    """Health checks, scrapers and local scripts come straight here. Sent on to HTTPS, they would fail or go round."""

    def respond(request: HttpRequest) -> HttpResponse:
        if settings.SECURE_SSL_REDIRECT and "HTTP_X_FORWARDED_PROTO" not in request.META:
            request.META.update(HTTP_X_FORWARDED_PROTO="https", HTTP_HOST=urlsplit(settings.SITE_URL).netloc)
        return get_response(request)

    return respond
