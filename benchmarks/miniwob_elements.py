"""Counts how many of the visible things that take a click on MiniWoB++'s pages are listed for an agent.

python -m benchmarks.miniwob_elements

What takes a click comes from Chromium's DOM snapshot, which the listing does not use. A thing is visible if a click
somewhere in its box reaches it. It counts as listed if it is, or if a listed element has its box or is its field.
"""

import asyncio
import sys
import time
from importlib import resources

from playwright.async_api import CDPSession

from evaluation.browser.frames import Box
from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.browser.local_pages import serve_folder
from evaluation.browser.observer import Observer
from evaluation.browser.sessions import Session
from evaluation.core.secrets import SecretScrubber
from evaluation.files.packaged_sites import MINIWOB_SITE

LEAST_SHARE = 0.95
_FIND_BOX = """function () {
  const box = this.getBoundingClientRect?.(), field = (this.control ?? this).getBoundingClientRect?.();
  if (!box || this === document.body || this === document.documentElement) return null;
  if (!this.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return null;
  for (let x = box.left + 0.5; x < box.right; x += 2) for (let y = box.top + 0.5; y < box.bottom; y += 2) {
    if (this.contains(document.elementFromPoint(x, y))) return [field.left, field.top, field.right, field.bottom];
  }
}"""


async def _list_clickable(cdp: CDPSession) -> dict[int, Box]:
    nodes = (await cdp.send("DOMSnapshot.captureSnapshot", {"computedStyles": []}))["documents"][0]["nodes"]
    found = {}
    for index in nodes["isClickable"]["index"]:
        node_id = nodes["backendNodeId"][index]
        handle = (await cdp.send("DOM.resolveNode", {"backendNodeId": node_id}))["object"]["objectId"]
        call = {"objectId": handle, "functionDeclaration": _FIND_BOX, "returnByValue": True}
        if box := (await cdp.send("Runtime.callFunctionOn", call))["result"].get("value"):
            found[node_id] = box
    return found


async def _count(host: BrowserHost, name: str) -> tuple[int, int]:
    """Return how many things take a click on a page, and how many of them are listed."""
    start = resources.files("evaluation.families.navigation").joinpath("miniwob.js").read_text()
    async with host.open() as place, serve_folder(place.context, MINIWOB_SITE.host, MINIWOB_SITE.find_root()):
        session = Session(place.context, SecretScrubber())
        await session.watch(place.context)
        await session.open(f"http://{MINIWOB_SITE.host}/miniwob/{name}.html")
        await session.tab.page.evaluate(f"(trial) => {{ {start} }}", 0)
        await session.settle(time.monotonic())
        await (observer := Observer(session)).observe(elements=True)
        clickable = await _list_clickable(session.tab.cdp)
        session.close()
    listed = [control for control, _ in observer.controls]
    return len(clickable), sum(
        any(each.id == node_id or all(abs(a - b) < 3 for a, b in zip(box, each.box, strict=True)) for each in listed)
        for node_id, box in clickable.items()
    )


async def main() -> int:
    host = BrowserHost(BrowserSettings())
    names = sorted(page.stem for page in (MINIWOB_SITE.find_root() / "miniwob").glob("*.html"))
    counts = {name: await _count(host, name) for name in names}
    await host.close()
    for name, (clickable, listed) in counts.items():
        if listed < clickable:
            print(f"{name:<32}{listed:4} of {clickable}")
    clickable, listed = map(sum, zip(*counts.values(), strict=True))
    print(f"{len(names)} pages: {listed:,} of {clickable:,} listed, {listed / clickable:.1%}")
    return int(listed < LEAST_SHARE * clickable)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
