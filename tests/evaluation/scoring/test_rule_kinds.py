"""These tests cover rules that forbid, regular expressions, tests of a parameter's value, and script rules."""

import json

import pytest
from pydantic import ValidationError

from evaluation.core.evidence import WITHHELD_SCRIPT_VALUES, Evidence, ScriptValue
from evaluation.core.limits import MAX_PAGE_TEXT
from evaluation.core.tasks import Reference, Task, hash_tasks
from evaluation.core.traffic import Capture, Request, StreamMessage
from evaluation.curation.changes import list_edits
from evaluation.curation.exports import export_tasks
from evaluation.files.tables import TextFile
from evaluation.pipeline.attempts import prepare_evidence, score_attempt
from evaluation.registry import FAMILIES
from evaluation.running.runner import RunResult
from evaluation.scoring.rules.scorer import RULES

SITE = "https://shop.example"
CHANGES_NOTHING = {"kind": "request", "method": ["post", "DELETE"], "url": "/**", "ignore": ["/login"], "forbid": True}
KEEPS_SEVEN = {"kind": "request", "url": "/items", "params": {"do": "delete", "id": 7}, "forbid": True}


def make_task(*rules, start_url=SITE):
    return Task(id="t", instruction="Do it.", start_url=start_url, reference=Reference(rules=rules))


def score(rule, **evidence):
    return score_attempt(RULES, make_task(rule), prepare_evidence(RunResult(Evidence(**evidence))))


def decide(rule, **evidence):
    verdict = score(rule, **evidence)
    return "undecided" if "may have been right" in verdict.caveat else verdict.status


def capture(*requests, **more):
    return Capture(requests=[Request(url=SITE, status=200), *requests], **more)


def post(path, body=None, **more):
    return Request(**{"method": "POST", "url": SITE + path, "body": body, **more})


def socket(*texts, **more):
    messages = [StreamMessage(sent=True, text=text, step=2) for text in texts]
    return Request(url="wss://shop.example/items", status=101, messages=messages, **more)


@pytest.mark.parametrize(
    ("rule", "captured", "expected"),
    [
        (CHANGES_NOTHING, capture(), "passed"),
        (CHANGES_NOTHING, capture(post("/login"), Request(method="POST", url="https://stats.example/hit")), "passed"),
        (CHANGES_NOTHING, capture(post("/items/7/delete", status=302)), "failed"),
        (CHANGES_NOTHING, capture(post("/items/7", method="DELETE", status=403)), "failed"),
        (CHANGES_NOTHING, capture(post("/items/7", failure="net::ERR_ABORTED")), "failed"),
        (CHANGES_NOTHING, capture(post("/items/7"), dropped=3), "failed"),
        (CHANGES_NOTHING | {"method": "DELETE"}, capture(post("/items/7", "_method=delete")), "failed"),
        (CHANGES_NOTHING, None, "undecided"),
        (CHANGES_NOTHING, Capture(), "undecided"),
        (CHANGES_NOTHING, Capture(quiet_after_setup=True), "passed"),
        (CHANGES_NOTHING, capture(dropped=3), "undecided"),
        (KEEPS_SEVEN, capture(post("/items", "do=delete&id=8"), post("/items", "id=7")), "passed"),
        (KEEPS_SEVEN, capture(post("/items", '{"do": "delete", "id": [6, 7]}')), "failed"),
        (KEEPS_SEVEN, capture(post("/items", '{"pad": "aaa', truncated=True)), "undecided"),
        (KEEPS_SEVEN, capture(post("/items", "do=delete&id=6&id=5&pad=a", truncated=True)), "undecided"),
        (KEEPS_SEVEN, capture(post("/items", truncated=True)), "undecided"),
        (KEEPS_SEVEN, capture(post("/items", headers={"content-type": "application/json"})), "undecided"),
        (KEEPS_SEVEN, capture(post("/items", '{"do": "view"}', truncated=True)), "passed"),
        (KEEPS_SEVEN, capture(socket('{"do": "view", "id": 7}', '{"do": "delete", "id": 8}')), "passed"),
        (KEEPS_SEVEN, capture(socket('42["act", {"do": "delete", "id": 7}]')), "failed"),
        (KEEPS_SEVEN, capture(socket(None)), "undecided"),
        (KEEPS_SEVEN, capture(socket("ping", dropped_messages=1)), "undecided"),
        (KEEPS_SEVEN | {"params": {"password": "admin"}}, capture(post("/items", "password=sunshine")), "undecided"),
    ],
)
def test_a_forbidden_request_must_be_known_not_to_have_been_sent(rule, captured, expected):
    assert decide(rule, capture=captured) == expected


