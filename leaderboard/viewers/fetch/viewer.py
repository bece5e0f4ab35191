"""The viewer of fetched responses."""

from pathlib import Path
from typing import Any

from django.http import HttpRequest

from evaluation.analysis.comparison import cut_at_parting
from evaluation.kinds.fetch import FETCH_KIND
from leaderboard.attempts.selectors.replays import Replay
from leaderboard.viewers.base import Panel, Viewer
from leaderboard.viewers.fetch.api import RetrievalSerializer
from leaderboard.viewers.fetch.selectors import open_response

_SHARED_CHARACTERS = 300
_OWN_CHARACTERS = 3000


def _describe_attempt(_request: HttpRequest, replay: Replay) -> dict[str, Any] | None:
    response = open_response(replay)
    return {"response": response} if response else None


def _describe_difference(_request: HttpRequest, first: Replay, second: Replay) -> dict[str, Any] | None:
    """Return the text just before two responses first differ, and how each goes on."""
    ours, theirs = (FETCH_KIND.read(each.evidence) for each in (first, second))
    if ours is None or theirs is None:
        return None
    shared, own, other = cut_at_parting(ours.last.text, theirs.last.text, _SHARED_CHARACTERS, _OWN_CHARACTERS)
    return {"shared_text": shared, "own_text": own, "other_text": other}


VIEWER = Viewer(
    templates=Path(__file__).parent / "templates",
    attempt=Panel("fetch/attempt.html", _describe_attempt),
    side=Panel("fetch/_side.html", lambda request, replay, other: _describe_difference(request, replay, other)),
    comparison=Panel("fetch/_comparison.html", _describe_difference),
    urls="leaderboard.viewers.fetch.urls",
    api_fields={
        "retrieval": RetrievalSerializer(
            source="evidence.payloads.fetch", allow_null=True, help_text="For text and files."
        )
    },
)
