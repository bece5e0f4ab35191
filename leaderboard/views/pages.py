"""What every page shares."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from evaluation.families.base import Facet
from evaluation.problems import InputError
from leaderboard.selectors.suites import Filters

Item = TypeVar("Item")

PAGE_SIZE = 100


def page_view(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """A read-only page, which explains a parameter that it cannot use."""

    @require_safe
    @wraps(view)
    def respond(request: HttpRequest, **route: Any) -> HttpResponseBase:
        try:
            return view(request, **route)
        except InputError as error:
            return render(request, "400.html", {"problem": str(error)}, status=400)

    return respond


def paginate(request: HttpRequest, items: Sequence[Item]) -> Page:
    return Paginator(items, PAGE_SIZE).get_page(request.GET.get("page"))


def describe_filters(facet_values: dict[Facet, list[str]], filters: Filters) -> list[dict[str, Any]]:
    return [
        {"facet": facet, "options": values, "chosen": filters.get(facet.key, [])}
        for facet, values in facet_values.items()
    ]
