"""The next observation shows what an action set off, by any transport, in real Chromium."""

import json
from unittest.mock import Mock
from urllib.parse import unquote

import pytest

from evaluation.agents.actions import Click
from evaluation.browser import settling
from evaluation.browser.pending import PendingWork
from evaluation.browser.reports import Reports
from evaluation.browser.targets import Targets
from evaluation.browser.transports import Transports
from tests.support.live_site import serve_live_site
from tests.support.traps import CORNER

CLICK = Click(point=CORNER)
HELPERS = """
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const next = (source, type = "message") => new Promise((resolve) => source.addEventListener(type, resolve, { once: true }));
const frame = (src) => document.body.appendChild(Object.assign(document.createElement("iframe"), { src }));
"""
WORKER = """
const answer = (port) => async ({ data }) => {
  if (data === "compute") for (const end = Date.now() + 300; Date.now() < end; );
  else await new Promise((resolve) => setTimeout(resolve, 150)).then(() => fetch("/?after=0.15"));
  port.postMessage("done", "parent" in self ? "*" : undefined);
};
onmessage = (event) => answer(event.source ?? self)(event);
onconnect = ({ ports: [port] }) => (port.onmessage = answer(port));
"""
IN_THE_PAGE = {
    "promise timers": "for (let n = 0; n < 5; n++) await sleep(60)",
    "the same timers again": "for (let n = 0; n < 5; n++) await sleep(60)",
    "interval": "await new Promise((done) => { let n = 0; const id = setInterval(() => ++n == 5 && done(clearInterval(id)), 60) })",
    "frames": "for (let n = 0; n < 20; n++) await new Promise(requestAnimationFrame)",
    "scheduler": "await scheduler.postTask(() => {}, { delay: 200 })",
    "closed shadow root": "const root = document.body.appendChild(document.createElement('p')).attachShadow({ mode: 'closed' }); await root.appendChild(document.createElement('b')).animate({ opacity: 0 }, 300).finished",
    "crypto": "await crypto.subtle.deriveBits({name: 'PBKDF2', salt: new Uint8Array(8), iterations: 1e6, hash: 'SHA-256'}, await crypto.subtle.importKey('raw', new Uint8Array(8), 'PBKDF2', false, ['deriveBits']), 256)",
    "database": "const opening = indexedDB.open('a'); opening.onupgradeneeded = () => opening.result.createObjectStore('s'); await next(opening, 'success')",
    "job that is polled for": "for (let n = 0; n < 5; n++) await fetch('/job?after=0.06')",
    "streamed response": "await (await fetch('/chunks?type=text/plain')).text()",
    "streamed events": "await (await fetch('/chunks')).text()",
}
ON_OTHER_THREADS = {
    "new worker": "window.worker = new Worker('/worker.js'); worker.postMessage(0); await next(worker)",
    "busy worker": "worker.postMessage('compute'); await next(worker)",
    "inline worker": "await next(new Worker(URL.createObjectURL(new Blob(['debugger; setTimeout(postMessage, 200, 0)']))))",
    "sandboxed frame": "document.body.append(Object.assign(document.createElement('iframe'), { sandbox: 'allow-scripts', srcdoc: '<script>setTimeout(() => parent.postMessage(0, `*`), 200)</script>' })); await next(window)",
    "shared worker": "const { port } = new SharedWorker('/worker.js'); port.start(); port.postMessage(0); await next(port)",
    "service worker": "const { active } = await navigator.serviceWorker.ready; active.postMessage(0); await next(navigator.serviceWorker)",
    "frame": "frames[0].postMessage(0, '*'); await next(window)",
    "frame of another site": "frames[1].postMessage(0, '*'); await next(window)",
    "busy frame of another site": "frames[1].postMessage('compute', '*'); await next(window)",
}
PUSHED = {
    "event source": "const source = new EventSource('/chunks'); await next(source, 'last'); source.close()",
    "socket": "const socket = new WebSocket('/socket'); await next(socket, 'open'); socket.send('a'); await next(socket); socket.close()",
    "open stream": "const source = new EventSource('/news'); await next(source, 'open'); fetch('/?publish=a'); await next(source); source.close()",
}


@pytest.fixture
def site():
    with serve_live_site() as served:
        yield served


@pytest.fixture
def give_ups(monkeypatch):
    """Whether each wait ran into the limit."""
    found, note = [], PendingWork.note_settled
    monkeypatch.setattr(
        PendingWork, "note_settled", lambda self, gave_up: (found.append(gave_up), note(self, gave_up=gave_up))
    )
    return found


