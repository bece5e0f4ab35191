"""Defines an actor, which is one simulated user in a case.

Its browser settings make pages render the same each time.
"""

import asyncio
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from playwright.async_api import Browser, BrowserContext, Error, Locator, Page, Request, ViewportSize

from evaluation.core.text import fix_strings
from evaluation.families.reconstruction.verifier.sites import SiteError
from evaluation.families.reconstruction.verifier.values import as_text

ARGUMENTS = ("--disable-partial-raster", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
NEVER_IDLE = "The network never fell idle."
_QUIET_S = 0.15
_TWO_FRAMES = "async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame); }"
# This freezes the date and turns off animations. Playwright's clock is not used, because it would also replace timers
# and animation frames.
_FREEZE_PAGE = """{
  const now = Date.UTC(2026, 0, 1);
  Date.now = () => now;
  globalThis.Date = new Proxy(Date, {
    construct: (real, given, kind) => Reflect.construct(real, given.length ? given : [now], kind),
    apply: (real) => String(new real(now)),
  });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("*,::before,::after{animation:none!important;transition:none!important;caret-color:transparent!important}");
  document.adoptedStyleSheets = [sheet];
}"""
_WAIT_FOR_ASSETS = """async () => {
  await Promise.allSettled([document.fonts.ready, ...[...document.images].map((image) => image.decode())]);
}"""


class Actor:
    """Holds one user's browser context and page, and sends that user's requests to the site."""

    def __init__(self, context: BrowserContext, origin: str) -> None:
        self.context = context
        self.origin = origin
        self._page: Page | None = None
        self._pending: set[Request] = set()
        self._events = 0

    @classmethod
    async def create(cls, browser: Browser, origin: str, viewport: ViewportSize) -> "Actor":
        context = await browser.new_context(
            viewport=viewport,
            locale="en-US",
            timezone_id="UTC",
            color_scheme="light",
            reduced_motion="reduce",
            device_scale_factor=1,
            service_workers="block",
        )
        return cls(context, origin)

    async def open_page(self) -> Page:
        """Return the actor's page. It is opened on first use, since a case that only sends requests needs none."""
        if self._page is None:
            other_origins = re.compile(f"^(?!(http|ws)://{re.escape(self.origin.removeprefix('http://'))}/)(http|ws)")
            await self.context.route(other_origins, lambda route: route.abort())
            await self.context.route_web_socket(other_origins, lambda route: route.close())
            await self.context.add_init_script(_FREEZE_PAGE)
            self._page = page = await self.context.new_page()
            page.on("request", lambda request: self._track_request(request, True))
            page.on("requestfinished", lambda request: self._track_request(request, False))
            page.on("requestfailed", lambda request: self._track_request(request, False))
            # The previous page's requests may never be reported as ended, and Playwright waits for the new page's.
            page.on("domcontentloaded", lambda _: self._pending.clear())
        return self._page

    def _track_request(self, request: Request, started: bool) -> None:
        (self._pending.add if started else self._pending.discard)(request)
        self._events += 1

    async def wait_until_idle(self, timeout_ms: float) -> None:
        """Wait until the page has no request under way. Raise SiteError if that does not happen in time.

        Playwright's own wait covers a page's load, but not the requests that a click makes later. A quiet period proves
        nothing on a busy machine, so the page must also have rendered, with no request in the meantime.
        """
        page = await self.open_page()
        seen = -1
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_ms / 1000):
                while self._pending or seen != self._events:
                    seen = self._events
                    await page.wait_for_load_state("networkidle", timeout=0)
                    with suppress(Error):  # The page navigated, which counts as an event, so the loop repeats.
                        await page.evaluate(_TWO_FRAMES)
                    await asyncio.sleep(_QUIET_S)
                return
        raise SiteError(NEVER_IDLE)

    async def locate(self, selector: Mapping[str, Any]) -> Locator:
        page = await self.open_page()
        if "role" in selector:
            found = page.get_by_role(selector["role"], name=selector.get("name"), exact=True)
        elif "label" in selector:
            found = page.get_by_label(selector["label"], exact=True)
        elif "text" in selector:
            found = page.get_by_text(str(selector["text"]), exact=True)
        else:
            found = page.get_by_test_id(selector["test_id"]) if "test_id" in selector else page.locator(selector["css"])
        return found.nth(selector["nth"]) if "nth" in selector else found

    def resolve_url(self, path_or_url: Any) -> str:
        """Return the full URL of a path on the site. Raise SiteError for anything else."""
        path = as_text(path_or_url).removeprefix(self.origin)
        if not path.startswith("/"):
            raise SiteError(f"{path} is no path on the site.")
        return self.origin + path

    async def call(self, request: Mapping[str, Any], timeout_ms: float) -> dict[str, Any]:
        """Send an HTTP request with this actor's cookies, without following redirects, and return the reply.

        The site's origin is removed from the reply, so that replies from two sites can be compared.
        """
        method = request.get("method", "GET").upper()
        url = self.resolve_url(request["path"])
        body = request.get("body")
        headers = {name.lower(): str(value) for name, value in request.get("headers", {}).items()}
        # A browser sends Secure cookies to loopback, and Playwright's client would not.
        if cookies := await self.context.cookies(url.replace("http", "https", 1)):
            headers.setdefault("cookie", "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies))
        if method not in ("GET", "HEAD"):
            headers.setdefault("origin", self.origin)
        data = None
        if body is not None and "x-www-form-urlencoded" in headers.setdefault("content-type", "application/json"):
            data = (body if isinstance(body, str) else urlencode(body, doseq=True)).encode()
        elif body is not None:
            data = json.dumps(body).encode()
        reply = await self.context.request.fetch(
            url, method=method, headers=headers, data=data, max_redirects=0, timeout=timeout_ms
        )
        text = (await reply.body()).decode(errors="replace").replace(self.origin, "")
        document = None
        with suppress(ValueError, RecursionError):
            document = fix_strings(json.loads(text))
        received = {name: value.replace(self.origin, "") for name, value in reply.headers.items()}
        return {"status": reply.status, "json": document, "headers": received, "text": text, "path": request["path"]}

    async def take_screenshot(self) -> bytes:
        """Take a screenshot, after waiting up to two seconds for fonts and images."""
        page = await self.open_page()
        with suppress(TimeoutError):
            await asyncio.wait_for(page.evaluate(_WAIT_FOR_ASSETS), 2)
        await page.evaluate(_TWO_FRAMES)
        return await page.screenshot(animations="disabled", caret="hide")

    async def close(self) -> None:
        with suppress(Error):
            await self.context.close()
