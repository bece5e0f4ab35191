"""A password is removed from a run's record, wherever its field is and however it got there."""

import sys
import textwrap

import pytest

from evaluation.agents.actions import Click, Press, Type
from evaluation.agents.interface import AgentKind
from evaluation.browser import forms
from evaluation.core.redaction import REDACTED
from evaluation.registry import AGENTS
from tests.support.traps import BIG, CORNER

TEXT = "zq7xk2vw"  # which no pattern takes for a credential
SEND = "onkeyup=\"event.key == 'Enter' && fetch('/sent?word=' + this.value)\""
PASSWORD, PLAIN = f"<input id=p type=password {BIG} {SEND}>", f"<input id=q {BIG} {SEND}>"
CLICK = Click(point=CORNER)


def frame(url):
    return f"<body style='margin:0'><iframe src='{url}' style='border:0;width:400px;height:300px'></iframe>"


def shadow(mode, content, host="div"):
    return f"<{host}><template shadowrootmode={mode}>{content}</template></{host}>"


def nest(traps, field):
    """Each frame is on another site than its parent, and so in another process."""
    traps.page(field, "/inner")
    traps.page(frame(f"{traps.address}/inner"), "/outer")
    return frame(f"http://localhost:{traps.port}/outer")


def write(_traps, field):
    return f"{frame('about:blank')}<script>frames[0].document.write(`{field}`); frames[0].document.close()</script>"


PLACES = {
    "late frame": lambda traps, field: "<iframe hidden></iframe>" * 12 + frame(traps.page(field, "/inner")),
    "nested cross-origin frames": lambda traps, field: "<iframe hidden></iframe>" * 9 + nest(traps, field),
    "frame in an open shadow root": lambda traps, field: shadow("open", frame(traps.page(field, "/inner"))),
    "written frame": write,
}
CONCEALED = {
    "closed shadow root": lambda traps, field: shadow("closed", field),
    "closed root of a focusable host": lambda traps, field: shadow("closed", field, "div tabindex=0"),
    "frame in a closed root": lambda traps, field: shadow("closed", frame(traps.page(field, "/inner"))),
}


def assert_sent_and_removed(run, traps):
    assert f"/sent?word={TEXT}" in traps.asked
    assert TEXT not in repr((run.result.evidence, run.result.transcript))


@pytest.mark.parametrize("place", PLACES | CONCEALED)
def test_a_typed_password_is_removed(run, traps, place):
    run(traps.page((PLACES | CONCEALED)[place](traps, PASSWORD)), Type(point=CORNER, content=f"{TEXT}\n"))
    assert_sent_and_removed(run, traps)


@pytest.mark.parametrize("place", PLACES)
def test_text_in_an_ordinary_field_stays(run, traps, place):
    evidence = run(traps.page(PLACES[place](traps, PLAIN)), Type(point=CORNER, content=TEXT), Press(key="a"))
    assert [step.actions[0].mark.text for step in evidence.trajectory.steps[:2]] == [TEXT, "a"]


@pytest.mark.parametrize("page", ["Nothing", f"<main tabindex=-1 {BIG}></main>", f"<button {BIG}></button>"])
def test_text_that_misses_every_field_stays(run, traps, page):
    evidence = run(traps.page(page), Type(point=CORNER, content=TEXT))
    assert evidence.trajectory.steps[0].actions[0].arguments["content"] == TEXT


@pytest.mark.parametrize(
    "page",
    [
        f"{PASSWORD}<input {BIG} onkeydown='p.focus()'>",
        f"<input {BIG} {SEND} oninput='this.type = `password`'>",
        f"{PASSWORD}<script>p.type = 'text'</script>",
        f"<style>input {{ -webkit-text-security: disc }}</style>{PLAIN}",
    ],
    ids=["focus moves", "becomes a password", "shown password", "masked by style"],
)
def test_a_field_that_does_not_look_like_a_password_at_first(run, traps, page):
    run(traps.page(page), Type(point=CORNER, content=f"{TEXT}\n"))
    assert_sent_and_removed(run, traps)


SHOW = "<button style='position:fixed;left:300px;top:0;height:99px;width:99px' onclick=\"{}\"></button>"
UNMASK = SHOW.format("this.previousElementSibling.type = 'text'")


@pytest.mark.parametrize(
    "page",
    [
        shadow("open", PASSWORD + UNMASK),
        shadow("closed", PASSWORD + UNMASK),
        f"<p>{PASSWORD}</p><template id=t>{PLAIN}</template>{SHOW.format('p.replaceWith(t.content)')}",
    ],
    ids=["open root", "closed root", "replaced"],
)
def test_a_password_that_is_shown_before_it_is_typed(run, traps, page):
    run(traps.page(page), Click(point=(350, 50)), Type(point=CORNER, content=f"{TEXT}\n"))
    assert_sent_and_removed(run, traps)


