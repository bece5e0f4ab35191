from datetime import date

import pytest

from evaluation.core.tasks import Reference, Task
from evaluation.curation.review import review_tasks
from evaluation.scoring.rules.scorer import RULES


def review(*rules, **facets):
    reference = Reference(rules=rules)
    task = Task(id="t", instruction="Do it.", start_url="https://shop.example/a", reference=reference, facets=facets)
    return {concern.kind: concern.detail for concern in review_tasks([task], RULES, date(2030, 1, 1))}


def ends(url, **more):
    return {"kind": "url", "url": url, **more}


def sends(url, **more):
    return {"kind": "request", "url": url, **more}


def says(text, **more):
    return {"kind": "page_text", "text": text, **more}


def answers(kind, value, **more):
    return {"kind": "answer", "type": kind, "value": value, **more}


def gives(script="n", **more):
    return {"kind": "script", "script": script, **more}


@pytest.mark.parametrize(
    "rules",
    [
        (ends("/east"), ends("/west")),
        (ends("/p/*"), ends("/p/7/specs")),
        (ends("/b"), ends("https://other.example/b")),
        (ends("/#/cart"), ends("/#/help")),
        (ends("/s?sort=price"), ends("/s", params={"sort": "name"})),
        (ends("/s?q=desk"), ends("/s", params={"q": {"contains": "lamp"}})),
        (ends("/cart"), ends(r"^/orders/\d+", type="regex")),
        (ends("/admin/*"), ends("/admin/**", forbid=True)),
        (sends("/cart", method="POST"), sends("/**", method=["POST", "PUT"], forbid=True)),
        (sends("/cart?id=7&n=1"), sends("/cart", params={"id": 7}, forbid=True)),
        (says("Order placed today"), says("order placed", forbid=True)),
        (answers("number", 3), answers("number", [4, 5])),
        (answers("text", "oak"), answers("text", "pine")),
        (answers("text", "oak table"), answers("contains", "oak", forbid=True)),
        (answers("text", "secret 1234"), answers("regex", r"\d{4}", forbid=True)),
        (gives(), gives(equals=1)),
        (gives(at_least=2), gives(at_most=1)),
    ],
)
def test_rules_that_exclude_each_other_get_a_warning_in_either_order(rules):
    assert "Rules cannot all hold" in review(*rules)
    assert "Rules cannot all hold" in review(*reversed(rules))


@pytest.mark.parametrize(
    "rules",
    [
        (ends("/p/*/specs"), ends("/p/7/*")),
        (ends("/help/**"), ends("/help/a/b/")),
        (ends("/b"), ends("https://m.shop.example/b")),
        (ends("/s"), ends("/s#results")),
        (ends("/s?max=5"), ends("/s", params={"max": "5.00", "q": "lamp"})),
        (ends("/orders/*"), ends(r"^/orders/\d+", type="regex")),
        (ends("/admin/**"), ends("/admin", forbid=True)),
        (ends("/admin/*"), ends("/admin/users", forbid=True)),
        (ends("/s"), ends("/s?page=2", forbid=True)),
        (sends("/east"), sends("/west")),
        (sends("/cart"), sends("/**", method=["GET", "POST"], forbid=True)),
        (sends("/cart", method="POST"), sends("/**", method="POST", ignore=["/cart"], forbid=True)),
        (says("placed"), says("not placed", forbid=True)),
        (answers("number", [3, 4]), answers("number", "4.0")),
        (answers("text", ["oak", "pine"]), answers("text", "oak", forbid=True)),
        (answers("contains", "oak"), answers("contains", "pine")),
        (gives(equals=2), gives(at_least=1), gives("m", equals=3)),
    ],
)
def test_rules_that_can_hold_together_get_none(rules):
    assert "Rules cannot all hold" not in review(*rules)


def test_the_warning_names_both_rules():
    detail = "no attempt can meet both of these rules: Ends at /east; Ends at /west"
    assert review(ends("/east"), ends("/west")) == {"Rules cannot all hold": detail}


def test_a_task_that_only_forbids_is_passed_by_doing_nothing():
    assert [*review(sends("/**", method="POST", forbid=True), says("Error", forbid=True))] == ["Empty answer passes"]


def test_an_answer_rule_that_its_protocol_skips_gets_a_warning():
    assert [*review(ends("/b"), answers("text", "oak"), protocol="I")] == ["Rule is never checked"]
