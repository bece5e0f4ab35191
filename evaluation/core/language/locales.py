"""Lists the languages that are read, and tells which of them a text may be in."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Generic, TypeVar

import regex
from babel import Locale

from evaluation.core.values import LETTER, normalise

# Letters or common words that English lacks. They keep Spanish "once" and French "cent" out of English answers.
_SIGNS = {
    "de": r"\b(?:der|das|und|ist|sind|es|gibt|wie|viele?|kostet|nicht|eine)\b",
    "fr": r"\b(?:le|les|est|sont|il|une|combien|quel(?:le)?|coûte|pas|ce)\b",
    "es": r"\b(?:el|es|hay|son|cuánt[oa]s?|cuál|cuesta|tiene)\b|¿",
    "pt": r"\b(?:é|são|há|não|quant[oa]s?|qual|custa|tem|existem)\b",
    "it": r"\b(?:è|sono|il|gli|quant[ieo]|qual|costa|ci)\b",
    "nl": r"\b(?:het|een|zijn|er|hoeveel|kost|niet)\b",
    "sv": r"\b(?:är|det|finns|många|kostar|inte)\b",
    "pl": r"\b(?:jest|ile|kosztuje)\b|[łąęż]",
    "tr": r"\b(?:kaç|tane|adet|var|fiyat)\b|[ğış]",
    "id": r"\b(?:ada|adalah|berapa|harganya|yang|tidak)\b",
    "vi": r"\b(?:có|là)\b|[ăđơưạ-ỹ]",
    "ru": r"\p{Cyrillic}",
    "uk": r"\p{Cyrillic}",
    "el": r"\p{Greek}{2}",
    "ar": r"\p{Arabic}",
    "fa": r"\p{Arabic}",
    "he": r"\p{Hebrew}",
    "hi": r"\p{Devanagari}",
    "th": r"\p{Thai}",
    "ko": r"\p{Hangul}",
    "zh": r"\p{Han}",
    "ja": r"[\p{Hiragana}\p{Katakana}]",
}
_PATTERNS = {language: regex.compile(signs, regex.IGNORECASE) for language, signs in _SIGNS.items()}
LANGUAGES = ("en", *_SIGNS)

_SPACED_WORD = regex.compile(rf"{LETTER}{{2}}|{LETTER}[0-9]", regex.V1)
Meaning = TypeVar("Meaning")


def guess_languages(text: str) -> tuple[str, ...]:
    """Return English, and each other language of which the text has a sign."""
    return ("en", *(language for language, signs in _PATTERNS.items() if signs.search(text)))


@cache
def list_locales() -> list[Locale]:
    """Return the locales whose names are read, English first."""
    return [Locale.parse(name) for name in ("en", "en_GB", "en_IN", *_SIGNS, "zh_Hant")]


class Names(Generic[Meaning]):
    """Finds the longest known name at a place in a text. The first meaning that a name is given stays."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self._exact: dict[str, Meaning] = {}
        self._caseless: dict[str, Meaning] = {}
        for written, meaning in entries:
            name = normalise(written).removesuffix(".")
            self._exact.setdefault(name, self._caseless.get(name.lower(), meaning) if len(name) > 3 else meaning)
            self._caseless.setdefault(name.lower(), meaning)
        self._longest = max(map(len, self._exact))

    def read(self, text: str, start: int) -> tuple[Meaning, int] | None:
        """Return the meaning and the end of the name that starts here, unless it is only the start of a word."""
        for end in range(min(start + self._longest, len(text)), start, -1):
            name = text[start:end]
            names: Mapping[str, Meaning] = self._exact if name in self._exact else self._caseless
            key = name if names is self._exact else name.lower()
            if key in names and not _SPACED_WORD.match(text, end - 1):
                return names[key], end
        return None
