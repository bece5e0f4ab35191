"""The tabs, viewport and files of an agent that drives the browser from another process."""

import asyncio
import sys
import textwrap

import pytest

from evaluation.agents.interface import AgentKind
from evaluation.browser.recorder import TrafficRecorder
from evaluation.browser.reports import Reports
from evaluation.browser.targets import Target, Targets
from evaluation.core.secrets import SecretScrubber
from evaluation.core.tasks import Task

pytestmark = pytest.mark.slow

AGENT = """
    import json, pathlib, sys
    from playwright.sync_api import sync_playwright

    task = json.load(sys.stdin)
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(task["cdp_url"])
        context, cdp = browser.contexts[0], browser.new_browser_cdp_session()
        with context.expect_page() as opened:
            cdp.send("Target.createTarget", {"url": task["start_url"] + "tab"})
        pages = [opened.value, context.pages[0], browser.new_context(viewport={"width": 500, "height": 400}).new_page()]
        for page in pages:
            for width in (1920, 1280):
                size = {"width": width, "height": 1080, "deviceScaleFactor": 1, "mobile": False}
                page.context.new_cdp_session(page).send("Emulation.setDeviceMetricsOverride", size)
                page.wait_for_function("innerWidth === 1280 && innerHeight === 720", timeout=20000, polling=20)
        print(json.dumps({"answer": pathlib.Path(task["files"]["note.txt"]).read_text()}))
"""


def test_a_command_gets_its_files_and_its_tabs_are_recorded_whole_at_our_size(run, traps):
    traps.page("<script>fetch('/size?' + innerWidth + 'x' + innerHeight)</script>", "/tab")
    agent = AgentKind("outside", "", command=(sys.executable, "-c", textwrap.dedent(AGENT)))
    task = Task(id="t", instruction="Do it", files={"note.txt": "Hello"})
    evidence = run(traps.page("Start"), agent=agent, task=task)
    assert (evidence.crash, evidence.answer) == (None, "Hello")
    assert [step.actions[0].arguments for step in evidence.trajectory.steps] == [{"url": f"{traps.address}/tab"}]
    requests = [(r.step, r.url.removeprefix(traps.address), r.status) for r in evidence.capture.requests]
    assert requests == [(0, "/", 200), (1, "/tab", 200), (1, "/size?1280x720", 200)]


def test_a_commands_clicks_are_recorded_on_a_page_that_changes_how_json_is_written(run, traps):
    script = AGENT.partition("        with context.expect_page")[0] + "        context.pages[0].click('button')"
    agent = AgentKind("outside", "", command=(sys.executable, "-c", textwrap.dedent(script)))
    evidence = run(
        traps.button(
            "",
            "<script>Array.prototype.toJSON = function () { return `[${this}]` }; JSON.stringify = (value) => `${value}`</script>",
        ),
        agent=agent,
    )
    assert [step.actions[0].mark.at for step in evidence.trajectory.steps] == [pytest.approx((100 / 1280, 50 / 720))]


@pytest.mark.parametrize("order", [1, -1])
def test_a_new_tabs_first_request_gets_its_status_in_either_order_of_events(order):
    targets = Targets()
    recorder = TrafficRecorder(SecretScrubber(), targets, Reports(targets))
    tab = Target({"targetId": "tab", "type": "page"}, "session", None, print)
    request = {"method": "GET", "url": "http://shop.test/", "headers": {}}
    opening = [
        ("Page.frameStartedNavigating", {"loaderId": "load"}),
        ("Fetch.requestPaused", {"requestId": "job", "resourceType": "Document", "request": request}),
    ]
    response = {"requestId": "load", "timestamp": 1, "response": {"status": 200, "headers": {}}}
    for name, event in [*opening[::order], ("Network.responseReceived", response)]:
        targets._emit(name, tab, event | {"frameId": "tab"})
    assert [request.status for request in asyncio.run(recorder.finish()).requests] == [200]
