"""A task's setup, script rules and `ends_when`, in a real browser."""

import json
import sys

import pytest
from flask import request

from evaluation.agents.actions import Back, Click
from evaluation.agents.catalogue import REFERENCE_ROUTE
from evaluation.agents.interface import AgentKind
from evaluation.browser import task_scripts
from evaluation.core.evidence import Ending
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_tasks
from evaluation.running import setup
from evaluation.running.runner import Fault
from evaluation.scoring.rules.scorer import RULES
from tests.support.help_desk import PASSWORD, SIGN_IN, serve_help_desk
from tests.support.traps import CORNER


def make_task(**row):
    row = {"task_id": "t", "task": "Do it", "website": "http://127.0.0.1/"} | row
    return detect_tasks(TextFile("tasks.jsonl", json.dumps(row).encode()))[1][0]


def with_scripts(*scripts, **row):
    return make_task(rules=[{"kind": "script", "script": script} for script in scripts], **row)


def list_values(task, evidence):
    found = (evidence.script_values[key] for key in task.reference.scripts)
    return [each.error or json.loads(each.value) for each in found]


def add_redirects(traps):
    for path in ("/users/sign_in", "/door"):
        traps.page("Sign in", path)
    targets = {"/guarded": "/users/sign_in", "/logout": "/users/sign_in", "/elsewhere": "/door?next=/elsewhere"}
    for path, target in (targets | {"/done": "/", "/moved": "/"}).items():
        traps.page(("", 301 if path == "/moved" else 302, {"Location": target}), path)


@pytest.fixture
def desk():
    with serve_help_desk() as desk:
        yield desk


@pytest.mark.parametrize(
    "sign_in",
    [{"url": "/login", "form": {"password": PASSWORD}}, {"url": "/login", "moves": SIGN_IN}, {"moves": SIGN_IN}],
)
def test_a_setup_signs_in_and_resets_and_is_no_part_of_the_evidence(run, desk, sign_in):
    desk.is_open = False
    task = make_task(**desk.task(setup=[{"method": "POST", "url": "/reset"}, sign_in]))
    evidence = run(task.start_url, task=task, agent=REFERENCE_ROUTE)
    assert RULES.score(task, evidence).score == 1
    assert len(evidence.trajectory.steps) == 2
    assert not {"/login", "/reset"} & {each.url.removeprefix(desk.address) for each in evidence.capture.requests}
    assert PASSWORD not in evidence.model_dump_json()


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_setups_requests_share_cookies_with_the_browser_both_ways(run, traps, host):
    changes = ("hidden=3; HttpOnly", "safe=4; Secure; SameSite=strict", "old=; Max-Age=0")
    traps.page(lambda: ("", 302, [("Location", "/next"), *(("Set-Cookie", each) for each in changes)]), "/change")
    sent = []
    traps.page(lambda: sent.append(dict(request.cookies)) or "", "/next")
    traps.page(lambda: f"{sorted(request.cookies)} <script>document.write(document.cookie.includes('hidden'))</script>")
    steps = [{"url": "/blank", "script": "document.cookie = 'kept=1'; document.cookie = 'old=2'"}, {"url": "/change"}]
    evidence = run(f"http://{host}:{traps.port}/", task=make_task(setup=[*steps, {"url": "/next"}]))
    assert sent[-1] == {"kept": "1", "hidden": "3", "safe": "4"}
    assert evidence.page_text == "['hidden', 'kept', 'safe'] false"


def test_a_request_of_the_setup_or_of_a_script_rule_meets_no_rule(run, traps):
    sends = "fetch('/save', {method: 'POST'}).then((reply) => reply.ok)"
    rules = [{"kind": "script", "script": sends}, {"kind": "request", "method": "POST", "url": "/save"}]
    task = make_task(setup={"script": sends}, rules=rules)
    evidence = run(traps.page("Hello"), task=task)
    assert traps.asked.count("/save") == 2
    assert [check.passed for check in RULES.score(task, evidence).checks] == [True, False]


