"""Responses that are broken, mixed or built to be slow."""

import sys
import unicodedata

import pytest

from evaluation.core.evidence import Evidence
from evaluation.core.verdicts import Status
from evaluation.families.fetch.acceptance import assessment, documents, markdown, normalise, response
from evaluation.families.fetch.acceptance.loading import load_rules
from evaluation.families.fetch.acceptance.response import Answer
from evaluation.families.fetch.scorer import ACCEPTANCE, meets_rules
from evaluation.kinds.fetch import Call
from tests.support.fetching import FERRY, URL, body, case, contract, judge, tasks_of

PAGES = {"hosts": ["example.test"], "entry_path": "/p/[^/]+"}
LINKS = contract("named_link", 1, **PAGES)
GROUP = {"id": "g", "kind": "named_link", "minimum_records": 1, **PAGES}
GROUPED = {"composite_acceptance": {"version": 1, "groups": [GROUP]}}
CARDS = contract(
    "named_link", 1, **PAGES, entry_scope={"html_selector": ".card", "title_selector": "h3", "link_selector": "a"}
)
CODE = {"required_patterns": [{"id": "p", "pattern": "x", "match_scope": "code_compact"}]}
ROWS = contract(
    "table_row",
    1,
    table_columns=[{"name": name, "label": name, "type": "text"} for name in "ab"],
    record_identity_fields=["a"],
    table_scope={
        "row_selector": "tr",
        "cell_selector": "td",
        "start_pattern": "^",
        "end_pattern": "^END",
        "plain_row_pattern": "(?P<a>.+);(?P<b>.+)",
    },
)


def list_records(rules, text):
    return [record for finding in judge(rules, text).findings for record in finding.records if not record.faults]


@pytest.mark.parametrize("page", ["<p>a{}b</p>", "a{}b<br>", '<p title="{0}">a{0}b</p>'])
@pytest.mark.parametrize(
    ("number", "character"),
    [("9" * 5000, "\ufffd"), ("x" + "f" * 5000, "\ufffd"), ("0" * 5000 + "65", "A")],
    ids=["decimal", "hexadecimal", "padded"],
)
def test_an_entity_may_have_any_number_of_digits(page, number, character):
    assert Answer(page.format(f"&#{number};")).visible == f"a{character}b"


@pytest.mark.parametrize("fault", [ValueError, RecursionError])
def test_a_fault_of_the_scorer_leaves_the_attempt_unscored(monkeypatch, fault):
    def fail(*_):
        raise fault("words of the page")

    monkeypatch.setattr(assessment, "check_markers", fail)
    verdict = ACCEPTANCE.score(tasks_of(case("a", expected_any=["x"]))[0], Evidence(answer="x"))
    assert (verdict.status, fault.__name__ in verdict.reason, "words" in verdict.reason) == (
        Status.UNSCORED,
        True,
        False,
    )
    assert not meets_rules(load_rules({"url": URL, "expected_any": ["x"]}), Call(text="x"))


def test_code_is_looked_for_only_from_the_first_backtick_of_a_run():
    assert response._INLINE_LITERAL.match("``a``", 1) is None


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\uff9e\u0301", "\u0f73"])
def test_runs_of_combining_marks_are_broken_before_they_are_sorted(marks):
    for text in (normalise.fold("a" + marks * 500), normalise.resolve(URL, "//a" + marks * 500)):
        assert max(map(len, text.split("\u034f"))) < 100
    assert normalise.fold("a" + marks * 5) == unicodedata.normalize("NFKC", "a" + marks * 5)


def count_calls(rules, text):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        judge(rules, text)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    ("rules", "write"),
    [
        (ROWS, lambda n: "<table>" + "<tr><td>one<td>two" * n),
        (body(FERRY), lambda n: "".join(f"a{place}\t" for place in range(n)) + "\nx\ty"),
        (body(FERRY), lambda n: "|a" * n + "|\n" + "|---" * n + "|\n" + "|\n" * n + "```"),
        (CODE, lambda n: "<pre>a" * n),
        (CARDS, lambda n: '<div class="card">x' * 16 * n),
    ],
    ids=["implied ends", "wide tabs", "wide pipes", "nested code", "nested cards"],
)
def test_work_grows_with_the_size_of_the_response(rules, write):
    judge(rules, write(2))
    assert count_calls(rules, write(120)) < 5 * count_calls(rules, write(30))


def test_unclosed_tags_nest_only_so_deep():
    answer = Answer("<p>" + "<b>a<br>" * 1000 + "<i hidden><u>gone</u></i>end")
    assert max(len(list(tag.parents)) for tag in answer.document.find_all("b")) <= 256
    assert answer.visible == "a\n" * 1000 + "end"


