"""Holds what pages share: view decorators, the confirmation page, paging, and the context of filters."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from evaluation.core.errors import InputError
from evaluation.family import Facet
from leaderboard.boards.selectors.boards import Board
from leaderboard.losses import Loss
from leaderboard.permissions import require_permissions
from leaderboard.suites.selectors.versions import Filters
from leaderboard.visibility import find_access, identify
from leaderboard.web.parameters import read_filters
from leaderboard.web.sessions import View, find_form_page, signed_in_view

PAGE_SIZE = 100
BOARD_PAGE_SIZE = 20  # of entries


def page_view(view: View) -> View:
    """Make a view read-only, and have it answer an InputError with a 400 page that explains it.

    It gets only the parameters that `queries.py` lists. What it sends a visitor is cached, unless it is `never_cache`.
    """

    @require_safe
    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
        try:
            return view(request, **route)
        except InputError as error:
            return render(request, "400.html", {"problem": str(error)}, status=400)

    vars(respond)["is_read_only"] = True
    return respond


def is_read_only(view: Callable[..., Any]) -> bool:
    return hasattr(view, "is_read_only")


def action_view(view: View) -> View:
    """Make a view require a signed-in POST, and show an InputError on the page that the request came from."""
    guarded = require_POST(_show_refusals(view))
    vars(guarded)["is_action"] = True
    return guarded


def confirmed_view(view: View) -> View:
    """Decorate an action that loses something, as `action_view` does, but allow GET too.

    The view should answer a GET with `confirm`, after the same checks as for its POST.
    """
    return require_http_methods(["GET", "HEAD", "POST"])(_show_refusals(view))


def confirm(
    request: HttpRequest, question: str, losses: list[Loss], button: str, back: str, **fields: str
) -> HttpResponse:
    """Render the page that lists what an action would lose. Its form posts `fields` to the same URL."""
    context = {"question": question, "losses": losses, "button": button, "back": back, "fields": fields}
    return render(request, "web/confirm.html", context | {"can_act": not any(loss.refusal for loss in losses)})


def _show_refusals(view: View) -> View:
    @signed_in_view
    @never_cache
    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
        try:
            return view(request, **route)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(find_form_page(request))

    return respond


def staff_view(*permissions: str) -> Callable[[View], View]:
    """Restrict a view to staff who hold these permissions. Users who are not staff get a 404."""

    def guard(view: View) -> View:
        @signed_in_view
        @never_cache
        @wraps(view)
        def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
            if not request.user.is_staff:
                raise Http404("For staff")
            require_permissions(request.user, *permissions)
            return view(request, **route)

        return respond

    return guard


def signed_in_user(request: HttpRequest) -> User:
    """Return the request's user, in a view that is behind `signed_in_view`."""
    assert isinstance(request.user, User)
    return request.user


def paginate(
    request: HttpRequest, items: Sequence[Any] | QuerySet, parameter: str = "page", size: int = PAGE_SIZE
) -> Page:
    return Paginator(items, size).get_page(request.GET.get(parameter))


def describe_filters(facet_values: dict[Facet, list[str]], filters: Filters) -> list[dict[str, Any]]:
    return [
        {"facet": facet, "options": values, "chosen": filters.get(facet.key, [])}
        for facet, values in facet_values.items()
    ]


def describe_board_filters(request: HttpRequest, board: Board) -> dict[str, Any]:
    suite = board.version.suite
    filters = read_filters(suite.family, request.GET)
    offered = find_access(identify(request), suite).verdicts
    return {"filters": describe_filters(board.facet_values, filters) if offered else [], "filtered": bool(filters)}
