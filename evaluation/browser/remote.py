"""Finds the WebSocket URL of a remote browser from its CDP URL."""

import json
from urllib.parse import parse_qs

import httpx2

from evaluation.browser.errors import BrowserLostError, explain
from evaluation.core.errors import InputError
from evaluation.core.limits import MIB
from evaluation.core.traffic import split_url
from evaluation.network.guard import locate

TOKEN_HEADER = "X-Access-Token"
_LOOPBACK = ("127.0.0.1", "localhost", "0.0.0.0", "::1")
_TIMEOUT_S = 20


def read_token(cdp_url: str) -> dict[str, str]:
    """Return the URL's `access_token` as a header, which is how a cloud sandbox also expects it."""
    tokens = parse_qs(split_url(cdp_url).query.replace("+", "%2B")).get("access_token", [])
    return {TOKEN_HEADER: tokens[0]} if tokens and tokens[0].isascii() and tokens[0].isprintable() else {}


async def find_socket(cdp_url: str, proxy: str | None) -> tuple[str, dict[str, str]]:
    """Return the WebSocket's URL and the headers to open it with. The token is never sent to another host."""
    given = split_url(cdp_url)
    headers = read_token(cdp_url)
    if given.scheme in ("ws", "wss"):
        return cdp_url, headers
    version_url = given._replace(path=given.path.rstrip("/").removesuffix("/json/version") + "/json/version")
    try:
        named = json.loads(await _fetch(version_url.geturl(), headers, proxy))["webSocketDebuggerUrl"]
        locate(named, ("ws", "wss"))
    except httpx2.HTTPError as error:
        raise BrowserLostError(f"The CDP address could not be reached: {explain(error)}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, InputError):
        raise BrowserLostError("The CDP address answered, but not as a browser does") from None
    found = split_url(named)
    # A browser behind a gateway reports itself as being on loopback.
    if found.hostname in _LOOPBACK and given.hostname not in _LOOPBACK:
        found = found._replace(netloc=given.netloc)
    if found.hostname != given.hostname:
        return named, {}
    return found._replace(scheme="wss" if given.scheme == "https" else found.scheme).geturl(), headers


async def _fetch(url: str, headers: dict[str, str], proxy: str | None) -> bytes:
    async with (
        httpx2.AsyncClient(proxy=proxy, trust_env=False, timeout=_TIMEOUT_S) as client,
        client.stream("GET", url, headers=headers | {"Accept-Encoding": "identity"}) as response,
    ):
        if response.status_code != 200:
            raise BrowserLostError(f"The CDP address answered HTTP {response.status_code}")
        content = b""
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > MIB:
                break
        return content