@pytest.mark.parametrize(
    ("page", "selector", "texts"),
    [
        ("<table><thead><tr><th>a<tbody><tr><td>b<td><p>c<tr><td>d</table>", "table > * > tr > *", "a b c d"),
        ("<table><tr><td>a<table><tr><td>b</table><td>c</table>", "td", "ab b c"),
        ("<ul><li>a<ul><li>b<li>c</ul><li><b>d<li>e</ul>", "li", "abc b c d e"),
        ("<dl><dt>a<dd>b<dt>c</dl>", "dl > *", "a b c"),
        ("<select><optgroup><option>a<option>b<optgroup><option>c</select>", "select > * > option", "a b c"),
        ("<p>a<p>b<div>c</div>", "p", "a b"),
        ("<p><a href=/><div>a</div></a></p>", "a", "a"),
    ],
)
def test_end_tags_are_implied(page, selector, texts):
    assert [tag.get_text() for tag in documents.parse_html(page).select(selector)] == texts.split()


@pytest.mark.parametrize("selector", ["b", "div > b", ":scope > b"])
def test_nested_tags_each_get_their_own_matches(selector):
    tags = documents.parse_html("<div><b>1</b><div><b>2</b></div></div><div><i><b>3</b></i></div>").select("div")
    assert documents.select_in_each(tags, selector) == [list(tag.select(selector)) for tag in tags]


def test_rows_of_a_pipe_table_may_be_short_or_long():
    table = "| a | b |\n|---|---|\n| one |\n| o\\|ne | two | three |"
    assert markdown.find_pipe_tables(table)[0].rows == [["one"], ["o|ne", "two"]]
    assert [record.fields for record in list_records(ROWS, table)] == [{"a": "o|ne", "b": "two"}]


@pytest.mark.parametrize("rules", [LINKS, GROUPED], ids=["contract", "group"])
@pytest.mark.parametrize("start", ["<p>", "Some Markdown\n\n"], ids=["html", "mixed"])
@pytest.mark.parametrize(
    ("page", "title"),
    [
        ("New!<a href=/p/1>Title</a>", "Title"),
        ("C:\\ <b>\\</b><a href=/p/1>Title</a>", "Title"),
        ("<a href=/p/1><b>Title\\ </b></a>", "Title\\"),
        ("<a href=/p/1>] Title [<img alt='a\\'></a>", "] Title ["),
        ("<a href=/p/1><svg>" + "<path/>\n" * 500 + "</svg>Title</a>", "Title"),
        ("[<a href=/p/1>Title</a>](3 comments)", "Title"),
        ("[1](see <a href=/p/1>Title</a>)", "Title"),
        ("<a href=/other>Never closed<a href=/p/1>Title</a>", "Title"),
        ("<table><tr><td>热</td><td><a href=/p/1>Title</a></td></tr></table>", "Title"),
    ],
    ids=["bang", "backslash before", "backslash", "brackets", "svg", "in brackets", "in parentheses", "nested", "cell"],
)
def test_an_anchor_counts_whatever_is_round_it(rules, start, page, title):
    assert [record.fields["title"] for record in list_records(rules, start + page)] == [title]


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ("<p>See [Title](/p/1?id=1&copy=2)</p>", False),
        ("<div>Logo</div>\n\nAn introduction\n- [Title](/p/1?id=1&copy=2)", True),
        ("Hello<br>\n[Title](/p/1?id=1&copy=2)", True),
        ("Hello<br>\n[Title](</p/1?id=1&copy=2>)", True),
        ('<p><a href="/p/1?id=1&copy=2">Title</a>', True),
    ],
)
def test_links_keep_their_rules_beside_html(text, passed):
    assert judge(contract("named_link", 1, **PAGES, identity_query_keys=["id", "copy"]), text).passed == passed


@pytest.mark.parametrize("text", ["Pri\u200bvacy", "Pri\ufeffvacy", "Privacy\u200bpolicy"])
def test_an_anchor_is_found_among_characters_of_no_width(text):
    assert judge(contract("body_text", 0, "Privacy"), text).passed


def test_a_hidden_image_gives_its_address():
    rules = {
        "task_kind": "resource",
        "expected_resources": [{"id": "a", "kind": "image", "urls": ["https://example.test/a.png"]}],
        "resource_output_contract": {"candidate_scope": "image_answer_fields", "unexpected": "reject"},
    }
    assert judge(rules, '<div><img src="/a.png" style="opacity:0"></div>').passed


def test_a_pattern_on_the_output_sees_its_line_endings():
    rules = {"required_patterns": [{"id": "p", "pattern": r"a\r\nb", "match_scope": "output"}]}
    assert [judge(rules, text).passed for text in ("a\r\nb", "a\nb")] == [True, False]
