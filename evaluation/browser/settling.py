"""Waits after an action until the pages have finished reacting to it. See docs/capture.md."""

import asyncio
import time
from typing import TYPE_CHECKING

from evaluation.browser.errors import unless_hung
from evaluation.browser.pending import PendingWork
from evaluation.browser.reports import Reports
from evaluation.browser.tabs import Tab
from evaluation.browser.targets import DETACHED, Event, Target, Targets
from evaluation.browser.transports import Transports

if TYPE_CHECKING:
    from evaluation.browser.sessions import Session

LONGEST_SETTLE_S = 5.0
_LONGEST_MOTION_S = 0.6  # The wait for motion is short, because a clock or a carousel never stops.
_POLL_S = 0.02
_QUICK_ANSWER_S = 0.05


class Settler:
    def __init__(self, session: "Session", targets: Targets, reports: Reports) -> None:
        self.pending = PendingWork()
        self._session = session
        self._targets = targets
        self._transports = Transports(targets, reports, self.pending)
        self._origins: dict[Target, str] = {}
        self._asked: dict[Target, asyncio.Future[Event]] = {}
        targets.on("Page.frameNavigated", self._note_origin)
        targets.on(DETACHED, self._forget_target)

    def _note_origin(self, target: Target, event: Event) -> None:
        if event["frame"]["id"] == target.id:
            self._origins[target] = event["frame"]["securityOrigin"]

    def _forget_target(self, target: Target, _event: Event) -> None:
        self._origins.pop(target, None)
        self._asked.pop(target, None)

    async def settle(self, stop_loading_at: float) -> None:
        """Wait until the pages are quiet, or for `LONGEST_SETTLE_S` after the front tab has loaded."""
        self.pending.note_acted()
        self.pending.note_settled(gave_up=not await self._wait(stop_loading_at))

    async def _wait(self, stop_loading_at: float) -> bool:
        session = self._session
        last_busy = time.monotonic()
        deadline = last_busy + LONGEST_SETTLE_S
        frames = 1
        while time.monotonic() < deadline:
            tab = session.tab
            if tab.loading:
                await self._await_load(tab, stop_loading_at)
                last_busy = time.monotonic()
                deadline = last_busy + LONGEST_SETTLE_S
                continue
            changes, was_busy = self.pending.changes, self._is_busy(tab)
            were_idle = await self._await_other_threads(tab, deadline)
            state = await self._probe(tab, frames)
            frames = 2  # Only a page that has shown no sign of reacting is believed after one.
            if state == "waiting" or self._is_busy(tab):
                await asyncio.sleep(_POLL_S)
                last_busy = time.monotonic()
            elif was_busy or self.pending.changes != changes or session.front is not tab:
                last_busy = time.monotonic()
            elif (state == "quiet" and were_idle) or time.monotonic() > last_busy + _LONGEST_MOTION_S:
                return True
        return False

    def _is_busy(self, tab: Tab) -> bool:
        is_opening = tab.loading or tab.expecting or self._session.is_attaching
        return is_opening or self.pending.is_busy or self._transports.expects_push

    async def _await_load(self, tab: Tab, stop_loading_at: float) -> None:
        if time.monotonic() < stop_loading_at:
            await asyncio.sleep(_POLL_S / 4)
        else:
            await self._session.stop_slow_page(tab)

    async def _await_other_threads(self, tab: Tab, deadline: float) -> bool:
        """Wait for the workers and the frames in other processes to run out of tasks. Return whether they had none.

        One that did not answer the last time never rests, and is left out. Frames of one origin share a process.
        """
        threads = {
            self._origins.get(target, target): target
            for target in self._targets.attached
            if target.kind != "page" and (target.top.id == tab.id or target.top.is_worker)
        }
        asked = {
            target: target.send("Runtime.evaluate", expression="0", disableBreaks=True)
            for target in threads.values()
            if target not in self._asked or self._asked[target].done()
        }
        self._asked |= asked
        began = time.monotonic()
        if asked:
            await asyncio.wait(asked.values(), timeout=deadline - began)
        return time.monotonic() - began < _QUICK_ANSWER_S

    async def _probe(self, tab: Tab, frames: int) -> str:
        """Return the tab's state as `Tab.probe` does.

        A page does not answer while it waits for the next document. That counts as "waiting", not as a hang.
        """
        probe = asyncio.create_task(tab.probe(frames))
        try:
            async with unless_hung():
                while not (await asyncio.wait([probe], timeout=0.1))[0]:
                    if tab.loading or tab is not self._session.tab:
                        return "waiting"
            return probe.result()
        finally:
            probe.cancel()