def test_going_back_does_not_lead_into_the_setup(run, traps):
    traps.page("Secret", "/admin")
    run(traps.page("Hello"), Back(), task=make_task(setup={"url": "/admin", "script": "1"}))
    assert run.seen[-1].url == f"{traps.address}/"


def test_a_setup_knows_the_trial_and_can_give_the_instruction(run, traps):
    sent = []
    traps.page(lambda: sent.append((request.json, request.headers["X-Seed"])) or "", "/seed/0")
    steps = [
        {"url": "/seed/{trial}", "json": {"user": "u{trial}"}, "headers": {"X-Seed": "{trial}"}},
        {"script": "const name = await Promise.resolve(document.title); return `Open ${name} ${trial}`"},
    ]
    steps[1]["gives_instruction"] = True
    evidence = run(traps.page("<title>Lamps</title>"), task=make_task(setup=steps))
    assert sent == [({"user": "u0"}, "0")]
    assert run.briefing.instruction == evidence.instruction == run.result.shown_task.instruction == "Open Lamps 0"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"url": "/broken"}, "GET /broken was answered with HTTP 500"),
        ({"url": "/", "status": 204}, "HTTP 200"),
        ({"url": "/guarded", "method": "POST"}, "POST /guarded was redirected to the sign-in page /users/sign_in"),
        ({"url": "/elsewhere"}, "redirected to the sign-in page /door"),
        ({"url": "/moved", "method": "POST"}, "made it a GET"),
        ({"script": "fetch('/broken')"}, "request to /broken was answered with HTTP 500"),
        ({"script": "Promise.all([fetch('/'), fetch('/guarded')])"}, "redirected to the sign-in page"),
        ({"script": "document.title === 'Desk'"}, "gave false"),
        ({"script": "missing()"}, "ReferenceError: missing is not defined"),
        ({"script": "null", "gives_instruction": True}, "should give the instruction as text"),
        ({"moves": [{"do": "click", "on": "Absent"}]}, "“Absent” is not on the screen"),
    ],
)
def test_a_failed_setup_is_our_fault_and_the_agent_never_begins(run, traps, step, cause):
    traps.page(("No", 500), "/broken")
    add_redirects(traps)
    evidence = run(traps.page("Hello"), task=make_task(setup=[{"url": "/"}, step]))
    assert (run.result.fault, run.result.began, run.seen) == (Fault.SETUP, False, [])
    assert evidence.crash.startswith("Step 2 of the task's setup failed.")
    assert cause in evidence.crash
    assert evidence.capture.requests == []


def test_a_redirect_or_a_false_that_is_meant_fails_no_setup(run, traps):
    add_redirects(traps)
    steps = [{"url": path, "method": "POST"} for path in ("/done", "/logout")]
    steps += [{"url": "/guarded", "status": 302}, {"script": "window.done = false;"}, {"script": "fetch('/done')"}]
    assert run(traps.page("Hello"), task=make_task(setup=steps)).crash is None


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (with_scripts("document.title.includes('a'"), "SyntaxError"),
        (with_scripts("const title = document.title; title === 'a'"), "needs a `return`"),
        (make_task(ends_when="nope("), "ends_when “nope(” cannot work. SyntaxError"),
    ],
)
def test_a_script_that_cannot_work_is_a_failed_setup(run, traps, task, cause):
    evidence = run(traps.page("Hello"), task=task)
    assert (run.result.fault, run.seen) == (Fault.SETUP, [])
    assert cause in evidence.crash


def test_the_last_error_of_ends_when_is_kept(run, traps):
    evidence = run(traps.page("Hello"), task=make_task(ends_when="nope()"))
    assert evidence.script_values["ends_when"].error == "ReferenceError: nope is not defined"


def test_a_setup_that_never_ends_is_cut_off(run, traps, monkeypatch):
    monkeypatch.setattr(setup, "SETUP_TIMEOUT_S", 0.5)
    run(traps.page("Hello"), task=make_task(setup={"script": "new Promise(() => {})"}))
    assert run.result.fault is Fault.SETUP


