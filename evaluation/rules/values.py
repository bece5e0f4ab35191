"""Reading numbers, dates and phrases out of what agents and pages write."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from decimal import Decimal

from dateutil.parser import parse

_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+"
_NUMBER = re.compile(rf"(?<![A-Za-z0-9.])(-?)[$€£¥]?(-?)({_DIGITS})")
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
_WORD = re.compile(rf"[{_IDEOGRAPH}]|(?<![\w.])-?(?:{_DIGITS})(?![^\W{_IDEOGRAPH}])|[^\W_{_IDEOGRAPH}]+[+#]*")


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").split())


def find_numbers(text: str) -> set[Decimal]:
    """Each number, however it is dressed: `$1,700.00` is 1700."""
    text = fold(text)
    found = {
        Decimal(("-" if before or after else "") + digits.replace(",", ""))
        for before, after, digits in _NUMBER.findall(text)
    }
    if not found and (word := text.strip(".!")) in _SMALL_NUMBERS:
        return {Decimal(_SMALL_NUMBERS.index(word))}
    return found


def read_value(text: str) -> Decimal | str:
    """A parameter's value, in the form in which two spellings of it are equal."""
    text = fold(text)
    return find_numbers(text).pop() if _LONE_NUMBER.fullmatch(text) else text


def find_dates(text: str) -> list[set[date]]:
    """For each date in the text, the days that it can mean: 3/4/2030 has two."""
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
    """Without case or punctuation, and with one spelling for each number."""
    return tuple(_respell(word) for word in _WORD.findall(fold(text)))


def _respell(word: str) -> str:
    if not _LONE_NUMBER.fullmatch(word):
        return word
    word = word.replace(",", "")
    return (word.rstrip("0").rstrip(".") or "0") if "." in word else word


def contains_phrase(text: str, phrase: str) -> bool:
    """As whole words, so that `170` is not in `1700`."""
    return f" {' '.join(split_words(phrase))} " in f" {' '.join(split_words(text))} "
