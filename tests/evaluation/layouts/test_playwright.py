"""Playwright's traces, alone and beside other layouts' attempts."""

import gc
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import Flask, redirect, request
from playwright.sync_api import sync_playwright

import webbench
from benchmarks.samples import magnitude
from benchmarks.samples.playwright import BEGAN_AT, PASSWORD, SITE, list_files, pack
from evaluation.browser.install import find_browser
from evaluation.core.errors import InputError
from evaluation.core.redaction import REDACTED
from evaluation.layouts.playwright.events import Snapshot
from evaluation.layouts.playwright.snapshots import DomHistory, read_text
from evaluation.network.wsgi import serve_app
from tests.support.attempts import read_damaged, read_files, read_path, within

FILES = list_files(3)
TRACE = pack(FILES)
SHORT_TRACE = pack(list_files(1))
RESPONSE = {"7/agent_response.json": {"status": "SUCCESS", "retrieved_data": ["Oak"]}}
HAR = {"log": {"entries": [{"startedDateTime": BEGAN_AT + 2.5, "request": {"url": f"{SITE}/from-har"}}]}}
OPTIONS = {"type": "context-options", "version": 10, "wallTime": BEGAN_AT * 1000, "monotonicTime": 0}
PAGES = {
    "": """<form method=post action=/in><input name=u id=u><input name=a id=a type=password>
        <input name=b id=b type=password><button>Go</button></form><iframe srcdoc='<input type=password>'></iframe>
        <script>console.error('broken widget')</script>""",
    "home": "<a href=/chairs target=_blank style='position:absolute;left:320px;top:180px;padding:20px'>Chairs</a>",
    "chairs": "<h1>Oak <b>chairs</b></h1><p hidden>Sold out</p><button onclick='this.remove()'>More</button>",
}


def record(folder):
    app = Flask(__name__)
    app.add_url_rule("/<name>", "page", lambda name: PAGES.get(name, ""))
    app.add_url_rule("/", "start", lambda: PAGES[""])
    app.add_url_rule("/in", "in", lambda: redirect(f"/home?echo={request.form['a']}", 303), methods=["POST"])
    executable = find_browser()
    with serve_app(app) as address, sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=executable).new_context()
        context.tracing.start(screenshots=True, snapshots=True, title="Find the chairs")
        page = context.new_page()
        page.goto(address)
        page.fill("#u", "ann")
        page.fill("#a", PASSWORD)
        page.keyboard.press("Tab")
        for key in "zq9":
            page.keyboard.press(key)
        page.frame_locator("iframe").locator("input").fill("4821")
        page.click("button")
        page.wait_for_url("**/home*")
        context.tracing.stop_chunk(path=folder / "trace.zip")
        context.tracing.start_chunk()
        with context.expect_page() as opened:
            page.get_by_text("Chairs").click()
        opened.value.click("button")
        context.tracing.stop_chunk(path=folder / "trace-1.zip")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chairs")
    with ThreadPoolExecutor() as pool:  # Playwright's own event loop must not meet another test's.
        pool.submit(record, folder).result()
    return folder


def list_actions(result):
    return [(step.actions[0].name, *step.actions[0].arguments.values()) for step in result.evidence.trajectory.steps]


def count_requests(results):
    return [len(each.evidence.capture.requests) if each.evidence.capture else 0 for each in results]


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def call(number, method, logs=(), **params):
    named = {"callId": f"c{number}"}
    yield {"type": "before", "startTime": 1000 * number, "method": method, "params": params, **named}
    yield from ({"type": "log", "message": line, **named} for line in logs)
    yield {"type": "after", "endTime": 1000 * number + 10, **named}


def read_calls(tmp_path, *calls):
    events = (event for number, (method, params) in enumerate(calls, 1) for event in call(number, method, **params))
    [result], _ = read_files(tmp_path, {"trace.trace": lines(OPTIONS, *events)})
    return result


