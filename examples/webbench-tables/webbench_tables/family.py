"""The family: its task files and its metrics."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from pydantic import Field

from webbench.plugins import (
    CRASHED,
    MEAN_DURATION,
    MISSING,
    Facet,
    Family,
    JsonCell,
    Metric,
    MetricSet,
    Outcome,
    Reference,
    Status,
    Summary,
    Task,
    TaskFormat,
    TaskRow,
    TextFile,
    Unit,
    read_task_rows,
    summarise_common,
)
from webbench_tables.evidence import KIND

_COLUMNS = {name: (name,) for name in ("id", "instruction", "url", "topic", "expected_rows")}
EXACT = Metric("exact", "Exact tables", Unit.RATE, "The share of all tasks and trials with exactly the expected rows.")
RECALL = Metric("recall", "Recall", Unit.RATE, "The mean share of expected rows found. A missing attempt counts as 0.")


class _Row(TaskRow):
    instruction: str
    url: str | None = None
    topic: str | None = None
    expected_rows: JsonCell[list[list[str]]] = Field(min_length=1)

    def to_task(self) -> Task:
        return Task(
            id=self.id,
            instruction=self.instruction,
            start_url=self.url,
            facets={"topic": self.topic} if self.topic else {},
            reference=Reference(requirements={"rows": self.expected_rows}),
        )


def _read_tasks(file: TextFile) -> list[Task]:
    return read_task_rows(file, _Row, _COLUMNS)


def _write_row(task: Task) -> dict[str, Any]:
    return {
        "id": task.id,
        "instruction": task.instruction,
        "url": task.start_url,
        "topic": task.facets.get("topic"),
        "expected_rows": task.reference.requirements.get("rows"),
    }


def _summarise(outcomes: Sequence[Outcome]) -> Summary:
    return summarise_common(outcomes) | {
        EXACT.key: fmean(outcome.status is Status.PASSED for outcome in outcomes),
        RECALL.key: fmean(outcome.measures.get("recall", 0) for outcome in outcomes),
    }


FAMILY = Family(
    name="tables",
    title="Tables",
    evidence_kind=KIND.name,
    facets=(Facet("topic", "Topic"),),
    tasks=TaskFormat(
        columns=_COLUMNS,
        telling_columns=("expected_rows",),
        read=_read_tasks,
        write_row=_write_row,
        parts=("requirements",),
        explain_unscorable=lambda task: "" if task.reference.requirements.get("rows") else "It has no expected rows.",
    ),
    metrics=MetricSet(
        summarise=_summarise,
        published=EXACT,
        all=(EXACT, RECALL, CRASHED, MISSING, MEAN_DURATION),
        columns=(RECALL, MEAN_DURATION),
    ),
)
