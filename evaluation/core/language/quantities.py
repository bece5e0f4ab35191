"""Finds the quantities in a text: its numbers with their signs, fractions and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

import regex

from evaluation.core.language.dates import find_dates
from evaluation.core.language.locales import LANGUAGES, guess_languages
from evaluation.core.language.numerals import Numeral, find_numerals
from evaluation.core.language.units import CENT, NO_UNIT, Unit, convert, list_kinds, list_units
from evaluation.core.values import LETTER

_FLAGS = regex.V1 | regex.IGNORECASE
_LETTER_SCALES = {"k": 10**3, "K": 10**3, "m": 10**6, "M": 10**6, "MM": 10**6, "b": 10**9, "B": 10**9, "T": 10**12}
_LETTER_SCALE = regex.compile(
    rf"(?P<name>MM|[kKmMbBTL])(?!{LETTER}|[0-9/])| (?P<name>[kKMB])(?!{LETTER}|[0-9/])", regex.V1
)
_MONEY_SCALE = regex.compile(rf" ?(?P<name>MM|[kKmMbBTL])(?!{LETTER}|[0-9])", regex.V1)
# Numbers in these are no amounts: a link, an e-mail address, a time of day, a version with two dots.
_NO_AMOUNT = regex.compile(
    r"\b(?:https?://|www\.)[^\s)\]]+|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+"
    r"|(?<![0-9])[0-9]{1,2}(?::[0-9]{2}){1,2}(?![0-9])"
    r"|(?<![0-9.])(?![0-9]{1,3}(?:\.[0-9]{3})+(?![0-9]))[0-9]+(?:\.[0-9]+){2,}",
    _FLAGS,
)
_IN_NAME = regex.compile(rf"(?<={LETTER}[-_]?|[0-9]_)", regex.V1)  # as in PS4 and GPT-4
_SIGN = regex.compile(
    rf"(?r)(?:(?<!{LETTER}|[0-9%\p{{Sc}}\-])-|\b(?:minus|negative|moins|menos|meno|минус|eksi|سالب) "
    r"|(?:[负負]|零下|マイナス|마이너스|영하) ?)",
    _FLAGS,
)
_DASH = regex.compile("(?r)-")
# Accounts write a debit as ($5.00) or 5.00-.
_OPENS_DEBIT = regex.compile(r"(?<=(?:^|\bis |\bwas |: )\()")
_CLOSES_DEBIT = regex.compile(r"(?<=[.,][0-9]{2})-\.?$")
_BELOW_ZERO = regex.compile(r" below (?:zero|0)\b", _FLAGS)
_PREFIX = regex.compile(
    rf"(?r)(?<!{LETTER})(?P<name>[A-Z]{{0,3}}\p{{Sc}}|(?i:usd|eur|gbp|rs|rp|fr|kr)|[A-Z]{{3}})\.? ?", regex.V1
)
_PERCENT_PREFIX = regex.compile(r"(?r)百分之|(?<![0-9] ?)%")
_GAP = regex.compile(r"(?:\.? (?:de |d')|\.? |-|[个個])?")
_PER = regex.compile(r" ?/ ?| (?:per|an?|pro|par|por|al) ")
_CODE = regex.compile(r" \(([A-Z]{3})\)")
_TIMES_NUMBER = regex.compile(r"x[0-9]")  # a size, as in 1280x720
_ORDINAL = regex.compile(r"(?:st|nd|rd|th|er|e|ème|o|a)\b")
_WORD_NOT_UNIT = regex.compile(r"(?i)(?:in|a|all|top|try|second|bar|as|am|dies|ore) \p{L}")
_JUST_WORDS = regex.compile(r"(?i)\W*+(?:(?!(?:the|is|are|it|i|not?|of|a)\b)[\p{L}\p{M}]++\W*+){1,16}")
_OUT_OF = regex.compile(r" ?/ ?| (?:out )?of (?:the |a possible )?| (?:von|sur|de|su|из) ", _FLAGS)
_TIMES = {"once": 1, "twice": 2, "thrice": 3}
_RATING_SCALES = (5, 10, 100)
# Prices in these are usually written 1.299,00.
_DECIMAL_COMMA_CURRENCIES = frozenset(["EUR", "BRL", "SEK", "NOK", "DKK", "PLN", "CZK", "TRY", "IDR", "VND"])
_DECIMAL_COMMA_LANGUAGES = frozenset(["de", "es", "pt", "it", "nl", "tr", "id", "vi", "el"])


class Reading(NamedTuple):
    value: Decimal
    unit: Unit = NO_UNIT


@dataclass(frozen=True)
class Quantity:
    readings: tuple[Reading, ...]  # what it can mean, the likeliest first: "5m" is 5 million, or 5 metres
    start: int
    end: int
    form: str  # as a `Numeral` has it, or "code" for the number in ORD-1234
    is_millions_or_metres: bool = False  # in that order
    per: Unit = NO_UNIT  # as in "$5 a month"

    @property
    def value(self) -> Decimal:
        return self.readings[0].value

    @property
    def kinds(self) -> set[str]:
        return {kind for reading in self.readings for kind in list_kinds(reading.unit)}


def find_quantities(text: str, context: str = "") -> list[Quantity]:
    """Return the text's quantities, but none in a date, a link or a name. `context` helps to tell its language."""
    languages = guess_languages(f"{text}\n{context}")
    if (times := _TIMES.get(text.strip(" .!").lower())) and languages == ("en",):
        return [Quantity((Reading(Decimal(times)),), 0, len(text), "words")]
    found = _find(text, languages)
    if _is_whole(text, found) or not _JUST_WORDS.fullmatch(text):
        return found
    # "zweiundzwanzig" has no other sign of its language.
    others = (_find(text, (*languages, language)) for language in LANGUAGES[1:] if language not in languages)
    return next((each for each in others if _is_whole(text, each) and each[0].form == "words"), found)


