"""The viewer of trajectories. Any attempt can have steps and requests, so the base page does most of its work."""

from pathlib import Path

from leaderboard.viewers.base import Panel, Viewer

VIEWER = Viewer(templates=Path(__file__).parent / "templates", attempt=Panel("trajectory/attempt.html"))
