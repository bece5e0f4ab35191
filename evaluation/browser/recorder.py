"""Records every request of a browser context, and tracks which of them an action should wait for."""

import asyncio
import re
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext, Error, Response
from playwright.async_api import Request as LiveRequest

from evaluation.core.limits import MAX_BODY_BYTES, MAX_REQUESTS, MIB
from evaluation.core.secrets import SecretScrubber
from evaluation.core.text import fix_strings
from evaluation.core.traffic import SCRIPTED_TYPES, Capture, Request, mask_headers

MAX_KEPT_BYTES = 32 * MIB  # This limits the request and response bodies of one attempt, in total.
_LARGEST_FETCHED_BYTES = 4 * MIB
_MAX_URL_LENGTH = 16_384
_BODY_TIMEOUT_S = 3
_TEXT_TYPES = re.compile(r"json|xml|javascript|urlencoded|^text/(?!event-stream)")
_AWAITED_TYPES = (*SCRIPTED_TYPES, "document", "script", "stylesheet", "image", "font", "other")
_CACHE_BUSTER = re.compile(r"[0-9]{9,}|0\.[0-9]{6,}")
_REPEATS_OF_A_POLL = 3
_SHORTEST_POLL_GAP_S = 0.04
_LONGEST_POLL_GAP_S = 3