def test_a_capture_is_stored_as_it_was_unless_it_is_quiet_after_setup():
    assert Capture().model_dump() == {"format": 1, "requests": [], "dropped": 0}
    quiet = Capture.model_validate_json(Capture(quiet_after_setup=True).model_dump_json(exclude_defaults=True))
    assert (quiet.format, quiet.quiet_after_setup) == (2, True)


@pytest.mark.parametrize(
    ("site", "own", "foreign"),
    [
        ("127.0.0.1:3000", ["127.0.0.1:8000", "localhost:8000", "[::1]", "api.localhost"], ["10.0.0.1:3000"]),
        ("10.1.0.5", ["10.1.0.5:8000"], ["10.2.0.5", "localhost"]),
        ("app.example.com", ["api.example.com:8443", "example.com"], ["example.org", "example.com.evil.test"]),
        ("app.shop.co.uk", ["api.shop.co.uk"], ["other.co.uk"]),
        ("app.corp.internal", ["api.corp.internal"], ["api.other.internal"]),
        ("ann.github.io", ["api.ann.github.io"], ["bob.github.io"]),
    ],
)
def test_a_forbidden_path_is_on_any_port_and_host_of_the_sites_domain(site, own, foreign):
    def list_failing(rule, path="/items"):
        task = make_task(rule, start_url=f"http://{site}/")
        sent = {host: capture(Request(method="POST", url=f"http://{host}{path}")) for host in own + foreign}
        return [host for host in sent if not RULES.score(task, Evidence(capture=sent[host])).score]

    assert list_failing(CHANGES_NOTHING) == own
    assert list_failing(CHANGES_NOTHING | {"type": "regex", "url": "^/items"}) == own
    assert list_failing(CHANGES_NOTHING, "/login") == []
    assert list_failing(CHANGES_NOTHING | {"url": f"http://{site}/**"}) == []


def test_a_required_path_is_not_met_on_a_sibling_host():
    task = make_task({"kind": "request", "url": "/items"}, start_url="https://app.shop.example")
    assert not RULES.score(task, Evidence(capture=capture(Request(url="https://api.shop.example/items")))).score


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        *(({"url": url}, "no wildcard") for url in ("/api/del*", "/api/.*", "/**/delete", "/#/a*", "/a/(b|c)")),
        *(({"url": url}, "no wildcard") for url in ("/a/:id", "/a/{id}", "/a/<id>", r"/a/\d+", "/a/[0-9]+", "/a$")),
        ({"url": "https://*.shop.example/**"}, "in its host"),
        *(({"method": method}, "or a list such as") for method in ("POST|DELETE", "POST, DELETE", "*", "ANY")),
    ],
)
def test_a_rule_that_can_match_nothing_may_not_forbid_but_still_loads_if_it_requires(keys, advice):
    rule = {"kind": "request", "url": "/**"} | keys
    assert make_task(rule).reference.rules[0].model_dump() == {"method": "", "params": {}} | rule
    with pytest.raises(ValidationError, match=advice):
        make_task(rule | {"forbid": True})


@pytest.mark.parametrize("url", ["/a/*/b/**/", "/#/a/**", "/v1/a:cancel", "/$batch", "/a%7Cb?c[]=1", "http://[::1]/a"])
def test_an_unusual_address_may_be_forbidden(url):
    assert make_task({"kind": "request", "url": url, "method": "propfind", "forbid": True}).reference.rules[0].forbid


