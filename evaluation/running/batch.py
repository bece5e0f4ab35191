"""Many attempts into a folder, with one worker for each browser and no database."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.action_syntax import write_call
from evaluation.core.errors import printable
from evaluation.core.progress import Progress
from evaluation.llm.client import ModelClient
from evaluation.running.agent_attempt import Fault, Played, RunSettings, run_attempt
from evaluation.running.output_folder import OutputFolder, Slot

_BROWSER_TRIES = 3
_MODEL_FAULTS_IN_A_ROW = 3
_LOCKED_PAUSE_S = 0.5


@dataclass
class Batch:
    settings: RunSettings
    folder: OutputFolder
    slots: Sequence[Slot]
    client: ModelClient | None
    progress: Progress
    ran: int = 0
    faults: list[str] = field(default_factory=list)
    _waiting: deque[Slot] = field(default_factory=deque)
    _done: int = 0
    _model_faults: int = 0

    async def run(self, browsers: Sequence[BrowserSettings]) -> None:
        self._waiting.extend(slot for slot in self.slots if not self.folder.is_finished(slot))
        self._advance(len(self.slots) - len(self._waiting))
        hosts = [BrowserHost(settings) for settings in browsers]
        workers = [asyncio.create_task(self._work(number, host)) for number, host in enumerate(hosts)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            await asyncio.gather(*(host.close() for host in hosts))

    def _advance(self, count: int) -> None:
        self._done += count
        self.progress(self._done, len(self.slots))

    async def _work(self, worker: int, host: BrowserHost) -> None:
        """An attempt that another runner holds is looked at again later, in case that runner dies."""
        locked_in_a_row = 0
        while self._waiting and self._model_faults < _MODEL_FAULTS_IN_A_ROW:
            slot = self._waiting.popleft()
            with self.folder.claim(slot) as ours:
                if ours and not self.folder.is_finished(slot) and not await self._attempt(worker, host, slot):
                    self._waiting.appendleft(slot)
                    return
            locked_in_a_row = 0 if ours else locked_in_a_row + 1
            if ours:
                self._advance(1)
            else:
                self._waiting.append(slot)
                await asyncio.sleep(_LOCKED_PAUSE_S if locked_in_a_row >= len(self._waiting) else 0)

    async def _attempt(self, worker: int, host: BrowserHost, slot: Slot) -> bool:
        """False if this worker has no browser, so that another can take the attempt."""
        for _ in range(_BROWSER_TRIES):
            self.folder.log(worker, f"{printable(slot.name)}, trial {slot.trial}: started")
            played = await run_attempt(host, self.client, self.settings, slot.task, slot.trial)
            self._log(worker, played)
            if played.fault is not Fault.BROWSER:
                break
        if played.fault:
            self.faults.append(played.evidence.crash or "")
        if played.fault is Fault.BROWSER and not played.began:
            return False
        self._model_faults = self._model_faults + 1 if played.fault is Fault.MODEL else 0
        await asyncio.to_thread(self.folder.store, slot, played)
        self.ran += 1
        return True

    def _log(self, worker: int, played: Played) -> None:
        """After the attempt, when its secrets are known and have been removed."""
        evidence = played.evidence
        for number, step in enumerate(evidence.trajectory.steps if evidence.trajectory else [], start=1):
            calls = "; ".join(write_call(action.name, action.arguments) for action in step.actions)
            self.folder.log(worker, printable(f"  {number}. {calls or 'no action'} at {step.url}"))
        self.folder.log(worker, printable(f"  {evidence.ending or f'crashed: {evidence.crash}'}"))
