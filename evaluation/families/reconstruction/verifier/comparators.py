"""Defines the comparators, which decide whether a candidate's observed value matches the reference's."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from evaluation.families.reconstruction.verifier.values import as_text, split_pointer

Options = Mapping[str, Any]

_TOKEN = re.compile(r"\w+|[^\w\s]")
_REQUIRED_OPTION = {"generated_string": "pattern", "clock": "format", "keyed_array": "key"}
_UTF8 = re.compile(r'charset="?utf-?8"?')


def normalise(value: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", as_text(value)).split())


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_timestamp(value: Any, form: str) -> bool:
    if form == "unix_seconds":
        return _is_number(value) and 0 <= value < 10**11
    with suppress(TypeError, ValueError):
        return bool(datetime.fromisoformat(value))
    return False


class _JsonContract:
    """Compares two JSON values exactly, except at the paths that have a rule.

    A generated string, such as an id, must correspond to the same string of the other site wherever it appears.
    """

    def __init__(self, fields: Mapping[str, Options]) -> None:
        self._rules = [(split_pointer(pointer), rule) for pointer, rule in fields.items()]
        self._counterparts: dict[tuple[str, bool, str], str] = {}

    def match(self, expected: Any, actual: Any, path: tuple[str, ...] = ()) -> bool:
        for parts, rule in self._rules:
            if len(parts) == len(path) and all(part in ("*", step) for part, step in zip(parts, path, strict=True)):
                return self._apply(rule, expected, actual, path)
        return self._match_exactly(expected, actual, path)

    def _match_exactly(self, expected: Any, actual: Any, path: tuple[str, ...]) -> bool:
        if isinstance(expected, list) and isinstance(actual, list):
            expected, actual = dict(enumerate(expected)), dict(enumerate(actual))
        elif type(expected) is not type(actual):
            return _is_number(expected) and _is_number(actual) and expected == actual
        if not isinstance(expected, dict):
            return bool(expected == actual)
        return expected.keys() == actual.keys() and all(
            self.match(expected[key], actual[key], (*path, str(key))) for key in expected
        )

    def _apply(self, rule: Options, expected: Any, actual: Any, path: tuple[str, ...]) -> bool:
        if expected is None or expected in rule.get("fixed_values", []):
            return self._match_exactly(expected, actual, path)
        match rule["type"]:
            case "generated_string":
                if not all(
                    isinstance(each, str) and re.fullmatch(rule["pattern"], each) for each in (expected, actual)
                ):
                    return False
                group = str(rule.get("identity_group", ""))
                counterparts = (
                    self._counterparts.setdefault((group, True, expected), actual),
                    self._counterparts.setdefault((group, False, actual), expected),
                )
                return counterparts == (actual, expected)
            case "clock":
                return _is_timestamp(expected, rule["format"]) and _is_timestamp(actual, rule["format"])
            case "keyed_array":
                wanted, given = _index(expected, rule["key"]), _index(actual, rule["key"])
                if wanted is None or given is None or wanted.keys() != given.keys():
                    return False
                return self._match_exactly(list(wanted.values()), [given[key] for key in wanted], path)
        raise KeyError(rule["type"])


def _index(items: Any, key: str) -> dict[str, Any] | None:
    """Return a list of objects as a mapping by one key, or None if that key is missing or repeated."""
    if not isinstance(items, list) or not all(isinstance(item, dict) and key in item for item in items):
        return None
    indexed = {repr(item[key]): item for item in items}
    return indexed if len(indexed) == len(items) else None


def _match_lists(expected: Any, actual: Any, _options: Options) -> bool:
    return (
        isinstance(expected, list)
        and isinstance(actual, list)
        and [*map(normalise, expected)] == [*map(normalise, actual)]
    )


def _match_sets(expected: Any, actual: Any, _options: Options) -> bool:
    if not (isinstance(expected, list) and isinstance(actual, list)):
        return False
    wanted = set(map(normalise, expected))
    return wanted == set(map(normalise, actual)) and len(wanted) == len(expected) == len(actual)


def _match_numbers(expected: Any, actual: Any, options: Options) -> bool:
    tolerances = {"abs_tol": options.get("absolute_tolerance", 0), "rel_tol": options.get("relative_tolerance", 0)}
    with suppress(OverflowError):
        return _is_number(expected) and _is_number(actual) and math.isclose(expected, actual, **tolerances)
    return False


def _read_content_type(value: Any) -> list[str]:
    parts = (part.replace(" ", "") for part in as_text(value).casefold().split(";"))
    return sorted(part for part in parts if part and not _UTF8.fullmatch(part))


def dice(one: str, other: str) -> float:
    """Return the Dice coefficient of two texts' tokens: twice the number shared, divided by their total number."""
    first, second = (Counter(_TOKEN.findall(normalise(text).casefold())) for text in (one, other))
    size = first.total() + second.total()
    return 2 * (first & second).total() / size if size else 1.0


COMPARATORS: dict[str, Callable[[Any, Any, Options], bool]] = {
    "exact": lambda expected, actual, _: _JsonContract({}).match(expected, actual),
    "normalized_exact": lambda expected, actual, _: normalise(expected) == normalise(actual),
    # Both texts are available, so no hash is needed.
    "sha256": lambda expected, actual, _: normalise(expected) == normalise(actual),
    "regex": lambda _, actual, options: bool(re.fullmatch(options["pattern"], as_text(actual))),
    "ordered_list": _match_lists,
    "set": _match_sets,
    "number": _match_numbers,
    "content_type": lambda expected, actual, _: _read_content_type(expected) == _read_content_type(actual),
    "json_contract": lambda expected, actual, options: _JsonContract(options.get("fields", {})).match(expected, actual),
    "html_text": lambda expected, actual, options: (
        dice(as_text(expected), as_text(actual)) >= options.get("threshold", 0.75)
    ),
}


def is_usable(comparator: Any) -> bool:
    """Return whether a comparator is of a known type and has valid options."""
    try:
        rules = list(comparator.get("fields", {}).values()) if comparator["type"] == "json_contract" else []
        for rule in (comparator, *rules):
            if rule["type"] in ("regex", "generated_string"):
                re.compile(rule["pattern"])
        numbers = [comparator.get(name, 0) for name in ("threshold", "absolute_tolerance", "relative_tolerance")]
        numbers_valid = all(_is_number(number) and number >= 0 for number in numbers)
        return (
            numbers_valid
            and comparator["type"] in COMPARATORS
            and all(_REQUIRED_OPTION[rule["type"]] in rule for rule in rules)
        )
    except (AttributeError, KeyError, TypeError, re.error):
        return False


def compare(expected: Any, actual: Any, comparator: Options) -> bool:
    with suppress(RecursionError):
        return COMPARATORS[comparator["type"]](expected, actual, comparator)
    return False
