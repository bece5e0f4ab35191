"""Calls a runner for one attempt. The site's workers and the commands' batch loop both go through here."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from evaluation.browser.errors import BrowserLostError
from evaluation.browser.hosts import BrowserHost
from evaluation.core.evidence import Evidence
from evaluation.core.limits import SHORTEST_KEY
from evaluation.core.secrets import SecretScrubber
from evaluation.core.tasks import Task
from evaluation.llm.errors import ModelError
from evaluation.llm.silence import Silence
from evaluation.network.proxy import open_proxy
from evaluation.running.runner import Fault, LiveStep, Resources, RunPlan, RunResult

if TYPE_CHECKING:
    from evaluation.llm.client import ModelClient


class Execution:
    """Holds the clients that a run's attempts share, for the length of an `async with` block."""

    def __init__(self, plan: RunPlan, silence: Silence | None = None) -> None:
        """Prepare to run a plan. With a `silence` to report to, a model call that times out is not tried again."""
        self._plan = plan
        self._silence = silence
        self._stack = AsyncExitStack()
        self._clients: dict[Hashable, Any] = {}
        self._model: ModelClient | None = None
        self._secrets = [secret for secret in plan.options.list_secrets() if len(secret) >= SHORTEST_KEY]

    async def __aenter__(self) -> Self:
        if self._plan.endpoint:
            from evaluation.llm.client import ModelClient  # slow to import, and many runs have no model

            proxy = await self._stack.enter_async_context(open_proxy(self._plan.guard))
            self._model = await self._stack.enter_async_context(ModelClient(self._plan.endpoint, proxy, self._silence))
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._stack:
            await asyncio.gather(*(client.aclose() for client in self._clients.values()))

    def list_warnings(self) -> list[str]:
        """Return what the entrant should know of how its endpoint was called."""
        return self._model.adjustments.list_warnings() if self._model else []

    async def run(
        self, browser: BrowserHost, task: Task, trial: int, on_step: Callable[[LiveStep], None] = lambda _step: None
    ) -> RunResult:
        """Make one attempt, and remove the entrant's secrets from it. A lost browser or model becomes its fault."""
        plan = self._plan
        resources = Resources(plan, trial, browser, self._model, self._silence or Silence(), on_step, self._clients)
        try:
            result = await plan.runner.run(task, plan.options, resources)
        except BrowserLostError as error:
            result = RunResult(Evidence(crash=str(error)), fault=Fault.BROWSER, began=False)
        except ModelError as error:
            result = RunResult(Evidence(crash=str(error)), fault=None if error.is_final else Fault.MODEL)
        if result.fault in (Fault.MODEL, Fault.FALSE_START) and self._model and self._model.no_credit:
            result = replace(result, fault=Fault.NO_CREDIT)
        result = replace(result, model=self._model.model) if self._model else result
        return await asyncio.to_thread(self._scrub, result) if self._secrets else result

    def _scrub(self, result: RunResult) -> RunResult:
        scrubber = SecretScrubber(self._secrets)
        return replace(
            result,
            evidence=scrubber.scrub(result.evidence),
            transcript=scrubber.scrub(result.transcript) if result.transcript else None,
            model=scrubber.scrub_text(result.model),
            outage=scrubber.scrub_text(result.outage),
        )
