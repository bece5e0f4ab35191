"""Captures what the front tab shows to an agent."""

import asyncio
import time

from playwright.async_api import BrowserContext, Error

from evaluation.agents.interface import Observation
from evaluation.browser.elements import PageElements, list_elements
from evaluation.browser.errors import BrowserLostError, PageFailedError, explain, unless_hung
from evaluation.browser.page_text import summarise
from evaluation.browser.sessions import Session
from evaluation.browser.tabs import Tab, read_script
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.files.images import inspect_image


async def prepare_context(context: BrowserContext) -> None:
    """Prepare a context for an agent whose actions Webbench performs. Call this before it has a page."""
    await context.add_init_script(read_script("pickers"))


class Observer:
    """Observes a session's front tab, and remembers which tab and elements were last shown."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.page_elements = PageElements()
        self.observed: Tab | None = None

    async def observe(self, *, elements: bool) -> Observation:
        """Capture what the front tab shows, in up to three tries. With `elements`, list its elements too."""
        for tries_left in (2, 1, 0):
            try:
                return await self._observe(self._session.tab, elements)
            except Error as error:  # This happens when a redirect replaces the page during the screenshot.
                if await self._session.is_lost():
                    break
                if not tries_left:
                    raise PageFailedError(f"The page could not be captured: {explain(error)}") from None
                await self._session.settle(time.monotonic())
        raise BrowserLostError("The browser went away.")

    async def _observe(self, tab: Tab, elements: bool) -> Observation:
        async with unless_hung():
            screenshot, summary = await asyncio.gather(tab.take_screenshot(self._session.scale), summarise(tab))
            self.page_elements = await list_elements(tab.page, self._session.scale) if elements else PageElements()
        self.observed = tab
        if tab.page.url.startswith("chrome-error:") and (failure := self._session.recorder.take_page_failure()):
            self._session.note("Error", failure)
        info = inspect_image(screenshot, "screenshot", DEFAULT_LIMITS)
        if info is None:
            raise PageFailedError("The browser's screenshot is no image.")
        return Observation(
            url=tab.page.url,
            title=summary.title,
            screenshot=screenshot,
            width=info.width,
            height=info.height,
            elements=self.page_elements.elements,
            text=self.page_elements.text,
            more_below=summary.more_below,
            tabs=[each.page.url for each in self._session.tabs],
            blocked=self._session.is_blocked(tab, summary),
        )
