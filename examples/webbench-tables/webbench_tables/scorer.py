"""Scores a copied table by the F1 of its rows against the expected ones."""

from collections import Counter

from webbench.plugins import Evidence, Provenance, ReadImage, Scorer, Status, Task, Verdict
from webbench_tables.evidence import KIND


def _count_rows(rows: list[list[str]]) -> Counter[tuple[str, ...]]:
    return Counter(tuple(cell.strip().casefold() for cell in row) for row in rows)


def _score(task: Task, evidence: Evidence, _read_image: ReadImage | None) -> Verdict:
    """The order of rows and their letter case do not matter. Only a table with exactly the expected rows passes."""
    table = KIND.read(evidence)
    copied = _count_rows(table.rows if table else [])
    expected = _count_rows(task.reference.requirements["rows"])
    right = (copied & expected).total()
    f1 = 2 * right / (copied.total() + expected.total())
    return Verdict(
        status=Status.PASSED if f1 == 1 else Status.FAILED,
        score=f1,
        reason=f"It has {right} of the {expected.total()} expected rows, and {copied.total() - right} more.",
        measures={"recall": right / expected.total()},
    )


SCORER = Scorer(
    name="row-f1",
    title="Compare the rows",
    revision=1,
    provenance=Provenance.SCORED_HERE,
    apply=_score,
    evidence_kind=KIND.name,
)