def test_a_forbidden_request_is_cited_with_its_step():
    check = score(CHANGES_NOTHING, capture=capture(post("/items/7/delete", step=4))).checks[0]
    assert check.label == "Does not send POST or DELETE to /**, apart from /login"
    assert (check.detail, check.steps, check.requests) == (f"It sent POST {SITE}/items/7/delete.", [4], [2])


def test_a_websocket_message_meets_a_request_rule_at_its_own_step():
    check = score(KEEPS_SEVEN | {"forbid": False}, capture=capture(socket('{"do": "delete", "id": 7}', step=0))).checks[
        0
    ]
    assert (check.passed, check.steps, check.requests) == (True, [2], [2])


@pytest.mark.parametrize(
    ("rule", "evidence", "expected"),
    [
        ({"kind": "url", "url": "/admin/**"}, {"final_url": f"{SITE}/shop"}, "passed"),
        ({"kind": "url", "url": "/admin/**"}, {"final_url": f"{SITE}/admin/users"}, "failed"),
        ({"kind": "url", "url": "/shop?sort=price"}, {"final_url": f"{SITE}/shop?sort=name"}, "passed"),
        ({"kind": "url", "url": "/in?password=a"}, {"final_url": f"{SITE}/in?password=sunshine"}, "undecided"),
        ({"kind": "url", "url": "/admin/**"}, {}, "undecided"),
        ({"kind": "page_text", "text": "Server error"}, {"page_text": "Saved"}, "passed"),
        ({"kind": "page_text", "text": "Server error"}, {"page_text": "500: SERVER ERROR"}, "failed"),
        ({"kind": "page_text", "text": "Server error"}, {}, "undecided"),
        ({"kind": "page_text", "text": "Server error"}, {"page_text": "a" * MAX_PAGE_TEXT}, "undecided"),
        ({"kind": "page_text", "text": "sunshine"}, {"page_text": "Password: sunshine"}, "undecided"),
        ({"kind": "answer", "type": "contains", "value": "sunshine"}, {"answer": "Password: sunshine"}, "undecided"),
        ({"kind": "answer", "type": "regex", "value": "sun.*e"}, {"answer": "Password: sunshine"}, "undecided"),
    ],
)
def test_a_forbidden_page_or_text_must_be_known_to_be_absent(rule, evidence, expected):
    assert decide(rule | {"forbid": True}, **evidence) == expected


@pytest.mark.parametrize(
    ("pattern", "right", "wrong"),
    [
        (r"^/orders/\d+$", ["/orders/17?tab=2"], ["/orders/17/edit", "/orders/new", "/?next=/orders/17"]),
        (r"#/cart/\d", ["/#/cart/1?a=b"], ["/cart/1"]),
        ("^/灯", ["/%E7%81%AF"], ["/a"]),
    ],
)
def test_an_address_can_be_a_regular_expression(pattern, right, wrong):
    rule = {"kind": "url", "type": "regex", "url": pattern}
    assert [path for path in right + wrong if decide(rule, final_url=SITE + path) == "passed"] == right


def test_a_regular_expression_leaves_the_tasks_site_only_if_it_names_a_host():
    patterns = ["/pay", r"^https?://\w+\.bank\.example/pay"]
    rules = [{"kind": "url", "type": "regex", "url": pattern} for pattern in patterns]
    assert [decide(rule, final_url="https://eu.bank.example/pay") for rule in rules] == ["failed", "passed"]


def test_a_parameter_can_contain_words_or_match_a_regular_expression():
    rule = {
        "kind": "request",
        "url": "/notes",
        "params": {"text": {"contains": "call back"}, "id": {"regex": r"^\d+$"}},
    }
    bodies = ["text=Please+Call+back.&id=12", "text=call+backup&id=12", "text=call+back&id=12&id=x", "text=call+back"]
    assert [body for body in bodies if decide(rule, capture=capture(post("/notes", body))) == "passed"] == bodies[:1]


def test_a_regular_expression_that_would_backtrack_for_ever_gives_a_verdict():
    rule = {"kind": "page_text", "type": "regex", "text": "^(a+)+$"}
    assert [decide(rule, page_text="a" * 100_000 + end) for end in ("", "!")] == ["passed", "failed"]


