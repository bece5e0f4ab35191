"""A script in every frame of a context, with the binding that it reports through."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from playwright.async_api import BrowserContext

from evaluation.browser.tabs import read_script

_REMOVAL_TIMEOUT_S = 5


class Hooks:
    def __init__(self) -> None:
        self._added: list[AbstractAsyncContextManager[Any]] = []

    async def add(self, context: BrowserContext, script: str, binding: str, report: Callable[..., None]) -> None:
        self._added.append(await context.expose_binding(binding, report))
        self._added.append(await context.add_init_script(read_script(script)))

    async def remove(self) -> None:
        """A remote browser's default context outlives the attempt. They go together, since a hung page stalls each."""
        with suppress(TimeoutError):
            removals = asyncio.gather(
                *(hook.__aexit__(None, None, None) for hook in self._added), return_exceptions=True
            )
            await asyncio.wait_for(removals, _REMOVAL_TIMEOUT_S)
