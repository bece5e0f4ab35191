"""Goes from a tab into its frames, of any origin, and works out how each lies on the screen."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

from playwright.async_api import Error, Page
from pydantic import BaseModel

from evaluation.browser.tabs import Tab
from evaluation.browser.worlds import World, Worlds, WorldScriptError

FRAME_TIMEOUT_S = 5  # This applies to embedded frames only, since an advert may never answer.

T = TypeVar("T")
Box = tuple[float, float, float, float]
Point = tuple[float, float]


class FrameReport(BaseModel):
    """Holds what a frame's script says of an element that embeds another frame. Boxes are on the screen."""

    id: int
    visible: Box
    covers: list[list[float]]
    matrix: list[float]  # This maps the reporting frame to the screen.


@dataclass(frozen=True)
class Placement:
    """Says how a frame lies on the screen. The default is that of the main frame."""

    quad: list[float] | None = None  # These are its corners, in the outermost frame of its parent's process.
    base: list[float] | None = None  # This maps that outermost frame to the screen.
    visible: Box | None = None
    covers: Sequence[Sequence[float]] = ()  # Each is a box that lies over it, and then 1 if that is opaque.
    whole: bool = False  # With this, all of the page counts, and not just what is on the screen.


_WORLDS: dict[Tab, Worlds] = {}


def _forget(tab: Tab, _page: Page) -> None:
    _WORLDS.pop(tab, None)


@dataclass(frozen=True)
class View:
    """Holds one frame as it lies on the screen just now."""

    _worlds: Worlds
    world: World
    placement: Placement
    parent: "View | None" = None

    @classmethod
    def of(cls, tab: Tab, placement: Placement | None = None) -> Self:
        """Return the view of a tab's main frame."""
        if tab not in _WORLDS:
            _WORLDS[tab] = Worlds(tab.page, tab.cdp, tab.id)
            tab.page.once("close", partial(_forget, tab))
        return cls(_WORLDS[tab], _WORLDS[tab].main, placement or Placement())

    async def call(self, name: str, *arguments: Any) -> Any:
        """Call one of the scripts' `calls`, and return its value."""
        return await self.world.call(name, vars(self.placement), arguments)

    async def find_document(self) -> str:
        """Return the object id of this frame's document. It must be the outermost frame of its process."""
        return await self._worlds.find_document(self.world)

    async def enter(self, report: FrameReport) -> "View | None":
        """Return the view of an embedded frame, or None if the element embeds no document."""
        world, model = await asyncio.gather(
            self._worlds.find_embedded(self.world, report.id),
            self.world.cdp.send("DOM.getBoxModel", {"backendNodeId": report.id}),
        )
        base = report.matrix if self.world.is_outermost else self.placement.base
        quad = model["model"]["content"]
        placement = replace(self.placement, quad=quad, base=base, visible=report.visible, covers=report.covers)
        return View(self._worlds, world, placement, self) if world else None

    async def read_frames(
        self, reports: Sequence[FrameReport], read: Callable[["View"], Awaitable[T]]
    ) -> list[T | None]:
        """Read embedded frames at once. One that does not answer gives None, and one that has gone is left out."""

        async def read_one(report: FrameReport) -> list[T | None]:
            try:
                async with asyncio.timeout(FRAME_TIMEOUT_S):
                    return [await read(view)] if (view := await self.enter(report)) else []
            except (TimeoutError, WorldScriptError):
                return [None]
            except Error:
                return []

        return [each for found in await asyncio.gather(*map(read_one, reports)) for each in found]
