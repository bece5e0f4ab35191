"""Runs many attempts into a folder, with no database. Every command that runs something uses this loop."""

import asyncio
import signal
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evaluation.core.errors import InputError, count_of
from evaluation.core.progress import Progress, ignore_progress
from evaluation.core.tasks import Task
from evaluation.running.runner import Fault, RunPlan, RunResult

if TYPE_CHECKING:
    from evaluation.browser.hosts import BrowserHost, BrowserSettings
    from evaluation.running.execution import Execution

_BROWSER_TRIES = 3
_FAILURES_IN_A_ROW = 3
_LOCKED_PAUSE_S = 0.5


@dataclass(frozen=True)
class PlannedAttempt:
    """Names one trial of one task, which a batch is to run."""

    task: Task
    trial: int = 0
    index: int = 0  # the task's number in its file


class RunFolder(ABC):
    """Saves a batch's attempts in one layout. By default it cannot be resumed or shared, and keeps no log."""

    stops_on_false_starts = True  # the batch stops if the entrant's endpoint fails in the first three attempts
    stops_when_model_fails = True  # it also stops if the model is down or silent three times in a row, later on

    @abstractmethod
    def save(self, attempt: PlannedAttempt, result: RunResult) -> None:
        """Write an attempt so that it appears whole or not at all. This is called in a thread."""

    def is_finished(self, attempt: PlannedAttempt) -> bool:
        """Return whether the folder already holds this attempt, so that it is not run again."""
        return False

    def claim(self, attempt: PlannedAttempt) -> AbstractContextManager[bool]:
        """Return a lock on the attempt, which gives False if another process holds it."""
        return nullcontext(True)

    def log(self, worker: int, attempt: PlannedAttempt, result: RunResult | None = None) -> None:  # noqa: B027
        """Note that a worker starts an attempt or, with its result, that it has ended."""