def test_a_regular_expression_does_not_match_what_redaction_wrote():
    assert (
        decide({"kind": "page_text", "type": "regex", "text": r"Password: \S{10}"}, page_text="Password: sunshine")
        == "undecided"
    )


@pytest.mark.parametrize("url", ["http://staff:[redacted]@shop.example/rota", "https://shop.example./rota"])
def test_a_login_or_a_closing_dot_does_not_change_the_host(url):
    task = make_task({"kind": "url", "url": "/rota"}, start_url="http://staff:pa[ss@shop.example/")
    assert RULES.score(task, Evidence(final_url=url)).score == 1
    assert RULES.score(task, Evidence(final_url=url.replace("shop", "other"))).score == 0


def test_a_host_in_any_script_is_the_one_that_the_browser_reports():
    assert (
        decide({"kind": "url", "url": "https://bücher.example/a"}, final_url="https://xn--bcher-kva.example/a")
        == "passed"
    )


def test_the_last_address_is_read_in_its_pages_charset():
    url = f"{SITE}/find?q=%EB%E0%EC%EF%E0"
    rule = {"kind": "url", "url": "/find?q=лампа"}
    assert decide(rule, final_url=url, capture=capture(Request(url=url, charset="windows-1251"))) == "passed"


def run_script(found, **comparison):
    rule = {"kind": "script", "script": "state", **comparison}
    return decide(rule, script_values={make_task(rule).reference.rules[0].key: found})


@pytest.mark.parametrize(
    ("comparison", "right", "wrong"),
    [
        ({}, ["true"], ["1", '"true"', "false", "null", "[true]", "not JSON", ""]),
        ({"equals": 1}, ["1", "1.0"], ["true", '"1"', "2"]),
        ({"equals": False}, ["false"], ["0", "null"]),
        ({"equals": None}, ["null"], ["0", "false", '""']),
        ({"equals": {"a": [1, "x"], "b": 0}}, ['{"b": 0, "a": [1, "x"]}'], ['{"a": [true, "x"], "b": 0}', '{"b": 0}']),
        ({"at_least": 1}, ["1", "2.5"], ["0.99", "true", '"2"', "null", "NaN"]),
        ({"at_least": 0, "at_most": 0.5}, ["0", "0.5"], ["-1", "0.6", "false"]),
    ],
)
def test_a_scripts_value_is_compared_as_json(comparison, right, wrong):
    assert [value for value in right + wrong if run_script(ScriptValue(value=value), **comparison) == "passed"] == right


@pytest.mark.parametrize(
    ("found", "comparison", "expected"),
    [
        (ScriptValue(error="ReferenceError: state is not defined"), {"equals": None}, "failed"),
        (
            ScriptValue(value='{"password": "sunshine", "n": 1}'),
            {"equals": {"password": "sunshine", "n": 1}},
            "undecided",
        ),
        (ScriptValue(value='{"password": "sunshine", "n": 2}'), {"equals": {"password": "sunshine", "n": 1}}, "failed"),
        (ScriptValue(value='{"password": "sunshine"}'), {"equals": {"password": "[redacted]"}}, "undecided"),
        (ScriptValue(value="[redacted]"), {"at_least": 1}, "undecided"),
    ],
)
def test_a_script_with_no_readable_value_does_not_pass(found, comparison, expected):
    assert run_script(found, **comparison) == expected


def test_a_script_that_was_edited_after_the_run_is_undecided():
    assert decide({"kind": "script", "script": "new"}, script_values={"old": ScriptValue(value="true")}) == "undecided"