def _is_whole(text: str, found: Sequence[Quantity]) -> bool:
    return len(found) == 1 and not regex.search(r"\w", text[: found[0].start] + text[found[0].end :])


def _find(text: str, languages: Sequence[str]) -> list[Quantity]:
    skipped = [found.span() for found in _NO_AMOUNT.finditer(text)]
    skipped += [(each.start, each.end) for each in find_dates(text)]
    found: list[Quantity] = []
    for numeral in find_numerals(text, languages):
        floor = found[-1].end if found else 0
        if numeral.start < floor or any(start <= numeral.start < end for start, end in skipped):
            continue
        if quantity := _read(text, numeral, floor, languages):
            joined = _join(text, found[-1], quantity) if found else None
            found[len(found) - bool(joined) :] = [joined or quantity]
    return [*_add_fractions(text, found)] if found else []


def _read(text: str, numeral: Numeral, floor: int, languages: Sequence[str]) -> Quantity | None:
    """Return a numeral with what stands around it, back to `floor`. Return None if it is part of a name."""
    start, is_negative, prefix = _read_before(text, numeral.start, floor)
    end, form, values = numeral.end, str(numeral.form), [numeral.value]
    follows_quantity = floor and start <= floor + 1  # as in 5km-6km
    if form == "digits" and start == numeral.start and not follows_quantity and _IN_NAME.match(text, start):
        is_code = text[start - 1] == "-" and text[start : start + 3].isdigit()
        return Quantity((Reading(numeral.value),), start, end, "code") if is_code else None
    if form == "digits" and (ending := _ORDINAL.match(text, end)):
        end, form = ending.end(), "ordinal"
    letter = (_MONEY_SCALE if prefix else _LETTER_SCALE).match(text, end) if form == "digits" else None
    scale = _find_letter_scale(letter["name"], prefix) if letter else None
    if letter and scale:
        end = letter.end()
    suffix, end = _read_unit(text, end) or (NO_UNIT, end)
    unit = prefix & suffix or prefix or suffix
    if code := _CODE.match(text, end):
        unit = unit & {code[1]} or unit
    if _TIMES_NUMBER.match(text, end):
        return None
    if below := _BELOW_ZERO.match(text, end):
        is_negative, end = True, below.end()
    is_bracketed = prefix and _OPENS_DEBIT.match(text, start) and text.startswith(")", end)
    is_negative = is_negative or bool(is_bracketed or _CLOSES_DEBIT.match(text, end))
    has_decimal_comma = (unit and unit <= _DECIMAL_COMMA_CURRENCIES) or _DECIMAL_COMMA_LANGUAGES.intersection(languages)
    written = text[numeral.start : numeral.end]
    if has_decimal_comma and regex.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", written):
        values = [Decimal(regex.sub("[.,]", mark, written)) for mark in ("", ".")]
    values = [-value if is_negative else value for value in values]
    readings = [Reading(value * scale if scale else value, unit) for value in values]
    if unit == {CENT}:
        readings.append(Reading(values[0] / 100, frozenset(["USD", "EUR", "GBP"])))
    if letter and letter["name"] == "m" and not unit:
        metres = Reading(values[0], frozenset(["meter"]))
        return Quantity((readings[0], metres), start, end, form, is_millions_or_metres=True)
    rate = _PER.match(text, end) if unit else None
    per, per_end = (rate and list_units().read(text, rate.end())) or (NO_UNIT, end)
    return Quantity(tuple(readings), start, per_end, form, per=per)


def _find_letter_scale(letter: str, currency: Unit) -> int | None:
    return 10**5 if letter == "L" and "INR" in currency else _LETTER_SCALES.get(letter)