class Batch:
    """Runs the attempts that a folder lacks, one at a time for each worker.

    It stops early on Ctrl-C, when no worker has a browser, when the credit is used up, and on the failures that its
    folder names.
    """

    def __init__(
        self, plan: RunPlan, folder: RunFolder, attempts: Sequence[PlannedAttempt], progress: Progress = ignore_progress
    ) -> None:
        self.ran = 0
        self.done = 0  # including those that an earlier run or another process finished
        self.last_failure = ""
        self.is_out_of_credit = False
        self.warnings: list[str] = []
        self._plan = plan
        self._folder = folder
        self._attempts = attempts
        self._progress = progress
        self._waiting: dict[str, deque[PlannedAttempt]] = {}  # by host, without empty queues
        self._busy = Counter[str]()
        self._failures: list[Fault] = []  # of the entrant's endpoint, since it last worked
        self._locked_in_a_row = 0

    @property
    def always_failed(self) -> bool:
        """Return whether the entrant's endpoint failed in every attempt that ran."""
        return 0 < len(self._failures) == self.ran

    @property
    def left(self) -> int:
        """Return the number of attempts that were not run, because the batch stopped early."""
        return len(self._attempts) - self.done

    def explain_stop(self, left: int) -> InputError:
        """Return the error that says why a run that can be resumed has attempts left."""
        advice = f"Run the same command again to do the {count_of(left, 'attempt')} left"
        return InputError(f"{self.last_failure.rstrip('.')}. {advice}")

    def run(self, workers: "int | Sequence[BrowserSettings]") -> None:
        """Block until the batch ends. Give a number of workers, or the settings of each one's browser."""
        asyncio.run(self._run_until_signal(workers))

    async def _run_until_signal(self, workers: "int | Sequence[BrowserSettings]") -> None:
        running = asyncio.create_task(self.run_async(workers))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        await asyncio.wait([running])
        if running.cancelled():
            self.last_failure = "The run was stopped."
        else:
            running.result()

    async def run_async(self, workers: "int | Sequence[BrowserSettings]") -> None:
        """Run the batch in the caller's event loop, without handling signals."""
        # These load Playwright, and `webbench --help` imports this module.
        from evaluation.browser.hosts import BrowserHost, BrowserSettings
        from evaluation.running.execution import Execution

        for attempt in self._attempts:
            if self._folder.is_finished(attempt):
                self.done += 1
            else:
                self._find_queue(attempt).append(attempt)
        self._progress(self.done, len(self._attempts))
        settings = [BrowserSettings(guard=self._plan.guard)] * workers if isinstance(workers, int) else workers
        browsers = [BrowserHost(each) for each in settings]
        async with Execution(self._plan) as execution:
            try:
                await self._dispatch(execution, browsers)
            finally:
                self.warnings = execution.list_warnings()
                await asyncio.gather(*(browser.close() for browser in browsers))

    async def _dispatch(self, execution: "Execution", browsers: "list[BrowserHost]") -> None:
        """Give each idle worker an attempt. The worker that was last busy goes first, since its browser is open."""
        idle = list(reversed(range(len(browsers))))
        running: dict[asyncio.Task[bool], int] = {}
        try:
            while True:
                while idle and not self._should_stop() and (attempt := self._take_next()):
                    worker = idle.pop()
                    running[asyncio.create_task(self._work(execution, worker, browsers[worker], attempt))] = worker
                if not running:
                    return
                ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in ended:
                    if task.result():
                        idle.append(running[task])
                    del running[task]
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _should_stop(self) -> bool:
        """Return whether repeated failures of the entrant's endpoint should stop the batch.

        Refusals in mid-run may be about single tasks, so only a model that is down or silent stops a run then.
        """
        if self.is_out_of_credit:
            return True
        latest = self._failures[-_FAILURES_IN_A_ROW:]
        if len(latest) < _FAILURES_IN_A_ROW:
            return False
        if self.always_failed:
            return self._folder.stops_on_false_starts
        return self._folder.stops_when_model_fails and set(latest) == {Fault.MODEL}

    def _find_host(self, attempt: PlannedAttempt) -> str:
        """Return the host or lock whose limit the attempt counts against, or "" if there is no limit."""
        return self._plan.runner.name_turn(attempt.task)

    def _find_queue(self, attempt: PlannedAttempt) -> deque[PlannedAttempt]:
        return self._waiting.setdefault(self._find_host(attempt), deque())

    def _take_next(self) -> PlannedAttempt | None:
        """Take an attempt whose host has room, so that one busy host holds up no other."""
        host = next((host for host in self._waiting if not host or self._busy[host] < self._plan.turn_limit), None)
        if host is None:
            return None
        self._busy[host] += 1
        attempt = self._waiting[host].popleft()
        if not self._waiting[host]:
            del self._waiting[host]
        return attempt

    async def _work(self, execution: "Execution", worker: int, browser: "BrowserHost", attempt: PlannedAttempt) -> bool:
        """Run one attempt, unless another process has it. Return False if this worker can get no browser."""
        with self._folder.claim(attempt) as is_ours:
            is_due = is_ours and not self._folder.is_finished(attempt)
            has_browser = await self._run_attempt(execution, worker, browser, attempt) if is_due else True
        self._busy[self._find_host(attempt)] -= 1
        self._locked_in_a_row = 0 if is_ours else self._locked_in_a_row + 1
        if not has_browser:
            self._find_queue(attempt).appendleft(attempt)
        elif is_ours:
            self.done += 1
            self._progress(self.done, len(self._attempts))
        else:  # it is looked at again later, in case the other process dies
            self._find_queue(attempt).append(attempt)
            if self._locked_in_a_row >= len(self._find_queue(attempt)):
                await asyncio.sleep(_LOCKED_PAUSE_S)
        return has_browser

    async def _run_attempt(
        self, execution: "Execution", worker: int, browser: "BrowserHost", attempt: PlannedAttempt
    ) -> bool:
        """Run and save an attempt. Return False, and save nothing, if no browser could be had for it."""
        for _ in range(_BROWSER_TRIES):
            self._folder.log(worker, attempt)
            result = await execution.run(browser, attempt.task, attempt.trial)
            self._folder.log(worker, attempt, result)
            if result.fault is not Fault.BROWSER:
                break
        if result.fault and not self.is_out_of_credit:
            self.last_failure = result.evidence.crash or ""
            self.is_out_of_credit = result.fault is Fault.NO_CREDIT
        if result.fault is Fault.BROWSER and not result.began:
            return False
        await asyncio.to_thread(self._folder.save, attempt, result)
        self.ran += 1
        if result.fault in (Fault.MODEL, Fault.FALSE_START, Fault.NO_CREDIT):
            self._failures.append(result.fault)
        else:
            self._failures.clear()
        return True
