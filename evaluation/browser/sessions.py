"""Tracks the tabs of one attempt, and waits for them to settle after an action."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import BrowserContext, Dialog, Error, Page

from evaluation.browser.bot_checks import is_challenge
from evaluation.browser.errors import PageFailedError, StartPageError, explain, unless_hung
from evaluation.browser.page_text import Summary
from evaluation.browser.recorder import TrafficRecorder
from evaluation.browser.secret_fields import SecretFields
from evaluation.browser.tabs import Tab, read_script
from evaluation.core.errors import InputError
from evaluation.core.evidence import Note
from evaluation.core.secrets import SecretScrubber
from evaluation.core.text import fix_strings
from evaluation.network.guard import locate

LOAD_TIMEOUT_S = 30.0
LONGEST_SETTLE_S = 5.0
_LONGEST_MOTION_S = 0.6  # The wait for motion is short, because a clock or a carousel never stops.
_MAX_TABS = 20
_MAX_EVENTS = 20
_POLL_S = 0.02


class Session:
    """Holds the browser state of one attempt: its tabs, its recorded requests and its notes on page events."""

    def __init__(self, context: BrowserContext, scrubber: SecretScrubber, scale: float = 1) -> None:
        self.context = context
        self.scrubber = scrubber
        self.scale = scale
        self.recorder = TrafficRecorder(scrubber)
        self.secret_fields = SecretFields(scrubber)
        self.tabs: list[Tab] = []  # These are in the order in which they were opened.
        self.front: Tab | None = None
        self.lost_front = False  # This is True when the front tab has closed and another has taken its place.
        self.on_tab: Callable[[Tab], None] = lambda _tab: None
        self._events: list[Note] = []
        self._attaching: set[asyncio.Task[None]] = set()
        self._contexts: list[BrowserContext] = []

    @property
    def tab(self) -> Tab:
        """Return the front tab, which is the newest one or the one that the agent switched to."""
        if self.front is None:
            raise PageFailedError("The page closed its last tab.")
        if self.front.crashed:
            raise PageFailedError("The page crashed.")
        return self.front

    async def is_lost(self) -> bool:
        """Return whether the whole browser is gone, rather than one page. If it is not, scrub its cookies' values."""
        try:
            cookies = await asyncio.wait_for(self.context.cookies(), 5)
        except Exception:
            return True
        self.scrubber.learn_cookies(cookies)
        return False

    def is_blocked(self, tab: Tab, summary: Summary) -> bool:
        """Return whether a tab shows a bot check. `summary` is that tab's."""
        return is_challenge(summary.title, summary.text, summary.interstitial)

    async def watch(self, context: BrowserContext) -> None:
        """Start recording a context. Call this before the context has a page, so that nothing is missed."""
        self._contexts.append(context)
        self.recorder.attach(context)
        context.on("page", self._on_new_page)
        context.on("dialog", self._accept_dialog)
        await context.add_init_script(read_script("activity"))

    async def open(self, url: str) -> None:
        """Open the start page and wait for it to settle. Raise StartPageError if it cannot be opened."""
        try:
            locate(url)
        except InputError as error:
            raise StartPageError(f"The start page {error}.") from None
        for page in self.context.pages:
            if not any(tab.page is page for tab in self.tabs):
                self._on_new_page(page)
        if not self.context.pages:
            await self.context.new_page()
        await asyncio.gather(*self._attaching)
        began = time.monotonic()
        try:
            await self.tab.page.goto(url, wait_until="commit", timeout=LOAD_TIMEOUT_S * 1000)
        except Error as error:
            raise StartPageError(f"The start page would not open: {explain(error)}") from None
        await self.settle(began)

    def close(self) -> None:
        """Remove the session's listeners, since a remote browser's default context outlives the attempt."""
        for context in self._contexts:
            self.recorder.detach(context)
            context.remove_listener("page", self._on_new_page)
            context.remove_listener("dialog", self._accept_dialog)
        for task in self._attaching:
            task.cancel()

    def forget(self) -> None:
        """Drop all that has been recorded so far. The scrubber keeps the secrets that it has learned."""
        self.secret_fields.learn()
        self.recorder.forget()
        self._events = []

    def note(self, label: str, text: str) -> None:
        """Record an event, such as a dialog or a download, for the current step."""
        if len(self._events) < _MAX_EVENTS:
            self._events.append(Note(label=label, text=fix_strings(text[:1000])))

    def take_events(self) -> list[Note]:
        """Return the events recorded since the last call."""
        events, self._events = self._events, []
        return events

    async def _accept_dialog(self, dialog: Dialog) -> None:
        self.note("Dialog", f"{dialog.type}, accepted: {dialog.message}")
        with suppress(Error):
            await dialog.accept(dialog.default_value)

    def _on_new_page(self, page: Page) -> None:
        page.on("download", lambda download: self.note("Download", download.suggested_filename))
        self._attaching.add(task := asyncio.create_task(self._attach_tab(page)))
        task.add_done_callback(self._attaching.discard)

    async def _attach_tab(self, page: Page) -> None:
        """Attach to a new page and make it the front tab, or close it if there are too many tabs."""
        with suppress(Error, PageFailedError):
            async with unless_hung():
                if len(self.tabs) + len(self._attaching) > _MAX_TABS:
                    return await page.close()
                tab = await Tab.attach(page)
            if page.is_closed():
                return None
            if self.tabs:
                self.note("New tab", page.url)
            self.tabs.append(tab)
            self.front = tab
            self.lost_front = False
            page.on("close", lambda _: self._on_tab_closed(tab))
            self.on_tab(tab)
        return None

    def _on_tab_closed(self, tab: Tab) -> None:
        self.tabs.remove(tab)
        if self.front is tab:
            self.front = self.tabs[-1] if self.tabs else None
            self.lost_front = True
            self.note("Tab closed", tab.page.url)

    async def settle(self, began: float) -> None:
        """Wait for what an action caused: a navigation, requests, short timers and animations, but not polls.

        `began` is the value of `time.monotonic()` when the action started.
        """
        deadline = time.monotonic() + LONGEST_SETTLE_S
        last_busy = time.monotonic()
        while time.monotonic() < deadline:
            tab = self.tab
            activity = self.recorder.activity
            if tab.loading and time.monotonic() < began + LOAD_TIMEOUT_S:
                await asyncio.sleep(_POLL_S / 4)
                last_busy = time.monotonic()
                deadline = last_busy + LONGEST_SETTLE_S
                continue
            state = await self._probe(tab, began)
            changed = self.recorder.activity != activity or self.front is not tab
            if state == "waiting" or changed or self.recorder.busy or tab.loading or tab.expecting or self._attaching:
                last_busy = time.monotonic()
                await asyncio.sleep(0 if changed else _POLL_S)
            elif state == "quiet" or time.monotonic() > last_busy + _LONGEST_MOTION_S:
                return
        self.recorder.treat_repeats_as_polls()

    async def _probe(self, tab: Tab, began: float) -> str:
        """Return the tab's state as `Tab.probe` does, after stopping a load that has taken too long.

        A page does not answer while it waits for the next document. That counts as "waiting", not as a hang.
        """
        if tab.loading:
            self.note("Slow page", f"It was still loading after {LOAD_TIMEOUT_S:g} s, and was stopped.")
            async with unless_hung():
                await tab.stop_loading()
        probe = asyncio.create_task(tab.probe(time.monotonic() - began))
        try:
            async with unless_hung():
                while not (await asyncio.wait([probe], timeout=0.1))[0]:
                    if tab.loading or tab is not self.tab:
                        return "waiting"
            return probe.result()
        finally:
            probe.cancel()