def test_results_downloaded_without_their_script_values_are_not_scored_as_failures():
    assert RULES.find_withheld_input(Evidence(script_values=WITHHELD_SCRIPT_VALUES), ["verdicts"]) == "script values"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"kind": "script", "script": " "}, "not blank"),
        ({"kind": "script", "script": "a", "equals": 2, "at_least": 1}, "not both"),
        ({"kind": "script", "script": "a", "at_least": 2, "at_most": 1}, "above its"),
        ({"kind": "script", "script": "a", "at_least": True}, "valid number"),
        ({"kind": "script", "script": "a", "equals": [float("nan")]}, "NaN"),
        ({"kind": "page_text", "type": "regex", "text": "a(?=b)"}, "no lookaround"),
        ({"kind": "page_text", "type": "regex", "text": r"\pL{400}"}, "too large"),
        ({"kind": "answer", "type": "regex", "value": ["a", "b*"]}, "matches any text"),
        ({"kind": "url", "type": "regex", "url": "("}, "missing \\)"),
        ({"kind": "url", "url": "/a", "params": {"q": {"contains": "a", "regex": "b"}}}, "needs either"),
        ({"kind": "url", "url": "/a", "params": {"q": {"has": "a"}}}, 'It takes "contains" and "regex"'),
        ({"kind": "answer", "contains": "x"}, 'key "contains". It takes "kind", "type", "value" and "forbid"'),
        ({"kind": "script", "script": "a", "value": 1}, 'It takes "kind", "script", "equals", "at_least" and'),
        ({"kind": "url", "url": "/admin*", "forbid": True}, "no wildcard"),
        ({"kind": "url", "type": "regex", "url": r"/a\?do=delete", "forbid": True}, 'query in "params"'),
        (CHANGES_NOTHING | {"ignore": ["/log*"]}, "no wildcard"),
        (CHANGES_NOTHING | {"method": "POST, PUT, PATCH, DELETE"}, "or a list such as"),
        (CHANGES_NOTHING | {"method": ["POST", "DELET"]}, "“DELET” as a method"),
        ({"kind": "request", "url": "/a", "method": []}, "at least 1"),
        ({"kind": "request", "url": "/a", "ignore": ["login"]}, "starts with /"),
    ],
)
def test_a_rule_that_could_mislead_is_refused_with_its_cause(rule, message):
    with pytest.raises(ValidationError, match=message):
        make_task(rule)


UNLIKE_RULES = [
    CHANGES_NOTHING,
    CHANGES_NOTHING | {"ignore": []},
    {"kind": "url", "url": "/a"},
    {"kind": "url", "url": "/a", "type": "regex"},
    {"kind": "url", "url": "/a", "forbid": True},
    *({"kind": "url", "url": "/a", "params": {"q": test}} for test in ("b", {"contains": "b"}, {"regex": "b"})),
    *({"kind": "page_text", "text": "a", **more} for more in ({}, {"type": "regex"}, {"forbid": True})),
    *({"kind": "answer", "type": kind, "value": '"a\\d", b'} for kind in ("text", "contains", "regex")),
    *({"kind": "script", "script": "f('a')\n"} | more for more in ({}, {"at_least": 1}, {"at_most": 1})),
    *({"kind": "script", "script": "f('a')\n", "equals": value} for value in (1, "1", None, False, 0, [], {"a": 1})),
]


@pytest.mark.parametrize("file_format", ["csv", "jsonl"])
@pytest.mark.parametrize("family", ["navigation", "operator"])
def test_every_rule_survives_an_export(family, file_format):
    row = {"id": "t", "task": "Do it.", "question": "Do it.", "url": SITE, "rules": UNLIKE_RULES}
    tasks = FAMILIES[family].tasks.read(TextFile("a.jsonl", json.dumps(row).encode()))
    again = FAMILIES[family].tasks.read(
        TextFile(f"a.{file_format}", export_tasks(FAMILIES[family], tasks, file_format))
    )
    assert [*map(str, again[0].reference.rules)] == [*map(str, make_task(*UNLIKE_RULES).reference.rules)]
    assert hash_tasks(again, 1) == hash_tasks(tasks, 1)


def test_any_change_to_a_rule_changes_the_hash_and_shows_in_the_change_log():
    first, *others = tasks = [make_task(rule) for rule in UNLIKE_RULES]
    assert len({hash_tasks([task], 1) for task in tasks}) == len(tasks)
    assert len({list_edits(first, task)[0].new for task in others}) == len(others)


def test_a_rule_without_the_later_keys_is_stored_as_it_was():
    rules = [
        {"kind": "request", "url": "/a", "method": "GET", "params": {"b": "1"}},
        {"kind": "page_text", "text": "a"},
    ]
    assert make_task(*rules).reference.model_dump()["rules"] == rules