@pytest.mark.slow
def test_a_real_trace_in_two_chunks_and_two_tabs_is_one_attempt(recorded):
    [result], _ = read_path(recorded)
    evidence = result.evidence
    assert result.task.instruction == "Find the chairs"
    assert [action[:2] for action in list_actions(result)[1:]] == [
        ("type", "ann"),
        ("type", REDACTED),
        ("hotkey", "Tab"),
        *[("hotkey", REDACTED)] * 3,
        ("type", REDACTED),
        ("click", 'locator("button")'),
        ("click", 'get_by_text("Chairs")'),
        ("click", 'locator("button")'),
    ]
    pages = [(each.step, each.url.split("/")[3]) for each in evidence.capture.requests if "favicon" not in each.url]
    assert pages == [(1, ""), (9, "in"), (9, f"home?echo={REDACTED}"), (10, "chairs")]
    assert [(line.step, line.level, line.text) for line in evidence.capture.console] == [(1, "error", "broken widget")]
    assert evidence.final_url.endswith("/chairs")
    assert evidence.page_text == "Oak chairs"


@pytest.mark.slow
def test_a_real_traces_passwords_are_nowhere(recorded):
    [result], _ = read_path(recorded / "trace.zip")
    posted = next(each.body for each in result.evidence.capture.requests if each.method == "POST")
    assert posted == f"u=ann&a={REDACTED}&b={REDACTED}"
    assert PASSWORD not in result.evidence.model_dump_json()


@pytest.mark.slow
def test_a_chunk_leaves_out_the_requests_of_the_chunk_before_it(recorded):
    [result], _ = read_path(recorded / "trace-1.zip")
    assert not any(each.method == "POST" for each in result.evidence.capture.requests)


@pytest.mark.parametrize("name", ["trace.zip", "embed.har", "minimal.har", "network.zip"])
def test_each_sample_gives_its_requests_alone_and_beside_an_attempt(tmp_path, shared_data, name):
    path = shared_data / "tools" / "playwright" / name
    assert count_requests(read_path(path)[0]) == [13]
    assert count_requests(read_files(tmp_path, RESPONSE | {f"7/any-{name}": path.read_bytes()})[0]) == [13]


@pytest.mark.filterwarnings("ignore:.*Without a verdict")
@pytest.mark.parametrize(("text", "status"), [("Item 5 of page 3", "passed"), ("Item 5 of page 2", "failed")])
def test_a_lone_trace_is_scored_by_its_tasks_rules(tmp_path, text, status):
    rules = [{"kind": "url", "url": "/3"}, {"kind": "request", "url": "/api/14"}, {"kind": "page_text", "text": text}]
    (tmp_path / "trace.zip").write_bytes(TRACE)
    (tmp_path / "tasks.jsonl").write_bytes(lines({"id": "a", "question": "Browse.", "url": SITE, "rules": rules}))
    assert webbench.load(tmp_path / "trace.zip", tmp_path / "tasks.jsonl").attempts[0]["status"] == status
    assert webbench.load(tmp_path / "trace.zip").attempts[0]["status"] == "unscored"


def test_a_step_has_the_frame_before_it_and_a_mark_in_fractions_of_the_viewport(tmp_path):
    [result], _ = read_files(tmp_path, FILES)
    step = result.evidence.trajectory.steps[1]
    assert (step.url, step.started_at, step.screenshot.width) == (f"{SITE}/1", BEGAN_AT + 2, 800)
    assert step.actions[0].mark.box == (0.1, 0.1, 0.3, 0.2)
    assert [each.step for each in result.evidence.capture.requests] == [1] * 5 + [2] * 5 + [3] * 5


