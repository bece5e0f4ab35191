import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.families.reconstruction.verifier.comparators import COMPARATORS, compare, dice, is_usable
from evaluation.families.reconstruction.verifier.sites import SiteError
from evaluation.families.reconstruction.verifier.values import fill_in

ID = {"type": "generated_string", "pattern": "[a-f]+"}


def contract(**fields):
    return {"type": "json_contract", "fields": {f"/{name.replace('_', '/*/')}": rule for name, rule in fields.items()}}


# The comparator, the reference's value, one that matches it, and some that do not.
TABLE = [
    ({"type": "exact"}, {"a": [1]}, {"a": [1.0]}, [{"a": [True]}, {"a": [1], "b": None}, {"a": {"0": 1}}]),
    ({"type": "normalized_exact"}, " café\n au lait", "cafe\u0301 au  lait ", ["Café au lait"]),
    ({"type": "sha256"}, "书 店", "书\n店", ["书店"]),
    ({"type": "regex", "pattern": "[0-9]+ left"}, "3 left", "12 left", ["12 left!"]),
    ({"type": "ordered_list"}, ["a", "b"], [" a", "b"], [["b", "a"], "ab"]),
    ({"type": "set"}, ["a", "b"], ["b", "a"], [["a", "b", "b"], ["a"]]),
    ({"type": "number", "absolute_tolerance": 0.1}, 1, 1.05, [1.2, True, "1", 10**400]),
    ({"type": "number", "relative_tolerance": 0.1}, 100, 95, [80]),
    ({"type": "content_type"}, "text/html; charset=utf-8", "Text/HTML", ["text/html; charset=gbk", None]),
    ({"type": "html_text"}, "One two three four", "one TWO three five", ["one two six five"]),
    (
        contract(a=ID, b=ID),
        {"a": "ab", "b": "ab"},
        {"a": "cd", "b": "cd"},
        [{"a": "cd", "b": "ef"}, {"a": "x", "b": "x"}],
    ),
    (
        contract(at={"type": "clock", "format": "iso8601"}),
        {"at": "2026-01-01T00:00:00Z"},
        {"at": "2027-01-01"},
        [{"at": 5}],
    ),
    (
        contract(rows={"type": "keyed_array", "key": "k"}, rows_id=ID),
        {"rows": [{"k": 1, "id": "a"}, {"k": 2, "id": "b"}]},
        {"rows": [{"k": 2, "id": "c"}, {"k": 1, "id": "d"}]},
        [{"rows": [{"k": 1, "id": "c"}, {"k": 1, "id": "d"}]}, {"rows": [{"k": 2, "id": "c"}, {"k": 1, "id": "c"}]}],
    ),
]


@pytest.mark.parametrize(("comparator", "expected", "good", "bad"), TABLE)
def test_each_comparator_passes_and_fails(comparator, expected, good, bad):
    assert [compare(expected, each, comparator) for each in (good, *bad)] == [True] + [False] * len(bad)


def test_the_table_has_every_comparator():
    assert {row[0]["type"] for row in TABLE} == set(COMPARATORS)
    assert all(is_usable(row[0]) for row in TABLE)


@pytest.mark.parametrize(
    "comparator",
    [None, {"type": "regex", "pattern": "("}, {"type": "html_text", "threshold": "1"}, contract(a={"type": "new"})],
)
def test_unusable_options_are_told_beforehand(comparator):
    assert not is_usable(comparator)


@given(st.text(), st.text())
def test_dice_is_a_symmetric_share(one, other):
    assert 0 <= dice(one, other) == dice(other, one) <= dice(one, one) == 1


def test_captures_are_filled_in():
    captures = {"code": "007", "made": {"status": 201, "json": {"ids": [5]}}}
    assert fill_in({"a": ["${made:/json/ids/0}", "/n/${made:/ids/0}?c=${code}"]}, captures) == {"a": [5, "/n/5?c=007"]}
    with pytest.raises(SiteError, match="nothing at /ids/1"):
        fill_in("${made:/ids/1}", captures)
