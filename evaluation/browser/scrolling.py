"""Scrolls by the part of a pane that can be seen, so that no row passes unseen."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaluation.browser.aiming import aim
from evaluation.browser.elements import Control
from evaluation.browser.frames import Point, View
from evaluation.browser.tabs import Tab

_LARGEST_OVERLAP = 100
_STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


@dataclass(frozen=True)
class _Band:
    """Holds the stretch of a pane that no bar covers, and how far the pane is scrolled, in its frame's pixels."""

    start: float
    end: float
    offset: float

    @property
    def overlap(self) -> float:
        return min(_LARGEST_OVERLAP, (self.end - self.start) / 5)


async def scroll(tab: Tab, main: View, point: Point, direction: str, others: Sequence[Control] = ()) -> int | None:
    """Turn the wheel at a point, and return the pane's new offset, or None if no pane moved.

    If nothing there can move that way, the largest of the `others` that can is scrolled instead.
    """
    target = await aim(main, "aimAtPoint", *point)
    view, can_move = await _choose_pane(target.view, direction)
    if not can_move and (fitting := [pane for pane in others if direction in pane.more]):
        point = max(fitting, key=lambda pane: (pane.box[2] - pane.box[0]) * (pane.box[3] - pane.box[1])).point
        target = await aim(main, "aimAtPoint", *point)
        view, _ = await _choose_pane(target.view, direction)

    if (facts := target.facts).takes_wheel:
        point = (facts.box[0] - 2 if facts.box[0] >= 2 else facts.box[2] + 2, point[1])

    async def turn(distance: float) -> _Band:
        await tab.page.mouse.wheel(*(step * round(distance) for step in _STEPS[direction]))
        await view.call("awaitScroll")
        return _Band(**await view.call("measurePane", direction))

    await tab.page.mouse.move(*point)
    before = _Band(**await view.call("measurePane", direction))
    after = await turn(before.end - before.start - before.overlap)
    # A bar may have appeared meanwhile, over rows that were not yet in view.
    unseen = after.start - before.end if direction in ("down", "right") else before.start - after.end
    if (
        excess := unseen + abs(after.offset - before.offset) + before.overlap / 2
    ) > 0 and after.offset != before.offset:
        after = await turn(-min(excess + before.overlap / 2, abs(after.offset - before.offset) / 2))
    return round(after.offset) if after.offset != before.offset else None


async def _choose_pane(innermost: View, direction: str) -> tuple[View, bool]:
    """Return the first frame from the target's outwards in which a pane can move, and True. Else that one and False."""
    view: View | None = innermost
    while view:
        if await view.call("choosePane", direction):
            return view, True
        view = view.parent
    return innermost, False
