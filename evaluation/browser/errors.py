"""Defines the errors that a browser or a page can cause during an attempt."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evaluation.core.errors import printable
from evaluation.core.redaction import redact_text

HUNG_AFTER_S = 20.0
_UNREACHABLE = "the host refused the connection, was not found or is not allowed (ERR_SOCKS_CONNECTION_FAILED)"


class BrowserLostError(Exception):
    """The browser could not be started or reached, or it went away."""


class StartPageError(Exception):
    """The task's start page could not be opened, so the agent never began."""


class PageFailedError(Exception):
    """The page crashed, hung or closed itself while the agent was on it."""


class ActionError(Exception):
    """An action could not be performed. The agent is told why, and the attempt continues."""


@asynccontextmanager
async def unless_hung(extra_s: float = 0) -> AsyncIterator[None]:
    """Raise PageFailedError if the block takes longer than `HUNG_AFTER_S` plus `extra_s` seconds."""
    try:
        async with asyncio.timeout(HUNG_AFTER_S + extra_s):
            yield
    except TimeoutError:
        raise PageFailedError(f"The page stopped responding for {HUNG_AFTER_S:g} s.") from None


def explain(error: BaseException) -> str:
    """Return the first line of a Playwright error, redacted and without the name of the call.

    The later lines are left out because they are a log that includes request headers.
    """
    line = str(error).strip().partition("\n")[0]
    # On a site, the proxy is the address guard's, so Chromium's own name for this would mislead.
    line = line.replace("net::ERR_SOCKS_CONNECTION_FAILED", _UNREACHABLE)
    return printable(redact_text(re.sub(r"^\w+\.\w+: ", "", line))) or type(error).__name__
