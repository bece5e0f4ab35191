from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from evaluation.core.evidence import Ending, Evidence
from evaluation.core.tasks import Reference, Task
from evaluation.core.traffic import Capture, Request
from evaluation.curation.review import review_tasks
from evaluation.scoring.rules.scorer import RULES

SITE = "https://www.shop.example"


def make_task(*rules, answer=None, **facets):
    reference = Reference(rules=list(rules), answer=answer)
    return Task(
        id="t",
        instruction="What did the Aero 2 cost on 1 May 2024?",
        start_url=SITE,
        reference=reference,
        facets=facets,
    )


def passes(rule, **evidence):
    return RULES.score(make_task(rule), Evidence(**evidence)).score == 1


@pytest.mark.parametrize(
    ("kind", "value", "right", "wrong"),
    [
        ("number", 0, ["$0.00", "0", "It is 0.", "zero", "-0"], ["", "10", "0.01", "free"]),
        (
            "number",
            170,
            ["$170.00", "The Aero 2 costs 170 dollars.", "价格是170元", "１７０"],
            ["1700", "1,170", "17.0", "-170", "170 or 1700", "Not 170", "169 170 171"],
        ),
        (
            "number",
            5,
            ["USD5", "There are five.", "5 kg", "5 of them cost on 1 May"],
            ["5 million", "5k", "5万", "More than 5"],
        ),
        ("number", 2, [], ["I failed to find the price of the Aero 2"]),
        (
            "text",
            ["Python 3.10", "$5", "A"],
            ["python 3.10", "$5.00"],
            ["Python 3.1", "€5", "A-", "It is B. The other is A"],
        ),
        ("date", "2025-06-03", [], ["before June 3, 2025"]),
        ("set", ["red", "blue"], ["1. red\n2. blue"], []),
        ("number", "1,700", ["1700", "$1,700.00"], ["170", "1.700"]),
        ("number", 2, ["2", "The Aero 2 had 2"], ["The Aero 2 had 3"]),
        (
            "text",
            "Perch stool",
            ["perch  STOOL.", "The cheapest is the Perch stool", "**Perch stool**"],
            [
                "Perch",
                "Perch stools",
                "It is not the Perch stool",
                "Perch stool or Cove",
                "I don't think it is Perch stool",
            ],
        ),
        ("text", ["C++", "树莓派"], ["c++", "答案是树莓派。"], ["C", "C#", "树莓"]),
        (
            "date",
            "2025-06-03",
            ["3 June 2025", "June 3rd, 2025", "On 03/06/2025.", "2025年6月3日"],
            ["6 March 2025", "2025-03-06", "June 2025", "3 June 2025 and 4 June 2025"],
        ),
        (
            "set",
            ["Oak", "Salt and pepper", "Oak table"],
            ["oak table, salt and pepper and oak", "They are:\n- Oak\n- Oak table\n- Salt and pepper"],
            ["Oak, Oak table", "Oak, Oak table, Salt and pepper, Pine", ""],
        ),
    ],
)
def test_answers(kind, value, right, wrong):
    rule = {"kind": "answer", "type": kind, "value": value}
    assert [answer for answer in right + wrong if passes(rule, answer=answer)] == right


@given(st.decimals(min_value=-(10**9), max_value=10**9, places=2), st.sampled_from(["{}", "{:,}", "It was ${:,}."]))
def test_a_number_equals_itself_however_dressed_and_never_its_neighbour(number, form):
    rule = {"kind": "answer", "type": "number", "value": str(number)}
    assert passes(rule, answer=form.format(number))
    assert not passes(rule, answer=form.format(number * 10 + 1))


@given(st.text(), st.text())
def test_no_evidence_breaks_a_rule(text, url):
    rules = [{"kind": "answer", "type": kind, "value": ["2030-01-02"]} for kind in ("text", "date", "set")]
    rules += [{"kind": kind, "url": "/*", "params": {"a": 1}} for kind in ("url", "request")]
    evidence = Evidence(answer=text, final_url=url, capture=Capture(requests=[Request(url=url, body=text)]))
    assert len(RULES.score(make_task(*rules), evidence).checks) == 5


