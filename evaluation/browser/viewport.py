"""Keeps the tabs of an agent in another process at the run's viewport, whatever size it asks for."""

import asyncio
from collections import Counter

from evaluation.browser.targets import ATTACHED, Event, Target, Targets

_SCREENSHOT_S = 0.5  # A screenshot of the whole page makes the viewport taller for about this long.


class ViewportKeeper:
    def __init__(self, targets: Targets, width: int, height: int, scale: float) -> None:
        self._targets = targets
        self._size = [width, height, scale]
        self._counts: Counter[str] = Counter()
        targets.on(ATTACHED, self._on_attached)
        targets.on("Page.frameResized", self._on_resized)
        targets.on("Page.frameNavigated", self._on_resized)

    def _on_attached(self, target: Target, _event: Event) -> None:
        if target.kind == "page":
            self._impose(target)

    def _on_resized(self, target: Target, _event: Event) -> None:
        if target.kind == "page":
            self._targets.spawn(self._restore(target))

    async def _restore(self, target: Target) -> None:
        size = await self._measure(target)
        if size != self._size and size[0] == self._size[0]:
            await asyncio.sleep(_SCREENSHOT_S)
            size = await self._measure(target)
        if size != self._size:
            self._impose(target)

    async def _measure(self, target: Target) -> list[float]:
        expression = "[innerWidth, innerHeight, devicePixelRatio]"
        reply = await target.send("Runtime.evaluate", expression=expression, returnByValue=True)
        return reply.get("result", {}).get("value") or self._size

    def _impose(self, target: Target) -> None:
        width, height, scale = self._size
        # The browser ignores an override that equals our last one, so the window's place on the screen alternates.
        place = {"positionX": self._counts[target.id] % 2, "positionY": 0}
        self._counts[target.id] += 1
        size = {"width": width, "height": height, "screenWidth": width, "screenHeight": height}
        target.send("Emulation.setDeviceMetricsOverride", **size, **place, deviceScaleFactor=scale, mobile=False)
