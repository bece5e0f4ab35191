"""Splits text into words, and reads numbers and dates in the plain forms that parameters and task files use.

`evaluation.core.language` reads the many other forms that an answer can have.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import NamedTuple

import regex
from dateutil.parser import parse

_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+"
_SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9, "千": 10**3, "万": 10**4, "亿": 10**8}
_SCALE = r"(?:k| ?(?:thousand|million|billion))\b| ?[千万亿](?![克米瓦])"
_NUMBER = re.compile(rf"(?:(?<![a-z0-9.])|(?<=usd|eur|gbp|cny|rmb))(-?)[$€£¥]?(-?)({_DIGITS})({_SCALE})?")
_LONE_NUMBER = re.compile(rf"-?[$€£¥]?-?(?:{_DIGITS}) ?[%$€£¥]?")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![0-9])(?:[0-9]{{4}}[-/.年][0-9]{{1,2}}[-/.月][0-9]{{1,2}}|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.][0-9]{{4}}"
    rf"|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}),? [0-9]{{4}})(?![0-9])"
)

# In these scripts words are not spaced, or have their endings attached, so each character counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"  # of a script with spaces. It needs `regex.V1`
_WORD = regex.compile(
    rf"[{UNSPACED}]\p{{M}}*|(?<!{LETTER}|[0-9_.])-?(?:{_DIGITS})(?!{LETTER}|[0-9_])|\b[a-fA-F]-(?!\w)"
    rf"|[{LETTER}\p{{N}}]+[+#]*",
    regex.V1,
)
_UNSEEN = regex.compile(r"[\p{Cf}\p{Variation_Selector}\u0640\u064b-\u0652]")  # with Arabic's optional marks
_RESPELLINGS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=[0-9])(?=[¼-¾⅐-⅞])", " "),
        (r"(?<=[0-9])(?=[⁻⁰¹²³⁴-⁹])", "^"),
        (r"(?<=[0-9])º(?=\s?[CF]\b)", "°"),
        (r"№|\b[Nn][º°]", "#"),
        (r"[\u2212➖]\s?", "-"),
        (r"(?<![0-9]|^|[\s:(])[—―]|(?<=[0-9])[—―](?=\p{L})", " - "),
        (r"\p{Pd}(?<![〜゠])", "-"),
    ]
]
_PLAIN_MARKS = str.maketrans("’‘ʼ٫٬⁄٪،؛؟〜", "'''.,/%,;?~")


class Word(NamedTuple):
    text: str
    start: int
    end: int


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").split())


def normalise(text: str) -> str:
    """Return a text with ASCII digits, one kind of dash and of space, and no invisible marks. Case and lines stay."""
    if not text.isascii():
        text = regex.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0], "\ufffd")), text)
        text = _UNSEEN.sub("", text)
        for pattern, replacement in _RESPELLINGS:
            text = pattern.sub(replacement, text)
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS).replace("\u2212", "-")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def find_numbers(text: str) -> set[Decimal]:
    """Return the numbers in a text, however they are formatted: `$1,700.00` and `1.7k` are both 1700."""
    return {
        Decimal(("-" if before or after else "") + digits.replace(",", "")) * _SCALES.get(scale.strip(), 1)
        for before, after, digits, scale in _NUMBER.findall(fold(text))
    }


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
    return tuple(map(_respell, _WORD.findall(normalise(text))))


def find_words(normalised: str) -> list[Word]:
    """Return the words that `split_words` gives, with their places in a text that is already normalised."""
    return [Word(_respell(found[0]), *found.span()) for found in _WORD.finditer(normalised)]


def _respell(word: str) -> str:
    if not _LONE_NUMBER.fullmatch(word):
        return word.casefold().replace("i\u0307", "i")  # Turkish İ
    return re.sub(r"\.0+$", "", word.replace(",", "")) or "0"  # 3.10 may be a version, so it is not 3.1


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether the text has the phrase as whole words, so that `170` is not in `1700`."""
    return f" {' '.join(split_words(phrase))} " in f" {' '.join(split_words(text))} "