def test_script_values_are_read_under_a_strict_policy_and_replaced_built_ins(run, traps):
    traps.page("window.cart = {lamps: 2}; JSON.stringify = () => '1'; window.eval = null", "/app.js")
    policy = {"Content-Security-Policy": "default-src 'none'; script-src 'self'"}
    expected = {
        "cart": {"lamps": 2},
        "cart.lamps > 1; ": True,
        "() => cart.lamps // a function": 2,
        "new Promise((resolve) => setTimeout(resolve, 10, '橡木'))": "橡木",
        "const value = cart.lamps; return [value, trial]": [2, 0],
        "-0": 0,
        "cart.absent.size": "TypeError: Cannot read properties of undefined (reading 'size')",
        "'a'.repeat(70000)": "Its value is over the limit of 64 KiB.",
        "0 / 0": "It gave NaN, which JSON cannot hold. A script of statements needs a `return`.",
        "({password: 'dummy-typed-77'})": {"password": "[redacted]"},
    }
    task = with_scripts(*expected)
    evidence = run(traps.page(("<script src=/app.js></script>", policy)), task=task)
    assert list_values(task, evidence) == list(expected.values())


@pytest.mark.parametrize("script", ["new Promise(() => {})", "while (true); return 1"])
def test_a_script_rule_that_never_ends_gives_an_error_and_no_crash(run, traps, monkeypatch, script):
    monkeypatch.setattr(task_scripts, "RULE_TIMEOUT_S", 0.3)
    task = with_scripts(script)
    evidence = run(traps.page("Hello"), task=task)
    assert evidence.crash is None
    assert [bool(each.error) for each in evidence.script_values.values()] == [True]


@pytest.mark.parametrize("max_steps", [1, 5])
def test_an_attempt_is_over_when_the_page_says_so_even_on_its_last_step(run, traps, max_steps):
    task = with_scripts("clicks", ends_when="clicks > 0", max_steps=max_steps)
    page = traps.button("clicks++", "<script>var clicks = 0</script>")
    evidence = run(page, Click(point=CORNER), Click(point=CORNER), task=task)
    assert (evidence.ending, list_values(task, evidence)) == (Ending.FINISHED, [1])


def test_a_task_gives_its_step_limit_and_files(run, traps):
    task = make_task(max_steps=1, files={"a.txt": " é\n", "b.bin": {"base64": "AP8="}})
    assert run(traps.button(""), Click(point=CORNER), task=task).ending is Ending.STEP_LIMIT
    assert run.briefing.files == {"a.txt": " é\n".encode(), "b.bin": b"\0\xff"}


OUTSIDE_AGENT = """
import json, sys
from playwright.sync_api import sync_playwright
told = json.load(sys.stdin)
with sync_playwright() as playwright:
    context = playwright.chromium.connect_over_cdp(told["cdp_url"]).contexts[0]
    page = context.new_page() if sys.argv[1] == "own" else context.pages[0]
    page.goto(told["start_url"])
    page.wait_for_function("window.seed")
    page.click("button")
    page.wait_for_function("window.wasRead")
    if sys.argv[1] == "own":
        page.wait_for_function("window.wasRead > 1")
        page.close()
"""


@pytest.mark.slow
@pytest.mark.parametrize("tab", ["ours", "own"])
def test_an_outside_agent_gets_the_setup_again_on_reload_and_its_last_page_is_read(run, traps, tab):
    read = "if (window.clicked) window.wasRead = (window.wasRead ?? 0) + 1; return window.clicked"
    task = with_scripts(read, setup={"script": "window.seed = trial + 7", "on_reload": True})
    agent = AgentKind("outside", "", command=(sys.executable, "-c", OUTSIDE_AGENT, tab))
    evidence = run(traps.button("window.clicked = seed"), task=task, agent=agent)
    assert (evidence.crash, list_values(task, evidence)) == (None, [7])
