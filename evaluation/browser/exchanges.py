"""Holds a request while it is recorded, and joins the two that a service worker makes of one."""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from evaluation.browser.targets import Target
from evaluation.core.bodies import EventStream

_CLOCK_ERROR_S = 0.01
_REFRESHED_WITHIN_S = 1  # A service worker may answer from its cache, and only then ask the server.


@dataclass(eq=False)
class Exchange:
    """Holds one request and its response. A redirect begins another."""

    fields: dict[str, Any]  # These are a `Request`'s.
    target: Target
    sources: set[str] = field(default_factory=set)  # These are the CDP domains that have told of it.
    headers: dict[str, str] = field(default_factory=dict)  # These and the next are not masked.
    response_headers: dict[str, str] = field(default_factory=dict)
    has_body: bool = False
    sent: bytes | None = None  # This is decoded last, when its page's charset is known.
    began_s: float | None = None  # This is by the browser's monotonic clock.
    events: EventStream | None = None
    has_way_on: bool = False  # It is a page with a form, or a link to its own site.

    @property
    def is_open_channel(self) -> bool:
        is_channel = self.events is not None or self.fields["resource_type"] in ("websocket", "eventsource")
        return is_channel and "duration_ms" not in self.fields

    def measure_ms(self, moment_s: float) -> float:
        """Return the time from its start to a moment on the browser's clock, or to now if that gave no start."""
        elapsed_s = time.time() - self.fields["started_at"] if self.began_s is None else moment_s - self.began_s
        return float(max(self.fields.get("wait_ms", 0), round(elapsed_s * 1000, 1)))


def join_forwarded(exchanges: list[Exchange]) -> list[Exchange]:
    """Make one request of a page's and the service worker's that passed it on. Its outcome is the server's."""
    by_workers: dict[tuple[str, str], list[Exchange]] = defaultdict(list)
    for exchange in exchanges:
        if exchange.target.kind == "service_worker":
            by_workers[exchange.fields["method"], exchange.fields["url"]].append(exchange)
    joined: dict[Exchange, Exchange | None] = {}
    for exchange in exchanges:
        candidates = by_workers.get((exchange.fields["method"], exchange.fields["url"]), [])
        if twin := next((each for each in candidates if _is_forwarded(exchange, each)), None):
            candidates.remove(twin)
            outcome = {"status": twin.fields.get("status"), "failure": twin.fields.get("failure", "")}
            fields = twin.fields | exchange.fields | outcome | {"from_service_worker": False}
            joined |= {twin: None, exchange: replace(exchange, fields=fields, sent=exchange.sent or twin.sent)}
    return [kept for exchange in exchanges if (kept := joined.get(exchange, exchange))]


def _is_forwarded(pages: Exchange, workers: Exchange) -> bool:
    fields = pages.fields
    # A request that got no response does not say whether a service worker had it.
    if pages.target.kind == "service_worker" or not fields.get("from_service_worker", True):
        return False
    delay_s: float = workers.fields["started_at"] - fields["started_at"]
    return -_CLOCK_ERROR_S <= delay_s <= float(fields.get("duration_ms", 0)) / 1000 + _REFRESHED_WITHIN_S
