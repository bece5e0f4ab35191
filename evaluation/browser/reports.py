"""Hands each line that `activity.js` reports to its listener."""

from collections.abc import Callable

from evaluation.browser.targets import Event, Target, Targets


class Reports:
    """A listener is called with the target, its script context and the line's other fields."""

    def __init__(self, targets: Targets) -> None:
        self._listeners: dict[str, Callable[..., None]] = {}
        targets.on("Runtime.bindingCalled", self._on_call)

    def on(self, kind: str, listener: Callable[..., None]) -> None:
        self._listeners[kind] = listener

    def _on_call(self, target: Target, event: Event) -> None:
        for line in event["payload"].split("\n"):
            kind, *fields = line.split("\t")
            if listener := self._listeners.get(kind):
                listener(target, event["executionContextId"], *fields)
