"""Launches a worker's browser, or connects to one over CDP, and gives each attempt a clean context in it."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any

import httpx2
from playwright.async_api import Browser, BrowserContext, BrowserType, Error, async_playwright

from evaluation.browser.context_options import ContextOptions
from evaluation.browser.errors import BrowserLostError, explain
from evaluation.browser.install import INSTRUCTION, find_browser
from evaluation.browser.remote import find_socket
from evaluation.network.guard import Guard, OpenGuard
from evaluation.network.proxy import open_proxy, open_socket_relay
from evaluation.network.upstream import open_upstream

logger = logging.getLogger(__name__)

_START_TIMEOUT_S = 60
_CLOSE_TIMEOUT_S = 10
# Each new context would load the address bar's pages and start a spare process: most of a short attempt's work.
_UNWANTED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,SpareRendererForSitePerProcess"
# Chromium reads only the last list that it is given, so ours repeats Playwright's.
_PLAYWRIGHTS_FEATURES = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,PaintHolding,PreconnectToSearch,SuppressFullscreenFromUnfocusedView,TcpPortRandomizationWin,"
    "ThirdPartyStoragePartitioning,msEdgeUpdateLaunchServicesPreferredVersion,msForceBrowserSignIn"
)
DISABLE_FEATURES = f"--disable-features={_UNWANTED_FEATURES},{_PLAYWRIGHTS_FEATURES}"
_ARGUMENTS = ["--disable-smooth-scrolling", DISABLE_FEATURES]
# WebRTC and QUIC use UDP, which would bypass the proxy.
_GUARDED_ARGUMENTS = [
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]


@dataclass(frozen=True)
class BrowserSettings:
    """Says how to launch or reach a browser. With a `guard`, connections go through a proxy that checks them."""

    cdp_url: str | None = field(default=None, repr=False)
    guard: Guard | None = None
    headless: bool = True
    width: int = 1280
    height: int = 720
    scale: float = 1
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Place:
    """Holds the browser context in which one attempt runs."""

    context: BrowserContext
    cdp_url: str = ""  # This field and the next two are for an agent in another process.
    cdp_headers: dict[str, str] = field(default_factory=dict)
    also_watched: list[BrowserContext] = field(default_factory=list)


class BrowserHost:
    """Owns one browser, which serves one attempt at a time. It starts on first use, and again if it is lost."""

    def __init__(self, settings: BrowserSettings) -> None:
        self.settings = settings
        self._stack = AsyncExitStack()
        self._chromium: BrowserType | None = None
        self._browser: Browser | None = None
        self._options = ContextOptions()
        self._proxy: str | None = None  # the guard's
        self._relay: str | None = None  # to the attempt's own proxy
        self._executable: str | None = None
        self._socket: tuple[str, dict[str, str]] = ("", {})

    async def close(self) -> None:
        browser, self._browser = self._browser, None
        self._chromium = None
        if browser:
            await _close_quietly(browser)
        with suppress(Exception):
            await asyncio.wait_for(self._stack.aclose(), _CLOSE_TIMEOUT_S)

    @contextmanager
    def using(self, options: ContextOptions) -> Iterator[None]:
        """Give these options to the contexts that are opened in the block, and to no later attempt's."""
        self._options = options
        try:
            yield
        finally:
            self._options = ContextOptions()

    @asynccontextmanager
    async def open(self, *, shared: bool = False) -> AsyncIterator[Place]:
        """Yield a clean context, and close it afterwards. With `shared`, another process can drive it too."""
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(_START_TIMEOUT_S):
                    place = await self._open(stack, shared)
                    await self._sign_in(place.context)
            except Exception as error:  # A dead Playwright driver raises a bare Exception.
                await self.close()
                if isinstance(error, BrowserLostError):
                    raise
                verb = "reached" if self.settings.cdp_url else "started"
                raise BrowserLostError(f"The browser could not be {verb}: {explain(error)}") from None
            try:
                yield place
            finally:
                if not await _close_quietly(place.context):
                    await self.close()

    def make_client(self, cookies: CookieJar) -> httpx2.AsyncClient:
        """Return an HTTP client on this machine, behind the guard and the proxy of the context that is open."""
        return httpx2.AsyncClient(
            cookies=cookies,
            proxy=self._relay or self._proxy,
            verify=not self._options.ignore_https_errors,
            follow_redirects=True,
            timeout=None,
            trust_env=False,
        )

    async def _open(self, stack: AsyncExitStack, shared: bool) -> Place:
        if self._browser and not self._browser.is_connected():
            await self.close()
        if self._chromium is None:
            self._proxy = await self._stack.enter_async_context(open_proxy(self.settings.guard))
            self._chromium = (await self._stack.enter_async_context(async_playwright())).chromium
        upstream = self._options.proxy
        guard = self.settings.guard or OpenGuard()
        self._relay = await stack.enter_async_context(open_upstream(guard, upstream)) if upstream else None
        options: dict[str, Any] = {
            **self._describe_options(),
            "viewport": {"width": self.settings.width, "height": self.settings.height},
            "device_scale_factor": self.settings.scale,
            "accept_downloads": False,  # Downloads are only recorded, so a page cannot fill the disk.
        }
        if shared and not self.settings.cdp_url:
            # Other programs work in the default context, and only a new browser has a clean one.
            profile = stack.enter_context(tempfile.TemporaryDirectory(prefix="webbench-", ignore_cleanup_errors=True))
            launch = self._chromium.launch_persistent_context
            context = await self._launch(launch, ["--remote-debugging-port=0"], user_data_dir=profile, **options)
            await self._block_file_urls(context.browser)
            port = (Path(profile) / "DevToolsActivePort").read_text().split()[0]
            return Place(context, f"http://127.0.0.1:{port}")
        if self._browser is None and self.settings.cdp_url:
            self._browser = await self._connect(self._chromium, self.settings.cdp_url)
        elif self._browser is None:
            self._browser = await self._launch(self._chromium.launch, [])
            await self._block_file_urls(self._browser)
        assert self._browser
        default_contexts = self._browser.contexts[:1] if shared else []
        return Place(await self._browser.new_context(**options), *self._socket, default_contexts)

    def _describe_options(self) -> dict[str, Any]:
        """Return the attempt's options as Playwright takes them."""
        given = self._options
        options: dict[str, Any] = {
            "locale": given.locale,
            "timezone_id": given.timezone,
            "ignore_https_errors": given.ignore_https_errors,
        }
        if (proxy := given.proxy) and self.settings.cdp_url:  # A remote browser cannot reach our relay.
            options["proxy"] = {"server": proxy.server, "username": proxy.username, "password": proxy.password}
        elif self._relay:
            options["proxy"] = {"server": self._relay, "bypass": "<-loopback>"}
        return {name: value for name, value in options.items() if value}

    async def _sign_in(self, context: BrowserContext) -> None:
        if login := self._options.login:
            state: Any = login.model_dump()
            try:
                await context.set_storage_state(state)
            except Error as error:
                raise BrowserLostError(f"The browser would not take the saved login: {explain(error)}") from None

    async def _connect(self, chromium: BrowserType, cdp_url: str) -> Browser:
        url, headers = await find_socket(cdp_url, self._proxy)
        if self.settings.guard:
            relay = open_socket_relay(self.settings.guard, url, headers)
            url = await self._stack.enter_async_context(relay)
            headers = {}
        self._socket = (url, headers)
        return await chromium.connect_over_cdp(url, headers=headers)

    async def _launch(self, launch: Any, arguments: list[str], **options: Any) -> Any:
        self._executable = self._executable or await asyncio.to_thread(find_browser)
        if self._executable is None:
            raise BrowserLostError(INSTRUCTION)
        options |= {
            "executable_path": self._executable,
            "headless": self.settings.headless,
            "args": [*_ARGUMENTS, *self.settings.arguments, *arguments, *(_GUARDED_ARGUMENTS if self._proxy else [])],
            "env": without_settings("AWS_", "PG"),
            "handle_sigint": False,  # We close the browser ourselves, and it exits anyway if its pipe to us breaks.
        }
        if self._proxy:
            options.setdefault("proxy", {"server": self._proxy, "bypass": "<-loopback>"})
        # These reach the contexts that an agent in another process makes for itself.
        options["args"] += [f"--accept-lang={options['locale']}"] if "locale" in options else []
        options["args"] += ["--ignore-certificate-errors"] if "ignore_https_errors" in options else []
        options["env"] |= {"TZ": options["timezone_id"]} if "timezone_id" in options else {}
        if os.geteuid() != 0:
            with suppress(Error):
                return await launch(chromium_sandbox=True, **options)
            logger.warning("Chromium's sandbox does not work on this machine, so it runs without")
        return await launch(**options)

    async def _block_file_urls(self, browser: Browser | None) -> None:
        """Block `file:` URLs in the browser itself, so that the block also applies to an agent in another process."""
        if self.settings.guard is None or browser is None:
            return
        session = await browser.new_browser_cdp_session()

        async def refuse(event: dict[str, Any]) -> None:
            with suppress(Error):
                await session.send(
                    "Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "AccessDenied"}
                )

        session.on("Fetch.requestPaused", refuse)
        await session.send("Fetch.enable", {"patterns": [{"urlPattern": "file:*"}]})


def without_settings(*prefixes: str) -> dict[str, str]:
    """Return the environment for a child process, without Webbench's settings, which include secrets.

    Variables that start with any of `prefixes` are left out too.
    """
    return {name: value for name, value in os.environ.items() if not name.startswith(("WEBBENCH_", *prefixes))}


async def _close_quietly(target: Browser | BrowserContext) -> bool:
    """Close a browser or a context, and return whether it closed in time and without an error."""
    try:
        await asyncio.wait_for(target.close(), _CLOSE_TIMEOUT_S)
    except Exception:
        return False
    return True
