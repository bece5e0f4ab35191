"""Checks the rules that look for given text: markers, facts, forbidden phrases, anchors and counted patterns."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import regex

from evaluation.core.errors import count_of, printable
from evaluation.families.fetch.acceptance import documents, markdown, markup
from evaluation.families.fetch.acceptance.deadline import check_time
from evaluation.families.fetch.acceptance.findings import Finding, quote
from evaluation.families.fetch.acceptance.normalise import INVISIBLE, compose, normalise, normalise_needle
from evaluation.families.fetch.acceptance.patterns import Pattern
from evaluation.families.fetch.acceptance.response import Answer
from evaluation.families.fetch.acceptance.schema import CountedPattern, Fact

_CURRENCIES = "$£€¥"
_BEFORE_NUMBER = re.compile(r"[\d.+-]\Z")
_BEFORE_PRICE = re.compile(r"(?:[\d.+-]|[+-] )\Z")
_AFTER_NUMBER = re.compile(r"\.?\d")
_WORD_EDGE = re.compile(r"[a-z0-9_]")
_LETTER_RUN = re.compile(r"[A-Za-z\u00c0-\u024f]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LINE_NUMBER = re.compile(r"(?m)^[ \t]*+[0-9]{2,4}+(?![0-9])")


def find_occurrences(needle: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of every occurrence of `needle`, including those that overlap."""
    check_time()
    start = text.find(needle) if needle else -1
    while start >= 0:
        yield start, start + len(needle)
        start = text.find(needle, start + 1)


def has_number_boundaries(text: str, start: int, end: int) -> bool:
    """Return whether a match is not part of a longer number. For example, 51.77 is not in 151.77 or 51.775."""
    before = _BEFORE_PRICE if text[start] in _CURRENCIES else _BEFORE_NUMBER if text[start].isdigit() else None
    continues = text[end - 1].isdigit() and _AFTER_NUMBER.match(text, end)
    return not continues and not (before and before.search(text[max(start - 2, 0) : start]))


def matches_fact(needle: str, normal: str) -> bool:
    return any(has_number_boundaries(normal, *span) for span in find_occurrences(normalise_needle(needle), normal))


def _has_word_boundaries(text: str, start: int, end: int) -> bool:
    """Return whether a match is not part of a longer ASCII word."""
    edges = ((text[start], text[max(start - 1, 0) : start]), (text[end - 1], text[end : end + 1]))
    return not any(own.isascii() and own.isalnum() and _WORD_EDGE.match(beside) for own, beside in edges)


def _quote_alternatives(texts: Sequence[str]) -> str:
    return f"one of {quote(*texts)}" if len(texts) > 1 else quote(*texts)


def check_fact(kind: str, fact: Fact, matches: Callable[[str], bool], where: str = "") -> Finding:
    found = next(filter(matches, fact.alternatives), None)
    label = f"Has {_quote_alternatives(fact.alternatives)}{where}"
    detail = "Missing." if found is None else f"Found {quote(found)}." if len(fact.alternatives) > 1 else ""
    return Finding(kind, label, found is not None, detail, fact.id, [found] if found else [])


def check_markers(markers: Sequence[str], answer: Answer) -> Finding:
    found = [marker for marker in markers if any(find_occurrences(normalise_needle(marker), answer.normal))]
    detail = f"Found {quote(*found)}." if found else "Missing."
    return Finding("marker", f"Has {_quote_alternatives(markers)}", bool(found), detail, quotes=found)


def check_forbidden(phrases: Sequence[str], answer: Answer) -> Finding:
    text = answer.titled_normal
    found = [
        phrase
        for phrase in phrases
        if any(_has_word_boundaries(text, *span) for span in find_occurrences(normalise_needle(phrase), text))
    ]
    detail = f"Found {quote(*found)}." if found else f"None of {', '.join(map(quote, phrases))}."
    return Finding("forbidden", "Has no forbidden text", not found, detail, quotes=found)


class AnchorText:
    """Holds a text in which a contract's anchors are searched for. An anchor of only letters must be a whole word."""

    def __init__(self, text: str, anchors: Sequence[Fact]) -> None:
        self.text = markdown.strip_marks(text)
        self._normal = normalise(self.text)
        words = (normalise_needle(word) for anchor in anchors for word in anchor.alternatives)
        self._words = {word for word in words if word.isascii() and word.isalpha()}

    @cached_property
    def _runs(self) -> set[str]:
        """Return the text's runs of letters.

        A zero-width space may be inside a word or between two, so both are tried.
        """
        text = compose(self.text).replace("\u00ad", "")
        return {run for form in {text, text.translate(INVISIBLE)} for run in _LETTER_RUN.findall(form)}

    def has(self, needle: str) -> bool:
        word = normalise_needle(needle)
        if not matches_fact(needle, self._normal):
            return False
        return word not in self._words or any(self._is_word_in(word, run) for run in self._runs if word in run.lower())

    def _is_word_in(self, word: str, run: str) -> bool:
        """Return whether the word is a camel-case part of the run, or the run is made of anchors that include it."""
        lowered = run.lower()
        boundaries = {0, len(run), *(boundary.start() for boundary in _CAMEL_CASE_BOUNDARY.finditer(run))}
        if any({start, end} <= boundaries for start, end in find_occurrences(word, lowered)):
            return True
        # This maps each position that a sequence of anchors reaches to whether such a sequence has used the word.
        reached = {0: False}
        for position in range(len(lowered)):
            for other in self._words if position in reached else ():
                if lowered.startswith(other, position):
                    end = position + len(other)
                    reached[end] = reached.get(end, False) or reached[position] or other == word
        return reached.get(len(lowered), False)


def _list_code(answer: Answer) -> list[str]:
    """Return each code block without whitespace or line numbers. If there is none, the whole text counts as one."""
    blocks = (
        list(map(markup.render, documents.keep_outermost(answer.document.select("pre")))) if answer.document else []
    )
    blocks += [] if answer.is_html else [code for _, code in markdown.find_fences(answer.raw)]
    return ["".join(_LINE_NUMBER.sub("", block).split()) for block in blocks or [answer.visible]]


def check_pattern(rule: CountedPattern, answer: Answer) -> Finding:
    """Check that a pattern has enough distinct matches. As in `findall`, they are compared by their groups, if any."""
    in_code = rule.match_scope == "code_compact"
    texts = _list_code(answer) if in_code else [answer.given if rule.match_scope == "output" else answer.visible]
    pattern = Pattern(rule.pattern, 0 if in_code else regex.IGNORECASE)
    distinct = {found.groups("") or found[0]: found[0] for text in texts for found in pattern.find_all(text)}
    label = f"Has {count_of(rule.minimum, 'different result')} for {printable(rule.pattern)}"
    detail = f"Found {len(distinct):,}: {quote(*distinct.values())}." if distinct else "Found none."
    return Finding("pattern", label, len(distinct) >= rule.minimum, detail, rule.id, list(distinct.values()))
