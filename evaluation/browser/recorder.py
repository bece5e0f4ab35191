"""Records every request, message and console line of an attempt, each under the step that caused it."""

import asyncio
import base64
import re
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from evaluation.browser.console import ConsoleRecorder
from evaluation.browser.exchanges import Exchange, join_forwarded
from evaluation.browser.reports import Reports
from evaluation.browser.targets import Event, Target, Targets
from evaluation.core import bodies
from evaluation.core.limits import MAX_BODY_BYTES, MAX_READ_BODY_BYTES, MAX_REQUESTS, MIB
from evaluation.core.secrets import SecretScrubber
from evaluation.core.text import fix_strings
from evaluation.core.traffic import SCRIPTED_TYPES, Capture, MessageBudget, PageCharsets, Request, mask_headers

MAX_KEPT_BYTES = 32 * MIB  # This limits the request and response bodies of one attempt, in total.
_MAX_URL_LENGTH = 16_384
_BODY_TIMEOUT_S = 3
_TEXT_TYPES = re.compile(r"json|xml|javascript|urlencoded|^text/")


class TrafficRecorder:
    """A request is told of by CDP's Network domain, by its Fetch domain, or by both in either order.

    Only Fetch sees the first request of some new tabs, and what a page sends as it unloads.
    """

    def __init__(self, scrubber: SecretScrubber, targets: Targets, reports: Reports) -> None:
        self.step = 0
        self.on_step: Callable[[], None] = lambda: None
        # This is called before a tab's request for a page is recorded, with the tab's id, the URL and the referrer.
        self.on_navigation: Callable[[str, str, str], None] = lambda _tab, _url, _referrer: None
        self._scrubber = scrubber
        self._targets = targets
        self._console = ConsoleRecorder(scrubber, targets, lambda: self.step)
        self._exchanges: list[Exchange] = []
        self._hops: dict[str, list[Exchange]] = defaultdict(list)  # These are by request id.
        self._loads: dict[str, str] = {}  # This has the request id of each frame's latest navigation.
        self._pages: dict[str, str] = {}  # This has the request id of each tab's page.
        self._uploads: dict[str, list[bytes]] = defaultdict(list)  # These are the streamed bodies, by URL.
        self._charsets = PageCharsets()
        self._budget = MessageBudget()
        self._fetches: set[asyncio.Task[None]] = set()
        self._page_failure = ""
        self._dropped: set[str] = set()
        self._kept_bytes = 0
        self._has_forgotten = False
        targets.on("Network.requestWillBeSent", self._on_request)
        targets.on("Fetch.requestPaused", self._on_paused)
        targets.on("Network.webSocketCreated", self._on_socket)
        targets.on("Page.frameStartedNavigating", self._on_navigating)
        targets.on("Page.frameNavigated", self._on_navigated)
        for name, listener in {
            "responseReceived": self._on_response,
            "dataReceived": self._on_data,
            "loadingFinished": self._on_end,
            "loadingFailed": self._on_end,
            "eventSourceMessageReceived": self._on_event,
            "webSocketWillSendHandshakeRequest": self._on_handshake,
            "webSocketHandshakeResponseReceived": self._on_response,
            "webSocketFrameSent": lambda exchange, _, event: self._on_frame(exchange, event, sent=True),
            "webSocketFrameReceived": lambda exchange, _, event: self._on_frame(exchange, event, sent=False),
            "webSocketFrameError": self._on_end,
            "webSocketClosed": self._on_end,
        }.items():
            self._follow(f"Network.{name}", listener)
        reports.on("page", self._on_page_report)
        reports.on("form", self._on_form_report)
        reports.on("upload", self._on_upload_report)

    def _follow(self, name: str, listener: Callable[[Exchange, Target, Event], None]) -> None:
        def find(target: Target, event: Event) -> None:
            if exchange := self._find(event["requestId"]):
                listener(exchange, target, event)

        self._targets.on(name, find)

    def _find(self, request_id: str) -> Exchange | None:
        hops = self._hops.get(request_id)
        return hops[-1] if hops else None

    def begin_step(self, step: int) -> None:
        self.step = step
        self.on_step()

    def forget(self) -> None:
        """Drop all that has been recorded so far. A socket or stream that is still open is recorded from here on."""
        self._exchanges = [each for each in self._exchanges if each.is_open_channel]
        for exchange in self._exchanges:
            exchange.fields |= {"messages": [], "dropped_messages": 0}
            exchange.sent, exchange.has_body = None, False
        self._console.forget()
        self._uploads.clear()
        self._budget = MessageBudget()
        self._dropped = set()
        self._kept_bytes = 0
        self._page_failure = ""
        self._has_forgotten = True

    def take_page_failure(self) -> str:
        """Return why the latest failed page load failed, or "", and forget it."""
        failure, self._page_failure = self._page_failure, ""
        return failure

    def find_page(self, tab_id: str) -> Exchange | None:
        """Return the request that brought the page which a tab shows."""
        return self._find(self._pages.get(tab_id, ""))

    def _on_navigated(self, target: Target, event: Event) -> None:
        if event["frame"]["id"] == target.top.id:
            self._pages[target.id] = event["frame"]["loaderId"]

    def _on_page_report(self, target: Target, _context: int, url: str, charset: str, has_way_on: str) -> None:
        self._charsets.note(url, bodies.name_legacy_charset(charset))
        if (page := self.find_page(target.id)) and page.fields["url"] == url.partition("#")[0]:
            page.has_way_on = has_way_on == "1"

    def _on_form_report(self, _target: Target, _context: int, action: str, charset: str) -> None:
        self._charsets.note_form(action, bodies.name_legacy_charset(charset[:40]))

    def _on_upload_report(self, _target: Target, _context: int, url: str, content: str) -> None:
        if self._kept_bytes < MAX_KEPT_BYTES:
            self._kept_bytes += len(content) // 2
            self._uploads[url.partition("#")[0]].append(bytes.fromhex(content))

    def _on_request(self, target: Target, event: Event) -> None:
        request_id, request = event["requestId"], event["request"]
        if redirect := event.get("redirectResponse"):
            waiting = (hop for hop in self._hops.get(request_id, ()) if "status" not in hop.fields)
            if hop := next(waiting, None):
                self._on_response(hop, target, event | {"response": redirect})
                hop.fields["duration_ms"] = hop.fields["wait_ms"]
        exchange = self._begin("Network", target, request_id, event.get("type", "Other"), event)
        if exchange is None:
            return
        exchange.began_s = event["timestamp"]
        exchange.fields["started_at"] = event["wallTime"]
        if request.get("hasPostData") and exchange.sent is None:
            self._spawn(self._fetch_sent(exchange, target, request_id))

    def _on_navigating(self, _target: Target, event: Event) -> None:
        # If a new tab's first request was told of before this, it was kept under the frame's id.
        if early := self._hops.pop(event["frameId"], None):
            self._hops[event["loaderId"]] = early
        self._loads[event["frameId"]] = event["loaderId"]

    def _on_paused(self, target: Target, event: Event) -> None:
        # A tab that is opened at a URL asks for it before the Network domain can give the request an id.
        load_id = self._loads.get(event["frameId"], event["frameId"]) if event["resourceType"] == "Document" else None
        request_id = event.get("networkId") or load_id or event["requestId"]
        outcome = {"status": event.get("responseStatusCode"), "failure": event.get("responseErrorReason")}
        if not any(outcome.values()):
            self._begin("Fetch", target, request_id, event["resourceType"], event)
        elif (beacon := self._find(request_id)) and "Network" not in beacon.sources:
            beacon.fields |= {name: value for name, value in outcome.items() if value}

    def _on_socket(self, target: Target, event: Event) -> None:
        request = {"url": event["url"], "method": "GET", "headers": {}}
        self._begin("Network", target, event["requestId"], "WebSocket", {"request": request})

    def _begin(self, source: str, target: Target, request_id: str, kind: str, event: Event) -> Exchange | None:
        """Add a request, or complete the one that the other source has told of. Return None if it is left out."""
        request = event["request"]
        method, url = request["method"], request["url"][:_MAX_URL_LENGTH]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        is_preflight = kind == "Preflight" or "access-control-request-method" in headers
        if is_preflight or (kind == "Other" and url.endswith("/favicon.ico")) or not url.startswith(("http", "ws")):
            return None
        untold = (hop for hop in self._hops.get(request_id, ()) if source not in hop.sources)
        exchange = next((hop for hop in untold if (hop.fields["method"], hop.fields["url"]) == (method, url)), None)
        if exchange is None:
            if len(self._exchanges) >= MAX_REQUESTS:
                self._dropped.add(request_id)
                return None
            if kind == "Document" and event.get("frameId") == target.top.id and request_id not in self._hops:
                self.on_navigation(target.id, url, headers.get("referer", ""))
            exchange = Exchange({"step": self.step, "started_at": time.time(), "method": method, "url": url}, target)
            self._exchanges.append(exchange)
            self._hops[request_id].append(exchange)
        if source == "Network" or not exchange.sources:  # Fetch does not tell XHR, fetch and event sources apart.
            exchange.target = target
            exchange.fields["resource_type"] = kind.lower()
            self._keep_headers(exchange, headers)
        exchange.sources.add(source)
        exchange.has_body |= bool(request.get("hasPostData"))
        entries = request.get("postDataEntries", [])
        if entries and exchange.sent is None and (source == "Fetch" or all("bytes" in entry for entry in entries)):
            self._keep_sent(exchange, b"".join(base64.b64decode(entry.get("bytes", "")) for entry in entries))
        return exchange

    def _keep_headers(self, exchange: Exchange, headers: dict[str, str]) -> None:
        exchange.headers = {name.lower(): value for name, value in headers.items() if name.lower() != "cookie"}
        exchange.fields["headers"] = masked = mask_headers(exchange.headers)
        self._scrubber.learn_named(exchange.headers.items())
        self._scrubber.learn_random(value for name, value in exchange.headers.items() if masked.get(name) != value)

    def _on_handshake(self, exchange: Exchange, _target: Target, event: Event) -> None:
        exchange.began_s = event["timestamp"]
        exchange.fields["headers"] = mask_headers(event["request"]["headers"])

    def _keep_sent(self, exchange: Exchange, content: bytes) -> None:
        if content and exchange.sent is None:
            unpacked = bodies.unpack_sent(content, exchange.headers.get("content-encoding", ""))
            exchange.sent = self._shorten(exchange, unpacked)
            exchange.has_body = True

    def _shorten(self, exchange: Exchange, content: bytes) -> bytes:
        kept = content[: max(0, min(MAX_BODY_BYTES, MAX_KEPT_BYTES - self._kept_bytes))]
        self._kept_bytes += len(kept)
        exchange.fields["truncated"] = exchange.fields.get("truncated") or len(kept) < len(content)
        return kept

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._fetches.add(fetch := self._targets.spawn(work))
        fetch.add_done_callback(self._fetches.discard)

    async def _fetch_sent(self, exchange: Exchange, target: Target, request_id: str) -> None:
        """Ask for a Blob or a form with files. Fetch does not see those that a service worker answers."""
        reply = await target.send("Network.getRequestPostData", requestId=request_id)
        self._keep_sent(exchange, _read_content(reply, "postData"))

    def _on_response(self, exchange: Exchange, target: Target, event: Event) -> None:
        response = event["response"]
        exchange.response_headers = headers = {name.lower(): value for name, value in response["headers"].items()}
        self._scrubber.learn_named(headers.items())
        exchange.fields |= {"status": response["status"] or None, "response_headers": mask_headers(headers)}
        exchange.fields["wait_ms"] = exchange.measure_ms(event["timestamp"])
        exchange.fields["from_service_worker"] = bool(response.get("fromServiceWorker"))
        if (length := headers.get("content-length", "")).isdecimal() and len(length) < 16:
            exchange.fields["size_bytes"] = int(length)
        if response.get("mimeType") == "text/event-stream" and exchange.fields["resource_type"] in SCRIPTED_TYPES:
            exchange.events = bodies.EventStream()
            streaming = target.send("Network.streamResourceContent", requestId=event["requestId"])
            streaming.add_done_callback(lambda reply: self._feed(exchange, reply.result().get("bufferedData", "")))

    def _on_data(self, exchange: Exchange, _target: Target, event: Event) -> None:
        if "data" in event:  # This is deferred as the first chunk's callback is, to keep their order.
            asyncio.get_running_loop().call_soon(self._feed, exchange, event["data"])

    def _feed(self, exchange: Exchange, chunk: str) -> None:
        for name, data in exchange.events.feed(base64.b64decode(chunk)) if exchange.events else ():
            self._add_message(exchange, data, event=name)

    def _on_event(self, exchange: Exchange, _target: Target, event: Event) -> None:
        self._add_message(exchange, event["data"], event=event["eventName"])

    def _on_frame(self, exchange: Exchange, event: Event, *, sent: bool) -> None:
        data = event["response"]["payloadData"]
        is_text = event["response"]["opcode"] == 1
        self._add_message(exchange, data if is_text else bodies.decode_binary_frame(data), sent=sent)

    def _add_message(self, exchange: Exchange, text: str | None, **fields: Any) -> None:
        text = text and self._scrubber.scrub_text(fix_strings(text))  # A secret that is cut in two is not found later.
        self._budget.add(exchange.fields, text, step=self.step, at=time.time(), **fields)

    def _on_end(self, exchange: Exchange, target: Target, event: Event) -> None:
        fields = exchange.fields
        fields["duration_ms"] = exchange.measure_ms(event["timestamp"])
        cause = event.get("errorText") or event.get("errorMessage") or event.get("blockedReason")
        fields["failure"] = fields.get("failure") or cause or ""
        status = fields.get("status") or 0
        if fields["resource_type"] == "document" and (cause or status >= 400):
            self._page_failure = f"{fields['url'][:300]} would not open: {status or cause}"
        is_text = _TEXT_TYPES.search(exchange.response_headers.get("content-type", ""))
        is_wanted = fields["resource_type"] in (*SCRIPTED_TYPES, "document") and not cause and not 300 <= status < 400
        if is_text and is_wanted:
            self._spawn(self._fetch_received(exchange, target, event["requestId"]))

    async def _fetch_received(self, exchange: Exchange, target: Target, request_id: str) -> None:
        fields = exchange.fields
        if fields.get("size_bytes", 0) > MAX_READ_BODY_BYTES or self._kept_bytes >= MAX_KEPT_BYTES:
            fields["truncated"] = True
            return
        # After a navigation, the old page's response bodies are gone.
        reply = await target.send("Network.getResponseBody", requestId=request_id)
        content_type = exchange.response_headers["content-type"]
        content, is_decoded = _read_content(reply, "body"), not reply.get("base64Encoded")
        if is_decoded and (original := bodies.restore_misread(content.decode(), content_type)):
            content, is_decoded = original, False
        if not content:
            return
        fields["size_bytes"] = len(content)
        if exchange.events and not fields.get("messages"):  # It ended before we could ask for its chunks.
            self._feed(exchange, base64.b64encode(content).decode())
        content = content if is_decoded else bodies.decode_received(content, content_type).encode()
        if b"\0" not in content[:MAX_BODY_BYTES]:
            fields["response_body"] = self._shorten(exchange, content).decode(errors="replace") or None

    async def finish(self) -> Capture:
        """Wait briefly for the last bodies, and return all that was recorded."""
        if self._fetches:
            await asyncio.wait(self._fetches, timeout=_BODY_TIMEOUT_S)
        for exchange in self._exchanges:
            uploads = self._uploads.get(exchange.fields["url"])
            if uploads and exchange.sent is None and exchange.fields["method"] != "GET":
                self._keep_sent(exchange, uploads.pop(0))
        requests = [self._describe(exchange) for exchange in join_forwarded(self._exchanges)]
        for request in requests:
            self._scrubber.learn_from(request)
        console = {"console": self._console.lines, "dropped_console_lines": self._console.dropped}
        gaps = {"dropped": len(self._dropped), "quiet_after_setup": self._has_forgotten and not requests}
        return Capture.model_validate({"requests": requests, **gaps, **console})

    def _describe(self, exchange: Exchange) -> Request:
        fields, headers = exchange.fields, exchange.headers
        charset = self._charsets.find(fields["url"], headers.get("referer", ""), exchange.sent, fields["resource_type"])
        body = bodies.decode_sent_body(exchange.sent or b"", headers.get("content-type", ""), charset)
        truncated = bool(fields.get("truncated") or (exchange.has_body and not body))
        return Request.model_validate(
            fix_strings(fields | {"body": body or None, "charset": charset, "truncated": truncated})
        )


def _read_content(reply: Event, key: str) -> bytes:
    text: str = reply.get(key, "")
    return base64.b64decode(text) if reply.get("base64Encoded") else text.encode(errors="replace")
