"""Answers a form that is sent after its session has ended, and leads back to the page that it was on."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import Resolver404, resolve, reverse
from django.utils.http import url_has_allowed_host_and_scheme

View = Callable[..., HttpResponseBase]

_SIGNED_OUT = "You had been signed out, so nothing was done. Sign in, and try again."


def _takes_get(path: str) -> bool:
    try:
        return not hasattr(resolve(path).func, "is_action")
    except Resolver404:
        return False


def find_form_page(request: HttpRequest) -> str:
    """Return the page that a form was sent from. With no Referer, that is the nearest page above its action."""
    referer = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(referer, {request.get_host()}) and _takes_get(urlsplit(referer).path):
        return urlunsplit(urlsplit(referer)._replace(scheme="", netloc=""))
    path = request.path
    while path and not _takes_get(path):
        path = "".join(path[:-1].rpartition("/")[:2])
    return path or reverse("home")


def signed_in_view(view: View) -> View:
    """Send a visitor to sign in. Unlike `login_required`, it then returns them to a form's page, not to its action."""

    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
        if request.user.is_authenticated:
            return view(request, **route)
        if request.method != "POST":
            return redirect_to_login(request.get_full_path())
        messages.warning(request, _SIGNED_OUT)
        return redirect_to_login(find_form_page(request))

    return respond


def explain_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Refuse a form whose token is stale, as it is once its user has signed out or signed in again."""
    back = find_form_page(request)
    context = {"back": back, "needs_sign_in": not (request.user.is_authenticated or back.startswith("/accounts/"))}
    return render(request, "web/expired.html", context, status=403)