@pytest.mark.parametrize(
    ("names", "attempts"),
    [
        (["a.zip", "b.trace.zip"], [("a", 0), ("b", 0)]),
        (["a/trace.zip", "b/trace.zip"], [("a", 0), ("b", 0)]),
        (["a/run.zip", "b/run.zip"], [("a", 0), ("b", 0)]),
        (["trial-0/a.zip", "trial-1/a.zip"], [("a", 0), ("a", 1)]),
        (["a/trial-0/trace.zip", "a/trial-1/trace.zip"], [("a", 0), ("a", 1)]),
        (["a/trace.zip", "a-repeat1/trace.zip", "a-retry1/trace.zip"], [("a", 0), ("a", 1)]),
        (["trace-1.zip", "trace-2.zip"], [("trace-1", 0), ("trace-2", 0)]),
    ],
)
def test_a_lone_trace_is_named_for_its_file_or_its_folder(tmp_path, names, attempts):
    results, warnings = read_files(tmp_path, dict.fromkeys(names, SHORT_TRACE))
    assert sorted((each.task.id, each.trial) for each in results) == attempts
    assert ("only a test's first try counts" in warnings) == any("retry" in name for name in names)


def test_a_damaged_trace_is_named(tmp_path):
    with pytest.raises(InputError, match=r"b\.zip.*damaged"):
        read_files(tmp_path, {"a.zip": TRACE, "b.zip": TRACE[:500]})
    with pytest.raises(InputError, match=r"a\.zip/trace\.trace:2: is not valid JSON"):
        read_files(tmp_path, {"a.zip": pack({"trace.trace": lines(OPTIONS) + b"{oops\n"})})
    for damaged in (TRACE[:500], pack({"trace.trace": b"{oops\n"})):
        assert "left out: 1 file (7/trace.zip)" in read_files(tmp_path, RESPONSE | {"7/trace.zip": damaged})[1]
    assert "hold no trace or HAR" in read_files(tmp_path, {"a.zip": TRACE, "b.zip": pack({"b.txt": b"b"})})[1]


def test_a_trace_that_was_cut_off_keeps_its_steps_and_has_no_page_text(tmp_path):
    [result], warnings = read_files(tmp_path, FILES | {"trace.trace": FILES["trace.trace"][:-50]})
    assert (result.evidence.step_count, result.evidence.page_text) == (3, None)
    assert "cut short" in warnings


def test_an_attempt_without_steps_gets_the_traces_and_keeps_its_answer_and_har(tmp_path):
    [result], _ = read_files(tmp_path, RESPONSE | {"7/trace.zip": TRACE, "7/network.har": HAR})
    assert (result.evidence.answer, result.evidence.step_count, result.evidence.final_url) == ("Oak", 3, f"{SITE}/3")
    assert [(each.step, each.url) for each in result.evidence.capture.requests] == [(2, f"{SITE}/from-har")]


def test_an_attempt_keeps_its_own_steps_and_frames_but_not_the_password(tmp_path):
    run = magnitude.make_run([{"variant": "keyboard:type", "content": PASSWORD}, {"variant": "answer", "input": "x"}])
    [before], _ = read_files(tmp_path, {"a--0.json": run})
    [result], _ = read_files(tmp_path, {"a--0.json": run, "a--0.zip": TRACE})
    assert list_actions(result) == [("keyboard:type", REDACTED), ("answer", "x")]
    assert (result.images, result.evidence.final_url) == (before.images, before.evidence.final_url)
    assert [each.step for each in result.evidence.capture.requests] == [1] * 5 + [2] * 10
    assert result.digest != before.digest


@pytest.mark.parametrize(
    ("seconds", "action", "is_paired"),
    [
        ((1.9, 2.9), "tool", True),
        ((None, None), "click", True),
        ((-9000, -8999), "click", True),
        ((None, None), "fill", False),
    ],
    ids=["by-time", "by-actions", "another-clock", "other-actions"],
)
def test_an_attempts_steps_are_paired_with_the_traces_by_time_or_by_their_actions(tmp_path, seconds, action, is_paired):
    times = [{"step_start_time": second and BEGAN_AT + second} for second in seconds]
    history = [{"model_output": {"action": [{action: {"index": 1}}]}, "metadata": each} for each in times]
    [result], _ = read_files(tmp_path, {"a/history.json": {"history": history}, "a/trace.zip": TRACE})
    trajectory = result.evidence.trajectory
    assert all(step.screenshot.file in result.images for step in trajectory.steps)
    assert trajectory.pairing_uncertain is not is_paired
    assert bool((mark := trajectory.steps[0].actions[0].mark) and mark.box) is is_paired
    assert [each.step for each in result.evidence.capture.requests[::5]] == ([0, 1, 2] if is_paired else [None] * 3)


