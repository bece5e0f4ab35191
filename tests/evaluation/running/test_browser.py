"""What pages do to an attempt, in real Chromium."""

import io
import json
import os
import re
import signal
import threading

import pytest
from PIL import Image

from evaluation.agents.actions import Back, Click, Drag, Hover, Navigate, Press, Scroll, Select, SwitchTab, Type
from evaluation.browser import errors, sessions
from evaluation.browser.hosts import BrowserSettings
from evaluation.core.evidence import Ending
from evaluation.core.tasks import Reference, Task
from evaluation.running.runner import Fault
from tests.support.browsers import is_main, list_chromiums
from tests.support.installation import wait_for
from tests.support.traps import BIG, CORNER

CLICK = Click(point=CORNER)
TURN_GREEN = "document.body.style.background = 'lime'"


def is_green(observation):
    return Image.open(io.BytesIO(observation.screenshot)).convert("RGB").getpixel((600, 400)) == (0, 255, 0)


def events_of(evidence):
    return [f"{note.label}: {note.text}" for step in evidence.trajectory.steps for note in step.events]


def named(name):
    return lambda seen: next(element.number for element in seen.elements if element.name == name)


@pytest.mark.parametrize(
    "script",
    [
        f"const r = new XMLHttpRequest(); r.open('GET', '/slow?after=1.5'); r.onload = () => {TURN_GREEN}; r.send()",
        f"setTimeout(() => fetch('/late').then(() => {TURN_GREEN}), 1500)",
        f"fetch('/a?after=0.2').then(() => fetch('/b?after=0.2')).then(() => setTimeout(() => {TURN_GREEN}, 200))",
        "location = '/green?after=0.7'",
        "window.open('/green?after=1.2')",
    ],
    ids=["slow-xhr", "timer-then-fetch", "chain", "slow-page", "slow-tab"],
)
def test_a_late_result_is_in_the_next_screenshot(run, traps, script):
    traps.page("<body style='background:lime'>", "/green")
    run(traps.button(script), CLICK)
    assert [is_green(seen) for seen in run.seen] == [False, True]


def test_capture_covers_the_first_page_forms_scripts_and_new_tabs_each_at_its_step(run, traps):
    traps.page({"found": 2}, "/api")
    traps.page(f"<form method=post action=/sent><input name=q value='red lamp'><button {BIG}>", "/tab")
    traps.page(("Gone", 410), "/sent")
    post = "fetch('/api', {method: 'POST', body: JSON.stringify({page: 0})})"
    url = traps.button(f"window.n++ ? window.open('/tab') : {post}", "<script>n = 0; fetch('/early')</script>")
    evidence = run(url, CLICK, CLICK, CLICK)
    requests = {r.url.removeprefix(traps.address): r for r in evidence.capture.requests if "favicon" not in r.url}
    assert {path: (r.step, r.method, r.status, r.body) for path, r in requests.items()} == {
        "/": (0, "GET", 200, None),
        "/early": (0, "GET", 200, None),
        "/api": (1, "POST", 200, '{"page":0}'),
        "/tab": (2, "GET", 200, None),
        "/sent": (3, "POST", 410, "q=red+lamp"),
    }
    assert json.loads(requests["/api"].response_body) == {"found": 2}
    assert all(r.started_at and 0 <= r.wait_ms <= r.duration_ms for r in requests.values())
    assert (evidence.final_url, evidence.page_text) == (f"{traps.address}/sent", "Gone")


def test_bodies_are_bounded(run, traps):
    traps.page("x" * 300_000, "/big")
    evidence = run(traps.button("fetch('/big', {method: 'POST', body: 'y'.repeat(1e5)}).then(r => r.text())"), CLICK)
    big = next(request for request in evidence.capture.requests if request.method == "POST")
    assert (len(big.body), len(big.response_body), big.size_bytes, big.truncated) == (65536, 65536, 300_000, True)


def test_each_attempt_has_a_clean_context(run, traps):
    url = traps.page(
        "<body><script>document.write(`[${document.cookie}${localStorage.a ?? ''}]`); document.cookie = 'a=1'; localStorage.a = 1</script>"
    )
    assert [run(url).page_text for _ in range(2)] == ["[]", "[]"]


def test_dialogs_and_downloads_are_answered_and_recorded(run, traps):
    traps.page(("a,b", 200, {"Content-Disposition": "attachment; filename=list.csv"}), "/file")
    evidence = run(traps.button("alert('Hello'); if (confirm('Sure?')) location = '/file'"), CLICK)
    assert events_of(evidence) == [
        "Dialog: alert, accepted: Hello",
        "Dialog: confirm, accepted: Sure?",
        "Download: list.csv",
    ]
    assert run.seen[1].events == events_of(evidence)
    assert evidence.ending is Ending.FINISHED


