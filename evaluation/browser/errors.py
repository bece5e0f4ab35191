"""The ways in which a browser lets an attempt down."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evaluation.core.errors import printable
from evaluation.core.redaction import redact_text

HUNG_AFTER_S = 20.0


class BrowserLostError(Exception):
    """The browser could not be started or reached, or it went away."""


class StartPageError(Exception):
    """The task's first page would not open, so the agent never began."""


class PageFailedError(Exception):
    """The page crashed, hung or closed itself while the agent was on it."""


class ActionError(Exception):
    """An action could not be done. The agent is told, and goes on."""


@asynccontextmanager
async def unless_hung(extra_s: float = 0) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(HUNG_AFTER_S + extra_s):
            yield
    except TimeoutError:
        raise PageFailedError(f"The page stopped responding for {HUNG_AFTER_S:g} s.") from None


def explain(error: BaseException) -> str:
    """Playwright's first line, without the name of its call. Its later lines are a log, headers included."""
    line = str(error).strip().partition("\n")[0]
    return printable(redact_text(re.sub(r"^\w+\.\w+: ", "", line))) or type(error).__name__
