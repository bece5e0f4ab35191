"""Template filters for link previews and things to paste."""

from django import template
from django.http import HttpRequest

from leaderboard.boards.selectors.labels import describe_score, list_caveats
from leaderboard.visibility import find_copy

register = template.Library()

register.filter("describe_score", describe_score)
register.filter("caveats", list_caveats)


@register.filter
def absolute(url: str, request: HttpRequest) -> str:
    return request.build_absolute_uri(url)


@register.filter
def has_url(request: HttpRequest) -> bool:
    """Return whether absolute URLs can be written, which in a copy they can only if it was told where it will be."""
    return (copy := find_copy(request)) is None or bool(copy.base_url)
