"""Every server here is ours, on loopback. Other ranges are only classified."""

import asyncio
import sys
from ipaddress import ip_address

import pytest

from evaluation.agents.actions import Click, Navigate
from evaluation.agents.interface import AgentKind
from evaluation.browser.hosts import BrowserSettings
from evaluation.core.errors import InputError
from evaluation.llm.client import Endpoint, ModelClient, ModelError
from evaluation.network.guard import Guard, RefusedError, is_public, read_allowed
from evaluation.network.proxy import open_proxy
from evaluation.running.runner import Fault
from tests.support.browsers import TOKEN, gateway, running_browser
from tests.support.traps import CORNER, serve_traps

pytestmark = pytest.mark.slow


@pytest.fixture
def inner():
    """A service that the maintainer has not allowed."""
    with serve_traps() as served:
        yield served


def allowing(*ports, answers=None):
    async def resolve(host):
        if answers and host in answers:
            return [answers[host].pop(0) if len(answers[host]) > 1 else answers[host][0]]
        if host not in ("127.0.0.1", "localhost"):
            raise OSError("Tests look up no other name")
        return ["127.0.0.1"]

    return Guard(frozenset(("127.0.0.1", port) for port in ports), resolve)


def test_only_public_addresses_are_public():
    private = "127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 224.0.0.1"
    private += " 255.255.255.255 192.0.0.9 168.63.129.16 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1"
    private += " ::10.0.0.1 64:ff9b::7f00:1 2002:a9fe:a9fe:: 2001::1"
    assert [text for text in private.split() if is_public(ip_address(text))] == []
    public = ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
    assert all(is_public(ip_address(text)) for text in public)


def test_an_allowance_is_one_host_and_port():
    guard = Guard(read_allowed(["127.0.0.1:8001", " LocalHost:9000", ""]))
    assert asyncio.run(guard.admit("127.0.0.1", 8001)) == ["127.0.0.1"]
    assert asyncio.run(guard.admit("localhost", 9000))
    for host, port in [("127.0.0.1", 8002), ("127.0.0.2", 8001), ("2130706433", 80), ("0x7f.1", 80)]:
        with pytest.raises(RefusedError):
            asyncio.run(guard.admit(host, port))
    with pytest.raises(InputError):
        read_allowed(["http://localhost:1"])


def test_a_name_is_judged_afresh_at_each_connection():
    guard = allowing(answers={"shifty.test": ["93.184.216.34", "127.0.0.1"]})
    assert asyncio.run(guard.admit("shifty.test", 80)) == ["93.184.216.34"]
    with pytest.raises(RefusedError):
        asyncio.run(guard.admit("shifty.test", 80))


def test_pages_reach_nothing_private_by_script_frame_socket_name_or_redirect(run, traps, inner):
    target = f"127.0.0.1:{inner.port}"
    reach = f"fetch('http://{target}/f'); fetch('/r?to=http://{target}/r'); new WebSocket('ws://{target}/w');"
    reach += f"fetch('http://localhost:{inner.port}/l'); fetch('http://shifty.test:{inner.port}/n'); window.open('http://{target}/t')"
    url = traps.button(reach, f"<img src='http://{target}/i'><iframe src='http://{target}/e'></iframe>")
    moves = Click(point=CORNER), Navigate(url=f"{traps.address}/go?to=http://{target}/")
    guard = allowing(traps.port, answers={"shifty.test": ["127.0.0.1"]})
    evidence = run(url, *moves, browser=BrowserSettings(guard=guard))
    assert (inner.asked, evidence.crash) == ([], None)
    assert any(request.failure for request in evidence.capture.requests)

    run(url, *moves, browser=BrowserSettings(guard=allowing(traps.port, inner.port)))
    assert {"/f", "/r", "/i", "/e", "/t", "/"} <= set(inner.asked)


def test_a_start_page_on_a_closed_port_is_not_blamed_on_a_proxy(run, closed_port):
    evidence = run(f"http://127.0.0.1:{closed_port}/", browser=BrowserSettings(guard=allowing(closed_port)))
    assert "the host refused the connection" in evidence.model_dump_json()


def test_a_command_cannot_open_files_in_a_guarded_browser(run, traps, tmp_path):
    (tmp_path / "note.txt").write_text("a private note")
    script = f"""if True:
        import json, sys
        from playwright.sync_api import sync_playwright
        with sync_playwright() as playwright:
            page = playwright.chromium.connect_over_cdp(json.load(sys.stdin)["cdp_url"]).contexts[0].new_page()
            page.goto("{(tmp_path / "note.txt").as_uri()}")
            print(page.inner_text("body"))
    """
    agent = AgentKind("own", "", command=(sys.executable, "-c", script))
    assert run(traps.page("Hello"), agent=agent).answer == "a private note"
    assert (
        "ERR_ACCESS_DENIED"
        in run(traps.address, agent=agent, browser=BrowserSettings(guard=allowing(traps.port))).crash
    )


def test_a_model_endpoint_is_guarded_through_its_redirects(endpoint, inner):
    async def complete(guard):
        async with open_proxy(guard) as proxy, ModelClient(Endpoint((endpoint.base,), "m", tries=1), proxy) as client:
            return await client.complete([])

    assert asyncio.run(complete(allowing(endpoint.port))).text
    with pytest.raises(ModelError, match="could not be reached"):
        asyncio.run(complete(allowing()))
    endpoint.otherwise = ("", 307, {"Location": inner.address})
    with pytest.raises(ModelError):
        asyncio.run(complete(allowing(endpoint.port)))
    assert (len(endpoint.bodies), inner.asked) == (2, [])


def test_a_cdp_address_is_guarded_and_so_is_the_socket_that_it_names(run, traps, inner, tmp_path):
    for named in (f"ws://127.0.0.1:{inner.port}/", f"ws://127.0.0.1:{traps.port}/go?to=ws://127.0.0.1:{inner.port}/"):
        traps.page({"webSocketDebuggerUrl": named}, "/json/version")
        run(traps.address, browser=BrowserSettings(traps.address, allowing(traps.port)))
        assert (run.result.fault, inner.asked) == (Fault.BROWSER, [])

    with running_browser(tmp_path) as browser_port, gateway(browser_port) as (port, passed):
        cdp_url = f"http://127.0.0.1:{port}/cdp?access_token={TOKEN}"
        assert run(traps.page("Hello"), browser=BrowserSettings(cdp_url, allowing(port))).page_text == "Hello"
        assert len(passed) == 2
        refused = run(traps.address, browser=BrowserSettings(cdp_url.replace(TOKEN, "wrong"), allowing(port)))
        assert refused.crash == "The CDP address answered HTTP 401"
