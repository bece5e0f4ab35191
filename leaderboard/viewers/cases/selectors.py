"""Reads a task's cases with their verdicts, for one attempt or for several side by side."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from django.urls import reverse

from evaluation.core.evidence import Screenshot
from evaluation.kinds.cases import CASES_KIND, CaseDescription, CaseResult, CaseVerdict, CaseVerdicts, Observed
from leaderboard.attempts.selectors.replays import find_pictures, read_attachment, read_evidence
from leaderboard.models import Attempt, Task
from leaderboard.visibility import Access

CAUSES = {
    "behaviour": "behaves differently",
    "looks": "looks different",
    "verifier": "verifier's fault",
    "copied": "disqualified",
    "absent": "not in the results",
}
SHOWS: dict[str, tuple[str, Callable[[CaseVerdict], bool]]] = {
    "passed": ("Passed", lambda verdict: verdict.passed),
    "failed": ("Failed", lambda verdict: not verdict.passed),
    "behaviour": ("Behaves differently", lambda verdict: verdict.cause == "behaviour"),
    "looks": ("Looks different", lambda verdict: verdict.cause == "looks"),
    "flagged": ("Passed, with visible differences", lambda verdict: verdict.flagged),
    "screenshots": ("With a visual score", lambda verdict: verdict.ssim is not None),
}


@dataclass(frozen=True)
class CaseFilter:
    level: str = ""
    show: str = ""  # a key of SHOWS, which any one of a row's verdicts may meet
    text: str = ""

    @classmethod
    def read(cls, query: Mapping[str, Any]) -> Self:
        return cls(query.get("level", ""), query.get("show", ""), query.get("q", "").strip()[:200])


@dataclass(frozen=True)
class Mark:
    attempt: Attempt
    verdict: CaseVerdict

    @property
    def url(self) -> str:
        return reverse("case", args=[self.attempt.pk, self.verdict.id])

    @property
    def cause(self) -> str:
        return CAUSES.get(self.verdict.cause, "")


@dataclass(frozen=True)
class CaseRow:
    id: str
    level: str
    description: CaseDescription | None  # None if it is private
    marks: list[Mark | None]

    def matches(self, wanted: CaseFilter) -> bool:
        steps = self.description.steps if wanted.text and self.description else []
        words = " ".join([self.id, *(word for step in steps for word in step)]).casefold()
        shown = wanted.show not in SHOWS or any(mark and SHOWS[wanted.show][1](mark.verdict) for mark in self.marks)
        return wanted.level in ("", self.level) and shown and wanted.text.casefold() in words


def _read_verdicts(attempt: Attempt, access: Access) -> dict[str, CaseVerdict]:
    found = read_attachment(attempt, access, CaseVerdicts)
    return {verdict.id: verdict for verdict in found.rulings} if found else {}


def _describe_cases(task: Task) -> Sequence[CaseDescription]:
    family = task.version.suite.family
    if family.evidence_kind != CASES_KIND.name:
        return ()
    return family.describe_task(task.to_library(), None, task.version.scorer.name) or ()


def list_case_rows(task: Task, access: Access, attempts: Sequence[tuple[Attempt, Access]]) -> list[CaseRow]:
    descriptions = {each.id: each for each in _describe_cases(task)} if access.references else {}
    scored = [(attempt, _read_verdicts(attempt, own_access)) for attempt, own_access in attempts]
    levels = {each.id: each.level for _, found in scored for each in found.values()}
    return [
        CaseRow(
            name,
            level,
            descriptions.get(name),
            [Mark(attempt, found[name]) if name in found else None for attempt, found in scored],
        )
        for name, level in ({each.id: each.level for each in descriptions.values()} | levels).items()
    ]


def count_levels(rows: Sequence[CaseRow]) -> dict[str, dict[str, float]]:
    """Count the first attempt's cases and passes by level, in the form of a summary's `levels`."""
    totals = Counter(row.level for row in rows)
    passes = Counter(row.level for row in rows if (mark := row.marks[0]) and mark.verdict.passed)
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
    images: dict[str, str]  # the URLs of the reference, candidate and heatmap, where they exist
    pair: tuple[str, str] | None  # the hashes of the reference and the candidate, if a heatmap can be drawn from them
    neighbours: tuple[Mark | None, Mark | None]


def open_case(attempt: Attempt, access: Access, case_id: str) -> ShownCase | None:
    rows = [row for row in list_case_rows(attempt.task, access, [(attempt, access)]) if row.marks[0]]
    place = next((place for place, row in enumerate(rows) if row.id == case_id), None)
    evidence = read_evidence(attempt, access)
    run = CASES_KIND.read(evidence)
    if place is None or run is None:
        return None
    row = rows[place]
    marks = [None, *(each.marks[0] for each in rows), None]
    result = next((case for case in run.cases if case.id == case_id), None)
    mark = row.marks[0]
    assert mark
    described = row.description.observations if row.description else {}
    seen = {name: Observed(id=name) for name in described} | {
        each.id: each for each in (result.observed if result else [])
    }
    comparisons = [Comparison(each, *described.get(name, (name, ""))) for name, each in seen.items()]
    files = access.list_files(attempt, evidence)
    picture = find_pictures(attempt, files)
    look = result and result.look
    names = look.model_dump(include={"reference", "candidate", "heatmap"}, exclude_none=True) if look else {}
    images = {
        part: found.url for part, name in names.items() if (found := picture(Screenshot(file=name, width=0, height=0)))
    }
    pair = None
    if "reference" in images and "candidate" in images:  # the heatmap is then drawn here, as the score is computed here
        images.pop("heatmap", None)
        if mark.verdict.changed_pixels is not None:
            hashes = {each.name: each.sha256 for each in files}
            pair = (hashes[names["reference"]], hashes[names["candidate"]])
            images["heatmap"] = reverse("heatmap", args=[attempt.pk, case_id])
    return ShownCase(row, mark, result, comparisons, images, pair, (marks[place], marks[place + 2]))
