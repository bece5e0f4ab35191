"""Checks a script rule against the value that its script gave at the attempt's end."""

from typing import Any

from evaluation.core.errors import InputError, printable
from evaluation.core.evidence import ScriptValue
from evaluation.core.redaction import REDACTED
from evaluation.core.rule_schema import ScriptRule
from evaluation.core.text import parse_json
from evaluation.scoring.undecided import INCOMPLETE, UNDECIDED, could_hide


def check_script(rule: ScriptRule, found: ScriptValue | None) -> tuple[bool, str]:
    if found is None:
        return False, f"{INCOMPLETE} The results do not hold this script's value."
    if found.error:
        return False, f"It failed: {printable(found.error)}"
    detail = f"It gave {printable(found.value)}."
    try:
        value = parse_json(found.value, "value")
    except InputError:
        return False, f"{UNDECIDED} {detail}" if REDACTED in found.value else f"{detail} That is not JSON."
    if accepts(rule, value):
        return True, detail
    is_hidden = _is_redacted(value) if rule.is_bounded else _is_same(value, rule.equals, or_hidden=True)
    return False, f"{UNDECIDED} {detail}" if is_hidden else detail


def accepts(rule: ScriptRule, value: Any) -> bool:
    if not rule.is_bounded:
        return _is_same(value, rule.equals, or_hidden=False)
    low, high = rule.at_least, rule.at_most
    return type(value) in (int, float) and (low is None or value >= low) and (high is None or value <= high)


def _is_redacted(value: Any) -> bool:
    return isinstance(value, str) and REDACTED in value


def _is_same(value: Any, wanted: Any, *, or_hidden: bool) -> bool:
    """Compare as JSON does: 1 equals 1.0, but neither true nor "1"."""
    if _is_redacted(value):
        return or_hidden and could_hide(value, str(wanted))
    if isinstance(value, dict) and isinstance(wanted, dict):
        return value.keys() == wanted.keys() and all(
            _is_same(value[key], wanted[key], or_hidden=or_hidden) for key in value
        )
    if isinstance(value, list) and isinstance(wanted, list):
        pairs = zip(value, wanted, strict=False)
        return len(value) == len(wanted) and all(_is_same(*pair, or_hidden=or_hidden) for pair in pairs)
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)