def test_a_tables_row_gets_only_its_own_tasks_recordings(tmp_path):
    table = b"task_id,passed\na,1\nb,0\nc,1\nd,1\n"
    files = {"results.csv": table, "a.zip": TRACE, "b/trace.zip": SHORT_TRACE, "c.har": HAR}
    results, _ = read_files(tmp_path, files | {"trace.zip": TRACE, "results.har": HAR})
    assert count_requests(results) == [15, 5, 1, 0]


def test_trials_do_not_share_a_trace(tmp_path):
    table = b"task_id,trial,passed\na,0,1\na,1,0\na,2,0\n"
    results, _ = read_files(tmp_path, {"results.csv": table, "a.zip": TRACE, "a/trial-2/trace.zip": SHORT_TRACE})
    assert count_requests(results) == [15, 0, 5]


def test_a_trace_with_no_action_leaves_the_number_of_steps_unknown(tmp_path):
    frame = {"type": "screencast-frame", "pageId": "p", "file": "screencast/0.jpeg", "timestamp": 5}
    [result], _ = read_files(tmp_path, FILES | {"trace.trace": lines(OPTIONS, frame)})
    assert (result.evidence.step_count, len(result.evidence.capture.requests)) == (None, 15)


def test_the_calls_of_one_gesture_are_one_step(tmp_path):
    drag = [("mouseMove", {"x": 1, "y": 2}), ("mouseDown", {}), ("mouseMove", {"x": 9, "y": 9}), ("mouseUp", {})]
    others = [("evaluateExpression", {}), ("mouseClick", {"x": 3, "y": 4, "button": "right"})]
    result = read_calls(tmp_path, *drag, *others, ("mouseWheel", {"deltaX": 0, "deltaY": -5}))
    assert list_actions(result) == [("drag", 1, 2), ("right_single", 3, 4), ("scroll", "up", 3, 4)]


@pytest.mark.parametrize(
    ("focusing", "typed"),
    [
        (("click", {"selector": "#a", "logs": ['  locator resolved to <input type="password"/>']}), REDACTED),
        (("click", {"selector": "#a", "logs": ['  locator resolved to <input type="search"/>']}), "sesame"),
        (("focus", {"selector": 'internal:label="Password"i'}), REDACTED),
        (("mouseClick", {"x": 1, "y": 1}), REDACTED),
    ],
)
def test_without_snapshots_only_text_for_a_field_known_to_be_plain_is_shown(tmp_path, focusing, typed):
    result = read_calls(tmp_path, focusing, ("keyboardType", {"text": "sesame"}))
    assert list_actions(result)[-1] == ("type", typed)
    assert result.evidence.final_url is None


def test_text_for_a_field_that_was_never_found_is_hidden(tmp_path):
    before, after = call(9, "fill", selector="#a", value="sesame")
    failed = lines(before, after | {"error": {"message": "Timeout exceeded."}})
    [result], _ = read_files(tmp_path, FILES | {"trace.trace": FILES["trace.trace"] + failed})
    assert list_actions(result)[-1] == ("type", REDACTED, "#a")
    assert result.evidence.trajectory.steps[-1].events[0].text == "Timeout exceeded."


