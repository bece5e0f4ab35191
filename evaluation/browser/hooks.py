"""Adds scripts to every frame of a browser context, each with a binding through which it reports to Python."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from playwright.async_api import BrowserContext

from evaluation.browser.tabs import read_script

_REMOVAL_TIMEOUT_S = 5


class Hooks:
    """Holds the scripts and bindings that were added to browser contexts, so that they can be removed again."""

    def __init__(self) -> None:
        self._added: list[AbstractAsyncContextManager[Any]] = []

    async def add(self, context: BrowserContext, script: str, binding: str, report: Callable[..., None]) -> None:
        """Run the named script in every frame, and call `report` whenever it calls `window[binding]`."""
        self._added.append(await context.expose_binding(binding, report))
        source = f"({read_script('hook')})({binding!r}, (JSON, Symbol) => {{\n{read_script(script)}\n}})"
        self._added.append(await context.add_init_script(source))

    async def remove(self) -> None:
        """Remove the scripts and bindings, since a remote browser's default context outlives the attempt.

        They are removed concurrently, because a hung page would delay each of them in turn.
        """
        with suppress(TimeoutError):
            removals = asyncio.gather(
                *(hook.__aexit__(None, None, None) for hook in self._added), return_exceptions=True
            )
            await asyncio.wait_for(removals, _REMOVAL_TIMEOUT_S)
