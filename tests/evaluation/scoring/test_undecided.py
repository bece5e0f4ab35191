"""These tests score redacted evidence, and check what verdicts and publishing say when redaction gets in the way."""

import json
from datetime import date

import pytest

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Reference, Task
from evaluation.core.traffic import Capture, Request
from evaluation.curation.review import review_tasks
from evaluation.families.fetch.scorer import ACCEPTANCE
from evaluation.families.operator.scorer import EXACT_ANSWER
from evaluation.families.visual.scorer import STRICT
from evaluation.kinds.fetch import Call, Retrieval
from evaluation.kinds.visual import Reply
from evaluation.pipeline.attempts import prepare_evidence, score_attempt
from evaluation.running.runner import RunResult
from evaluation.scoring.rules.scorer import RULES
from evaluation.scoring.undecided import UNDECIDED_CAVEAT

SITE = "https://shop.example"
TOKEN = "Zq81xLm40Pa7Tn52Wc9k"
JWT = "eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.dBjftJeZ4CVP"
WIFI = "Guest Wi-Fi password: sunshine"


def make_task(*rules, instruction="Do it.", **reference):
    return Task(id="t", instruction=instruction, start_url=SITE, reference=Reference(rules=rules, **reference))


def decide(scorer, task, **evidence):
    verdict = score_attempt(scorer, task, prepare_evidence(RunResult(Evidence(**evidence))))
    return "undecided" if UNDECIDED_CAVEAT in verdict.caveat and verdict.status == "failed" else verdict.status


def warns(scorer, task):
    return any("redacted" in concern.detail for concern in review_tasks([task], scorer, date(2030, 1, 1)))


def ends_at(url, **params):
    return {"kind": "url", "url": url, "params": params}


def posts(url, **params):
    return {"kind": "request", "url": url, "params": params}


def sent(url, body, **more):
    return {"capture": Capture(requests=[Request(url=SITE + url, method="POST", body=body, **more)])}


def answers(value, kind="text"):
    return {"kind": "answer", "type": kind, "value": value}


def says(text):
    return {"kind": "page_text", "text": text}


RIGHT_AND_DECIDED = [
    (ends_at("/swap?token=USDC"), {"final_url": f"{SITE}/swap?token=USDC&sid={TOKEN}"}),
    (ends_at("/bills", session=118), {"final_url": f"{SITE}/bills?session=118#results"}),
    (ends_at("/rota"), {"final_url": "https://staff:sunshine@shop.example/rota"}),
    (ends_at("/list", q="lamp"), {"final_url": f"{SITE}/list;jsessionid={TOKEN}?q=lamp"}),
    (posts("/book", **{"session.id": 118}), sent("/book", json.dumps({"session": {"id": 118}, "token": TOKEN}))),
    (posts("/login", user="ann"), sent("/login", "user=ann&password=sunshine")),
    (answers("token=USDC"), {"answer": "token=USDC"}),
    (says("Session: 2025-spring-keynote-day"), {"page_text": "Session: 2025-spring-keynote-day\nPassword: abc"}),
]
RIGHT_BUT_REDACTED = [
    (ends_at("/swap", token=TOKEN), {"final_url": f"{SITE}/swap?token={TOKEN}"}),
    (ends_at("/in?password=sunshine"), {"final_url": f"{SITE}/in?password=sunshine"}),
    (ends_at(f"/reset/{JWT}"), {"final_url": f"{SITE}/reset/{JWT}"}),
    (posts("/login", user="ann", password="sunshine"), sent("/login", "user=ann&password=sunshine")),
    (posts("/login", **{"auth.user": "ann"}), sent("/login", '{"auth": {"user": "ann"}}')),
    (posts("/verify", code="482913"), sent("/verify", '{"code": "482913"}')),
    (answers(WIFI), {"answer": WIFI}),
    (answers("sunshine"), {"answer": WIFI}),
    (answers(4821, "number"), {"answer": "Door passcode: 4821"}),
    (answers(["sunshine", "oak"], "set"), {"answer": "Password: sunshine and oak"}),
    (says(WIFI), {"page_text": f"Welcome.\n{WIFI}\nEnjoy your stay."}),
]
WRONG_AND_REDACTED = [
    (ends_at("/swap", token="USDC"), {"final_url": f"{SITE}/swap?token=DAI&sid={TOKEN}"}),
    (ends_at("/swap", token=TOKEN), {"final_url": f"{SITE}/home?token={TOKEN}"}),
    (posts("/login", user="ann", password="sunshine"), sent("/login", "user=bob&password=sunshine")),
    (posts("/login", password="sunshine"), sent("/login", "password=sunshine", status=401)),
    (answers("Aero lamp"), {"answer": "It is the Nova lamp. Password: sunshine"}),
    (answers(170, "number"), {"answer": "It costs 180. Password: sunshine"}),
    (says("Order confirmed"), {"page_text": f"Your cart is empty. {WIFI}"}),
]


