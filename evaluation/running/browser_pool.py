"""Lends browsers to a process that runs attempts from ordinary threads, as a Celery worker does.

Playwright's event loop has a thread to itself, because Django refuses queries in a thread that runs one.
"""

import asyncio
import queue
import threading
from collections.abc import Callable

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.tasks import Task
from evaluation.llm.silence import Silence
from evaluation.running.execution import Execution
from evaluation.running.runner import LiveStep, RunPlan, RunResult

_IDLE_S = 20
_TICK_S = 0.25
_WIND_DOWN_S = 30


class BrowserPool:
    """Runs attempts in its own event loop, and keeps each browser open for a short while for the next one."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._idle: dict[BrowserHost, asyncio.Task[None]] = {}
        threading.Thread(target=self._loop.run_forever, name="browsers", daemon=True).start()

    def run(
        self, plan: RunPlan, task: Task, trial: int, silence: Silence, tick: Callable[[list[LiveStep]], None]
    ) -> RunResult:
        """Run one attempt, and block until it ends.

        `tick` is called in the caller's thread with the new steps. If it raises, the attempt is abandoned.
        """
        steps: queue.SimpleQueue[LiveStep] = queue.SimpleQueue()
        over = threading.Event()

        async def run_attempt() -> RunResult:
            browser = self._take(BrowserSettings(plan.options.own_browser_url, plan.guard))
            try:
                async with Execution(plan, silence) as execution:
                    return await execution.run(browser, task, trial, steps.put)
            finally:
                self._idle[browser] = asyncio.create_task(self._close_when_idle(browser))
                over.set()

        future = asyncio.run_coroutine_threadsafe(run_attempt(), self._loop)
        try:
            while not over.wait(_TICK_S):
                tick([steps.get() for _ in range(steps.qsize())])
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