@pytest.mark.slow
def test_a_hung_page_is_a_recorded_crash_and_the_next_attempt_works(run, traps, monkeypatch):
    with monkeypatch.context() as patch:
        hang = lambda _: (patch.setattr(errors, "HUNG_AFTER_S", 1), CLICK)[1]  # noqa: E731
        evidence = run(traps.button("while (true);"), hang)
    assert "stopped responding" in evidence.crash
    assert (evidence.trajectory.steps[0].actions[0].name, run.result.fault) == ("click", None)
    assert run(traps.page("Well")).page_text == "Well"


def kill(wanted):
    def move(_seen):
        for process in list_chromiums(os.getpid(), wanted):
            process.send_signal(signal.SIGKILL)
        return CLICK

    return move


@pytest.mark.slow
def test_a_crashed_page_is_the_attempts_result_and_a_lost_browser_is_not(run, traps):
    url = traps.button("")
    assert run(url, kill(lambda command: "--type=renderer" in command)).crash == "The page crashed."
    assert run.result.fault is None
    evidence = run(url, CLICK, kill(is_main))
    assert (run.result.fault, evidence.step_count) == (Fault.BROWSER, 2)
    assert run(url).ending is Ending.FINISHED


def test_the_features_that_we_disable_include_playwrights(run, traps):
    run(traps.page("Hello"))
    command = " ".join(next(iter(list_chromiums(os.getpid(), is_main))).cmdline())
    theirs, ours = (set(names.split(",")) for names in re.findall(r"--disable-features=(\S+)", command)[-2:])
    assert theirs < ours


def test_a_page_that_never_arrives_is_stopped(run, traps, monkeypatch):
    stall = lambda _: (monkeypatch.setattr(sessions, "LOAD_TIMEOUT_S", 1), CLICK)[1]  # noqa: E731
    evidence = run(traps.button("location = '/never?after=60'"), stall)
    assert evidence.ending is Ending.FINISHED
    assert events_of(evidence)[0].startswith("Slow page")


def test_limits_and_agent_errors_end_in_results(run, traps):
    url = traps.button("")
    cut = run(url, CLICK, CLICK, CLICK, max_steps=2)
    assert (cut.ending, cut.step_count, len(cut.trajectory.spare_screenshots)) == (Ending.STEP_LIMIT, 2, 1)
    over = threading.Event()
    late = run(url, lambda _: over.wait(30), time_limit_s=1)
    over.set()
    assert (late.ending, late.crash, late.final_url) == (Ending.TIME_LIMIT, None, url)
    assert run(url, *[Scroll()] * 12).ending is Ending.LOOP
    assert "ZeroDivisionError" in run(url, lambda _: 1 / 0).crash
    assert "should return an action" in run(url, lambda _: "click").crash


def test_a_start_page_that_will_not_open_is_not_the_agents_failure(run):
    assert "start page" in run("file:///etc/hostname").crash
    assert run.result.fault is Fault.START_PAGE


def test_a_challenge_is_labelled_blocked_only_while_the_agent_is_on_it(run, shop):
    assert run(f"{shop}/trade").blocked
    evidence = run(f"{shop}/trade", Navigate(url="/delivery"))
    assert ([step.blocked for step in evidence.trajectory.steps], evidence.blocked) == ([True, False], False)


def test_pointer_and_keys_do_what_they_say(run, traps):
    log = "for (const t of ['dblclick', 'contextmenu', 'mouseup']) addEventListener(t, e => out.append(`${t}@${e.x} `))"
    keys = "onkeyup = e => e.ctrlKey && e.key == 'k' && out.append('ctrl-k ')"
    form = f"<form onsubmit='out.append(`sent:${{q.value}} `); return false'><input id=q value=old {BIG}></form>"
    url = traps.page(f"{form}<p id=out style='margin-top:200px;user-select:none'></p><script>{log}; {keys}</script>")
    moves = [
        Click(point=(300, 50), count=2),
        Click(point=(310, 50), button="right"),
        Drag(point=(320, 50), end=(400, 60)),
    ]
    moves += [Type(point=CORNER, content="né 新\n"), Press(key="ctrl k"), Hover(point=CORNER)]
    text = run(url, *moves).page_text
    for expected in ("dblclick@300", "contextmenu@310", "mouseup@400", "sent:né 新", "ctrl-k"):
        assert expected in text


def test_a_wrong_action_is_reported_to_the_agent_and_not_fatal(run, traps):
    moves = [
        Click(element=99),
        Click(point=(5000, 1)),
        Navigate(url="file:///etc/hostname"),
        Press(key="nokey"),
        Back(),
    ]
    evidence = run(traps.button(""), *moves, SwitchTab(tab=3))
    assert [event.split(" failed")[0] for event in events_of(evidence)] == [
        f"Error: {name}" for name in ("click", "click", "navigate", "hotkey", "back", "switch_tab")
    ]
    assert (evidence.ending, evidence.final_url) == (Ending.FINISHED, f"{traps.address}/")


