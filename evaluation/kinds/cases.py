"""A task that is made of cases: what each asks, what a verifier saw, and what a scorer made of that."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat

from evaluation.core.base import Frozen
from evaluation.core.regions import Region

ALL_CASES = "cases"  # the key of a task's sizes that is no level
REFERENCE_IMAGES = "reference/"  # an image whose name starts so gives the reference away
CASES_LOG = "runtime.log"  # it can tell what the cases asked for
MAX_CASES = 10_000  # in one task

Similarity = Annotated[FiniteFloat, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Outline:
    """A case, in words for a page."""

    id: str
    level: str
    lane: str
    kind: str
    steps: list[tuple[str, str]]  # each action's name, and what it acts on
    observations: dict[str, tuple[str, str]]  # by id: what is read, and how it is compared
    checkpoint_steps: list[tuple[str, str]] | None = None
    regions: tuple[Region, ...] = ()


class Observed(Frozen):
    """Values are text for a reader, cut to a length. None means that it was not recorded."""

    id: str
    expected: str | None = None
    actual: str | None = None
    matched: bool | None = None


class VisualCheck(Frozen):
    """A visual checkpoint. The images are names among the attempt's."""

    checkpoint_id: str
    ssim: Similarity  # as the verifier reported it
    area: int = 0
    reference: str | None = None
    candidate: str | None = None
    heatmap: str | None = None

    @property
    def images(self) -> list[str]:
        return [name for name in (self.reference, self.candidate, self.heatmap) if name]


class CaseResult(Frozen):
    id: str
    tier: str
    level: str  # its tier, unless that has levels
    kind: str = ""
    functional: bool
    drivers: dict[str, bool] = {}
    reason: str = ""
    error: str = ""
    infrastructure: bool = False  # the verifier's fault, twice over
    tries: int = 1
    look: VisualCheck | None = None
    observed: list[Observed] = []
    reported_pass: bool | None = None  # from the verifier's events


class Verification(Frozen):
    format: Literal[1] = 1
    one_driver: bool = False  # journeys were not repeated with a second driver
    seed: int = 0
    reason: str = ""  # why every case failed, or why the run is invalid
    rewards: dict[str, FiniteFloat] = {}  # by the file that reports each
    disqualified: bool = False
    partial: bool = False
    content_hash: str = ""  # of the task that was verified
    cases: list[CaseResult] = Field(default=[], max_length=MAX_CASES)

    def without_references(self) -> Self:
        """Reasons, observations and all but the candidate's own picture tell what the cases ask."""

        def screen(case: CaseResult) -> CaseResult:
            look = case.look and case.look.model_copy(update={"reference": None, "heatmap": None})
            return case.model_copy(update={"reason": "", "error": "", "observed": [], "look": look})

        return self.model_copy(
            update={"cases": [screen(case) for case in self.cases], "reason": self.reason.partition(":")[0]}
        )


class CaseVerdict(Frozen):
    id: str
    level: str
    passed: bool
    cause: Literal["", "behaviour", "looks", "verifier", "absent", "copied"] = ""
    ssim: Similarity | None = None
    recomputed: bool = False  # from the pair of screenshots
    changed_pixels: int | None = None
    flagged: bool = False  # it passes with differences that can be seen


class CaseVerdicts(Frozen):
    """Kept beside the verdict, so that no page has to compare screenshots again."""

    format: Literal[1] = 1
    rulings: list[CaseVerdict]
