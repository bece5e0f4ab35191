"""The gunicorn worker that runs waitress and limits its connections. docs/limits.md lists the limits."""

import logging
import os
import resource
import sys
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from django.conf import settings
from gunicorn.workers.base import Worker
from waitress import create_server, wasyncore

if TYPE_CHECKING:
    from webbench_site.server.channels import Channel

THREADS = 8
_KIB = 1024
_TICK_S = 0.25
_FILES_A_CONNECTION = 3  # its socket, a body and a response
_OTHER_FILES = 256


class WaitressWorker(Worker):
    def run(self) -> None:
        # Gunicorn imports this module before Django is set up.
        from webbench_site.server.channels import Channel, omit_head_bodies

        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of each request that waits for a thread
        most_connections = _raise_file_limit(settings.MAX_CONNECTIONS)
        dispatchers = dict[int, Any]()
        server = create_server(
            omit_head_bodies(self.wsgi),
            dispatchers,
            sockets=[listener.sock for listener in self.sockets],
            threads=THREADS,
            ident="webbench",
            connection_limit=most_connections + 8,  # reached only if every connection waits for a thread
            channel_timeout=settings.IDLE_S,
            max_request_header_size=32 * _KIB,
            max_request_body_size=sys.maxsize,  # the site decides, before the body is read
            recv_bytes=64 * _KIB,
            inbuf_overflow=128 * _KIB,  # beyond these, to a temporary file
            outbuf_overflow=256 * _KIB,
            outbuf_high_watermark=sys.maxsize,  # at which a thread would wait for the client
            clear_untrusted_proxy_headers=False,  # Django's settings decide
            log_socket_errors=False,
        )
        server.channel_class = Channel
        channels = server.active_channels.values()
        next_sweep = 0.0
        while self.ppid == os.getppid() and (self.alive or any(each.requests or each.writable() for each in channels)):
            server.accepting = self.alive
            wasyncore.loop(_TICK_S, use_poll=True, map=dispatchers, count=1)
            if len(channels) > most_connections:
                _close_beyond(most_connections, dict.fromkeys(_list_waiting(server), 1), len(channels))
            if time.monotonic() >= next_sweep:
                self.notify()
                _sweep(server)
                next_sweep = time.monotonic() + _TICK_S


def _raise_file_limit(connections: int) -> int:
    """Raise the limit on open files, and return the number of connections that fit within it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = connections * _FILES_A_CONNECTION + _OTHER_FILES
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return connections
    with suppress(ValueError, OSError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
        )
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(THREADS, (files - _OTHER_FILES) // _FILES_A_CONNECTION)


def _list_waiting(server: Any) -> list["Channel"]:
    """Return the connections that are waiting for their client. No request thread touches these."""
    return [channel for channel in server.active_channels.values() if not channel.requests]


def _sweep(server: Any) -> None:
    """Close the connections that have been idle too long, or that hold too many bytes.

    Waitress's own timeout closes a connection only once it can be written to, which a stalled one never can.
    """
    for channel in _list_waiting(server):
        if channel.waiting_since < time.time() - settings.IDLE_S:
            channel.handle_close()
    held = {channel: size_bytes for channel in _list_waiting(server) if (size_bytes := channel.measure_held_bytes())}
    _close_beyond(settings.MAX_BUFFERED_BYTES, held, sum(held.values()))


def _close_beyond(limit: int, shares: dict["Channel", int], total: int) -> None:
    """Close connections until the total of their shares is within the limit.

    Each time it picks the IP address that holds the most, then its largest connection, then the longest silent.
    """
    while total > limit and shares:
        by_address: Counter[str] = Counter()
        for channel, share in shares.items():
            by_address[channel.addr[0]] += share
        chosen = max(shares, key=lambda each: (by_address[each.addr[0]], shares[each], -each.waiting_since))
        total -= shares.pop(chosen)
        chosen.handle_close()
