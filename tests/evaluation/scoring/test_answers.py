"""These tests put answers to answer rules, through the scorer."""

from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_compact_decimal, format_currency
from hypothesis import given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Reference, Task
from evaluation.scoring.rules.scorer import RULES, list_rules
from tests.evaluation.scoring.answer_table import ROWS

SEEDED = settings(derandomize=True, deadline=None, max_examples=60)
LOCALES = "en en_IN de de_CH fr es pt it nl sv pl tr id vi ru uk el ar fa he hi ko zh ja".split()  # noqa: SIM905


def check(kind, value, answer, instruction="What is it?", **more):
    rule = {"kind": "answer", "type": kind, "value": value, **more}
    task = Task(id="t", instruction=instruction, reference=Reference(rules=[rule]))
    return RULES.score(task, Evidence(answer=answer)).checks[0]


def passes(*arguments, **more):
    return check(*arguments, **more).passed


@pytest.mark.parametrize(("kind", "value", "task", "right", "wrong"), ROWS, ids=[f"{r[0]} {r[1]}" for r in ROWS])
def test_right_answers_pass_and_wrong_ones_fail(kind, value, task, right, wrong):
    expected = dict.fromkeys(right.split("|"), True) | dict.fromkeys(wrong.split("|"), False)
    assert [answer for answer in expected if passes(kind, value, answer, task) != expected[answer]] == []


@pytest.mark.parametrize(
    ("kind", "value", "task", "right", "wrong"),
    [
        (
            "number",
            3,
            "How many tickets are open?",
            "There are 3 open tickets (#12, #14 and #15).|3 tickets are open|Open tickets 3|3 are still open|3 issues"
            "|3 tickets are listed|3 open tickets are urgent|I clicked Open and saw 3 tickets|Ticket count: 3",
            "I could not sign in. I tried 3 times.|Sign-in failed after 3 attempts|Ticket 3 is open|#3|Error 3|HTTP 3"
            "|3 tickets are closed|3 are closed|There are 2 open tickets (#3 and #4).|Ticket #3 is open",
        ),
        ("number", 12, "What is the order number of the lamp?", "Order #12|ID 12", "Order #13"),
        ("number", 404, "Which status does the page give?", "Error 404", "Error 500"),
        ("number", 3, "How many times was it sent?", "3 times", "I tried 4 times"),
        ("number", 0, "Count the open tickets.", "There are no open tickets.", "There are no closed tickets."),
        ("contains", "two", "What is it?", "It has two legs|twenty-two, then two", "twenty-two|two hundred"),
        ("contains", "170", "What is it?", "$170|170 km|170 m|Aero 2 170", "170 million|minus 170"),
        ("regex", r"^ORD-\d+$", "What is it?", "ORD-12\n| ORD-12", "ORD-12\nORD-13"),
        (
            "text",
            "Ann Lee",
            "Who is the ticket assigned to?",
            "The ticket is assigned to Ann Lee.|It has been assigned to **Ann Lee**",
            "It is not assigned to Ann Lee|It was sent to Ann Lee|It is assigned to Ann Lee or Bob"
            "|It is assigned to Ann Lee and Bob|It was assigned to Ann Lee. It is now assigned to Bob."
            "|No ticket is assigned to Ann Lee|It is assigned to Ann Lee's manager",
        ),
        ("text", "Ann Lee", "To whom is it assigned?", "It is assigned to Ann Lee", "It is assigned from Ann Lee"),
        ("text", "Ann Lee", "Who wrote the ticket assigned to Bob?", "Ann Lee", "It is assigned to Ann Lee"),
        ("text", "closed", "What is its status?", "It has been closed", "It has not been closed|It had been closed"),
        ("text", "Leeds", "Where is the shop located?", "It is located in Leeds", "It is located near Leeds"),
    ],
)
def test_a_value_must_be_said_of_what_was_asked(kind, value, task, right, wrong):
    test_right_answers_pass_and_wrong_ones_fail(kind, value, task, right, wrong)


@SEEDED
@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from(LOCALES))
def test_a_price_is_read_as_any_locale_writes_it(price, locale):
    written = format_currency(price, "EUR", locale=locale, numbering_system="default")
    assert passes("number", f"{price} EUR", written)
    assert not passes("number", f"{price} USD", written)
    assert not passes("number", str(price * 100 + 1), written)
    assert passes("number", str(-price), written) == (price == 0)


