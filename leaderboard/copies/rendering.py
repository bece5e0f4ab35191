"""Calls the site's own views in this process, with a request that tells templates that the page is a copy."""

from urllib.parse import unquote, urlsplit

from django.contrib.auth.models import AnonymousUser
from django.http import Http404, HttpRequest, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.template.response import SimpleTemplateResponse
from django.urls import resolve

from leaderboard.visibility import Copy

HOST = "copy.webbench.invalid"  # of the absolute URLs that views write, until they are replaced
ORIGIN = f"http://{HOST}"


class _CopyRequest(HttpRequest):
    def __init__(self, url: str, copy: Copy) -> None:
        super().__init__()
        parts = urlsplit(url)
        self.method = "GET"
        self.path = self.path_info = unquote(parts.path)
        self.META["QUERY_STRING"] = parts.query
        self.GET = QueryDict(parts.query)
        self.user = AnonymousUser()  # so that no page offers an action
        self.copy = copy

    def get_host(self) -> str:
        return HOST


def make_request(url: str, copy: Copy) -> HttpRequest:
    return _CopyRequest(url, copy)


def fetch(url: str, copy: Copy) -> HttpResponseBase:
    request = make_request(url, copy)
    request.resolver_match = match = resolve(request.path)
    try:
        response: HttpResponseBase = match.func(request, *match.args, **match.kwargs)
    except Http404:
        return render(request, "404.html", status=404)
    return response.render() if isinstance(response, SimpleTemplateResponse) else response


def read_body(response: HttpResponseBase) -> bytes:
    try:
        return bytes(response.getvalue())
    finally:
        release(response)


def release(response: HttpResponseBase) -> None:
    """Close a response's file. Its own `close` would also close the database's connection."""
    for close in response._resource_closers:  # type: ignore[attr-defined]
        close()
