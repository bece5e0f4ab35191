"""The viewer of a question about a screenshot."""

from pathlib import Path
from typing import Any

from django.http import HttpRequest

from leaderboard.attempts.selectors.replays import Replay
from leaderboard.models import Task
from leaderboard.viewers.base import Panel, Viewer
from leaderboard.viewers.visual.selectors import show_task
from leaderboard.visibility import Access


def _describe_reply(_request: HttpRequest, replay: Replay, **_others: Replay) -> dict[str, Any] | None:
    shown = show_task(replay.attempt.task, replay.access, replay.evidence)
    return {"shown": shown} if shown else None


def _describe_task(_request: HttpRequest, task: Task, access: Access) -> dict[str, Any] | None:
    shown = show_task(task, access)
    return {"shown": shown} if shown else None


VIEWER = Viewer(
    templates=Path(__file__).parent / "templates",
    attempt=Panel("visual/attempt.html", _describe_reply),
    side=Panel("visual/_side.html", _describe_reply),
    task=Panel("visual/_question.html", _describe_task),
    submission=Panel("visual/_gallery_link.html"),
    urls="leaderboard.viewers.visual.urls",
)