def test_a_password_that_a_page_sends_in_base64_is_removed(run, traps):
    page = f"<input type=password {BIG} onchange=\"fetch('/x', {{method: 'POST', body: btoa(value)}})\">"
    evidence = run(traps.page(page), Type(point=CORNER, content=f"{TEXT}!\n"))
    assert [request.body for request in evidence.capture.requests if request.body] == [REDACTED]


def test_a_field_whose_frame_goes_as_the_last_key_arrives(run, traps):
    leave = f"oninput='this.value.length == {len(TEXT)} && (parent.fetch(`/sent?word=${{this.value}}`), frameElement.remove())'"
    inner = f"<input id=p type=password {leave}><input {BIG} onkeydown='p.focus()'>"
    run(traps.page(frame(traps.page(inner, "/inner"))), Type(point=CORNER, content=TEXT))
    assert_sent_and_removed(run, traps)


def test_text_is_secret_when_the_inspection_times_out(run, traps, monkeypatch):
    monkeypatch.setattr(forms, "_FOCUS_TIMEOUT_S", 0)
    run(traps.page(PLAIN), Type(point=CORNER, content=f"{TEXT}\n"))
    assert_sent_and_removed(run, traps)


def test_a_page_cannot_hide_which_field_has_the_focus(run, traps):
    broken = "<script>Object.defineProperty(document, 'activeElement', {get: () => document.body})</script>"
    run(traps.page(PASSWORD + broken), Type(point=CORNER, content=f"{TEXT}\n"))
    assert_sent_and_removed(run, traps)


@pytest.mark.parametrize("place", CONCEALED)
def test_text_in_an_ordinary_field_of_a_closed_root_stays(run, traps, place):
    evidence = run(traps.page(CONCEALED[place](traps, PLAIN)), Type(point=CORNER, content=TEXT))
    assert evidence.trajectory.steps[0].actions[0].mark.text == TEXT


@pytest.mark.parametrize("page", [PASSWORD, shadow("closed", PASSWORD)], ids=["open", "closed"])
def test_a_password_pressed_key_by_key_is_removed(run, traps, page):
    evidence = run(traps.page(page), CLICK, *(Press(key=key) for key in TEXT), Press(key="enter"), max_steps=20)
    assert_sent_and_removed(run, traps)
    marks = [step.actions[0].mark.text for step in evidence.trajectory.steps[1:-1]]
    assert marks == [REDACTED] * len(TEXT) + ["enter"]


def test_a_models_messages_do_not_spell_out_the_keys(run, traps, endpoint):
    moves = [
        "click(start_box='(50,50)')",
        "hotkey(key='z')",
        f"hotkey(key='{TEXT}')",
        "hotkey(key='tab')",
        "finished()",
    ]
    endpoint.otherwise = lambda _: f"Thought: Next.\nAction: {moves.pop(0)}"
    run(traps.page(PASSWORD), agent=AGENTS["ui-tars"], model=endpoint)
    record = repr((run.result.evidence, run.result.transcript)).replace("\\", "").lower()
    assert ("key='z'" in record, TEXT in record, "key='tab'" in record) == (False, False, True)


def test_a_pasted_password_is_removed_also_where_it_was_copied(run, traps):
    keys = ("ctrl a", "ctrl x", "tab", "ctrl v", "enter")
    page = f"{PLAIN}<input type=password style='margin-top:200px' {SEND}>"
    run(traps.page(page), Type(point=CORNER, content=TEXT), *(Press(key=key) for key in keys))
    assert_sent_and_removed(run, traps)


def test_a_commands_password_in_a_closed_shadow_root_is_removed(run, traps):
    script = f"""
        import json, sys
        from playwright.sync_api import sync_playwright
        task = json.load(sys.stdin)
        with sync_playwright() as playwright:
            page = playwright.chromium.connect_over_cdp(task["cdp_url"]).contexts[0].pages[0]
            page.mouse.click(*{CORNER})
            with page.expect_response("**/sent*"):
                page.keyboard.type("{TEXT}\\n")
        print(json.dumps({{"answer": "{TEXT}"}}))
    """
    agent = AgentKind("own", "", command=(sys.executable, "-c", textwrap.dedent(script)))
    run(traps.page(shadow("closed", PASSWORD)), agent=agent)
    assert_sent_and_removed(run, traps)
