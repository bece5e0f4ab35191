"""Finds the dates in a text, in figures or with the month's name in any language that is read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache

import regex

from evaluation.core.language.locales import list_locales
from evaluation.core.language.numerals import find_numerals
from evaluation.core.values import LETTER, normalise

NO_YEAR = 4  # stands for the year of a date that has none. It is a leap year

_HAN = "[〇零一二三四五六七八九十]"
_ORDINAL = (
    r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)"
    r"|(?:ten|eleven|twelf|(?:thir|four|fif|six|seven|eigh|nine)teen|twentie|thirtie)th"
)
_DAY = rf"(?:(?P<day>[0-9]{{1,2}})(?![0-9]|:[0-9])(?:st|nd|rd|th|er|\.?o\b|-?го)?|(?P<day>{_ORDINAL})\b)"
_YEAR = r"(?P<year>[0-9]{4})(?![0-9])"
_SHORT_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})(?![0-9]|[:.][0-9])"
_THEN_YEAR = rf"(?:(?:[.,׳]{{0,2}} ?|\.? (?:of|del?|năm) |, in ){_YEAR}|(?:[-/]|,? '){_SHORT_YEAR})"
_OTHER_DAY = r"(?P<range> ?[-/&] ?|,? (?:to|or|and|through|bis|au|al?|ou|oder|o) (?:the )?)"
_LAST_SHORT_YEAR = 68  # as POSIX reads two digits


@dataclass(frozen=True)
class WrittenDate:
    days: frozenset[date]  # those that it can mean: 3/4/2030 has two
    start: int
    end: int
    is_range: bool = False  # it names a second day, as in "3-5 June"


@cache
def _list_months() -> dict[str, int]:
    months = {"sept": 9}
    for locale in list_locales():
        for by_width in locale.months.values():
            for number, name in (*by_width["wide"].items(), *by_width["abbreviated"].items()):
                if not name[0].isdigit() and not regex.match(r"\p{Han}", name):
                    months.setdefault(normalise(name).casefold().rstrip(".׳"), number)
    return months


@cache
def _list_patterns() -> list[regex.Pattern[str]]:
    """Return the forms of a date. An earlier one wins where two overlap."""
    month = rf"(?:(?<!{LETTER})|(?<= ב))(?P<month>\L<months>)(?!{LETTER})"
    day_first = rf"(?:[0-9]{{1,2}}(?:st|nd|rd|th|\.)?{_OTHER_DAY})?{_DAY}(?:\.? ?|[-/]| (?:day )?of | de | ב){month}"
    month_first = rf"{month}(?:\.? ?|[-/]| the ){_DAY}(?:{_OTHER_DAY}[0-9]{{1,2}}(?![0-9:])(?:st|nd|rd|th)?)?"
    figure = rf"[0-9]{{1,2}}|{_HAN}{{1,3}}"
    forms = [
        rf"{_YEAR}(?P<mark>[-/.]|\. )(?P<month>[0-9]{{1,2}})(?P=mark)(?P<day>[0-9]{{1,2}})(?![0-9])",
        rf"(?:(?P<year>[0-9]{{4}}|{_HAN}{{4}}) ?[年년] ?)?(?P<month>{figure}) ?[月월] ?(?P<day>{figure})"
        rf"(?:[日号일]?(?P<range> ?[-~至到或] ?)(?:{figure}) ?[日号일]| ?[日号號일]|(?!\w))",
        rf"(?<![.-])(?P<day>[0-9]{{1,2}})(?P<mark>[-/.]|\. )(?P<month>[0-9]{{1,2}})(?P=mark){_SHORT_YEAR}",
        day_first + _THEN_YEAR,
        month_first + _THEN_YEAR,
        rf"{day_first} (?P<year>[0-9]{{2}})(?=\.?$)",
        rf"{_YEAR}[-/, ] ?{month_first}",
        r"^(?P<year>(?:19|20)[0-9]{2})(?P<month>[01][0-9])(?P<day>[0-3][0-9])(?P<compact>\.?)$",
        rf"(?P<yearless>){day_first}",
        rf"(?P<yearless>){month_first}",
    ]
    flags = regex.V1 | regex.IGNORECASE
    return [regex.compile(f"(?<![0-9]){form}", flags, months=_list_months(), ignore_unused=True) for form in forms]


def find_dates(text: str, *, compact: bool = False) -> list[WrittenDate]:
    """Return the text's dates in order. With `compact`, a text such as 20250603 is a date too."""
    dates: list[WrittenDate] = []
    for found in (found for pattern in _list_patterns() for found in pattern.finditer(text)):
        parts = found.groupdict()
        if ("compact" in parts and not compact) or ("yearless" in parts and not _is_surely_month(parts["month"])):
            continue
        is_free = all(found.end() <= each.start or each.end <= found.start() for each in dates)
        if is_free and (days := frozenset(_read_days(parts))):
            dates.append(WrittenDate(days, *found.span(), is_range=bool(parts.get("range"))))
    return sorted(dates, key=lambda each: each.start)


def read_day(text: str) -> date | None:
    """Return the day that a text names, if it names just one and gives its year."""
    found = find_dates(text, compact=True)
    days = {day for each in found for day in each.days}
    is_clear = len(days) == 1 and min(days).year != NO_YEAR and not any(each.is_range for each in found)
    return min(days) if is_clear else None


def _is_surely_month(name: str) -> bool:
    """With no year, "3 may", "5 set" and "2 ago" are no dates."""
    english = list_locales()[0].months["format"]
    is_english = name.title() in (*english["wide"].values(), *english["abbreviated"].values())
    return len(name) > 4 or not name.isascii() or (is_english and name[0].isupper())


def _read_days(parts: dict[str, str]) -> Iterator[date]:
    month = _list_months().get(parts["month"].casefold()) or _read_figure(parts["month"])
    day = _read_figure(parts["day"])
    year = _read_figure(parts["year"]) if parts.get("year") else NO_YEAR
    if len(parts.get("year") or "") == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    # Dots are written only with the day first, and nobody puts the day between the year and the month.
    is_either_way = parts.get("mark") in ("-", "/") and next(iter(parts)) == "day"
    for first, second in [(month, day), (day, month)][: 1 + is_either_way]:
        with suppress(ValueError):
            yield date(year, first, second)


def _read_figure(written: str) -> int:
    numerals = find_numerals(written, ("en", "zh"))
    return int(numerals[0].value) if numerals else 0
