"""Follows each way in which a page can still be reacting: requests, streams, sockets, timers and animations."""

import math
import re
import time
from collections.abc import Hashable

from evaluation.browser.pending import PendingWork
from evaluation.browser.reports import Reports
from evaluation.browser.targets import DETACHED, Event, Target, Targets

REPLY_S = 2.0  # A socket has this long to answer, and a frame that needs no request to load.
PUSH_S = 1.0  # A message may follow this long after a request or another message.
_LATE_TIMER_S = 1.0
_LONGEST_ANIMATION_S = 1.0
_ANIMATION_START_S = 0.1
_SCRIPTED = ("XHR", "Fetch")
_AWAITED = (*_SCRIPTED, "Document", "Script", "Stylesheet", "Image", "Font", "EventSource", "Other")
_CACHE_BUSTER = re.compile(r"[0-9]{9,}|0\.[0-9]{6,}")
_NUMBER = re.compile(r"[-0-9.]+")


class Transports:
    """Turns the browser's events into pending work. An owner is a target, with a script context if it has one."""

    def __init__(self, targets: Targets, reports: Reports, pending: PendingWork) -> None:
        self._pending = pending
        self._scripted: dict[str, tuple[Target, float]] = {}  # These are open XHR and fetch requests, with their start.
        self._channels: dict[str, Target] = {}  # These are open sockets and event streams.
        self._pushed_at = self._expects_until = 0.0
        for name, listener in {
            "Network.requestWillBeSent": self._on_request,
            "Network.responseReceived": self._on_response,
            "Network.dataReceived": self._on_data,
            "Network.loadingFinished": self._on_end,
            "Network.loadingFailed": self._on_end,
            "Network.webSocketCreated": self._on_socket,
            "Network.webSocketHandshakeResponseReceived": self._on_channel_open,
            "Network.webSocketFrameSent": self._on_sent,
            "Network.webSocketFrameReceived": self._on_received,
            "Network.webSocketClosed": self._on_end,
            "Network.eventSourceMessageReceived": self._on_received,
            "Animation.animationCreated": self._on_animation_created,
            "Animation.animationStarted": self._on_animation_started,
            "Animation.animationCanceled": lambda target, event: self._end((target, event["id"])),
            "Runtime.executionContextDestroyed": self._on_context_gone,
            "Runtime.executionContextsCleared": self._on_page_gone,
            "Page.frameStartedLoading": self._on_frame_loading,
            "Page.frameStoppedLoading": lambda _, event: self._end(("frame", event["frameId"])),
            "Target.attachedToTarget": self._on_attached,
            "Page.frameDetached": self._on_frame_detached,
            "Page.frameNavigated": self._on_navigated,
            DETACHED: self._on_detached,
        }.items():
            targets.on(name, listener)
        reports.on("begin", self._on_timer)
        reports.on("end", lambda target, context, key: self._end((target, context, key)))

    @property
    def expects_push(self) -> bool:
        """Return whether an open socket, stream or long poll may yet bring the result of what the page just sent."""
        return time.monotonic() < self._expects_until

    def _expect(self, seconds: float) -> None:
        self._expects_until = max(self._expects_until, time.monotonic() + seconds)

    def _note_push(self) -> None:
        self._pushed_at = time.monotonic()
        self._expects_until = 0

    def _end(self, key: Hashable) -> None:
        self._pending.end(key)

    def _on_request(self, target: Target, event: Event) -> None:
        request = event["request"]
        if event.get("type") not in _AWAITED or not request["url"].startswith(("http", "blob")):
            return
        route = (request["method"], request["url"].partition("?")[0])
        name = hash((route, _CACHE_BUSTER.sub("", f"{request['url']} {request.get('postData', '')[:10_000]}")))
        # A page's own request outlives the page before it.
        owner = target.top if event["type"] == "Document" and event.get("frameId") == target.top.id else (target, None)
        self._pending.begin(event["requestId"], owner, name, route)
        if event["type"] in _SCRIPTED:
            self._scripted[event["requestId"]] = (target, time.monotonic())

    def _on_response(self, target: Target, event: Event) -> None:
        key = event["requestId"]
        if event["response"].get("mimeType") == "text/event-stream":
            self._on_channel_open(target, event)
            return
        headers = {name.lower(): value for name, value in event["response"]["headers"].items()}
        if event["type"] == "Fetch" and "no-store" in headers.get("cache-control", ""):
            self._pending.prolong(key, REPLY_S)  # Such a body never finishes unless the page reads it.
        if "content-length" in headers:
            self._finish_scripted(key)

    def _on_data(self, target: Target, event: Event) -> None:
        key = event["requestId"]
        if key in self._channels and key in self._scripted:
            self._on_received(target, event)
        elif (work := self._pending.find(key)) and work.expires_at < math.inf:
            self._pending.prolong(key, REPLY_S)

    def _on_end(self, _target: Target, event: Event) -> None:
        key = event["requestId"]
        if self._channels.pop(key, None):
            self._scripted.pop(key, None)
            self._pending.drop(lambda owner: owner == key)
            self._expects_until = self._expects_until if self._channels else 0
        self._finish_scripted(key)
        self._pending.end(key)

    def _finish_scripted(self, key: str) -> None:
        work = self._pending.find(key)
        if (request := self._scripted.pop(key, None)) is None or work is None:
            return
        held_since = time.monotonic() - PUSH_S
        if not work.is_awaited and request[1] < held_since:
            self._pending.note_long_poll(work)
            self._note_push()
        elif work.is_awaited and self._pushed_at < work.began_at:
            has_long_poll = any(began < work.began_at - PUSH_S for _, began in self._scripted.values())
            if self._channels or has_long_poll:
                self._expect(PUSH_S)

    def _on_socket(self, target: Target, event: Event) -> None:
        route = event["url"].partition("?")[0]
        self._pending.begin(event["requestId"], (target, None), route, route)

    def _on_channel_open(self, target: Target, event: Event) -> None:
        self._channels[event["requestId"]] = target
        if (opening := self._pending.end(event["requestId"])) and opening.is_awaited:
            self._expect(REPLY_S if event["requestId"] in self._scripted else PUSH_S)

    def _on_sent(self, _target: Target, event: Event) -> None:
        if self._note_message(event, "sent", 0):
            self._expect(REPLY_S)

    def _on_received(self, _target: Target, event: Event) -> None:
        if self._note_message(event, "received", PUSH_S):
            self._note_push()

    def _note_message(self, event: Event, direction: str, lasts_s: float) -> bool:
        """Return whether a message is news. One that differs from earlier ones only in its numbers repeats them."""
        text = event["response"]["payloadData"] if "response" in event else event.get("data", "")
        kind = (event["requestId"], direction)
        name = (kind, _NUMBER.sub("", text[:200])[:80])
        return self._pending.begin(name, event["requestId"], name, kind, lasts_s=lasts_s)

    def _on_timer(self, target: Target, context: int, key: str, name: str, delay_ms: str, repeats: str) -> None:
        owner = (target, context)
        delay_s = int(delay_ms) / 1000
        timing = {"delay_s": delay_s, "lasts_s": delay_s + _LATE_TIMER_S}
        self._pending.begin(
            (*owner, key), owner, (owner, name, delay_ms), (owner, name), repeats=repeats == "1", **timing
        )

    def _on_animation_created(self, target: Target, event: Event) -> None:
        """Wait to learn how long an animation is, which the browser says only a frame or two later."""
        self._pending.begin((target, event["id"]), (target, None), "animation", "animation", lasts_s=_ANIMATION_START_S)

    def _on_animation_started(self, target: Target, event: Event) -> None:
        animation = event["animation"]
        key, effect = (target, animation["id"]), animation.get("source", {})
        # An endless animation has no number of iterations.
        length_s = (effect.get("delay", 0) + effect.get("duration", 0) * (effect.get("iterations") or 1e9)) / 1000
        if 0 < length_s <= _LONGEST_ANIMATION_S:
            name = (target, animation.get("name"), effect.get("backendNodeId"))
            self._pending.begin(key, (target, None), name, name, lasts_s=length_s)
        else:
            self._end(key)

    def _on_frame_loading(self, target: Target, event: Event) -> None:
        if event["frameId"] != target.top.id:
            key = ("frame", event["frameId"])
            self._pending.begin(key, (target, None), key, "frame", lasts_s=REPLY_S)

    def _on_attached(self, parent: Target, event: Event) -> None:
        """Give a sandboxed `srcdoc` frame time. It runs before our script, so its first timers are unseen."""
        info = event["targetInfo"]
        if info["type"] == "iframe" and info["url"].startswith("about:") and not event["waitingForDebugger"]:
            key = ("unseen timers", info["targetId"])
            self._pending.begin(key, (parent, None), key, "unseen timers", lasts_s=REPLY_S)

    def _on_frame_detached(self, _target: Target, event: Event) -> None:
        if event.get("reason") == "remove":  # The other reason is that it goes on in another process.
            self._end(("frame", event["frameId"]))

    def _on_navigated(self, target: Target, event: Event) -> None:
        if event["frame"]["id"] == target.top.id:
            self._pending.note_loaded()

    def _on_context_gone(self, target: Target, event: Event) -> None:
        self._pending.drop(lambda owner: owner == (target, event["executionContextId"]))

    def _on_detached(self, target: Target, event: Event) -> None:
        self._on_page_gone(target, event)
        self._pending.drop(lambda owner: owner is target)

    def _on_page_gone(self, target: Target, _event: Event) -> None:
        """Forget what a page left open, since its end is not always reported."""
        gone = {key for key, holder in self._channels.items() if holder is target}
        self._channels = {key: holder for key, holder in self._channels.items() if key not in gone}
        self._scripted = {key: request for key, request in self._scripted.items() if request[0] is not target}
        self._expects_until = self._expects_until if self._channels else 0
        self._pending.drop(lambda owner: owner in gone or (isinstance(owner, tuple) and owner[0] is target))