@pytest.mark.parametrize(("rule", "evidence"), RIGHT_AND_DECIDED)
def test_redaction_leaves_a_right_attempt_right(rule, evidence):
    assert decide(RULES, make_task(rule), **evidence) == "passed"
    assert not warns(RULES, make_task(rule))


@pytest.mark.parametrize(("rule", "evidence"), RIGHT_BUT_REDACTED)
def test_a_rule_that_redaction_hides_says_so_and_publishing_warns(rule, evidence):
    task = make_task(rule, instruction="What is the password?")
    assert RULES.score(task, Evidence(**evidence)).status == "passed"
    assert decide(RULES, task, **evidence) == "undecided"
    assert warns(RULES, task)


@pytest.mark.parametrize(("rule", "evidence"), WRONG_AND_REDACTED)
def test_a_wrong_attempt_is_not_excused_by_redaction_elsewhere(rule, evidence):
    assert decide(RULES, make_task(rule), **evidence) == "failed"


def test_the_reason_counts_failed_and_undecided_checks_apart():
    task = make_task(answers(WIFI), ends_at("/wifi"))
    verdict = score_attempt(RULES, task, prepare_evidence(RunResult(Evidence(answer=WIFI, final_url=SITE))))
    assert verdict.reason == "1 of 2 checks failed. 1 of 2 checks cannot be decided, because the evidence was redacted."
    assert verdict.caveat == ""


def test_an_exact_answer_with_a_password_is_undecided():
    task = make_task(answer=WIFI)
    assert decide(EXACT_ANSWER, task, answer=WIFI) == "undecided"
    assert decide(EXACT_ANSWER, task, answer="Staff password: sunshine") == "failed"
    assert warns(EXACT_ANSWER, task)


def test_a_task_that_only_signs_in_with_a_password_gets_no_warning():
    task = make_task(answers(170, "number"), instruction="Find the price, signing in with the password sunshine.")
    assert not warns(RULES, task)


def test_a_fetched_page_is_scored_as_written_unless_a_run_removed_its_key():
    task = make_task(requirements={"expected_any": [WIFI]})
    assert decide(ACCEPTANCE, task, payloads={"fetch": Retrieval(calls=[Call(text=WIFI)])}) == "passed"
    assert decide(ACCEPTANCE, task, payloads={"fetch": Retrieval(calls=[Call(text="Guest [redacted]")])}) == "undecided"
    assert not warns(ACCEPTANCE, task)


def test_a_reply_to_a_screenshot_is_scored_as_written_unless_a_run_removed_its_key():
    task = make_task(requirements={"answer": WIFI}).model_copy(update={"facets": {"subtask": "heading_ocr"}})
    assert decide(STRICT, task, answer=WIFI, payloads={"visual": Reply()}) == "passed"
    assert decide(STRICT, task, answer="[redacted]", payloads={"visual": Reply()}) == "undecided"
    assert not warns(STRICT, task)