@SEEDED
@given(st.integers(11, 99), st.integers(3, 9), st.sampled_from(LOCALES))
def test_a_scale_is_read_as_any_locale_writes_it(digits, zeros, locale):
    number = digits * 10**zeros
    written = format_compact_decimal(number, format_type="long", locale=locale, fraction_digits=3)
    assert passes("number", number, written)
    assert not passes("number", digits, written)


@SEEDED
@given(st.integers(0, 999_999), st.sampled_from(["en", "de", "fr", "pt", "nl", "ru", "pl", "tr", "zh", "ko"]))
def test_a_number_is_read_in_words(number, language):
    written = RbnfEngine.for_language(language).format_number(number).text
    assert passes("number", number, written)
    assert not passes("number", number + 1, written)


@SEEDED
@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(LOCALES), st.sampled_from(["medium", "long"]))
def test_a_date_is_read_as_any_locale_writes_it(day, locale, width):
    written = format_date(day, width, locale)
    assert passes("date", day.isoformat(), written)
    assert not passes("date", day.replace(year=day.year + 28).isoformat(), written)


PIECES = [
    *"0159.,-/ \n^e$%():'\"k万点十½²年月",
    "not ",
    "or ",
    "June ",
    "one ",
    "million",
    "km",
    "10^",
    "min",
    "[redacted]",
]


@SEEDED
@given(st.lists(st.sampled_from(PIECES) | st.characters(exclude_categories=["Cs"]), max_size=25).map("".join))
def test_no_answer_or_reference_breaks_a_rule(text):
    values = {"text": "oak", "number": "5 km", "date": "2025-06-03", "set": ["a", "b"], "contains": "5", "regex": "5"}
    for kind, value in values.items():
        check(kind, value, text, instruction=text or "?")
        check(kind, value, text, forbid=True)
    task = Task(id="t", instruction="?", facets={"protocol": "III"}, reference=Reference(answer=text))
    RULES.score(task, Evidence(answer=text))


@pytest.mark.parametrize(
    ("kind", "value", "allowed", "forbidden"),
    [
        ("number", 240, ["", "250", "It is not 240", "240k"], ["$240.00", "240 or 250", "maybe 240"]),
        ("text", "N/A", ["oak"], ["n/a", "Price: N/A, sorry"]),
        ("date", "2025-06-03", ["4 June 2025"], ["3 June 2025 or later"]),
        ("set", ["red", "blue"], ["red"], ["blue, green, red"]),
        ("contains", ["Ann Lee", "Bo"], ["Bob"], ["It is not Ann Lee", "bo"]),
        ("regex", r"\d{4}-\d{4}", ["1234"], ["The card is not 1234-5678"]),
    ],
)
def test_a_forbidden_answer_fails_wherever_it_stands(kind, value, allowed, forbidden):
    assert [answer for answer in allowed + forbidden if passes(kind, value, answer, forbid=True)] == allowed


@pytest.mark.parametrize("forbid", [False, True])
def test_an_answer_too_long_to_read_passes_no_rule(forbid):
    found = check("number", 5, "5" + " so" * 1000, forbid=forbid)
    assert (found.passed, found.detail) == (
        False,
        "Its answer is longer than the 2,000 characters that this rule reads.",
    )


def test_an_answer_may_have_thirty_numbers_and_no_more():
    assert [passes("number", 5, "5; " * count) for count in (30, 31)] == [True, False]


@pytest.mark.parametrize(
    ("reference", "kind"),
    [
        ("12,50 €", "number"),
        ("5 km", "number"),
        ("02134", "text"),
        ("5G", "text"),
        ("Seven", "text"),
        ("Room 5", "text"),
        ("3 juin 2025", "date"),
        ("red\nblue", "set"),
    ],
)
def test_a_reference_answer_becomes_a_rule_of_its_type(reference, kind):
    forbidden = {"kind": "answer", "value": "N/A", "forbid": True}
    task = Task(
        id="t", instruction="?", facets={"protocol": "III"}, reference=Reference(answer=reference, rules=[forbidden])
    )
    assert list_rules(task)[-1].type == kind
    assert RULES.score(task, Evidence(answer=reference)).score == 1


@pytest.mark.parametrize(
    "value", ["170M", "5 and 5", "v2 170", "10:10", "3 pm", "1.2.3", Decimal("1e-7").to_eng_string()]
)
def test_a_number_that_was_valid_in_a_rule_still_is_and_matches_itself(value):
    assert passes("number", value, f"It is {value}")
