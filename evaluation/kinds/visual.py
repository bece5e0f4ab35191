"""One reply to one screenshot: what is kept of it, and how a page shows it."""

from dataclasses import dataclass, field

from pydantic import Field

from evaluation.core.base import Frozen

IMAGE_KEY = "image_sha256"  # among a task's details: its screenshot, in the store of a site


class Reply(Frozen):
    """Beside the evidence's answer."""

    choice: int | None = Field(default=None, ge=0, lt=26)  # given as a number, so that no text has to be read
    is_processed: bool = False  # its harness has already taken the answer out of its wrapping
    expected: str | list[str] | int | None = None  # the reference that came with it
    is_mock: bool = False


@dataclass(frozen=True)
class Option:
    """A box on the screenshot, a text, or both. One with no letter only shows what is asked about."""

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
