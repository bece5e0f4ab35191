"""Finds the viewers' templates and routes, and renders their panels so that a broken viewer harms nothing else."""

import logging
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from django.db import Error as DatabaseError
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.template.loaders import filesystem

from evaluation.core.plugins import PluginError
from leaderboard.models import SuiteVersion
from leaderboard.viewers.base import VIEWERS, Panel

_logger = logging.getLogger(__name__)


class Loader(filesystem.Loader):
    """Loads templates from the folders of the installed viewers."""

    def get_dirs(self) -> list[str | Path]:
        return [viewer.templates for viewer in VIEWERS.values()]


def list_routes(name: str) -> list[Any]:
    """Return every viewer's `urlpatterns` or `api_urlpatterns`. A plugin whose routes fail to load is skipped."""
    routes: list[Any] = []
    for kind, viewer in VIEWERS.items():
        try:
            routes += getattr(import_module(viewer.urls), name, ()) if viewer.urls else ()
        except Exception:
            if kind in VIEWERS.built_in:
                raise
            _logger.exception("The routes of the viewer %s cannot be loaded", kind)
    return routes


def render_attempt(request: HttpRequest, version: SuiteVersion, context: Mapping[str, Any]) -> str:
    """Return an attempt's page: its viewer's, or else the base page with the reason why."""
    kind = version.suite.family.evidence_kind
    try:
        page = _render(request, kind, VIEWERS[kind].attempt, context, {"replay": context["replay"]})
        problem = ""
    except PluginError:
        page = None
        problem = _explain_failure(kind)
    return page or render_to_string("attempts/base.html", {**context, "viewer_problem": problem}, request)


def render_panel(
    request: HttpRequest, version: SuiteVersion, name: str, context: Mapping[str, Any], arguments: Mapping[str, Any]
) -> str:
    """Return one of a viewer's optional panels, a notice if it fails, or "" if there is none."""
    kind = version.suite.family.evidence_kind
    panel = getattr(VIEWERS.get(kind), name, None)
    try:
        return (panel and _render(request, kind, panel, context, arguments)) or ""
    except PluginError:
        return render_to_string("attempts/_viewer_problem.html", {"viewer_problem": _explain_failure(kind)})


def _render(
    request: HttpRequest, kind: str, panel: Panel, context: Mapping[str, Any], arguments: Mapping[str, Any]
) -> str | None:
    """Render a panel, or return None if it has nothing to show.

    Raise `PluginError` if a plugin's panel fails. An outage or a damaged file is left to the site's own pages.
    """
    try:
        extra = panel.describe(request, **arguments)
        return None if extra is None else render_to_string(panel.template, {**context, **arguments, **extra}, request)
    except (DatabaseError, OSError):
        raise
    except Exception as error:
        if kind in VIEWERS.built_in:
            raise
        _logger.exception("The viewer %s failed to show %s", kind, panel.template)
        raise PluginError(f"The viewer {kind} failed") from error


def _explain_failure(kind: str) -> str:
    """Return a message for the public. The cause, which may name files on the server, is only logged."""
    if kind in VIEWERS.names:
        return f"The viewer for {kind} evidence is not working, so that is not shown. The site's log has the cause."
    return f"No viewer for {kind} evidence is installed, so that is not shown."
