"""Learning what enters password fields, in every frame, whether it is typed, pressed key by key or pasted."""

from typing import Any

from playwright.async_api import BrowserContext
from pydantic import BaseModel, Field

from evaluation.browser.hooks import Hooks
from evaluation.browser.tabs import read_report
from evaluation.core.secrets import SecretScrubber

_MOST_ENTRIES = 500  # a page can make up reports


class _Entry(BaseModel):
    id: float
    text: str = Field(max_length=2000)
    typed: bool  # and not set by a script


class SecretFields:
    def __init__(self, scrubber: SecretScrubber) -> None:
        self.input_count = 0  # of keys and pastes that reached such a field
        self._scrubber = scrubber
        self._entries: dict[float, str] = {}
        self._hooks = Hooks()

    async def watch(self, context: BrowserContext) -> None:
        await self._hooks.add(context, "secrets", "webbenchSecret", self._note)

    def _note(self, _source: dict[str, Any], report: Any) -> None:
        if entry := read_report(report, _Entry):
            self.input_count += entry.typed
            if entry.id in self._entries or len(self._entries) < _MOST_ENTRIES:
                self._entries[entry.id] = entry.text

    def learn(self) -> None:
        """Call between entries, and not after each key: a password's first letters would be removed from every text."""
        for text in self._entries.values():
            if len(text) > 1:
                self._scrubber.learn(text)

    async def close(self) -> None:
        self.learn()
        await self._hooks.remove()
