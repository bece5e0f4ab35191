"""Defines a task's cases.

Actions and observations stay as upstream writes them, so a suite with new ones still imports.
"""

import base64
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from evaluation.core.base import Frozen
from evaluation.core.regions import Region, read_regions
from evaluation.core.tasks import ALL_CASES, MAX_CASES, Reference, Task

LEVELS = {
    "T1": "Requests: status, headers and body.",
    "L1": "Browser: what happens at once.",
    "L2": "Browser: a change, read back.",
    "L3": "Browser: persistence, other users and recovery.",
    "T3": "System: scripts that check the build.",
}

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.:@+=,-]*$", max_length=200)]  # also names files
Timeout = Annotated[float, Field(gt=0, le=86_400)]


class Viewport(Frozen):
    width: int = Field(ge=1, le=8192)
    height: int = Field(ge=1, le=16384)


class Checkpoint(Frozen):
    id: Name
    route: str = "/"
    viewport: Viewport
    actions: list[dict[str, Any]] = []
    regions: list[Region] = []
    timeout_sec: Timeout = 90

    @model_validator(mode="after")
    def _check_regions(self) -> Self:
        read_regions(self.regions, self.viewport.width, self.viewport.height)
        return self


class Script(Frozen):
    runner: str
    arguments: list[str] = []


class Placed(Frozen):
    """Holds the tier and level that put a case, or its result, at one of the five levels."""

    tier: Literal["T1", "T2", "T3"]
    level: Literal["L1", "L2", "L3"] | None = None
    kind: str = Field(default="", max_length=40)

    @model_validator(mode="after")
    def _check_level(self) -> Self:
        if self.tier == "T2" and not self.level:
            raise ValueError("is in T2, and needs a level")
        return self

    @property
    def place(self) -> str:
        return self.level if self.level and self.tier == "T2" else self.tier


class Case(Placed):
    """Describes one case. One that is known only from results has no actions and no script."""

    id: Name
    lane: str = Field(default="", max_length=40)
    timeout_sec: Timeout = 150
    actions: list[dict[str, Any]] = []
    observations: list[dict[str, Any]] = []
    checkpoint: Checkpoint | None = None
    script: Script | None = None


def _check_ids(cases: list[Case]) -> list[Case]:
    for names in ([case.id for case in cases], [case.checkpoint.id for case in cases if case.checkpoint]):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"repeats {repeated[0]}")
    return cases


Cases = Annotated[list[Case], Field(max_length=MAX_CASES), AfterValidator(_check_ids)]
_CASES = TypeAdapter(list[Case])


def match_id(task_id: str) -> str:
    """Return the key of a task id, without the organisation that Harbor puts in front."""
    return task_id.rpartition("/")[2].casefold()


def count_cases(cases: Sequence[Placed]) -> dict[str, int]:
    return {ALL_CASES: len(cases), **Counter(case.place for case in cases)} if cases else {}


def with_cases(task: Task, cases: list[Case], sizes: Mapping[str, int] | None = None) -> Task:
    """Return the task with these cases.

    They are compressed, or megabytes of JSON would be parsed for every row that names the task.
    """
    packed = base64.b64encode(zlib.compress(_CASES.dump_json(cases, exclude_defaults=True))).decode()
    reference = Reference(requirements={"packed_cases": packed} if cases else {})
    task = task.model_copy(update={"reference": reference, "sizes": count_cases(cases) or dict(sizes or {})})
    return task.model_copy(update={"unscorable_reason": explain_unscorable(task)})


@lru_cache(maxsize=4)
def _unpack(packed: str) -> tuple[Case, ...]:
    return tuple(_CASES.validate_json(zlib.decompress(base64.b64decode(packed))))


def read_cases(task: Task) -> tuple[Case, ...]:
    packed = task.reference.requirements.get("packed_cases")
    return _unpack(packed) if packed else ()


def explain_unscorable(task: Task) -> str:
    return "" if task.sizes else "Its cases are not known: they are listed in tests/fixtures/case-manifest.json."