def _read_before(text: str, start: int, floor: int) -> tuple[int, bool, Unit]:
    """Read the sign and the currency before a number, in either order. Return their start, the sign and the unit."""
    unit = NO_UNIT
    sign = _SIGN.match(text, floor, start)
    if sign is None and (dash := _DASH.match(text, floor, start)):  # as in $-5 and CHF-5
        prefix = _PREFIX.match(text, floor, dash.start())
        sign = dash if prefix and _read_currency(prefix["name"]) else None
    start = sign.start() if sign else start
    if prefix := _PERCENT_PREFIX.match(text, floor, start):
        unit, start = frozenset(["percent"]), prefix.start()
    elif (prefix := _PREFIX.match(text, floor, start)) and (unit := _read_currency(prefix["name"])):
        start = prefix.start()
    if unit and not sign and (sign := _SIGN.match(text, floor, start)):
        start = sign.start()
    return start, sign is not None, unit


def _read_currency(name: str) -> Unit:
    unit, end = list_units().read(name, 0) or (NO_UNIT, 0)
    if end == len(name) and list_kinds(unit) == {"money"}:
        return unit
    return NO_UNIT if name.isalpha() else frozenset([name])


def _read_unit(text: str, end: int) -> tuple[Unit, int] | None:
    gap = _GAP.match(text, end)
    for start in dict.fromkeys([end, gap.end() if gap else end]):
        is_sentence_end = text.startswith(". ", end) and not regex.match(r"\p{Sc}", text[start:])
        if (start > end and _WORD_NOT_UNIT.match(text, start)) or is_sentence_end:
            continue
        read = list_units().read(text, start)
        if read is None and regex.match(r"\p{Sc}", text[start:]):
            read = (frozenset([text[start]]), start + 1)
        if read and _is_unit(text, start, *read):
            return read
    return None


def _is_unit(text: str, start: int, unit: Unit, end: int) -> bool:
    """Tell a unit from a closing quote, from the currency of the next number, and from a word that spells a code."""
    name = text[start:end]
    if name in ('"', "'"):
        return text.count(name, 0, start) % 2 == 0 and not text[end : end + 1].isalpha()
    if list_kinds(unit) == {"money"}:
        is_word = (
            unit == {name.upper()} and not name.isupper() and name.upper() not in ("USD", "EUR", "GBP", "CAD", "CHF")
        )
        return not is_word and not (text[start - 1] == " " and text[end : end + 1].isdigit())
    return True


def _join(text: str, first: Quantity, second: Quantity) -> Quantity | None:
    """Return two neighbours as one if they are a fraction, a score, or a sum such as "1 h 30 min"."""
    gap = text[first.end : second.start]
    (value, unit), (other, other_unit) = first.readings[-1], second.readings[-1]
    if _OUT_OF.fullmatch(gap) and other > 0 and (not unit or "/" not in gap):
        is_score = value <= other and ("/" not in gap or other in _RATING_SCALES)
        if "/" not in gap and not is_score:
            return None
        readings = [
            *(first.readings if is_score else ()),
            *([Reading(value / other, other_unit)] if "/" in gap else []),
        ]
        return replace(first, readings=tuple(readings), end=second.end)
    if not unit or unit & second.readings[0].unit or gap not in ("", " ", ", ", " and "):
        return None
    if CENT in second.readings[0].unit and "money" in list_kinds(unit):
        return replace(first, readings=(Reading(value + other, unit),), end=second.end)
    is_cents = gap in ("", " ") and regex.fullmatch(r"[0-9]{2}\.?", text[second.start :]) and _is_integer(value)
    if is_cents and list_kinds(unit) == {"money"} and not text[first.end - 1].isdigit():  # as in 49€99
        return replace(first, readings=(Reading(value + other / 100, unit),), end=second.end)
    if "duration" in list_kinds(unit) and second.is_millions_or_metres:  # as in 1h 30m
        other_unit = frozenset(["minute"])
    size = next(convert(Decimal(1), unit, other_unit), 0) if list_kinds(unit) <= {"duration", "length", "mass"} else 0
    if size > 1 and size > other and _is_integer(size):
        readings = [Reading(value + other / size, unit), Reading(value * size + other, other_unit)]
        return replace(first, readings=tuple(readings), end=second.end)
    return None


def _is_integer(value: Decimal | int) -> bool:
    return value == Decimal(value).to_integral_value()  # `%` raises on a number of over 28 digits


def _add_fractions(text: str, quantities: Sequence[Quantity]) -> Iterator[Quantity]:
    """Yield the quantities, with a whole number and its fraction as one, as in "1 1/2"."""
    last = quantities[0]
    for each in quantities[1:]:
        part, unit = each.readings[-1]
        is_fraction = "/" in text[each.start : each.end] and 0 < part < 1
        if is_fraction and text[last.end : each.start] == " " and not last.kinds and _is_integer(last.value):
            last = replace(last, readings=(Reading(last.value + part.copy_sign(last.value), unit),), end=each.end)
        else:
            yield last
            last = each
    yield last