class TrafficRecorder:
    """Records an attempt's requests, each under the step that caused it.

    It also tells the session whether the network is busy. Polls, which are requests that a page keeps repeating, do not
    count as busy.
    """

    def __init__(self, scrubber: SecretScrubber) -> None:
        self.step = 0
        self.activity = 0  # This rises whenever an awaited request starts or ends.
        self._scrubber = scrubber
        self._entries: list[dict[str, Any]] = []
        self._open: dict[LiveRequest, dict[str, Any]] = {}
        self._awaited: dict[LiveRequest, tuple[str, str]] = {}
        self._repeats: Counter[str] = Counter()
        self._polls: set[str] = set()
        self._seen_at: dict[str, float] = {}
        self._page_failure = ""
        self._fetches: set[asyncio.Task[None]] = set()
        self._dropped = 0
        self._kept_bytes = 0
        self._listeners: dict[Any, Any] = {
            "request": self._on_request,
            "response": self._on_response,
            "requestfinished": self._on_request_end,
            "requestfailed": self._on_request_end,
        }

    def attach(self, context: BrowserContext) -> None:
        for event, listener in self._listeners.items():
            context.on(event, listener)

    def detach(self, context: BrowserContext) -> None:
        for event, listener in self._listeners.items():
            context.remove_listener(event, listener)

    def begin_step(self, step: int) -> None:
        """Start a step. Requests that are already under way, such as a long poll, are no longer waited for."""
        self.step = step
        self._awaited.clear()
        self._repeats.clear()
        self._seen_at = {name: at for name, at in self._seen_at.items() if time.monotonic() - at < _LONGEST_POLL_GAP_S}
        # A poll that has stopped is forgotten, since this action may send the same request.
        self._polls &= self._seen_at.keys()

    def forget(self) -> None:
        """Drop the requests that have been recorded so far."""
        self._entries = []
        self._dropped = self._kept_bytes = 0
        self._page_failure = ""

    def take_page_failure(self) -> str:
        """Return why the latest failed page load failed, or "", and forget it."""
        failure, self._page_failure = self._page_failure, ""
        return failure

    def reassign(self, live: LiveRequest) -> None:
        """Move a request to the current step. This is for a request that itself revealed the start of that step."""
        if entry := self._open.get(live):
            entry["step"] = self.step

    @property
    def busy(self) -> bool:
        """Return whether any awaited request, other than a poll, is still under way."""
        return any(self._polls.isdisjoint(names) for names in self._awaited.values())

    def treat_repeats_as_polls(self) -> None:
        """Treat whatever the page kept requesting as a poll, even if its query varied.

        Call this when the page never became quiet.
        """
        self._polls |= {name for name, count in self._repeats.items() if count >= _REPEATS_OF_A_POLL}

    def _on_request(self, live: LiveRequest) -> None:
        if live.url.startswith(("data:", "blob:")):
            return
        if len(self._entries) >= MAX_REQUESTS:
            self._dropped += 1
            return
        entry: dict[str, Any] = {
            "step": self.step,
            "started_at": time.time(),
            "method": live.method,
            "url": live.url[:_MAX_URL_LENGTH],
        }
        entry |= {"resource_type": live.resource_type, "headers": mask_headers(live.headers)}
        self._scrubber.learn_named(live.headers.items())
        self._scrubber.learn_random(
            value for name, value in live.headers.items() if entry["headers"].get(name) != value
        )
        self._store_body(entry, "body", live.post_data_buffer)
        self._entries.append(entry)
        self._open[live] = entry
        if live.resource_type in _AWAITED_TYPES:
            self._await_unless_poll(live, entry)

    def _await_unless_poll(self, live: LiveRequest, entry: dict[str, Any]) -> None:
        route = f"{live.method} {live.url.partition('?')[0]}"
        exact = _CACHE_BUSTER.sub("", f"{entry['url']} {entry.get('body')}")
        for name in (route, exact):
            now = time.monotonic()
            last = self._seen_at.get(name)
            # A burst does not count as a poll.
            self._repeats[name] += last is None or now - last > _SHORTEST_POLL_GAP_S
            self._seen_at[name] = now
        if self._repeats[exact] >= _REPEATS_OF_A_POLL and live.resource_type != "document":
            self._polls.add(exact)
        if self._polls.isdisjoint((route, exact)):
            self._awaited[live] = (route, exact)
            self.activity += 1

    def _on_response(self, response: Response) -> None:
        if entry := self._open.get(response.request):
            self._scrubber.learn_named(response.headers.items())
            entry |= {"status": response.status, "response_headers": mask_headers(response.headers)}
            entry["wait_ms"] = _elapsed_ms(entry)
            if "event-stream" in response.headers.get("content-type", ""):
                self._awaited.pop(response.request, None)

    def _on_request_end(self, live: LiveRequest) -> None:
        if (names := self._awaited.pop(live, None)) and self._polls.isdisjoint(names):
            self.activity += 1
        entry = self._open.pop(live, None)
        if entry is None:
            return
        entry |= {"duration_ms": _elapsed_ms(entry), "failure": live.failure or ""}
        if live.resource_type == "document" and (live.failure or entry.get("status", 0) >= 400):
            self._page_failure = f"{entry['url'][:300]} would not open: {entry.get('status') or live.failure}"
        if (timing := live.timing)["startTime"] > 0 and timing["responseEnd"] >= timing["responseStart"] >= 0:
            entry |= {"wait_ms": round(timing["responseStart"], 1), "duration_ms": round(timing["responseEnd"], 1)}
        headers = entry.get("response_headers", {})
        if (length := headers.get("content-length", "")).isdecimal() and len(length) < 16:
            entry["size_bytes"] = int(length)
        is_text = live.resource_type in (*SCRIPTED_TYPES, "document") and _TEXT_TYPES.search(
            headers.get("content-type", "")
        )
        if is_text and not live.failure and not 300 <= entry.get("status", 0) < 400:
            self._fetches.add(fetch := asyncio.create_task(self._fetch_body(live, entry)))
            fetch.add_done_callback(self._fetches.discard)

    async def _fetch_body(self, live: LiveRequest, entry: dict[str, Any]) -> None:
        if entry.get("size_bytes", 0) > _LARGEST_FETCHED_BYTES or self._kept_bytes >= MAX_KEPT_BYTES:
            entry["truncated"] = True
            return
        with suppress(Error):  # After a navigation, the old page's response bodies are gone.
            if response := await live.response():
                content = await response.body()
                entry["size_bytes"] = len(content)
                self._store_body(entry, "response_body", content)

    def _store_body(self, entry: dict[str, Any], key: str, content: bytes | None) -> None:
        """Store a text body in the entry, truncated to the size limits. A binary body is not stored."""
        if not content or b"\0" in content[:MAX_BODY_BYTES]:
            return
        kept = content[: max(0, min(MAX_BODY_BYTES, MAX_KEPT_BYTES - self._kept_bytes))]
        self._kept_bytes += len(kept)
        entry[key] = kept.decode(errors="replace")
        entry["truncated"] = entry.get("truncated") or len(kept) < len(content)

    async def finish(self) -> Capture:
        """Wait briefly for the last response bodies, and return all the recorded requests."""
        if self._fetches:
            _, late = await asyncio.wait(self._fetches, timeout=_BODY_TIMEOUT_S)
            for fetch in late:
                fetch.cancel()
        requests = [Request.model_validate(fix_strings(entry)) for entry in self._entries]
        for request in requests:
            self._scrubber.learn_from(request)
        return Capture(requests=requests, dropped=self._dropped)


def _elapsed_ms(entry: dict[str, Any]) -> float:
    return max(0.0, round((time.time() - float(entry["started_at"])) * 1000, 1))