def test_elements_are_found_in_frames_and_shadows_but_not_behind_others(run, traps):
    traps.page(
        "<label>Size <select onchange='parent.document.title = this.value'><option>S<option>M</select></label>", "/in"
    )
    shadow = "<div id=h></div><script>h.attachShadow({mode: 'open'}).innerHTML = '<button>Inner</button>'</script>"
    hidden = f"<button {BIG}>Under</button><div {BIG}></div><a href=/ hidden>Unseen</a><a href=/ style='position:absolute;top:3000px'>Far</a>"
    run(
        traps.page(f"{hidden}<div style='margin-top:200px'>{shadow}<iframe src=/in></iframe></div>"),
        lambda seen: Select(element=named("Size")(seen), option="m"),
    )
    assert [element.name for element in run.seen[0].elements] == ["Inner", "Size"]
    assert run.seen[0].elements[1].box[1] > 200
    assert (run.seen[0].more_below, run.seen[1].title) == (True, "M")


def test_a_click_lands_and_is_marked_on_the_same_spot_of_a_2x_screen(run, traps):
    url = traps.page("<body style='height:100vh' onclick='document.title = `${event.x},${event.y}`'>")
    marks = []
    for scale in (1, 2):
        evidence = run(url, Click(point=(320 * scale, 180 * scale)), browser=BrowserSettings(scale=scale))
        assert (run.seen[0].width, run.seen[1].title) == (1280 * scale, "320,180")
        marks.append(evidence.trajectory.steps[0].actions[0].mark.at)
    assert marks == [(0.25, 0.25)] * 2


@pytest.mark.parametrize(
    ("protocol", "manual", "wants_answer"), [("I", "", False), ("II", "Go left", False), ("III", "", True)]
)
def test_an_agent_gets_its_protocols_briefing_and_no_reference(run, traps, protocol, manual, wants_answer):
    reference = Reference(answer="hush", rules=[{"kind": "page_text", "text": "hush"}], key_points="hush")
    task = Task(
        id="t",
        instruction="Do",
        facets={"protocol": protocol},
        manual="Go left",
        reference=reference,
        reference_length=4,
    )
    run(traps.page("Hello"), task=task)
    assert (run.briefing.manual, run.briefing.wants_answer, run.briefing.max_steps) == (manual, wants_answer, 8)
    assert "hush" not in repr((run.briefing, run.result))


def test_a_native_list_can_be_worked_with_clicks_alone_and_a_date_typed(run, traps):
    options = "".join(f"<option>{name}" for name in "ABCDEFGH")
    date = "<input type=date aria-label=Day style='margin-left:400px' onchange='document.title = this.value'>"
    url = traps.page(f"<select {BIG} onchange='document.title = this.value'>{options}</select>{date}")
    run(url, CLICK, Click(point=(50, 190)), lambda seen: Type(element=named("Day")(seen), content="2030-04-03"))
    assert (run.seen[2].title in list("BCDEFGH"), run.seen[3].title) == (True, "2030-04-03")


def test_an_action_meant_for_a_tab_that_has_closed_is_not_done_on_another(run, traps):
    def click_once_the_tab_has_closed(_seen):
        run.wait(run.list_pages()[1].evaluate("setTimeout(close)"))
        wait_for(lambda: len(run.list_pages()) == 1)
        return CLICK

    evidence = run(traps.button("window.open('/tab')"), CLICK, click_once_the_tab_has_closed)
    assert traps.asked.count("/tab") == 1
    assert "Another tab" in events_of(evidence)[-1]


def test_a_burst_is_no_poll_and_a_meta_refresh_is_followed(run, traps):
    traps.page("<body style='background:lime'>", "/green")
    traps.page("<meta http-equiv=refresh content='1;url=/green'>", "/soon")
    burst = "[1, 2, 3].map(() => fetch('/api?after=0.3', {cache: 'no-store'}))"
    run(traps.button(f"window.n ? fetch('/api?after=0.3').then(() => location = '/soon') : n = {burst}"), CLICK, CLICK)
    assert is_green(run.seen[2])


def test_the_last_pages_text_takes_in_frames_and_shadows_and_a_failed_page_is_explained(run, traps):
    traps.page("Framed", "/in")
    shadow = "<div id=h></div><script>h.attachShadow({mode: 'open'}).innerHTML = '<style>b{}</style><p>Shadowed</p>'</script>"
    assert run(traps.page(f"Top<iframe src=/in></iframe>{shadow}")).page_text.split() == ["Top", "Shadowed", "Framed"]
    traps.page(("", 500), "/broken")
    assert "/broken would not open: 500" in events_of(run(traps.button("location = '/broken'"), CLICK))[0]
