"""Locates each finding's matches in the response's text, so that the attempt's page can highlight them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from evaluation.families.fetch.acceptance import markdown
from evaluation.families.fetch.acceptance.body import list_grams
from evaluation.families.fetch.acceptance.findings import Finding, Record
from evaluation.families.fetch.acceptance.literals import find_occurrences
from evaluation.families.fetch.acceptance.normalise import compact, fold, normalise
from evaluation.families.fetch.acceptance.response import Answer
from evaluation.kinds.fetch import MAX_ROWS, MAX_SHOWN_CHARACTERS, HighlightedText, Row, Span, Table

_GRAM_LENGTH = 6
_MIN_MATCH_LENGTH = 12  # A shorter match is likely to be chance.
_MAX_QUOTES = 200
_MAX_MATCHES = 200
_MAX_CELL_LENGTH = 300
_UNWANTED_KINDS = ("forbidden", "guard", "blocked")


class _LetterIndex:
    """Indexes a text's letters and digits, case-folded, with the position of each. The URLs of links are skipped."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.positions = list[int]()
        letters = []
        skipped = {link.end - 1 - len(link.inside): link.end for link in markdown.find_links(text)}
        position = 0
        for start, resume in (*skipped.items(), (len(text), 0)):
            for word in re.compile(r"[^\W_]+").finditer(text, position, start):
                folded = [word[0].lower()] if word[0].isascii() else [compact(fold(letter)) for letter in word[0]]
                letters += folded
                if word[0].isascii():
                    self.positions += range(*word.span())
                else:
                    self.positions += (word.start() + offset for offset, part in enumerate(folded) for _ in part)
            position = resume
        self.letters = "".join(letters)

    def _locate(self, start: int, end: int) -> tuple[int, int]:
        return self.positions[start], self.positions[end - 1] + 1

    def _is_whole_words(self, span: tuple[int, int]) -> bool:
        beside = self.text[max(span[0] - 1, 0) : span[0]] + self.text[span[1] : span[1] + 1]
        return not re.search("[A-Za-z0-9]", beside)

    def find_quote(self, quote: str) -> Iterator[tuple[int, int]]:
        """Yield the span of a quote's first match as whole words, or else of its first match.

        The exact spelling is preferred to one that differs in case, spacing or punctuation.
        """
        loose = (self._locate(*span) for span in find_occurrences(compact(normalise(quote)), self.letters))
        spans = [*islice(find_occurrences(quote, self.text), _MAX_MATCHES), *islice(loose, _MAX_MATCHES)]
        return islice((*filter(self._is_whole_words, spans), *spans), 1)

    def find_passage(self, passage: str) -> Iterator[tuple[int, int]]:
        """Yield the spans of the text that it shares with a reference passage."""
        letters = compact(normalise(passage))
        wanted = set(list_grams(letters, _GRAM_LENGTH))
        start = 0
        for shared, grams in groupby(list_grams(self.letters, _GRAM_LENGTH), wanted.__contains__):
            count = sum(1 for _ in grams)
            if shared and count + _GRAM_LENGTH - 1 >= min(_MIN_MATCH_LENGTH, len(letters)):
                yield self._locate(start, start + count + _GRAM_LENGTH - 1)
            start += count


def _find_spans(text: str, findings: Sequence[Finding]) -> list[Span]:
    """Return the spans to highlight. Where they overlap, a quote wins over a passage, and unwanted text over both."""
    letters = _LetterIndex(text)
    owners = [-1] * len(text)
    for index, finding in sorted(
        enumerate(findings), key=lambda pair: (not pair[1].passage, pair[1].kind in _UNWANTED_KINDS)
    ):
        spans = letters.find_passage(finding.passage) if finding.passage else iter(())
        for start, end in (
            *spans,
            *(span for quote in finding.quotes[:_MAX_QUOTES] for span in letters.find_quote(quote)),
        ):
            owners[start:end] = [index] * (end - start)
    marks = []
    start = 0
    for owner, run in groupby(owners):
        end = start + sum(1 for _ in run)
        if owner >= 0:
            marks.append(Span(start=start, end=end, check=owner, wanted=findings[owner].kind not in _UNWANTED_KINDS))
        start = end
    return marks


def _tabulate(check: int, records: Sequence[Record]) -> Table:
    columns = list(dict.fromkeys(name for record in records for name in record.fields))
    seen = set[tuple[str, ...]]()
    rows = []
    for record in sorted(records, key=lambda record: bool(record.faults))[:MAX_ROWS]:
        fault = "; ".join(record.faults) or ("a repeat" if record.identity in seen else "")
        seen.add(record.identity)
        rows.append(Row(cells=[record.fields.get(name, "")[:_MAX_CELL_LENGTH] for name in columns], fault=fault))
    return Table(check=check, columns=columns, rows=rows, total=len(records))


def make_reading(answer: Answer, findings: Sequence[Finding]) -> HighlightedText:
    """Return the response's visible text with its highlights, and a table for each finding that has records."""
    text = answer.visible[:MAX_SHOWN_CHARACTERS]
    return HighlightedText(
        text=text,
        length=len(answer.visible),
        from_html=answer.document is not None,
        spans=_find_spans(text, findings),
        tables=[_tabulate(index, finding.records) for index, finding in enumerate(findings) if finding.records],
    )
