"""Answers a browser's requests to one host from a folder. It works in a remote browser, and needs no connection."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from playwright.async_api import BrowserContext, Error, Route

from evaluation.core.traffic import split_url


@asynccontextmanager
async def serve_folder(context: BrowserContext, host: str, root: Path) -> AsyncIterator[None]:
    """Serve the files under `root` for the length of the block, since a remote browser's context may outlive it."""

    async def answer(route: Route) -> None:
        found = None
        with suppress(OSError, ValueError):
            path = (root / unquote(split_url(route.request.url).path).lstrip("/")).resolve()
            found = path if path.is_relative_to(root) and path.is_file() else None
        # A browser detects the encoding of a page that names none only if it opens the file itself.
        content_type = "text/html; charset=utf-8" if found and found.suffix == ".html" else None
        with suppress(Error):
            if found:
                await route.fulfill(path=found, content_type=content_type)
            else:
                await route.fulfill(status=404, body="There is no such page.")

    await context.route(f"http://{host}/**", answer)
    try:
        yield
    finally:
        with suppress(Error):
            await context.unroute(f"http://{host}/**", answer)
