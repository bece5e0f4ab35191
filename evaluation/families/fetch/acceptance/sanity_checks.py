"""Detects a response that is not the page: garbled text, JavaScript source, truncated text or a block page."""

import re

from evaluation.families.fetch.acceptance.findings import Finding, quote

_SCRIPT_LINE = re.compile(
    r"\s*+(?:(?:var|let|const)\s++[\w$]++\s*+=|window\.[\w$.]++\s*+=|function\s++[\w$]++\s*+\(|//# sourceURL=)"
)
_TRUNCATION = re.compile(
    r"(?im)^[ \t]*+(\[Content truncated: showing [0-9]++ of [0-9]++ lines\]"
    r"|\(Content truncated\. Fetch a more specific URL or section for the full text\.\))[ \t]*+$"
)
_REFUSAL = re.compile(
    r"(?im)^[#*_ \t]*+(access denied|403 forbidden|verify (?:that )?you are (?:a )?human|checking your browser"
    r"|just a moment|attention required|captcha|pardon our interruption|验证中心)[*_ \t.!?…。！]*+$"
)
_LONG_LINE = 1000


def check_encoding(text: str) -> Finding:
    damaged = text.count("\ufffd")
    passed = damaged < 20 or damaged < 0.02 * len(text)
    detail = f"{damaged:,} of {len(text):,} characters could not be decoded." if damaged else ""
    return Finding("guard", "Is not garbled", passed, detail, "text_encoding_corruption")


def check_script(text: str) -> Finding:
    lines = text.split("\n")
    is_script = (
        len(text) >= _LONG_LINE
        and max(map(len, lines)) >= 0.5 * len(text)
        and sum(len(line) for line in lines if len(line) < _LONG_LINE) < 0.15 * len(text)
        and sum(bool(_SCRIPT_LINE.match(line)) for line in lines) >= 10
    )
    detail = "Nearly all of it is JavaScript." if is_script else ""
    return Finding("guard", "Is not a script's source", not is_script, detail, "script_payload_shell")


def check_truncation(text: str, *, excused: bool) -> Finding:
    """Fail a response that says that it was truncated, unless the truncation is excused."""
    notices = list(dict.fromkeys(_TRUNCATION.findall(text)))
    excuse = ", but every region is whole" if excused else ""
    detail = f"It says {quote(*notices)}{excuse}." if notices else ""
    return Finding("guard", "Is not cut short", excused or not notices, detail, "declared_truncation", notices)


def check_refusal(text: str) -> Finding:
    """Detect a block page. This is never decisive, since a task that rejects such pages forbids their text."""
    phrases = list(dict.fromkeys(_REFUSAL.findall(text)))
    detail = f"A line reads {quote(*phrases)}." if phrases else ""
    return Finding("blocked", "Is not a block page", not phrases, detail, quotes=phrases, decisive=False)
