"""Browsers for a process that runs attempts from ordinary threads, as a Celery worker does.

Playwright's event loop has a thread to itself, because Django refuses queries in a thread that runs one.
"""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TypeVar

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.tasks import Task
from evaluation.llm.client import Endpoint, ModelClient
from evaluation.llm.silence import Silence
from evaluation.network.proxy import open_proxy
from evaluation.running.agent_attempt import Played, RunSettings, run_attempt
from evaluation.running.recorder import LiveStep

T = TypeVar("T")

_IDLE_S = 20
_TICK_S = 0.25
_WIND_DOWN_S = 30


class BrowserPool:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._idle: dict[BrowserHost, asyncio.Task[None]] = {}
        threading.Thread(target=self._loop.run_forever, name="browsers", daemon=True).start()

    def play(
        self,
        browser: BrowserSettings,
        endpoint: Endpoint | None,
        settings: RunSettings,
        task: Task,
        trial: int,
        tick: Callable[[list[LiveStep]], None],
        silence: Silence | None = None,
    ) -> Played:
        """Blocks. `tick` is called in this thread with the new steps; if it raises, the attempt is abandoned."""
        steps: queue.SimpleQueue[LiveStep] = queue.SimpleQueue()

        async def play(host: BrowserHost) -> Played:
            async with AsyncExitStack() as stack:
                client = None
                if endpoint:
                    proxy = await stack.enter_async_context(open_proxy(browser.guard))
                    client = await stack.enter_async_context(ModelClient(endpoint, proxy, silence))
                return await run_attempt(host, client, settings, task, trial, steps.put)

        return self.run(browser, play, lambda: tick([steps.get() for _ in range(steps.qsize())]))

    def run(self, browser: BrowserSettings, work: Callable[[BrowserHost], Awaitable[T]], tick: Callable[[], None]) -> T:
        """Lend a browser, which starts only if it is used, and block until the work is done or `tick` raises."""
        over = threading.Event()

        async def lend() -> T:
            host = self._take(browser)
            try:
                return await work(host)
            finally:
                self._idle[host] = asyncio.create_task(self._close_when_idle(host))
                over.set()

        future = asyncio.run_coroutine_threadsafe(lend(), self._loop)
        try:
            while not over.wait(_TICK_S):
                tick()
        except BaseException:
            future.cancel()
            over.wait(_WIND_DOWN_S)
            raise
        return future.result()

    def _take(self, settings: BrowserSettings) -> BrowserHost:
        host = next((host for host in self._idle if host.settings == settings), None)
        if host:
            self._idle.pop(host).cancel()
        return host or BrowserHost(settings)

    async def _close_when_idle(self, host: BrowserHost) -> None:
        await asyncio.sleep(_IDLE_S)
        del self._idle[host]
        await host.close()
