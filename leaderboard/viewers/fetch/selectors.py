"""An attempt whose evidence is text and files, opened for reading."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from evaluation.core.verdicts import Check
from evaluation.kinds.fetch import MAX_SHOWN_CHARACTERS, Call, HighlightedText, Retrieval, Table
from leaderboard.attempts.selectors.replays import Replay
from leaderboard.models import Artifact, Attempt, Verdict
from leaderboard.storage.blobs import read_document
from leaderboard.visibility import Access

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
class Retrieved:
    retrieval: Retrieval
    reading: HighlightedText
    pieces: list[Piece]
    requirements: list[Requirement]
    tables: list[tuple[Table, Check]]
    calls: list[ShownCall]
    metadata: str

    @property
    def deciding(self) -> list[Requirement]:
        """What failed comes first."""
        return sorted((each for each in self.requirements if each.check.decisive), key=lambda each: each.check.passed)

    @property
    def diagnostics(self) -> list[Requirement]:
        return [each for each in self.requirements if not each.check.decisive]


def _cut(reading: HighlightedText, checks: list[Check]) -> Iterator[Piece]:
    position, seen = 0, set[int]()
    for span in reading.spans:
        yield Piece(reading.text[position : span.start])
        anchor = "" if span.check in seen else f"match-{span.check}"
        yield Piece(reading.text[span.start : span.end], checks[span.check], span.wanted, anchor)
        position = span.end
        seen.add(span.check)
    yield Piece(reading.text[position:])


def _read_reading(attempt: Attempt, access: Access, call: Call) -> HighlightedText:
    name = attempt.submission.version.scorer.digest
    if stored := access.artifacts(attempt).filter(kind=Artifact.Kind.READING, name=name).first():
        return read_document(stored.sha256, HighlightedText)
    return HighlightedText(text=call.text[:MAX_SHOWN_CHARACTERS], length=len(call.text))


def _list_calls(retrieval: Retrieval, verdict: Verdict | None) -> Iterator[ShownCall]:
    for name, call in retrieval.name_calls():
        if name.isdecimal():
            yield ShownCall(name, f"Call {name}", call)
        else:
            met = f"reference_{name}" in verdict.measures if verdict else None
            yield ShownCall(name, f"Reference check, {name}", call, met)


def open_retrieval(replay: Replay, access: Access) -> Retrieved | None:
    """Highlights and records show what the rules are, so they are as private as the checks."""
    retrieval, checks = replay.evidence.retrieval, replay.checks
    if retrieval is None:
        return None
    reading = _read_reading(replay.attempt, access, retrieval.last)
    if not checks:
        reading = reading.model_copy(update={"spans": [], "tables": []})
    marked, tabled = {span.check for span in reading.spans}, {table.check for table in reading.tables}
    metadata = json.dumps(retrieval.last.metadata, ensure_ascii=False, indent=2) if retrieval.last.metadata else ""
    return Retrieved(
        retrieval=retrieval,
        reading=reading,
        pieces=list(_cut(reading, checks)),
        requirements=[
            Requirement(check, f"match-{place}" * (place in marked), f"records-{place}" * (place in tabled))
            for place, check in enumerate(checks)
        ],
        tables=[(table, checks[table.check]) for table in reading.tables],
        calls=list(_list_calls(retrieval, replay.verdict)),
        metadata=metadata[:_SHOWN_METADATA],
    )
