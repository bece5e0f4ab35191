"""Performs a case's actions on one running site."""

import asyncio
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, ViewportSize

from evaluation.families.reconstruction.verifier.actors import Actor
from evaluation.families.reconstruction.verifier.sites import Site, SiteError
from evaluation.families.reconstruction.verifier.values import as_text, fill_in, resolve_pointer
from evaluation.files.folders import check_relative

TIMEOUT_MS = 30_000
_ELEMENT_OPS = ("click", "fill", "type", "select", "press", "upload", "wait_for", "capture")
OPS = (*_ELEMENT_OPS, "goto", "reload", "new_actor", "use_actor", "mailbox_code", "restart", "api", "parallel_api")
_WAIT_FOR_IDLE_AFTER = ("goto", "reload", "click", "press")
_FIRST_ACTOR = "primary"


class Journey:
    """Holds the state of one case as it runs on one site: its actors, and the values that its actions captured."""

    def __init__(self, browser: Browser, site: Site, viewport: ViewportSize, fixtures: Path) -> None:
        self._browser = browser
        self._site = site
        self._viewport = viewport
        self._fixtures = fixtures
        self._actors: dict[str, Actor] = {}
        self._current = _FIRST_ACTOR
        self.captures: dict[str, Any] = {}

    async def find_actor(self, name: str | None = None) -> Actor:
        """Return the named actor, or the current one, and create it if it does not exist yet."""
        if (name := name or self._current) not in self._actors:
            self._actors[name] = await Actor.create(self._browser, self._site.origin, self._viewport)
        return self._actors[name]

    async def aclose(self) -> None:
        while self._actors:
            await self._actors.popitem()[1].close()

    async def do(self, template: Mapping[str, Any]) -> None:
        """Perform one action, after filling in its placeholders. Keep its result if it has `capture_as`."""
        action = fill_in(dict(template), self.captures)
        op = action["op"]
        timeout = action.get("timeout_ms", TIMEOUT_MS)
        value = await (self._act_on_element if op in _ELEMENT_OPS else self._act_on_site)(action, timeout)
        if op in _WAIT_FOR_IDLE_AFTER and not action.get("download"):
            await (await self.find_actor()).wait_until_idle(timeout)
        if "capture_as" in action:
            self.captures[action["capture_as"]] = value

    async def _act_on_element(self, action: dict[str, Any], timeout: float) -> Any:
        actor = await self.find_actor()
        text = as_text(action.get("value", ""))
        element = await actor.locate(action["selector"])
        match action["op"]:
            case "click" if action.get("download"):
                async with element.page.expect_download(timeout=timeout) as download:
                    await element.click(timeout=timeout)
                return hashlib.sha256((await (await download.value).path()).read_bytes()).hexdigest()
            case "click":
                await element.click(timeout=timeout)
            case "fill":
                await element.fill(text, timeout=timeout)
            case "type":
                await element.press_sequentially(text, timeout=timeout)
            case "select":
                await element.select_option(
                    action["value"] if isinstance(action["value"], list) else text, timeout=timeout
                )
            case "press":
                await element.press(text, timeout=timeout)
            case "upload":
                await element.set_input_files(self._fixtures / check_relative(action["fixture"]), timeout=timeout)
            case "wait_for":
                await element.wait_for(state=action.get("state", "visible"), timeout=timeout)
            case "capture" if "attribute" in action:
                return await element.get_attribute(action["attribute"], timeout=timeout)
            case "capture":
                return (await element.inner_text(timeout=timeout)).strip()
        return None

    async def _act_on_site(self, action: dict[str, Any], timeout: float) -> Any:
        match action["op"]:
            case "goto":
                actor = await self.find_actor()
                await (await actor.open_page()).goto(actor.resolve_url(action["path"]), timeout=timeout)
            case "reload":
                await (await (await self.find_actor()).open_page()).reload(timeout=timeout)
            case "new_actor" | "use_actor":
                if action["op"] == "new_actor" and action["actor"] in self._actors:
                    await self._actors.pop(action["actor"]).close()
                self._current = action["actor"]
            case "api":
                return await (await self.find_actor(action.get("actor"))).call(action, timeout)
            case "parallel_api":
                return await self._call_in_parallel(action["requests"], timeout)
            case "mailbox_code":
                return resolve_pointer(
                    await self._wait_for_mail(action["value"], timeout), action.get("json_pointer", "/otp")
                )
            case "restart":
                await self._restart(fresh=action.get("data_mode") == "fresh")
        return None

    async def _call_in_parallel(self, requests: list[dict[str, Any]], timeout: float) -> list[dict[str, Any]]:
        actors = [await self.find_actor(request.get("actor")) for request in requests]
        replies = await asyncio.gather(
            *(actor.call(each, timeout) for actor, each in zip(actors, requests, strict=True))
        )
        named = zip(requests, replies, strict=True)
        self.captures |= {request["capture_as"]: reply for request, reply in named if "capture_as" in request}
        return replies

    async def _wait_for_mail(self, recipient: str, timeout: float) -> dict[str, str]:
        for _ in range(int(timeout / 50) + 1):
            if message := self._site.inbox.take(recipient):
                return message
            await asyncio.sleep(0.05)
        raise SiteError(f"No mail came for {recipient}.")

    async def _restart(self, *, fresh: bool) -> None:
        """Restart the site. With `fresh`, it gets an empty data folder and the actors lose their cookies."""
        await self._site.stop()
        await self._site.start(fresh=fresh)
        had_page = bool((await self.find_actor()).context.pages)
        if fresh:
            await self.aclose()
        if had_page:
            await self.do({"op": "goto", "path": "/"})
