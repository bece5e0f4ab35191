"""Records what pages and workers write to the console, and the exceptions that they do not catch."""

import re
import time
from collections import Counter
from collections.abc import Callable

from evaluation.browser.targets import Event, Target, Targets
from evaluation.core.limits import MAX_CONSOLE_LINES
from evaluation.core.secrets import SecretScrubber
from evaluation.core.text import fix_strings
from evaluation.core.traffic import ConsoleLine

_LONGEST_TEXT = 2000
_LEVELS = {"error": "error", "assert": "error", "warning": "warning", "log": "log", "info": "log"}
_PLACEHOLDER = re.compile(r"%[sdifoOc]")
_OUR_FRAME = re.compile(r"\n +at [^\n]*\(?<anonymous>:[0-9]+:[0-9]+\)?")


class ConsoleRecorder:
    """Each level has its own limit, so that chatter cannot crowd out the errors."""

    def __init__(self, scrubber: SecretScrubber, targets: Targets, find_step: Callable[[], int]) -> None:
        self.lines: list[ConsoleLine] = []
        self.dropped = 0
        self._scrubber = scrubber
        self._find_step = find_step
        self._counts: Counter[str] = Counter()
        targets.on("Runtime.consoleAPICalled", self._on_call)
        targets.on("Runtime.exceptionThrown", self._on_exception)
        targets.on("Log.entryAdded", self._on_browser_entry)

    def forget(self) -> None:
        self.lines = []
        self.dropped = 0
        self._counts.clear()

    def _on_call(self, _target: Target, event: Event) -> None:
        if level := _LEVELS.get(event["type"]):
            place: Event = next(iter(event.get("stackTrace", {}).get("callFrames", [])), {})
            self._add(level, _format([_describe(value) for value in event["args"]]), place)

    def _on_exception(self, _target: Target, event: Event) -> None:
        details = event["exceptionDetails"]
        thrown = _describe(details["exception"]) if "exception" in details else ""
        self._add("exception", f"{details['text']} {thrown}".strip(), details)

    def _on_browser_entry(self, _target: Target, event: Event) -> None:
        """Keep the browser's own errors, such as a refusal by CORS or CSP. A failed request is recorded as one."""
        entry = event["entry"]
        if entry["level"] == "error" and entry["source"] not in ("network", "worker"):
            self._add("error", entry["text"], entry)

    def _add(self, level: str, text: str, place: Event) -> None:
        self._counts[level] += 1
        if self._counts[level] > MAX_CONSOLE_LINES:
            self.dropped += 1
            return
        source = f"{place['url'][:500]}:{place.get('lineNumber', 0) + 1}" if place.get("url") else ""
        text = self._scrubber.scrub_text(fix_strings(_OUR_FRAME.sub("", text[: 10 * _LONGEST_TEXT])))[:_LONGEST_TEXT]
        fields = {"step": self._find_step(), "at": time.time(), "level": level, "text": text, "source": source}
        self.lines.append(ConsoleLine.model_validate(fix_strings(fields)))


def _describe(value: Event) -> str:
    """Write a value as the console shows it, with the top level of an object or an array."""
    if value["type"] == "string":
        return str(value["value"])
    if "preview" not in value or value.get("subtype") not in (None, "array"):
        return str(
            value.get("description")
            or {True: "true", False: "false"}.get(value.get("value", ""), value.get("subtype", value["type"]))
        )
    items = [(item["name"], _quote(item)) for item in value["preview"]["properties"]]
    if value.get("subtype") == "array":
        return f"[{', '.join(text for _, text in items)}]"
    return "{" + ", ".join(f'"{name}": {text}' for name, text in items) + "}"


def _quote(item: Event) -> str:
    return f'"{item["value"]}"' if item["type"] == "string" else str(item.get("value") or item["type"])


def _format(texts: list[str]) -> str:
    """Join a call's arguments, after filling the first one's placeholders. `%c` takes a style, which is dropped."""
    first, *rest = texts or [""]

    def fill(found: re.Match[str]) -> str:
        if not rest:
            return found[0]
        value = rest.pop(0)
        return "" if found[0] == "%c" else value

    return " ".join([_PLACEHOLDER.sub(fill, first), *rest])
