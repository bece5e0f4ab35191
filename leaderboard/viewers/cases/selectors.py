"""The cases of a task, with what was ruled on them: for one attempt, or for several side by side."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.urls import reverse

from evaluation.core.evidence import Screenshot
from evaluation.kinds.cases import CaseResult, CaseVerdict, CaseVerdicts, Observed, Outline
from leaderboard.attempts.selectors.replays import find_pictures, read_evidence
from leaderboard.models import Artifact, Attempt, Task
from leaderboard.storage.blobs import read_document
from leaderboard.visibility import Access

CAUSES = {
    "behaviour": "behaves differently",
    "looks": "looks different",
    "verifier": "verifier's fault",
    "copied": "disqualified",
    "absent": "not in the results",
}
SHOWS: dict[str, tuple[str, Callable[[CaseVerdict], bool]]] = {
    "passed": ("Passed", lambda ruling: ruling.passed),
    "failed": ("Failed", lambda ruling: not ruling.passed),
    "behaviour": ("Behaves differently", lambda ruling: ruling.cause == "behaviour"),
    "looks": ("Looks different", lambda ruling: ruling.cause == "looks"),
    "flagged": ("Passed, with visible differences", lambda ruling: ruling.flagged),
    "screenshots": ("With a visual score", lambda ruling: ruling.ssim is not None),
}


@dataclass(frozen=True)
class CaseFilter:
    level: str = ""
    show: str = ""  # a key of SHOWS, which any one of a row's rulings may meet
    text: str = ""


@dataclass(frozen=True)
class Mark:
    attempt: Attempt
    ruling: CaseVerdict

    @property
    def url(self) -> str:
        return reverse("case", args=[self.attempt.pk, self.ruling.id])

    @property
    def cause(self) -> str:
        return CAUSES.get(self.ruling.cause, "")


@dataclass(frozen=True)
class CaseRow:
    id: str
    level: str
    outline: Outline | None  # None if it is private
    marks: list[Mark | None]

    def matches(self, wanted: CaseFilter) -> bool:
        steps = self.outline.steps if wanted.text and self.outline else []
        words = " ".join([self.id, *(word for step in steps for word in step)]).casefold()
        shown = wanted.show not in SHOWS or any(mark and SHOWS[wanted.show][1](mark.ruling) for mark in self.marks)
        return wanted.level in ("", self.level) and shown and wanted.text.casefold() in words


def _read_rulings(attempt: Attempt, access: Access) -> dict[str, CaseVerdict]:
    digest = attempt.submission.version.scorer.digest
    artifact = attempt.artifacts.filter(kind=Artifact.Kind.TALLY, name=digest).last() if access.verdicts else None
    return {ruling.id: ruling for ruling in read_document(artifact.sha256, CaseVerdicts).rulings} if artifact else {}


def list_case_rows(task: Task, access: Access, attempts: Sequence[tuple[Attempt, Access]]) -> list[CaseRow]:
    family = task.version.suite.family
    outlines = {each.id: each for each in family.list_cases(task.to_library())} if access.references else {}
    ruled = [(attempt, _read_rulings(attempt, own_access)) for attempt, own_access in attempts]
    levels = {each.id: each.level for _, rulings in ruled for each in rulings.values()}
    return [
        CaseRow(
            name,
            level,
            outlines.get(name),
            [Mark(attempt, found[name]) if name in found else None for attempt, found in ruled],
        )
        for name, level in ({each.id: each.level for each in outlines.values()} | levels).items()
    ]


def count_levels(rows: Sequence[CaseRow]) -> dict[str, dict[str, float]]:
    """Of the first attempt in the rows, in the form of a summary's `levels`."""
    totals = Counter(row.level for row in rows)
    passes = Counter(row.level for row in rows if (mark := row.marks[0]) and mark.ruling.passed)
    return {
        level: {"passed": passes[level], "cases": total, "score": passes[level] / total}
        for level, total in totals.items()
    }


@dataclass(frozen=True)
class Comparison:
    observed: Observed
    read: str
    comparator: str


@dataclass(frozen=True)
class ShownCase:
    row: CaseRow
    mark: Mark
    result: CaseResult | None
    comparisons: list[Comparison]
    images: dict[str, str]  # the addresses of those of reference, candidate and heatmap that there are
    neighbours: tuple[Mark | None, Mark | None]


def open_case(attempt: Attempt, access: Access, case_id: str) -> ShownCase | None:
    rows = [row for row in list_case_rows(attempt.task, access, [(attempt, access)]) if row.marks[0]]
    place = next((place for place, row in enumerate(rows) if row.id == case_id), None)
    run = read_evidence(attempt, access).verification
    if place is None or run is None:
        return None
    row, marks = rows[place], [None, *(row.marks[0] for row in rows), None]
    result, mark = next((case for case in run.cases if case.id == case_id), None), row.marks[0]
    assert mark
    described = row.outline.observations if row.outline else {}
    seen = {name: Observed(id=name) for name in described} | {
        each.id: each for each in (result.observed if result else [])
    }
    comparisons = [Comparison(each, *described.get(name, (name, ""))) for name, each in seen.items()]
    picture, look = find_pictures(attempt, access), result and result.look
    names = look.model_dump(include={"reference", "candidate", "heatmap"}, exclude_none=True) if look else {}
    images = {
        part: found.url for part, name in names.items() if (found := picture(Screenshot(file=name, width=0, height=0)))
    }
    if "reference" in images and "candidate" in images:  # drawn here, like the score
        images.pop("heatmap", None)
        images |= (
            {"heatmap": reverse("heatmap", args=[attempt.pk, case_id])}
            if mark.ruling.changed_pixels is not None
            else {}
        )
    return ShownCase(row, mark, result, comparisons, images, (marks[place], marks[place + 2]))


def find_pair(attempt: Attempt, access: Access, shown: ShownCase) -> tuple[str, str] | None:
    """The blobs of its reference and candidate screenshots."""
    look = shown.result and shown.result.look
    blobs = dict(access.artifacts(attempt).filter(name__in=look.images if look else []).values_list("name", "sha256"))
    return (
        (blobs[look.reference], blobs[look.candidate])
        if look and look.reference in blobs and look.candidate in blobs
        else None
    )
