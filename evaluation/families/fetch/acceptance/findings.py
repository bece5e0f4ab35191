"""Defines the results of applying a rule: a finding, and the records that were extracted for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from evaluation.core.errors import name_some, printable


@dataclass(frozen=True)
class Record:
    """Holds one item that was extracted from a response, such as a table row. Repeats have the same `identity`."""

    fields: dict[str, str]
    identity: tuple[str, ...]
    faults: list[str] = field(default_factory=list)  # The record is valid if this is empty.


@dataclass(frozen=True)
class Finding:
    """Describes one requirement, and what matched it or was missing. Only a `decisive` one can fail an attempt."""

    kind: str
    label: str
    passed: bool
    detail: str = ""
    code: str = ""  # This is LexBench's name for the failure, or the rule's id.
    quotes: Sequence[str] = ()  # These texts are highlighted in the response.
    passage: str = ""  # The parts of the response that match this reference text are highlighted.
    records: Sequence[Record] = ()
    decisive: bool = True


def as_diagnostics(findings: Iterable[Finding]) -> list[Finding]:
    """Return copies of the findings that are shown but do not decide the result."""
    return [replace(finding, decisive=False) for finding in findings]


def all_pass(findings: Iterable[Finding]) -> bool:
    """Return whether every decisive finding passed."""
    return all(finding.passed for finding in findings if finding.decisive)


def quote(*texts: str) -> str:
    """Return the first few texts in quotation marks, for a message."""
    return name_some([f"“{printable(' '.join(text.split()))}”" for text in texts])


def count_records(kind: str, label: str, records: Sequence[Record], minimum: int, code: str) -> Finding:
    """Return a finding on whether there are at least `minimum` distinct valid records."""
    unique = {record.identity: record for record in records if not record.faults}
    invalid = sum(bool(record.faults) for record in records)
    detail = f"Found {len(unique):,}" + (f", and {invalid:,} that did not count." if invalid else ".")
    quotes = [next(iter(record.fields.values()), "") for record in unique.values()]
    return Finding(kind, label, len(unique) >= minimum, detail, code, quotes, records=records)
