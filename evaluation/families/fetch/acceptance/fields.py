"""Finds and validates the typed fields of composite groups, such as prices, dates and versions."""

import re
from collections.abc import Sequence

from evaluation.families.fetch.acceptance import markdown, values
from evaluation.families.fetch.acceptance.normalise import key
from evaluation.families.fetch.acceptance.patterns import LINES, Pattern
from evaluation.families.fetch.acceptance.schema import GroupField

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATES_AND_TIMES = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/][0-9]{1,2}(?:[-/][0-9]{2,4})?",
    rf"\b(?:[0-9]{{1,2}}(?:st|nd|rd|th)? {_MONTH}|{_MONTH} [0-9]{{1,2}}(?:st|nd|rd|th)?\b)(?:,? [0-9]{{4}})?",
    rf"\b{_MONTH} [0-9]{{4}}",
    r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: ?[ap]m)?",
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|today|yesterday|just now)\b",
    r"\b(?:[0-9]{1,4}|an?) ?(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|month|year|[smhdwy])s? ago",
    r"(?:[0-9]{4}年)?[0-9]{1,2}月[0-9]{1,2}日|[0-9]{1,4} ?(?:秒|分钟|小时|天|周|个月|年)前",
    r"今天|昨天|前天|刚刚|(?:周|星期)[一二三四五六日天]",
)
_KIND_PATTERNS = {
    "price": values.PRICE,
    "area": re.compile(r"(?i)[0-9][0-9,.]{0,15} ?(?:sq\.? ?ft|sqft|m²|m2|㎡|平方?米)"),
    "date_or_time": re.compile("(?i)" + "|".join(_DATES_AND_TIMES)),
    "version": re.compile(r"(?<![0-9.])v?[0-9]{1,9}(?:\.[0-9]{1,9}){1,3}(?![0-9]|\.[0-9])"),
    "integer": re.compile(r"[0-9][0-9,.]*+"),
}
_PIECES = re.compile(r"[^\n\t|·•]+")


def is_valid(field: GroupField, cell: str) -> bool:
    if not cell.strip("-–— ") or (field.pattern and not Pattern(field.pattern, LINES).search(cell)):
        return False
    if field.kind == "text":
        return len(cell) >= field.minimum_chars and values.has_letter(cell)
    pattern = _KIND_PATTERNS[field.kind]
    return bool(pattern.fullmatch(cell) if field.kind in ("integer", "version") else pattern.search(cell))


def find_fields(fields: Sequence[GroupField], text: str) -> dict[str, str]:
    """Return the first value of each field in the text. No part of the text is used for two fields.

    Fields with a pattern are matched first, then the more specific kinds, and plain text last.
    """
    found = dict.fromkeys((field.id for field in fields), "")
    kinds = [*_KIND_PATTERNS, "text"]
    for field in sorted(fields, key=lambda field: (not field.pattern, kinds.index(field.kind))):
        matches = (
            Pattern(field.pattern, LINES).find_all(text)
            if field.pattern
            else _KIND_PATTERNS.get(field.kind, _PIECES).finditer(text)
        )
        for match in matches:
            value = match[0].strip(" ,;:-–—")
            if value and (field.pattern or is_valid(field, value)):
                found[field.id] = value
                text = f"{text[: match.start()]}\n{text[match.end() :]}"
                break
    return found


def find_labelled(field: GroupField, text: str) -> list[str]:
    """Return the valid values that follow the field's label, on the same line or the next."""
    cells = (" ".join(markdown.strip_lead(piece).split()) for piece in re.split(r"[\n\t|]", text))
    pieces = [cell for cell in cells if cell.strip("-: ")]
    labels = "|".join(re.escape(" ".join(label.split())) for label in sorted(field.labels, key=len, reverse=True))
    labelled = re.compile(rf"(?i)(?:{labels})(?: ?[:：] ?| |$)")
    found = []
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
        if label := labelled.match(piece):
            found.append(piece[label.end() :] or following)
    return [value for value in found if is_valid(field, value)]


def find_column(labels: Sequence[str], header: list[str]) -> int | None:
    """Return the index of the first column whose heading is one of the labels, or None."""
    wanted = set(map(key, labels))
    return next((index for index, heading in enumerate(header) if heading in wanted), None)
