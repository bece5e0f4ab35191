"""Tracks the tabs of one attempt, with what is recorded of them."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import BrowserContext, Dialog, Error, Page

from evaluation.browser.bot_checks import is_challenge, is_wall
from evaluation.browser.errors import PageFailedError, StartPageError, explain, unless_hung
from evaluation.browser.page_text import Summary
from evaluation.browser.recorder import TrafficRecorder
from evaluation.browser.reports import Reports
from evaluation.browser.secret_fields import SecretFields
from evaluation.browser.settling import Settler
from evaluation.browser.tabs import Tab
from evaluation.browser.targets import Targets
from evaluation.core.errors import InputError
from evaluation.core.evidence import Note
from evaluation.core.secrets import SecretScrubber
from evaluation.core.text import fix_strings
from evaluation.network.guard import locate

LOAD_TIMEOUT_S = 30.0
_MAX_TABS = 20
_MAX_EVENTS = 20


class Session:
    """Holds the browser state of one attempt: its tabs, its recorded requests and its notes on page events."""

    def __init__(self, context: BrowserContext, scrubber: SecretScrubber, scale: float = 1) -> None:
        self.context = context
        self.scrubber = scrubber
        self.scale = scale
        self.targets = Targets()
        reports = Reports(self.targets)
        self.recorder = TrafficRecorder(scrubber, self.targets, reports)
        self._settler = Settler(self, self.targets, reports)
        self.recorder.on_step = self._settler.pending.begin_step
        self.secret_fields = SecretFields(scrubber)
        self.tabs: list[Tab] = []  # These are in the order in which they were opened.
        self.front: Tab | None = None
        self.lost_front = False  # This is True when the front tab has closed and another has taken its place.
        self.on_tab: Callable[[Tab], None] = lambda _tab: None
        # This gives the answer to a prompt, or None to cancel it.
        self.answer_prompt: Callable[[Dialog], str | None] = lambda dialog: dialog.default_value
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
        """Return whether a tab shows a bot check, or a wall that turns the visitor away. `summary` is that tab's."""
        page = self.recorder.find_page(tab.id)
        if page and is_wall(page, f"{summary.title}\n{summary.text}"):
            return True
        return is_challenge(summary.title, summary.text, summary.interstitial)

    async def watch(self, context: BrowserContext) -> None:
        """Start recording a context. Call this before the context has a page, so that nothing is missed."""
        self._contexts.append(context)
        context.on("page", self._on_new_page)
        context.on("dialog", self._accept_dialog)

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
        assert self.context.browser
        async with unless_hung():
            await self.targets.start(self.context.browser, self.tab.context_id)
        began = time.monotonic()
        try:
            await self.tab.page.goto(url, wait_until="commit", timeout=LOAD_TIMEOUT_S * 1000)
        except Error as error:
            raise StartPageError(f"The start page would not open: {explain(error)}") from None
        await self.settle(began)

    def close(self) -> None:
        """Remove the session's listeners, since a remote browser's default context outlives the attempt."""
        self.targets.close()
        for context in self._contexts:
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
        answer = self.answer_prompt(dialog) if dialog.type == "prompt" else ""
        if answer is not None:
            self.note("Dialog", f"{dialog.type}, accepted: {dialog.message}")
        with suppress(Error):
            await (dialog.dismiss() if answer is None else dialog.accept(answer))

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

    @property
    def is_attaching(self) -> bool:
        return bool(self._attaching)

    async def settle(self, began: float) -> None:
        """Wait for whatever an action set off. `began` is the value of `time.monotonic()` when the action started."""
        await self._settler.settle(began + LOAD_TIMEOUT_S)

    async def stop_slow_page(self, tab: Tab) -> None:
        self.note("Slow page", f"It was still loading after {LOAD_TIMEOUT_S:g} s, and was stopped.")
        async with unless_hung():
            await tab.stop_loading()
