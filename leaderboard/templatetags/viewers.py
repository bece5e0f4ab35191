"""The template tag with which a shared page includes a panel of its suite's viewer."""

from typing import Any

from django import template

from leaderboard.models import SuiteVersion
from leaderboard.viewers.rendering import render_panel

register = template.Library()


@register.simple_tag(takes_context=True)
def viewer_panel(context: Any, version: SuiteVersion, name: str, **arguments: Any) -> str:
    """Render the panel that has this name in `Viewer`, with the page's context and these arguments."""
    return render_panel(context.request, version, name, context.flatten(), arguments)