@pytest.mark.parametrize(
    ("pattern", "right", "wrong"),
    [
        (
            "/report/viewed",
            ["/report/viewed", "/report/viewed/?a=1#b"],
            ["/report/viewedxyz", "/report/viewed/more", "/x/report/viewed", "/?n=/report/viewed", "/Report/viewed"],
        ),
        ("/p/*/specs", ["/p/7/specs"], ["/p/specs", "/p/7/8/specs"]),
        ("/a?zip=02134&q=灯", ["/a;jsessionid=1?zip=02134&q=%B5%C6"], ["/a?zip=2134&q=灯"]),
        ("/help/**", ["/help", "/help/a/b"], ["/helper"]),
        (
            "/s?max=0&q=red+lamp",
            ["/s?q=Red%20Lamp&max=%240.00&x=1"],
            ["/s?q=red+lamp", "/s?q=red+lamp&max=10", "/s?q=red+lamp&max=0&max=5"],
        ),
        ("/#/cart?n=1", ["/#/cart?n=1"], ["/", "/#/carts?n=1", "/#/cart"]),
    ],
)
def test_paths_match_whole(pattern, right, wrong):
    assert [path for path in right + wrong if passes({"kind": "url", "url": pattern}, final_url=SITE + path)] == right


def test_a_path_must_be_on_the_tasks_site():
    hosts = ["shop.example", "m.shop.example", "evilshop.example", "shop.example.evil.test", "shop.example@evil.test"]
    assert [host for host in hosts if passes({"kind": "url", "url": "/a"}, final_url=f"https://{host}/a")] == hosts[:2]


def test_page_text_is_whole_words():
    rule = {"kind": "page_text", "text": "Total $170"}
    assert [passes(rule, page_text=text) for text in ("Your total\t$170.00!", "Total $1700", None)] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "body",
    [
        "item.id=7&tags=b&tags=a",
        '{"item": {"id": 7.0}, "tags": ["a", "b"]}',
        "--x\r\n"
        + "".join(
            f'Content-Disposition: form-data; name="{k}"\r\n\r\n{v}\r\n--x\r\n'
            for k, v in [("item.id", 7), ("tags", "a"), ("tags", "b")]
        ),
    ],
)
def test_request_parameters_come_from_any_body_and_a_refused_request_does_not_count(body):
    rule = {"kind": "request", "method": "post", "url": "/cart", "params": {"item.id": 7, "tags": ["a", "b"]}}
    sent = Request(step=3, method="POST", url=f"{SITE}/cart", body=body, status=200)
    check = RULES.score(
        make_task(rule), Evidence(capture=Capture(requests=[Request(url=f"{SITE}/cart"), sent]))
    ).checks[0]
    assert (check.passed, check.steps, check.requests) == (True, [3], [2])
    assert not passes(rule, capture=Capture(requests=[sent.model_copy(update={"status": 409})]))


def test_only_protocol_three_scores_the_answer():
    rule, evidence = {"kind": "url", "url": "/a"}, Evidence(final_url=f"{SITE}/a", answer="1700")
    scores = [RULES.score(make_task(rule, answer="$170", protocol=name), evidence).score for name in ("I", "II", "III")]
    assert scores == [1, 1, 0]


def test_an_attempt_that_was_cut_off_fails_and_a_task_with_no_rules_is_unscored():
    rule = {"kind": "url", "url": "/a"}
    assert [passes(rule, final_url=f"{SITE}/a", ending=ending) for ending in Ending] == [
        True,
        False,
        False,
        False,
        True,
    ]
    assert RULES.score(make_task(), Evidence()).status == "unscored"


@pytest.mark.parametrize(
    "rule",
    [
        {"kind": "url", "url": "cart"},
        {"kind": "url", "url": "/a", "param": {}},
        {"kind": "page_text", "text": "!"},
        {"kind": "answer", "type": "number", "value": "many"},
        {"kind": "answer", "type": "date", "value": "3/4/2030"},
        {"kind": "regex"},
    ],
)
def test_a_rule_that_could_mislead_is_refused(rule):
    with pytest.raises(ValidationError):
        make_task(rule)


def test_maintainers_are_warned_of_rules_that_disagree_with_the_reference_or_need_nothing():
    def concerns(task):
        return {concern.kind for concern in review_tasks([task], RULES, date(2020, 1, 1))}

    page, number = {"kind": "url", "url": "/a"}, {"kind": "answer", "type": "number", "value": 170}
    assert concerns(make_task(page, number, answer="$170")) == set()
    assert concerns(make_task(page, number, answer="1700")) == {"Reference fails"}
    assert concerns(make_task({"kind": "url", "url": "/"})) == {"Empty answer passes"}


def test_words_that_repeat_the_task_are_no_hedge():
    rule = {"kind": "answer", "type": "number", "value": 3}
    task = Task(id="t", instruction="How many, at $100 or less, are not in stock?", reference=Reference(rules=[rule]))
    answers = ["3 at $100 or less are not in stock", "3 or 4"]
    assert [RULES.score(task, Evidence(answer=answer)).score for answer in answers] == [1, 0]
