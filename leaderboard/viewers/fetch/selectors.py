"""Prepares an attempt whose evidence is text and files for display."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from evaluation.core.verdicts import Check
from evaluation.kinds.fetch import FETCH_KIND, MAX_SHOWN_CHARACTERS, Call, HighlightedText, Retrieval, Table
from leaderboard.attempts.selectors.replays import Replay
from leaderboard.models import Verdict

_SHOWN_METADATA = 20_000


@dataclass(frozen=True)
class Piece:
    """A stretch of the text, with the check that it matches if it is highlighted."""

    text: str
    check: Check | None = None
    wanted: bool = True
    anchor: str = ""  # on a check's first piece


@dataclass(frozen=True)
class Requirement:
    check: Check
    anchor: str  # of its first highlight, if it has one
    table_anchor: str


@dataclass(frozen=True)
class ShownCall:
    name: str
    title: str
    call: Call
    met_reference: bool | None = None  # for a check of the reference


@dataclass(frozen=True)
class ShownResponse:
    retrieval: Retrieval
    highlighted: HighlightedText
    pieces: list[Piece]
    requirements: list[Requirement]
    tables: list[tuple[Table, Check]]
    calls: list[ShownCall]
    metadata: str

    @property
    def deciding(self) -> list[Requirement]:
        """The requirements that decide the verdict, with the failed ones first."""
        return sorted((each for each in self.requirements if each.check.decisive), key=lambda each: each.check.passed)

    @property
    def diagnostics(self) -> list[Requirement]:
        return [each for each in self.requirements if not each.check.decisive]


def _cut(highlighted: HighlightedText, checks: list[Check]) -> Iterator[Piece]:
    position = 0
    seen = set[int]()
    for span in highlighted.spans:
        yield Piece(highlighted.text[position : span.start])
        anchor = "" if span.check in seen else f"match-{span.check}"
        yield Piece(highlighted.text[span.start : span.end], checks[span.check], span.wanted, anchor)
        position = span.end
        seen.add(span.check)
    yield Piece(highlighted.text[position:])


def _list_calls(retrieval: Retrieval, verdict: Verdict | None) -> Iterator[ShownCall]:
    for name, call in retrieval.name_calls():
        if name.isdecimal():
            yield ShownCall(name, f"Call {name}", call)
        else:
            met = f"reference_{name}" in verdict.measures if verdict else None
            yield ShownCall(name, f"Reference check, {name}", call, met)


def open_response(replay: Replay) -> ShownResponse | None:
    """Return a fetched response for display, or None if the attempt has none.

    Highlights and records reveal the rules, so they are as private as the checks.
    """
    retrieval = FETCH_KIND.read(replay.evidence)
    if retrieval is None:
        return None
    checks = replay.checks
    text = retrieval.last.text
    plain = HighlightedText(text=text[:MAX_SHOWN_CHARACTERS], length=len(text))
    highlighted = replay.read_attachment(HighlightedText) or plain
    if not checks:
        highlighted = highlighted.model_copy(update={"spans": [], "tables": []})
    marked = {span.check for span in highlighted.spans}
    tabled = {table.check for table in highlighted.tables}
    metadata = json.dumps(retrieval.last.metadata, ensure_ascii=False, indent=2) if retrieval.last.metadata else ""
    return ShownResponse(
        retrieval=retrieval,
        highlighted=highlighted,
        pieces=list(_cut(highlighted, checks)),
        requirements=[
            Requirement(
                check, f"match-{place}" if place in marked else "", f"records-{place}" if place in tabled else ""
            )
            for place, check in enumerate(checks)
        ],
        tables=[(table, checks[table.check]) for table in highlighted.tables],
        calls=list(_list_calls(retrieval, replay.verdict)),
        metadata=metadata[:_SHOWN_METADATA],
    )
