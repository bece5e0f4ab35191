"""Times a click step on a small page and a large one against a bare CDP click and screenshot in the same browser.

python -m benchmarks.click_step
"""

import asyncio
import sys
import time
from statistics import median

from playwright.async_api import CDPSession

from benchmarks.large_page import create_large_app
from evaluation.agents.actions import Click
from evaluation.agents.interface import AgentKind, Briefing, Decision, Observation
from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.tasks import Task
from evaluation.network.wsgi import serve_app
from evaluation.practice.shop.app import create_app
from evaluation.running.agent_runner import AgentRunner, AgentRunOptions
from evaluation.running.runner import Resources, RunPlan

PAGES = {"The shop": (create_app, 2), "5,000 elements and 20 frames": (create_large_app, 4)}
_ROUNDS = 3
_CLICKS = 25
POINT = (640, 100)  # a part of each page with no control on it


class _Clicker:
    def __init__(self, _briefing: Briefing) -> None:
        pass

    async def act(self, _observation: Observation) -> Decision:
        return Decision([Click(point=POINT)])


async def _click_bare(cdp: CDPSession) -> float:
    began = time.perf_counter()
    for kind in ("mousePressed", "mouseReleased"):
        event = {"type": kind, "x": POINT[0], "y": POINT[1], "button": "left", "clickCount": 1}
        await cdp.send("Input.dispatchMouseEvent", event)
    await cdp.send("Page.captureScreenshot", {"format": "png", "optimizeForSpeed": True})
    return time.perf_counter() - began


async def _time_bare(host: BrowserHost, url: str) -> list[float]:
    async with host.open() as place:
        page = await place.context.new_page()
        await page.goto(url)
        cdp = await place.context.new_cdp_session(page)
        return [await _click_bare(cdp) for _ in range(_CLICKS)]


async def time_steps(host: BrowserHost, url: str, elements: bool) -> list[float]:
    """Time the real agent loop, in which a step takes a screenshot, decides, clicks, waits and is recorded."""
    runner = AgentRunner(AgentKind("", "", _Clicker, needs_elements=elements))
    options = AgentRunOptions(harness="clicker")
    resources = Resources(RunPlan(runner, options, step_limit=lambda _task: _CLICKS), 0, host)
    evidence = (await runner.run(Task(id="t", instruction="Click", start_url=url), options, resources)).evidence
    assert evidence.trajectory, evidence.crash
    assert evidence.crash is None, evidence.crash
    return [step.duration_s or 0 for step in evidence.trajectory.steps]


async def _compare(host: BrowserHost, url: str) -> float:
    """Print the times on one page, and return the slower step's ratio to the bare one."""
    times: dict[str, list[float]] = {"bare CDP click and screenshot": [], "step": [], "step with numbered elements": []}
    bare, plain, numbered = times.values()
    for _ in range(_ROUNDS):
        bare += await _time_bare(host, url)
        plain += await time_steps(host, url, elements=False)
        numbered += await time_steps(host, url, elements=True)
    for name, seconds in times.items():
        print(f"  {name:<32}{median(seconds) * 1000:6.0f} ms {median(seconds) / median(bare):6.2f}×")
    return max(median(plain), median(numbered)) / median(bare)


async def main() -> int:
    host = BrowserHost(BrowserSettings())
    missed = False
    for name, (create, most_times_the_bare) in PAGES.items():
        print(name)
        with serve_app(create()) as url:
            missed |= await _compare(host, url) > most_times_the_bare
    await host.close()
    return int(missed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
