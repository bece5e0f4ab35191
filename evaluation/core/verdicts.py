"""Defines a verdict, which is what a scorer says of one attempt."""

from enum import StrEnum
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator
from pydantic.json_schema import SkipJsonSchema

from evaluation.core.base import Frozen
from evaluation.core.visibility import Visibility


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"  # the judge looked and could not tell
    CRASHED = "crashed"
    MISSING = "missing"  # the submission has no such attempt
    UNSCORED = "unscored"  # no verdict could be had, which is not the agent's failure
    HIDDEN = "hidden"  # never stored: what a reader gets in place of a verdict that they may not see


COUNTED_STATUSES = tuple(status for status in Status if status is not Status.HIDDEN)


class Provenance(StrEnum):
    """How a score is known."""

    RUN_HERE = "run_here"
    SCORED_HERE = "scored_here"
    REPORTED = "reported"


class Check(BaseModel):
    """One thing that a verdict required, and the evidence that it rests on."""

    model_config = ConfigDict(frozen=True)

    kind: str
    label: str
    passed: bool
    detail: str = ""
    steps: list[int] = []  # from 1
    requests: list[int] = []  # places in the capture, from 1
    decisive: bool = True  # else it is shown for information


class Attachment(Frozen):
    """The base of a scorer's detailed findings, which a site stores beside the verdict for a viewer to show."""

    stored_as: ClassVar[str] = "reading"  # the kind of artifact that holds it

    @classmethod
    def is_visible(cls, visibility: Visibility) -> bool:
        """Return whether this reader may see the findings. Nobody may, until a subclass says so."""
        return False


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    status: Status
    score: FiniteFloat | None = Field(ge=0, le=1)
    reason: str = ""
    caveat: str = ""  # why a reader should doubt this verdict
    measures: dict[str, FiniteFloat] = {}  # values that the family's summary adds up
    checks: list[Check] = []
    attachment: SkipJsonSchema[Attachment | None] = Field(default=None, exclude=True)  # a site stores it apart

    @model_validator(mode="after")
    def _check_score(self) -> Self:
        if (self.score is None) != (self.status is Status.UNSCORED):
            raise ValueError("an unscored verdict, and no other, has no score")
        return self

    @property
    def is_possible(self) -> bool:
        """Return whether a scorer could have given this status and score. Use it on verdicts that come from outside."""
        if self.status in (Status.CRASHED, Status.UNKNOWN):
            return self.score == 0
        return self.status in (Status.PASSED, Status.UNSCORED) or (self.status is Status.FAILED and self.score != 1)
