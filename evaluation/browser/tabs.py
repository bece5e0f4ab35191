"""Wraps one browser tab. Screenshots and probes use CDP directly, which takes half the time of Playwright's calls."""

import base64
import time
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any, Self, TypeVar

from playwright.async_api import CDPSession, Error, Page
from pydantic import BaseModel

from evaluation.core.errors import InputError
from evaluation.core.text import parse_json

Report = TypeVar("Report", bound=BaseModel)

_GRACE_S = 1.0  # A requested navigation or tab has this long to begin. That of a mailto: link never does.


@cache
def read_script(name: str) -> str:
    """Return the source of one of the scripts in the `scripts` folder."""
    return resources.files("evaluation.browser").joinpath("scripts", f"{name}.js").read_text()


def read_report(text: Any, report_type: type[Report]) -> Report | None:
    """Parse a script's JSON report, or return None if it is invalid. The page can tamper with any report."""
    with suppress(InputError, ValueError, TypeError):
        return report_type.model_validate(parse_json(text, "page"))
    return None


class Tab:
    """Holds one page, its CDP session and its loading state."""

    def __init__(self, page: Page, cdp: CDPSession, info: dict[str, Any]) -> None:
        self.page = page
        self.cdp = cdp
        self.id: str = info["targetId"]  # This is also its main frame's id.
        self.context_id: str | None = info.get("browserContextId")
        self.crashed = False
        self.loading = False
        self.asked_at = -_GRACE_S  # This is when the page last requested a navigation or a new tab.
        self._expects_until = 0.0
        self._world: int | None = None  # This is the page's isolated script context, in which it is probed.

    @classmethod
    async def attach(cls, page: Page) -> Self:
        cdp = await page.context.new_cdp_session(page)
        tab = cls(page, cdp, (await cdp.send("Target.getTargetInfo"))["targetInfo"])
        page.on("crash", lambda _: setattr(tab, "crashed", True))
        cdp.on("Page.frameRequestedNavigation", tab._on_navigation_requested)
        cdp.on("Page.windowOpen", tab._on_navigation_requested)
        cdp.on("Page.frameStartedLoading", lambda event: tab._set_loading(event, True))
        for name in ("Page.frameStoppedLoading", "Page.domContentEventFired"):
            cdp.on(name, lambda event: tab._set_loading(event, False))
        cdp.on("Page.frameNavigated", tab._forget_world)
        await cdp.send("Page.enable")
        return tab

    def _is_main(self, event: dict[str, Any]) -> bool:
        return bool(event.get("frameId", self.id) == self.id)

    def _on_navigation_requested(self, event: dict[str, Any]) -> None:
        if self._is_main(event):
            self.asked_at = time.monotonic()
            self._expects_until = self.asked_at + _GRACE_S

    def _set_loading(self, event: dict[str, Any], loading: bool) -> None:
        if self._is_main(event):
            self.loading = loading
            self._expects_until = 0 if loading else self._expects_until

    def _forget_world(self, event: dict[str, Any]) -> None:
        if event["frame"]["id"] == self.id:
            self._world = None

    @property
    def expecting(self) -> bool:
        """Return whether the page has just requested a navigation or a new tab that may not have begun yet."""
        return time.monotonic() < self._expects_until

    async def stop_loading(self) -> None:
        await self.cdp.send("Page.stopLoading")
        self.loading = False

    async def probe(self, frames: int) -> str:
        """Watch the page for some animation frames, and return "quiet", "moving" or "waiting".

        "waiting" means that the page is loading, or is about to leave.
        """
        with suppress(Error):
            if (world := self._world) is None:
                made = await self.cdp.send("Page.createIsolatedWorld", {"frameId": self.id, "worldName": "probe"})
                world = self._world = made["executionContextId"]
            call = {"expression": f"({read_script('probe')})({frames})", "contextId": world, "awaitPromise": True}
            if state := (await self.cdp.send("Runtime.evaluate", call))["result"].get("value"):
                return str(state)
        self._world = None
        return "moving"

    async def take_screenshot(self, scale: float = 1) -> bytes:
        if scale != 1:  # The scale is set in Playwright's CDP session, and this tab's session would ignore it.
            return await self.page.screenshot(caret="initial", timeout=0)
        shot = await self.cdp.send("Page.captureScreenshot", {"format": "png", "optimizeForSpeed": True})
        return base64.b64decode(shot["data"])
