"""Asks the page what a task's scripts ask: whether the attempt is over, and the values that its rules compare."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Error

from evaluation.agents.interface import Agent, Observation
from evaluation.browser.errors import unless_hung
from evaluation.browser.sessions import Session
from evaluation.browser.task_scripts import read_value, read_values
from evaluation.core.errors import printable
from evaluation.core.evidence import ScriptValue
from evaluation.core.tasks import ENDS_WHEN, Reference
from evaluation.running.agent_loop import AgentError, call_agent
from evaluation.running.setup import SetupError

_POLL_S = 0.25
_SENDS_REQUESTS = re.compile(r"\b(?:fetch|XMLHttpRequest|sendBeacon|ajax|axios)\b")
_GIVES_A_RESULT = re.compile(r"\b(?:return|throw)\b")
_NO_PAGE = ScriptValue(error="The last page had closed.")


class TaskEndedError(AgentError):
    """The task's `ends_when` gave true. It is an `AgentError` so that it passes through the agent's loop."""


@dataclass
class TaskChecks:
    """Evaluates one attempt's script rules and its `ends_when`."""

    session: Session
    reference: Reference
    trial: int
    _polled: dict[str, ScriptValue] = field(default_factory=dict)

    @property
    def _scripts(self) -> dict[str, str]:
        return self.reference.scripts | ({ENDS_WHEN: self.reference.ends_when} if self.reference.ends_when else {})

    async def compile(self) -> None:
        """Raise `SetupError` if a script could never give a value, so that the agent is not blamed. None is run."""
        for key, script in self._scripts.items():
            if not await self._find_syntax_error(f"({script.strip().rstrip('; ')}\n)"):
                continue
            fault = await self._find_syntax_error(f"{{{{{script}\n}}}}")
            if fault or not _GIVES_A_RESULT.search(script):
                name = ENDS_WHEN if key == ENDS_WHEN else "script rule"
                cause = fault or "A script of statements needs a `return`"
                message = f"The task's {name} “{printable(script)}” cannot work. {printable(cause)}."
                raise SetupError(self.session.scrubber.scrub_text(message))

    async def _find_syntax_error(self, body: str) -> str:
        with suppress(Error):  # The page may be on its way to another.
            async with unless_hung():
                expression = f"void (async (trial) => {body})"
                reply = await self.session.tab.cdp.send("Runtime.evaluate", {"expression": expression})
            thrown = reply.get("exceptionDetails", {}).get("exception", {})
            return str(thrown.get("description", "")).partition("\n")[0]
        return ""

    def limit(self, agent: Agent) -> Agent:
        """Return an agent that raises `TaskEndedError` in place of deciding, once the page says that it is over."""
        checks = self

        class Limited:
            async def act(self, observation: Observation) -> Any:
                if (await read_value(checks.session.tab, checks.reference.ends_when, checks.trial)).value == "true":
                    raise TaskEndedError
                return await call_agent(agent.act, observation)

        return Limited() if self.reference.ends_when else agent

    async def poll(self) -> None:
        """Keep the front tab's latest values, since an outside agent's own tabs close when it exits.

        Scripts that send requests wait for the end, when the requests are no longer recorded as the agent's.
        """
        session = self.session
        scripts = {key: script for key, script in self._scripts.items() if not _SENDS_REQUESTS.search(script)}
        while scripts:
            if (tab := session.front) and not session.lost_front and tab.page.url != "about:blank":
                values = await read_values(tab, scripts, self.trial)
                is_closing = tab not in session.tabs or any("closed" in each.error for each in values.values())
                self._polled = self._polled if is_closing else values
            await asyncio.sleep(_POLL_S)

    async def read_last(self) -> tuple[dict[str, ScriptValue], bool]:
        """Return the rules' values in the last page, and whether that page says that the task is over."""
        tab = self.session.front
        values = dict(self._polled) if tab is None or self.session.lost_front else {}
        scripts = {key: script for key, script in self._scripts.items() if key not in values}
        values |= await read_values(tab, scripts, self.trial) if tab else dict.fromkeys(scripts, _NO_PAGE)
        if (ending := values.pop(ENDS_WHEN, ScriptValue())).error and ending is not _NO_PAGE:
            values[ENDS_WHEN] = ending  # so that scoring can warn of it
        return values, ending.value == "true"