def test_version_3_wraps_its_calls_and_names_its_files_by_hash(tmp_path):
    click = {"id": "call@1", "method": "click", "params": {"selector": "a"}, "pageId": "p", "point": {"x": 64, "y": 9}}
    times = {"wallTime": BEGAN_AT * 1000, "startTime": 500, "endTime": 600}
    entry = {"startedDateTime": {}, "_monotonicTime": 550, "request": {"url": SITE, "postData": {"_sha1": "b"}}}
    events = [
        {"type": "context-options", "version": 3, "wallTime": BEGAN_AT * 1000 - 100},
        {"type": "screencast-frame", "pageId": "p", "sha1": "f", "width": 128, "height": 90, "timestamp": 450},
        {"type": "action", "metadata": click | times},
    ]
    resources = within("resources", {"f": FILES["screencast/0.jpeg"], "b": b"q=oak"})
    network = lines({"type": "resource-snapshot", "snapshot": entry})
    [result], _ = read_files(tmp_path, {"trace.trace": lines(*events), "trace.network": network} | resources)
    assert result.evidence.trajectory.steps[0].actions[0].mark.at == (0.5, 0.1)
    assert [(each.step, each.body) for each in result.evidence.capture.requests] == [(1, "q=oak")]


@pytest.mark.parametrize(
    ("requested_ms", "ending"),
    [(9000, "\nThank you"), (3100, "\nThank you"), (2100, "\nItem 99 of page 3")],
    ids=["after-the-last-snapshot", "half-parsed", "changed-by-the-last-click"],
)
def test_a_page_that_no_snapshot_has_whole_is_read_from_its_source(tmp_path, requested_ms, ending):
    html = "".join(f"<p>Item {row} of page 3</p>" for row in range(100)) + "<title>T</title><p>Thank <i>you</i></p>"
    response = {"status": 200, "headers": [{"name": "Content-Type", "value": "text/html"}], "content": {"text": html}}
    place = {"pageref": "page@1", "_frameref": "frame@1", "_monotonicTime": requested_ms, "_resourceType": "document"}
    entry = place | {"request": {"url": f"{SITE}/done"}, "response": response}
    [result], _ = read_files(
        tmp_path, FILES | {"trace.network": lines({"type": "resource-snapshot", "snapshot": entry})}
    )
    assert result.evidence.page_text.endswith(ending)
    assert result.evidence.final_url == (f"{SITE}/done" if requested_ms == 9000 else f"{SITE}/3")


def test_replies_that_all_name_one_file_are_kept_up_to_a_limit_and_leave_room_for_what_is_sent(tmp_path):
    polling = FILES["trace.network"].splitlines(keepends=True)[0] * 520
    posted = {"_monotonicTime": 2500, "request": {"url": SITE, "postData": {"_file": "form"}}}
    network = polling + lines({"type": "resource-snapshot", "snapshot": posted})
    files = {"trace.network": network, "resources/reply.json": b" " * 2**16, "resources/form": b"q=oak"}
    requests = read_files(tmp_path, FILES | files)[0][0].evidence.capture.requests
    assert [(bool(each.response_body), each.truncated) for each in requests[511:513]] == [(True, False), (False, True)]
    assert requests[-1].body == "q=oak"


def test_references_between_snapshots_cannot_multiply_a_page():
    history = DomHistory()
    dom = history.add(Snapshot.model_validate({"html": ["P", {}, "oak"]}), 0, "")
    for number in range(100):
        reference = [[1, 0 if number else 1]]
        dom = history.add(Snapshot.model_validate({"html": ["DIV", {}, reference, reference]}), 0, "")
    assert read_text(dom.root) == "oak"


def test_the_garbage_collector_stops_tracking_a_resolved_snapshot():
    html = ["UL", {}, ["LI", {"hidden": ""}, "ash"], ["LI", {}, ["A", {"href": "/oak"}, "oak"]]]
    root = DomHistory().add(Snapshot.model_validate({"html": html}), 0, "").root
    for _level in range(3):
        gc.collect()
    assert (read_text(root), gc.is_tracked(root)) == ("oak", False)


def test_a_changed_trace_is_read_or_refused(tmp_path):
    read_damaged(tmp_path, list_files(1), 160)
