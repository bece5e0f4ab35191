"""Detects the text that enters password fields, in any frame, whether it is typed, pressed key by key or pasted."""

from typing import Any

from playwright.async_api import BrowserContext
from pydantic import BaseModel, Field

from evaluation.browser.hooks import Hooks
from evaluation.browser.tabs import read_report
from evaluation.core.secrets import SecretScrubber

_MAX_ENTRIES = 500  # A page can forge reports, so their number is limited.


class _Entry(BaseModel):
    id: float
    text: str = Field(max_length=2000)
    typed: bool  # This is False if a script set the value.
    concealed: bool = False  # The field is in a closed shadow root, where the script cannot tell what it is.


class SecretFields:
    """Collects the values that enter secret fields, and passes them to the scrubber."""

    def __init__(self, scrubber: SecretScrubber) -> None:
        self.input_count = 0  # This counts the key presses and pastes that reached a secret field.
        self._scrubber = scrubber
        self._entries: dict[float, str] = {}
        self._concealed: list[float] = []  # This has an entry's id for each concealed input since the last `learn`.
        self._hooks = Hooks()

    async def watch(self, context: BrowserContext) -> None:
        await self._hooks.add(context, "secrets", "webbenchSecret", self._on_report)

    def _on_report(self, _source: dict[str, Any], report: Any) -> None:
        if entry := read_report(report, _Entry):
            self.input_count += entry.typed
            if entry.concealed and entry.typed and len(self._concealed) < _MAX_ENTRIES:
                self._concealed.append(entry.id)
            if entry.id in self._entries or len(self._entries) < _MAX_ENTRIES:
                self._entries[entry.id] = entry.text

    def trust_field(self) -> None:
        """Forget the latest concealed input, since the field that took it has been found to be no secret."""
        self.input_count -= len(self._concealed)
        for entry_id in self._concealed:
            self._entries.pop(entry_id, None)
        self._concealed.clear()

    def learn(self) -> None:
        """Pass the values collected so far to the scrubber.

        Call this between entries, not after each key. Otherwise a password's first letters would be removed from all
        text.
        """
        self._concealed.clear()
        for text in self._entries.values():
            if len(text) > 1:
                self._scrubber.learn(text)

    async def close(self) -> None:
        self.learn()
        await self._hooks.remove()
