"""Runs small proxies on loopback, which connect only where the guard allows."""

import asyncio
import math
import secrets
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address

from evaluation.core.errors import InputError
from evaluation.core.traffic import split_url
from evaluation.network.guard import Guard, RefusedError, Streams, locate

# Returns the far end, and how many more bytes the client may send to it, or None for any number.
_Opener = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[tuple[Streams, int | None]]]

_HANDSHAKE_TIMEOUT_S = 60
_SOCKS_GRANTED = 0
# For each kind of failure: the SOCKS reply, what the HTTP client calls that reply, and what it means to a user.
_FAILURES: list[tuple[type[OSError], int, str, str]] = [
    (RefusedError, 2, "not allowed", "its address is not public, and this site's maintainer has not allowed it"),
    (ConnectionRefusedError, 5, "Connection refused", "nothing is listening on that port"),
    (TimeoutError, 6, "TTL expired", "its host did not answer. A firewall may be in the way"),
    (OSError, 4, "Host unreachable", "its host was not found, or cannot be reached from this site"),
]


def explain_connection_failure(error: BaseException) -> str | None:
    """Return a clause that says why a guarded connection failed, whether it was direct or through `open_proxy`."""
    is_relayed = str(error).startswith("Proxy Server could not connect")
    found = (
        clause
        for kind, _, words, clause in _FAILURES
        if (words in str(error) if is_relayed else isinstance(error, kind))
    )
    return next(found, None)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, most: float | None = None) -> None:
    left = math.inf if most is None else most
    with suppress(OSError):
        while (data := await reader.read(2**16)) and (left := left - len(data)) >= 0:
            writer.write(data)
            await writer.drain()
    writer.close()


@asynccontextmanager
async def serve_relay(open_far_end: _Opener) -> AsyncIterator[int]:
    """Listen on a free port, and join each connection to the one that `open_far_end` makes for it. Yield the port."""
    handlers: set[asyncio.Task[None]] = set()

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ends = [writer]
        try:
            (far_reader, far_writer), most = await asyncio.wait_for(open_far_end(reader, writer), _HANDSHAKE_TIMEOUT_S)
            ends.append(far_writer)
            await asyncio.gather(_pump(reader, far_writer, most), _pump(far_reader, writer))
        except (OSError, EOFError, ValueError, InputError, asyncio.LimitOverrunError):
            pass
        finally:
            for end in ends:
                end.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        handlers.add(handler := asyncio.create_task(handle(reader, writer)))
        handler.add_done_callback(handlers.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        for handler in handlers:
            handler.cancel()
        await asyncio.gather(*handlers, return_exceptions=True)


@asynccontextmanager
async def open_proxy(
    guard: Guard | None, connect: Callable[[str, int], Awaitable[Streams]] | None = None
) -> AsyncIterator[str | None]:
    """Run a SOCKS5 proxy and yield its URL, or yield None if there is no guard.

    The proxy sees every connection by host name, so the guard also checks redirects and new DNS answers.
    `connect` replaces the guard's own way to make a connection.
    """
    if guard is None:
        yield None
        return

    async def negotiate(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[Streams, None]:
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\x05\x00")
        _, command, _, address_type = await reader.readexactly(4)
        size = {1: 4, 4: 16}.get(address_type) or (await reader.readexactly(1))[0]
        address, port = await reader.readexactly(size), int.from_bytes(await reader.readexactly(2))
        host = address.decode().strip("[]") if address_type == 3 else str(ip_address(address))
        reply = _FAILURES[-1][1]
        try:
            if command != 1:
                raise RefusedError(host, port)
            streams, reply = await (connect or guard.connect)(host, port), _SOCKS_GRANTED
        except OSError as error:
            reply = next(code for kind, code, _, _ in _FAILURES if isinstance(error, kind))
            raise
        finally:
            writer.write(bytes([5, reply, 0, 1, 0, 0, 0, 0, 0, 0]))
        return streams, None

    async with serve_relay(negotiate) as port:
        yield f"socks5://127.0.0.1:{port}"


@asynccontextmanager
async def open_socket_relay(guard: Guard, url: str, headers: Mapping[str, str]) -> AsyncIterator[str]:
    """Yield a local URL that leads to one remote WebSocket, since Playwright's own connection takes no proxy."""
    parts, (host, port) = split_url(url), locate(url, ("ws", "wss"))
    secret_path = f"/{secrets.token_urlsafe(24)}"

    async def handshake(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[Streams, None]:
        request, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
        if request.split()[1:2] != [secret_path]:
            raise ValueError("Not our client")
        far_reader, far_writer = await guard.connect(host, port)
        try:
            if parts.scheme == "wss":
                await far_writer.start_tls(ssl.create_default_context(), server_hostname=host)
            head = [f"GET {parts.path or '/'}{'?' if parts.query else ''}{parts.query} HTTP/1.1"]
            head += [line for line in lines if not line.lower().startswith("host:")]
            own = {"Host": parts.netloc.rpartition("@")[2], **headers}
            far_writer.write("\r\n".join([*head, *(f"{name}: {own[name]}" for name in own), "", ""]).encode())
            answer = await far_reader.readuntil(b"\r\n\r\n")
            if answer.split()[1:2] != [b"101"]:  # the client would follow a redirect, unguarded
                raise OSError("Not a WebSocket")
        except BaseException:
            far_writer.close()
            raise
        writer.write(answer)
        return (far_reader, far_writer), None

    async with serve_relay(handshake) as local_port:
        yield f"ws://127.0.0.1:{local_port}{secret_path}"
