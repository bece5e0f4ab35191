"""Decides which IP addresses a job on the site may connect to."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from evaluation.core.errors import InputError
from evaluation.core.traffic import split_url

CONNECT_TIMEOUT_S = 15

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python calls these global: protocol assignments, the 6to4 relay, Azure's host agent and Teredo.
_NOT_PUBLIC = [ip_network(net) for net in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23")]


class RefusedError(OSError):
    """The host is not public, and the maintainer has not allowed it."""

    def __init__(self, host: str, port: int) -> None:
        super().__init__(f"{host}:{port} is not a public address, and this site's maintainer has not allowed it")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Tell whether an address is on the public internet. An IPv6 address that wraps an IPv4 one counts as that one."""
    if isinstance(address, IPv6Address):
        inner = address.ipv4_mapped or address.sixtofour
        if inner or address in _NAT64:
            return is_public(inner or IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _NOT_PUBLIC)


async def _resolve(host: str) -> list[str]:
    with suppress(ValueError):
        return [str(ip_address(host))]
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def read_allowed(entries: Iterable[str]) -> frozenset[tuple[str, int]]:
    """Parse the maintainer's `host:port` entries."""
    allowed = set()
    for entry in filter(None, map(str.strip, entries)):
        host, _, port = entry.rpartition(":")
        if not host or "/" in host or not port.isdecimal():
            raise InputError(f"An allowed address is a host and port, such as 10.0.0.5:8000, unlike {entry}")
        allowed.add((host.strip("[]").lower(), int(port)))
    return frozenset(allowed)


def locate(url: str, schemes: Iterable[str] = ("http", "https")) -> tuple[str, int]:
    """Return a URL's host and port, or refuse it if it is incomplete or has another scheme."""
    parts, schemes = split_url(url), list(schemes)
    try:
        if parts.scheme in schemes and parts.hostname and url.isprintable() and " " not in parts.netloc:
            return parts.hostname, parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        pass
    raise InputError(f"should be a whole address that starts with {' or '.join(f'{name}://' for name in schemes)}")


@dataclass(frozen=True)
class Guard:
    """Permits connections to public addresses, and to the hosts and ports in `allowed`."""

    allowed: frozenset[tuple[str, int]] = frozenset()
    resolve: Callable[[str], Awaitable[list[str]]] = _resolve

    async def admit(self, host: str, port: int) -> list[str]:
        """Return the host's IP addresses that may be used, or raise RefusedError.

        Connect to these and never to the name, since DNS may answer differently the next time.
        """
        try:
            addresses = await self.resolve(host)
        except ValueError:
            raise OSError(f"{host} is not a host name") from None
        if (host.lower(), port) in self.allowed:
            return addresses
        admitted = [found for found in addresses if (found, port) in self.allowed or is_public(ip_address(found))]
        if not admitted:
            raise RefusedError(host, port)
        return admitted

    async def connect(self, host: str, port: int) -> Streams:
        """Connect to the first of the host's permitted addresses that answers."""
        failure = OSError(f"{host} has no address")
        for address in await self.admit(host, port):
            try:
                async with asyncio.timeout(CONNECT_TIMEOUT_S):
                    return await asyncio.open_connection(address, port)
            except OSError as error:
                failure = error
        raise failure


class OpenGuard(Guard):
    """Permits every host. It is for a user's own proxy on the command line, which may know names that we do not."""

    async def admit(self, host: str, port: int) -> list[str]:
        return [host]
