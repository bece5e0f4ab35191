"""Locates each finding's matches in the response's text, so that the attempt's page can highlight them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from evaluation.families.fetch.acceptance import markdown
from evaluation.families.fetch.acceptance.body import list_grams
from evaluation.families.fetch.acceptance.findings import Finding, Record
from evaluation.families.fetch.acceptance.literals import find_places
from evaluation.families.fetch.acceptance.normalise import compact, fold, normalise
from evaluation.families.fetch.acceptance.response import Answer
from evaluation.kinds.fetch import MAX_ROWS, MAX_SHOWN_CHARACTERS, HighlightedText, Row, Span, Table

_GRAM = 6
_SHORTEST_STRETCH = 12  # A shorter match is likely to be chance.
_MOST_QUOTES = 200
_MOST_PLACES = 200
_LONGEST_CELL = 300
_BAD_KINDS = ("forbidden", "guard", "blocked")


class _Letters:
    """Indexes a text's letters and digits, case-folded, with the position of each. The URLs of links are skipped."""

    def __init__(self, text: str) -> None:
        self.text, self.places, letters = text, list[int](), []
        skipped = {link.end - 1 - len(link.inside): link.end for link in markdown.find_links(text)}
        position = 0
        for start, resume in (*skipped.items(), (len(text), 0)):
            for word in re.compile(r"[^\W_]+").finditer(text, position, start):
                folded = [word[0].lower()] if word[0].isascii() else [compact(fold(letter)) for letter in word[0]]
                letters += folded
                if word[0].isascii():
                    self.places += range(*word.span())
                else:
                    self.places += (word.start() + offset for offset, part in enumerate(folded) for _ in part)
            position = resume
        self.letters = "".join(letters)

    def _locate(self, start: int, end: int) -> tuple[int, int]:
        return self.places[start], self.places[end - 1] + 1

    def _stands_alone(self, span: tuple[int, int]) -> bool:
        beside = self.text[max(span[0] - 1, 0) : span[0]] + self.text[span[1] : span[1] + 1]
        return not re.search("[A-Za-z0-9]", beside)

    def find_quote(self, quote: str) -> Iterator[tuple[int, int]]:
        """Yield the span of a quote's first match as whole words, or else of its first match.

        The exact spelling is preferred to one that differs in case, spacing or punctuation.
        """
        loose = (self._locate(*place) for place in find_places(compact(normalise(quote)), self.letters))
        spans = [*islice(find_places(quote, self.text), _MOST_PLACES), *islice(loose, _MOST_PLACES)]
        return islice((*filter(self._stands_alone, spans), *spans), 1)

    def find_passage(self, passage: str) -> Iterator[tuple[int, int]]:
        """Yield the spans of the text that it shares with a reference passage."""
        letters = compact(normalise(passage))
        wanted, start = set(list_grams(letters, _GRAM)), 0
        for shared, grams in groupby(list_grams(self.letters, _GRAM), wanted.__contains__):
            count = sum(1 for _ in grams)
            if shared and count + _GRAM - 1 >= min(_SHORTEST_STRETCH, len(letters)):
                yield self._locate(start, start + count + _GRAM - 1)
            start += count


def _mark(text: str, findings: Sequence[Finding]) -> list[Span]:
    """Return the spans to highlight. Where they overlap, a quote wins over a passage, and unwanted text over both."""
    letters, owners = _Letters(text), [-1] * len(text)
    for place, finding in sorted(
        enumerate(findings), key=lambda pair: (not pair[1].passage, pair[1].kind in _BAD_KINDS)
    ):
        spans = letters.find_passage(finding.passage) if finding.passage else iter(())
        for start, end in (
            *spans,
            *(span for quote in finding.quotes[:_MOST_QUOTES] for span in letters.find_quote(quote)),
        ):
            owners[start:end] = [place] * (end - start)
    marks, start = [], 0
    for owner, run in groupby(owners):
        end = start + sum(1 for _ in run)
        if owner >= 0:
            marks.append(Span(start=start, end=end, check=owner, wanted=findings[owner].kind not in _BAD_KINDS))
        start = end
    return marks


def _tabulate(check: int, records: Sequence[Record]) -> Table:
    columns, seen, rows = (
        list(dict.fromkeys(name for record in records for name in record.fields)),
        set[tuple[str, ...]](),
        [],
    )
    for record in sorted(records, key=lambda record: bool(record.faults))[:MAX_ROWS]:
        fault = "; ".join(record.faults) or ("a repeat" if record.identity in seen else "")
        seen.add(record.identity)
        rows.append(Row(cells=[record.fields.get(name, "")[:_LONGEST_CELL] for name in columns], fault=fault))
    return Table(check=check, columns=columns, rows=rows, total=len(records))


def make_reading(answer: Answer, findings: Sequence[Finding]) -> HighlightedText:
    """Return the response's visible text with its highlights, and a table for each finding that has records."""
    text = answer.visible[:MAX_SHOWN_CHARACTERS]
    return HighlightedText(
        text=text,
        length=len(answer.visible),
        from_html=answer.document is not None,
        spans=_mark(text, findings),
        tables=[_tabulate(place, finding.records) for place, finding in enumerate(findings) if finding.records],
    )
