"""Finds the numbers in a text: in digits with any grouping, in words, and with scales such as "million" or 万."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import pairwise
from typing import Literal

import regex
import text_to_num
from unicode_rbnf import RbnfEngine

from evaluation.core.language.locales import Names, list_locales
from evaluation.core.values import LETTER, UNSPACED, normalise

_TEXT2NUM_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl")
_IDEOGRAPHIC_LANGUAGES = ("zh", "ja")
_HAN_DIGITS = "〇零一二两兩三四五六七八九壹贰貳叁參肆伍陆陸柒捌玖"
# CLDR's compact formats start at a thousand, and lack the informal scales.
_MORE_SCALES = {
    "hundred": 100, "dozen": 12, "grand": 10**3, "mn": 10**6, "mln": 10**6, "mill": 10**6, "bn": 10**9, "Md": 10**9,
    "tn": 10**12, "lac": 10**5, "lacs": 10**5, "lakhs": 10**5, "crores": 10**7, "cr": 10**7, "Tsd": 10**3,
    "thousands": 10**3, "millions": 10**6, "billions": 10**9, "тысячу": 10**3, "yüz": 100, "सौ": 100, "हजार": 10**3,
    "trăm": 100, "ratus": 100, "ร้อย": 100, "مائة": 100, "مئة": 100, "מאות": 100, "십": 10, "백": 100,
    **{name: int(unicodedata.numeric(name)) for name in "十拾百佰千仟"},
}  # fmt: skip
# These words only start as a number does: 5千米 is 5 km, 百分之五 is 5%, and 零下 is "below zero".
_NO_NUMBER = regex.compile(r"千[克米瓦卡]|百分[之比]|兆字节|零[下售]|一[共般些样定]")
_PARTS = {
    "half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10,
    "hundredth": 100, "thousandth": 10**3, "millionth": 10**6,
}  # fmt: skip

_DIGITS = regex.compile(
    r"""(?<![0-9])(?:
        (?P<whole>[1-9][0-9]{0,2}(?P<group>[,' _])[0-9]{3}(?:(?P=group)[0-9]{3})*|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})
            (?![0-9]|(?<=\ [0-9]{3})-\p{L})(?:(?!(?P=group))[.,](?P<part>[0-9]+))?
      | (?P<whole>[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,})(?![0-9])(?:,(?P<part>[0-9]+))?
      | (?P<whole>[1-9][0-9]{0,2}\.[0-9]{3}),(?P<part>[0-9]+)
      | (?<![0-9],)(?P<whole>[0-9]+),(?P<part>[0-9]+)(?![0-9]|[.,][0-9])
      | (?P<whole>[0-9]+)(?:\.(?P<part>[0-9]+))?
      | (?<![\w.])\.(?P<part>[0-9]+)
    )(?:(?:[eE]|\ ?[x×*]\ ?10\^)(?P<exponent>[-+]?[0-9]{1,2})(?![0-9a-zA-Z]))?(?:\^(?P<power>-?[0-9]{1,2}))?""",
    regex.VERBOSE,
)
_HAN = regex.compile(rf"(?P<whole>[{_HAN_DIGITS}]+)?[点點](?P<part>[{_HAN_DIGITS}]+)|(?P<whole>[{_HAN_DIGITS}]+)")
_TOKEN = regex.compile(r"[\p{L}\p{M}]+|\S|\n")
_START = regex.compile(rf"(?<!{LETTER})\p{{L}}|[{UNSPACED}]", regex.V1)
_KOREAN_START = regex.compile(r"(?<=(?<!\p{Hangul})[일이삼사오육칠팔구십백천만억]*)")
_KOREAN_END = regex.compile(r"[일이삼사오육칠팔구십백천만억]*(?:$|\W|[개명원]|입니다|이다)")
_LINK = regex.compile(r"[ -]?|,? (?:and|a|y|e|et|und|و) ?", regex.IGNORECASE)
_AND_A_HALF = regex.compile(r"[ -]and[ -]a[ -]half\b", regex.IGNORECASE)
_HALF = regex.compile(r"\bhalf(?: an?\b)?", regex.IGNORECASE)
_PART = regex.compile(rf"[ -]({'|'.join(_PARTS)})s?\b(?![ -](?!of\b)\w)")
_MOST_DIGITS = 40


@dataclass(frozen=True)
class Numeral:
    value: Decimal
    start: int
    end: int
    form: Literal["digits", "words", "ordinal", "scale"]


class _Token(text_to_num.Token):
    def __init__(self, found: regex.Match[str]) -> None:
        self.found = found

    def text(self) -> str:
        return self.found[0].lower()

    def not_a_number_part(self) -> bool:
        """Leave scales to `_combine`, which also joins them to digits. The letter o is no zero in writing."""
        return self.text() in ("o", "oh") or _list_scales().read(self.found[0], 0) is not None


def find_numerals(text: str, languages: Sequence[str]) -> list[Numeral]:
    """Return the text's numbers in order, without their signs. Words are read only in these languages."""
    found = [*_find_digits(text), *_find_halves(text)]
    for language in languages:
        found += _find_words(text, language)
    pieces: list[Numeral] = []
    for piece in sorted([*found, *_find_scales(text)], key=lambda each: (each.start, -each.end)):
        if (not pieces or piece.start >= pieces[-1].end) and not _NO_NUMBER.match(text, piece.start):
            pieces.append(piece)
    groups: list[list[Numeral]] = []
    for piece in pieces:
        if groups and _continues(text, groups[-1], piece):
            groups[-1].append(piece)
        elif piece.form != "scale" or _stands_alone(text, piece, languages):
            groups.append([piece])
    return [_divide(text, _combine(text, group, languages)) for group in groups]


def _find_digits(text: str) -> Iterator[Numeral]:
    for found in _DIGITS.finditer(text):
        whole = regex.sub("[^0-9]", "", found["whole"] or "0")
        value = Decimal(f"{whole}.{found['part'] or 0}e{found['exponent'] or 0}")
        if found["power"] and value and len(found[0]) < _MOST_DIGITS:
            value **= int(found["power"])
        yield Numeral(value, *found.span(), "digits")


def _find_halves(text: str) -> Iterator[Numeral]:
    return (Numeral(Decimal("0.5"), *found.span(), "words") for found in _HALF.finditer(text))


def _find_words(text: str, language: str) -> Iterator[Numeral]:
    if language in _TEXT2NUM_LANGUAGES:
        tokens = [_Token(found) for found in _TOKEN.finditer(text)]
        for each in text_to_num.find_numbers(tokens, language, 0):
            span = (tokens[each.start].found.start(), tokens[each.end - 1].found.end())
            yield Numeral(Decimal(str(each.value)), *span, "ordinal" if each.is_ordinal else "words")
    elif language in _IDEOGRAPHIC_LANGUAGES:
        for found in _HAN.finditer(text):
            whole, part = (read_han_digits(found[name] or "〇") for name in ("whole", "part"))
            yield Numeral(Decimal(f"{whole}.{part}"), *found.span(), "words")
    else:
        for start in _START.finditer(text):
            read = _list_words(language).read(text, start.start())
            if read and (language != "ko" or _is_korean_number(text, start.start(), read[1])):
                yield Numeral(Decimal(read[0]), start.start(), read[1], "words")


def read_han_digits(written: str) -> str:
    """Return Han digits as ASCII ones, one for one."""
    return "".join(str(int(unicodedata.numeric(digit, 2))) for digit in written)  # Unicode 14 has no value for 两


def _is_korean_number(text: str, start: int, end: int) -> bool:
    """Most Korean digits are also particles, and syllables of other words."""
    return bool(_KOREAN_START.match(text, start) and _KOREAN_END.match(text, end))


@cache
def _list_words(language: str) -> Names[int]:
    """Return how CLDR spells the numbers up to 99, and the hundreds that are one word."""
    engine = RbnfEngine.for_language(language)
    numbers = (*range(100), *range(100, 1000, 100))
    spelt = ((word, number) for number in numbers for word in engine.format_number(number).text_by_ruleset.values())
    return Names((word, number) for word, number in spelt if word not in _MORE_SCALES)


@cache
def _list_scales() -> Names[int]:
    """Return the scales' names. A Latin name of one or two letters could be a unit, so `quantities` reads those."""
    entries = list(_MORE_SCALES.items())
    for locale in list_locales():
        for by_plural in locale.compact_decimal_formats.values():
            for size, pattern in (item for by_size in by_plural.values() for item in by_size.items()):
                name = normalise(pattern.pattern).replace("'", "").strip("0 ")
                may_be_unit = regex.fullmatch(r"[A-Za-z]{0,2}\.?", name)
                if pattern.pattern.count("0") == 1 and not may_be_unit:
                    entries.append((name, int(size)))
    return Names(entries)


def _find_scales(text: str) -> Iterator[Numeral]:
    for found in _START.finditer(text):
        if read := _list_scales().read(text, found.start()):
            yield Numeral(Decimal(read[0]), found.start(), read[1], "scale")


def _stands_alone(text: str, scale: Numeral, languages: Sequence[str]) -> bool:
    """Return whether a scale with no number before it is one itself, as in "a million", "mille" and 十二."""
    name = text[scale.start : scale.end].lower()
    if name in ("hundred", "dozen", "thousand", "million", "billion", "trillion", "lakh", "crore"):
        return True
    if name in ("mil", "mille", "tausend", "duizend"):
        return len(languages) > 1
    return not name.isascii() and ("ko" not in languages or _is_korean_number(text, scale.start, scale.end))


def _continues(text: str, group: Sequence[Numeral], piece: Numeral) -> bool:
    """Return whether a piece belongs to the number before it, as in "2 million", "hundred and five" and 1万2千."""
    last = group[-1]
    gap = text[last.end : piece.start]
    if piece.form == "scale":
        return last.form != "ordinal" and gap in ("", " ", "-")
    if piece.value == Decimal("0.5") and _AND_A_HALF.match(text, last.end):
        return True
    if not _LINK.fullmatch(gap) or last.form in ("digits", "ordinal"):
        return False
    if last.form == "scale":
        return piece.value < last.value and (piece.form != "digits" or gap in ("", " "))
    return piece.form == "words" and last.value % 100 == 0 and piece.value < min(last.value, Decimal(100))


def _combine(text: str, group: Sequence[Numeral], languages: Sequence[str]) -> Numeral:
    """Add up a number's pieces. A scale multiplies all the smaller pieces before it."""
    terms: list[tuple[Decimal, Decimal]] = []  # each with the largest scale in it
    for piece in group:
        if piece.form != "scale":
            terms.append((piece.value, Decimal(1)))
            continue
        smaller = [value for value, scale in terms if scale <= piece.value]
        terms = [term for term in terms if term[1] > piece.value]
        terms.append((sum(smaller, Decimal(not smaller)) * piece.value, piece.value))
    for before, last in list(pairwise(group))[-1:]:
        is_short = regex.fullmatch(rf"[百千万萬][1-9{_HAN_DIGITS}]", text[before.start : last.end])
        if is_short and "ja" not in languages:  # Chinese 一万五 is 15,000
            terms[-1] = (last.value * before.value / 10, Decimal(1))
    forms = {piece.form for piece in group}
    form: Literal["digits", "words", "ordinal"] = "digits" if "digits" in forms else "words"
    total = sum((value for value, _ in terms), Decimal()) if len(terms) > 1 else terms[0][0]
    return Numeral(total, group[0].start, group[-1].end, "ordinal" if "ordinal" in forms else form)


def _divide(text: str, numeral: Numeral) -> Numeral:
    part = _PART.match(text, numeral.end)
    if part and numeral.form != "ordinal" and 1 <= numeral.value < _PARTS[part[1]]:
        return replace(numeral, value=numeral.value / _PARTS[part[1]], end=part.end())
    return numeral
