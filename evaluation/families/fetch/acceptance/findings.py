"""What applying a rule gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from evaluation.core.errors import name_some, printable


@dataclass(frozen=True)
class Record:
    fields: dict[str, str]
    identity: tuple[str, ...]
    faults: list[str] = field(default_factory=list)  # it is valid if there are none


@dataclass(frozen=True)
class Finding:
    """One requirement, and what matched it or was missing."""

    kind: str
    label: str
    passed: bool
    detail: str = ""
    code: str = ""  # upstream's name for its failure, or the rule's id
    quotes: Sequence[str] = ()  # to be highlighted
    passage: str = ""  # a reference text, whose shared stretches are highlighted
    records: Sequence[Record] = ()
    decisive: bool = True


def as_diagnostics(findings: Iterable[Finding]) -> list[Finding]:
    return [replace(finding, decisive=False) for finding in findings]


def all_pass(findings: Iterable[Finding]) -> bool:
    return all(finding.passed for finding in findings if finding.decisive)


def quote(*texts: str) -> str:
    return name_some([f"“{printable(' '.join(text.split()))}”" for text in texts])


def count_records(kind: str, label: str, records: Sequence[Record], minimum: int, code: str) -> Finding:
    unique = {record.identity: record for record in records if not record.faults}
    invalid = sum(bool(record.faults) for record in records)
    detail = f"Found {len(unique):,}" + (f", and {invalid:,} that did not count." if invalid else ".")
    quotes = [next(iter(record.fields.values()), "") for record in unique.values()]
    return Finding(kind, label, len(unique) >= minimum, detail, code, quotes, records=records)
