"""A row of a WebRetriever task file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from evaluation.chat import as_text
from evaluation.layouts.webretriever.schema import complete_address
from evaluation.limits import MAX_STEPS
from evaluation.task_rows import SHARED_COLUMNS, FacetValue, SharedRow, column
from evaluation.tasks import Protocol, Reference, Task, TaskId, read_protocol

TASK_COLUMNS = {
    "id": ("task_id", "id", "task_idx", "task_index"),
    "index": ("task_idx", "task_index"),
    "instruction": ("task", "confirmed_task"),
    "website": ("website", "url", "start_url"),
    **{name: (name,) for name in ("site", "protocol", "answer", "manual", "keytra", "key_points", "reference_length")},
    **SHARED_COLUMNS,
}

_KEY_POINTS = "### key points"


def _join_lines(value: Any) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


LongText = Annotated[str, Field(max_length=100_000), BeforeValidator(_join_lines)]


class TaskRow(SharedRow):
    id: TaskId = column(TASK_COLUMNS["id"])
    index: int | None = column(TASK_COLUMNS["index"], default=None, ge=0, le=10**9)
    task: str = column(TASK_COLUMNS["instruction"], max_length=100_000)
    website: str = column(TASK_COLUMNS["website"], max_length=10_000)
    site: FacetValue | None = None
    protocol: Annotated[Protocol, BeforeValidator(read_protocol)] | None = None
    answer: LongText | None = None
    manual: LongText = ""
    keytra: LongText = ""
    key_points: LongText = ""
    reference_length: int | None = Field(default=None, ge=1, le=MAX_STEPS // 2)

    @model_validator(mode="after")
    def _hide_key_points(self) -> "TaskRow":
        """Some files append the scoring hints to the task, where the agent would see them."""
        task, _, hints = self.task.partition(_KEY_POINTS)
        if task.strip():
            self.task, self.key_points = task.strip(), self.key_points or hints.strip(": \n")
        return self

    def to_task(self, file_protocol: Protocol | None) -> Task:
        """`keytra` alone does not make it Protocol II, since upstream's runner never shows it to the agent."""
        asks = self.answer or any(rule.kind == "answer" for rule in self.rules)
        implied = Protocol.III if asks else Protocol.II if self.manual else Protocol.I
        facets = {"level": self.level, "protocol": self.protocol or file_protocol or implied, "site": self.site}
        return Task(
            id=self.id,
            instruction=self.task,
            start_url=complete_address(self.website),
            facets={key: str(value) for key, value in facets.items() if value},
            reference=Reference(
                answer=self.answer, rules=self.rules, route=self.route, key_points=self.key_points, domains=self.domains
            ),
            tags=self.tags,
            retired_reason=self.retired_reason,
            manual=self.manual or self.keytra,
            reference_length=self.reference_length,
            index=self.index,
        )
