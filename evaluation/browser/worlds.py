"""Runs the scripts in `scripts/world` in a frame's isolated world, which the page's own can neither see nor change.

The browser supplies what no script can get: each element's id, and closed shadow roots.
"""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from playwright.async_api import CDPSession, Error, Frame, Page

from evaluation.browser.tabs import read_script
from evaluation.core.text import fix_strings

_PARTS = ("tree", "geometry", "text", "panes", "controls", "descriptions", "screen", "fields", "snapshot")
_DEEP = {"serialization": "deep", "additionalParameters": {"includeShadowTree": "all", "maxNodeDepth": 0}}
_WITH_IDS = {"serializationOptions": _DEEP, "awaitPromise": True}
_SHADOW_HOSTS = {"article", "aside", "blockquote", "body", "div", "footer", "header", "main", "nav", "p", "section"}
_SHADOW_HOSTS |= {"span", *(f"h{level}" for level in range(1, 7))}
_DEEPEST_CLOSED_ROOT = 20
_CALL = "function (name, place, learned, asks, ...given) { return this.run(name, place, learned, asks, given) }"


@cache
def _write_world_script() -> str:
    parts = "\n".join(read_script(f"world/{name}") for name in _PARTS)
    return f"(() => {{ const calls = {{}};\n{parts}\nreturn {{ run }}; }})()"


@dataclass
class World:
    """Holds the isolated world of one frame. It is made again when the frame has a new document."""

    cdp: CDPSession
    frame_id: str
    is_outermost: bool  # It is the outermost frame of its process, and so has a CDP session of its own.
    _context_id: int = 0
    _scripts_id: str = ""
    _calling: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def call(self, name: str, placement: dict[str, Any], arguments: Sequence[Any]) -> Any:
        """Call one of the scripts' `calls`, and return its value."""
        given = [{"value": each} for each in arguments]
        async with self._calling:
            if self._scripts_id:
                try:
                    return await self._call(name, placement, given)
                except WorldScriptError:
                    raise
                except Error:
                    self._scripts_id = ""
            made = await self.cdp.send("Page.createIsolatedWorld", {"frameId": self.frame_id, "worldName": "webbench"})
            self._context_id = made["executionContextId"]
            options = {"expression": _write_world_script(), "contextId": self._context_id}
            self._scripts_id = read_result(await self.cdp.send("Runtime.evaluate", options))["objectId"]
            return await self._call(name, placement, given)

    async def _call(self, name: str, placement: dict[str, Any], given: list[dict[str, Any]]) -> Any:
        """Make a call until it answers. Before that it may return elements, to learn their ids and closed roots."""

        async def send(name: str, given: list[dict[str, Any]], learned: list[int], asks: bool) -> Any:
            arguments = [{"value": each} for each in (name, placement, learned, asks)] + given
            call = {"objectId": self._scripts_id, "functionDeclaration": _CALL, "arguments": arguments}
            reply = await self.cdp.send("Runtime.callFunctionOn", call | _WITH_IDS)
            if (value := read_result(reply)["deepSerializedValue"].get("value")) is None:
                raise Error("The frame has gone.")
            return value

        answer = await send(name, given, [], True)
        depth = 0
        while not isinstance(answer, str):
            depth += 1
            nodes = [node["value"] for node in answer]
            roots = [node["shadowRoot"]["value"] for node in nodes if node.get("shadowRoot") and _may_host(node)]
            closed = {root["backendNodeId"] for root in roots if root["mode"] == "closed"}
            for root_id in closed:
                found = await self.cdp.send(
                    "DOM.resolveNode", {"backendNodeId": root_id, "executionContextId": self._context_id}
                )
                await send("addRoot", [{"objectId": found["object"]["objectId"]}], [], False)
            answer = await send(
                name, given, [node["backendNodeId"] for node in nodes], bool(closed) and depth < _DEEPEST_CLOSED_ROOT
            )
        return fix_strings(json.loads(answer))


def _may_host(node: dict[str, Any]) -> bool:
    """Return whether a page can give this element a shadow root. Those of other elements are the browser's own."""
    return "-" in node["localName"] or node["localName"] in _SHADOW_HOSTS


class WorldScriptError(Error):
    """One of our scripts threw an exception in a page."""


def read_result(reply: dict[str, Any]) -> dict[str, Any]:
    """Return the result in a reply of the `Runtime` domain, or raise WorldScriptError."""
    if details := reply.get("exceptionDetails"):
        raise WorldScriptError(details.get("exception", {}).get("description") or details["text"])
    return dict(reply["result"])


class Worlds:
    """Holds the worlds of one tab's frames.

    Their documents, and the elements that embed them, are remembered until any frame comes, goes or navigates.
    """

    def __init__(self, page: Page, cdp: CDPSession, frame_id: str) -> None:
        self.main = World(cdp, frame_id, is_outermost=True)
        self._page = page
        self._near: dict[tuple[CDPSession, str], World] = {}
        self._far: dict[Frame, World] = {}
        self._attaching = asyncio.Lock()
        self._note_change()
        page.on("frameattached", self._note_change)
        page.on("framedetached", self._note_change)
        page.on("framenavigated", self._note_change)

    def _note_change(self, _frame: Frame | None = None) -> None:
        # These are new dictionaries, so that an answer that is still on its way goes into the old ones.
        self._embedded: dict[tuple[CDPSession, int], World] = {}
        self._documents: dict[CDPSession, str] = {}

    async def find_document(self, outermost: World) -> str:
        """Return the object id of a frame's document, in the page's own world. No page can replace `document`."""
        known, cdp = self._documents, outermost.cdp
        if cdp not in known:
            known[cdp] = read_result(await cdp.send("Runtime.evaluate", {"expression": "document"}))["objectId"]
        return known[cdp]

    async def find_embedded(self, parent: World, element_id: int) -> World | None:
        """Return the world of the frame that an element embeds, or None if it embeds no document."""
        known, cdp = self._embedded, parent.cdp
        if (cdp, element_id) not in known:
            node = (await cdp.send("DOM.describeNode", {"backendNodeId": element_id}))["node"]
            if not (frame_id := node.get("frameId")):
                return None
            if "contentDocument" in node:  # The frame is in its parent's process.
                known[cdp, element_id] = self._near.setdefault((cdp, frame_id), World(cdp, frame_id, False))
            elif far := await self._find_far(frame_id):
                known[cdp, element_id] = far
        return known.get((cdp, element_id))

    async def _find_far(self, frame_id: str) -> World | None:
        """Return the world of a frame that is in another process than its parent, or None if it has gone."""
        async with self._attaching:
            if all(world.frame_id != frame_id for world in self._far.values()):
                await asyncio.gather(
                    *(self._attach(frame) for frame in self._page.frames[1:] if frame not in self._far)
                )
        return next((world for world in self._far.values() if world.frame_id == frame_id), None)

    async def _attach(self, frame: Frame) -> None:
        with suppress(Error):  # A frame in its parent's process has no session.
            cdp = await self._page.context.new_cdp_session(frame)
            frame_id = (await cdp.send("Target.getTargetInfo"))["targetInfo"]["targetId"]
            self._far[frame] = World(cdp, frame_id, is_outermost=True)
            cdp.on("close", partial(self._forget, frame))

    def _forget(self, frame: Frame, _cdp: CDPSession) -> None:
        self._far.pop(frame, None)
        self._note_change()