def click_through(run, site, scripts, before="", **headers):
    """Return the queries that the agent saw. Each script's name becomes the query when it has finished."""
    named = (f"{script}; history.replaceState(0, '', '?{name}')" for name, script in scripts.items())
    run(site.clicks(*named, before=HELPERS + before, **headers), *[CLICK] * len(scripts), max_steps=30)
    return [unquote(seen.url.partition("?")[2]) for seen in run.seen[1:]]


def test_work_in_the_page_is_waited_for(run, site, give_ups):
    assert click_through(run, site, IN_THE_PAGE) == list(IN_THE_PAGE)
    assert not any(give_ups)


@pytest.mark.slow
def test_workers_and_frames_are_waited_for(run, site, give_ups):
    site.page(WORKER, "/worker.js")
    site.page("<script src=/worker.js></script>", "/frame")
    before = f"frame('/frame'); frame('{site.other}/frame'); navigator.serviceWorker.register('/worker.js')"
    assert click_through(run, site, ON_OTHER_THREADS, before) == list(ON_OTHER_THREADS)
    assert not any(give_ups)


@pytest.mark.parametrize(("url", "is_held"), [("about:srcdoc", False), ("", True)])
def test_a_frame_that_ran_before_our_script_is_waited_for_after_it_has_loaded(url, is_held, monkeypatch):
    monkeypatch.setattr(Targets, "_on_attached", Mock())  # It would talk to a browser.
    targets, pending, tab = Targets(), PendingWork(clock=lambda: 0), Mock(id="tab")
    Transports(targets, Reports(targets), pending)
    targets._emit("Page.frameStartedLoading", tab, {"frameId": "new"})
    info = {"type": "iframe", "url": url, "targetId": "new"}
    targets._emit("Target.attachedToTarget", tab, {"targetInfo": info, "waitingForDebugger": is_held})
    targets._emit("Page.frameStoppedLoading", tab, {"frameId": "new"})
    assert pending.is_busy is not is_held


def test_pushed_messages_are_waited_for(run, site, give_ups):
    assert click_through(run, site, PUSHED) == list(PUSHED)
    assert not any(give_ups)


def test_a_page_with_a_strict_policy_that_replaces_built_ins_is_waited_for(run, site):
    before = """
      for (const name of "Map Set Symbol Proxy Reflect MutationObserver requestAnimationFrame queueMicrotask".split(" ")) window[name] = null;
      performance.now = JSON.stringify = Function.prototype.toString = Function.prototype.apply = String.prototype.slice = null;
    """
    policy = "default-src 'self'; style-src 'unsafe-inline'; require-trusted-types-for 'script'"
    scripts = {"late": "await sleep(300)"}
    assert click_through(run, site, scripts, before, content_security_policy=policy) == ["late"]


def test_our_script_changes_nothing_that_a_page_relies_on(run, site):
    script = """
      const seen = [setTimeout.name, setTimeout.length, /native code/.test(setTimeout), "webbenchActivity" in window];
      seen.push(await new Promise((resolve) => setTimeout(function () { "use strict"; resolve([this === window, [...arguments]]) }, "1", 7)));
      clearInterval(setTimeout(() => seen.push("cleared"), 1));
      setTimeout("window.evaluated = true");
      seen.push(typeof await new Promise(requestAnimationFrame), await scheduler.postTask(() => 5, { delay: 20 }), window.evaluated);
      try { ({ setTimeout }).setTimeout(() => {}) } catch (error) { seen.push(error.name) }
      document.title = JSON.stringify(seen)
    """
    run(site.clicks(script), CLICK)
    assert json.loads(run.seen[1].title) == ["setTimeout", 1, True, False, [True, [7]], "number", 5, True, "TypeError"]


@pytest.mark.slow
def test_a_page_that_never_rests_is_waited_for_only_once(run, site, give_ups, monkeypatch):
    monkeypatch.setattr(settling, "LONGEST_SETTLE_S", 3.5)
    site.page("for (;;);", "/spin.js")
    before = """
      setInterval(() => fetch("/poll?after=0.05&t=" + Date.now()), 200);
      (async () => { for (let n = 0; ; await sleep(30 + 40 * Math.random())) await fetch("/next?after=0.05&n=" + n++) })();
      (async () => { for (;;) window.pushed = await (await fetch("/long-poll")).text(), dispatchEvent(new Event("pushed")) })();
      (function draw() { requestAnimationFrame(draw) })();
      go.animate({ opacity: 0.5 }, { duration: 300, iterations: Infinity });
      const socket = new WebSocket("/socket");
      socket.onopen = socket.onmessage = () => socket.send("tick " + Date.now());
    """
    scripts = {
        "idle": "",
        "timer": "await sleep(300)",
        "long poll": "fetch('/?publish=a'); await next(window, 'pushed')",
    }
    assert click_through(run, site, scripts, before) == list(scripts)
    assert give_ups == [True, False, False, False]
