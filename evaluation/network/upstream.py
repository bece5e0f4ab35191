"""Sends a browser's connections through a user's own proxy.

A relay on loopback stands between them. It applies the guard, and it keeps the proxy's password from the browser.
"""

import asyncio
import base64
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote

from socksio import ProtocolError, socks5

from evaluation.core.errors import InputError
from evaluation.core.traffic import split_url
from evaluation.network.guard import Guard, Streams, locate
from evaluation.network.proxy import open_proxy, serve_relay

PROXY_SCHEMES = ("http", "https", "socks5")
_DROPPED_HEADER = re.compile(r"(?i)(?:proxy-[\w-]+|connection|keep-alive):")


@dataclass(frozen=True)
class Upstream:
    """Says where a user's proxy is, and how to sign in to it."""

    scheme: str
    host: str
    port: int
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read a proxy's URL. The error does not quote it, since it may hold a password."""
        host, port = locate(url, PROXY_SCHEMES)
        parts = split_url(url)
        if parts.path not in ("", "/") or parts.query or parts.fragment:
            raise InputError("should end after its port. Write /, ? and # in a password as %2F, %3F and %23")
        if parts.scheme == "socks5" and not parts.port:
            raise InputError("needs a port, such as socks5://proxy.example.org:1080")
        return cls(parts.scheme, host, port, unquote(parts.username or ""), unquote(parts.password or ""))

    @property
    def server(self) -> str:
        """Return the URL without the user name and the password."""
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    @property
    def basic_token(self) -> str:
        """Return the credentials as an HTTP proxy takes them, or "" if there are none."""
        return base64.b64encode(f"{self.username}:{self.password}".encode()).decode() if self.username else ""


async def _ask_socks(upstream: Upstream, streams: Streams, host: str, port: int) -> None:
    """Have a SOCKS5 proxy connect to a host. Raise OSError if it will not."""
    reader, writer = streams
    client = socks5.SOCKS5Connection()
    method = (
        socks5.SOCKS5AuthMethod.USERNAME_PASSWORD if upstream.username else socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED
    )

    async def ask(request: object, size: int) -> object:
        client.send(request)
        writer.write(client.data_to_send())
        reply = await reader.readexactly(size)
        if size > 2:  # The rest is an address, whose length follows from its type, and a port.
            reply += await reader.readexactly({1: 3, 4: 15}.get(reply[3], reply[4]) + 2)
        return client.receive_data(reply)

    try:
        await ask(socks5.SOCKS5AuthMethodsRequest([method, socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED]), 2)
        if client.state is socks5.SOCKS5State.CLIENT_WAITING_FOR_USERNAME_PASSWORD:
            await ask(socks5.SOCKS5UsernamePasswordRequest(upstream.username.encode(), upstream.password.encode()), 2)
        await ask(socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, (host, port)), 5)
    except ProtocolError as error:
        raise OSError(f"The proxy refused: {error}") from None
    if client.state is not socks5.SOCKS5State.TUNNEL_READY:
        raise OSError("The proxy could not connect")


@asynccontextmanager
async def open_upstream(guard: Guard, upstream: Upstream) -> AsyncIterator[str]:
    """Yield the URL of a local proxy that leads to the user's. The guard checks that proxy and each destination."""

    async def reach(host: str, port: int) -> Streams:
        await guard.admit(host, port)
        reader, writer = await guard.connect(upstream.host, upstream.port)
        try:
            if upstream.scheme == "https":
                await writer.start_tls(ssl.create_default_context(), server_hostname=upstream.host)
            elif upstream.scheme == "socks5":
                await _ask_socks(upstream, (reader, writer), host, port)
        except BaseException:
            writer.close()
            raise
        return reader, writer

    async def forward(reader: asyncio.StreamReader, _writer: asyncio.StreamWriter) -> tuple[Streams, int | None]:
        """Pass on one request. A second on the same connection could name another host, so it must use a new one."""
        request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
        method, target, _ = request.split(" ")
        is_tunnel = method == "CONNECT"
        streams = await reach(*locate(f"http://{target}" if is_tunnel else target))
        head = [request, *(line for line in lines if not _DROPPED_HEADER.match(line))]
        head += [] if is_tunnel else ["Connection: close"]
        head += [f"Proxy-Authorization: Basic {upstream.basic_token}"] if upstream.username else []
        streams[1].write("\r\n".join([*head, "", ""]).encode("latin-1"))
        lengths = (int(line.partition(":")[2]) for line in lines if line.lower().startswith("content-length:"))
        return streams, None if is_tunnel else next(lengths, 0)

    if upstream.scheme == "socks5":
        async with open_proxy(guard, reach) as url:
            yield str(url)
    else:
        async with serve_relay(forward) as port:
            yield f"http://127.0.0.1:{port}"
