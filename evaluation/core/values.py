"""Reads numbers, dates and phrases from what agents and pages write."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from decimal import Decimal

from dateutil.parser import parse

_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+"
_SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9, "千": 10**3, "万": 10**4, "亿": 10**8}
_SCALE = r"(?:k| ?(?:thousand|million|billion))\b| ?[千万亿](?![克米瓦])"
_NUMBER = re.compile(rf"(?:(?<![a-z0-9.])|(?<=usd|eur|gbp|cny|rmb))(-?)[$€£¥]?(-?)({_DIGITS})({_SCALE})?")
_LONE_NUMBER = re.compile(rf"-?[$€£¥]?-?(?:{_DIGITS}) ?[%$€£¥]?")
_SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![0-9])(?:[0-9]{{4}}[-/.年][0-9]{{1,2}}[-/.月][0-9]{{1,2}}|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.][0-9]{{4}}"
    rf"|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}),? [0-9]{{4}})(?![0-9])"
)

# Chinese and Japanese have no spaces, so each of their characters is a word.
_IDEOGRAPH = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"[{_IDEOGRAPH}]|(?<![\w.])-?(?:{_DIGITS})(?![^\W{_IDEOGRAPH}])|\b[a-f]-(?!\w)|[^\W_{_IDEOGRAPH}]+[+#]*"
)


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").split())


def find_numbers(text: str) -> set[Decimal]:
    """Return the numbers in a text, however they are formatted: `$1,700.00` and `1.7k` are both 1700."""
    return {
        Decimal(("-" if before or after else "") + digits.replace(",", "")) * _SCALES.get(scale.strip(), 1)
        for before, after, digits, scale in _NUMBER.findall(fold(text))
    }


def find_number_words(text: str) -> set[Decimal]:
    return {Decimal(_SMALL_NUMBERS.index(word)) for word in split_words(text) if word in _SMALL_NUMBERS}


def read_value(text: str) -> Decimal | str:
    """Normalise a parameter's value, so that two spellings of it are equal.

    02134 stays text because it is a code, and 100,200 because it is a list.
    """
    text = fold(text)
    is_number = _LONE_NUMBER.fullmatch(text) and not re.fullmatch(r"0[0-9]+|[0-9]+(?:,[0-9]+)+", text)
    return find_numbers(text).pop() if is_number else text


def find_dates(text: str) -> list[set[date]]:
    """Return, for each date in the text, the days that it can mean: 3/4/2030 has two."""
    found = []
    for written in _DATE.findall(fold(text)):
        readings = set()
        for day_first in (False, not written[:4].isdecimal()):
            with suppress(ValueError, OverflowError):
                readings.add(parse(re.sub("[年月]", "-", written), dayfirst=day_first).date())
        if readings:
            found.append(readings)
    return found


def split_words(text: str) -> tuple[str, ...]:
    """Return a text's words without case or punctuation, and with one spelling for each number."""
    return tuple(_respell(word) for word in _WORD.findall(fold(text)))


def _respell(word: str) -> str:
    if not _LONE_NUMBER.fullmatch(word):
        return word
    return re.sub(r"\.0+$", "", word.replace(",", "")) or "0"  # 3.10 may be a version, so it is not 3.1


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether the text has the phrase as whole words, so that `170` is not in `1700`."""
    return f" {' '.join(split_words(phrase))} " in f" {' '.join(split_words(text))} "
