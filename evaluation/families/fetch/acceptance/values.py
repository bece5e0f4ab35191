"""Defines what counts as a valid price, date, name or other field of a record."""

import re
from collections.abc import Callable
from datetime import datetime

_AMOUNT = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,6}|[0-9]{1,18})(?:\.[0-9]{1,2})?"
_CODE = "(?:USD|EUR|GBP|CNY)"
USD = re.compile(rf"\$ ?{_AMOUNT}")
PRICE = re.compile(rf"(?:[$£€¥￥] ?|{_CODE} ?){_AMOUNT}|(?<![0-9.,]){_AMOUNT} ?{_CODE}")
DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
METHOD = re.compile(r"GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|TRACE|CONNECT")
TIME = re.compile(
    rf"({DATE.pattern})[T ]([0-9:]{{8}})(?:\.[0-9]+)?(?:Z| ?UTC| ?[+-][0-9:]{{5}}| ?\(UTC(?:[+-][0-9:]{{5}})?\))?"
)
REVIEWS = re.compile(r"(?i)[0-9][0-9,]{0,12} ?reviews?")

_PLACEHOLDER = re.compile(
    r"(?i)n/a|none|null|undefined|unknown|tbd|loading[.…]*|add to cart|read more|view details|description|name|title"
)
_PROSE_FIELDS = ("description", "text", "summary", "quote")


def has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def is_date(text: str, form: str) -> bool:
    try:
        datetime.strptime(text, form)
    except ValueError:
        return False
    return True


def _is_time(text: str) -> bool:
    found = TIME.fullmatch(text)
    return bool(found and is_date(f"{found[1]} {found[2]}", "%Y-%m-%d %H:%M:%S"))


_VALIDATORS: dict[str, Callable[[str], object]] = {
    "price": PRICE.fullmatch,
    "date": lambda text: DATE.fullmatch(text) and is_date(text, "%Y-%m-%d"),
    "time": _is_time,
    "magnitude": re.compile(r"[+-]?[0-9]{1,2}(?:\.[0-9]+)?").fullmatch,
    "depth": re.compile(r"(?i)-?[0-9]+(?:\.[0-9]+)? ?km").fullmatch,
    "reviews": lambda text: text.isdecimal() or REVIEWS.fullmatch(text),
    "method": METHOD.fullmatch,
    "path": re.compile(r"/\S*").fullmatch,
    "family": re.compile(r"[A-Za-z]+idae").fullmatch,
    "financing": re.compile(rf"(?i)(?:or )?[0-9]{{1,3}} ?[x×] ?(?:{PRICE.pattern})").fullmatch,
    "shipping": re.compile(r"(?i)free shipping").fullmatch,
}


def is_valid(field: str, text: str) -> bool:
    """Return whether the text is a valid value for the named field of one of the schemas in `records`."""
    if check := _VALIDATORS.get(field):
        return bool(check(text))
    is_other = text.startswith(("http://", "https://")) or PRICE.fullmatch(text) or _PLACEHOLDER.fullmatch(text)
    return len(text) >= (3 if field in _PROSE_FIELDS else 2) and has_letter(text) and not is_other
