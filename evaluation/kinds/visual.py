"""Defines the evidence of one reply to one screenshot: what is stored, and how a page shows it."""

from dataclasses import dataclass, field

from pydantic import Field

from evaluation.core.base import Frozen
from evaluation.core.visibility import Visibility
from evaluation.kinds.base import EvidenceKind
from evaluation.stats.summaries import MOCK


class Reply(Frozen):
    """Beside the evidence's answer."""

    choice: int | None = Field(default=None, ge=0, lt=26)  # given as a number, so that no text has to be read
    is_processed: bool = False  # its harness has already taken the answer out of its wrapping
    expected: str | list[str] | int | None = None  # the reference that came with it
    is_mock: bool = False


def _hide_reference(reply: Reply, visibility: Visibility) -> Reply:
    return reply if visibility.references else reply.model_copy(update={"expected": None})


# A reply that reads out a sign-in page is scored word for word, so neither it nor its reference is redacted.
VISUAL_KIND = EvidenceKind(
    "visual",
    Reply,
    visible_part=_hide_reference,
    redact=lambda reply: reply,
    keeps_answer=True,
    name_missing_part=lambda _withheld: "",
    explain_refusal=lambda reply: MOCK if reply.is_mock else "",
)


@dataclass(frozen=True)
class Option:
    """Describes a choice as a box on the screenshot, a text, or both.

    One with no letter only shows what is asked about.
    """

    letter: str = ""
    box: tuple[float, float, float, float] | None = None  # left, top, width and height, as fractions
    text: str = ""
    chosen: bool = False
    right: bool = False


Words = list[tuple[str, bool]]  # a text in pieces, each with whether the other text shares it


@dataclass(frozen=True)
class VisualQuestionView:
    prompt: str
    options: list[Option]
    reply: Words = field(default_factory=list)  # as it was scored
    references: list[Words] = field(default_factory=list)
    is_choice: bool = False

    @property
    def chosen(self) -> Option | None:
        return next((option for option in self.options if option.chosen), None)

    @property
    def right(self) -> Option | None:
        return next((option for option in self.options if option.right), None)
