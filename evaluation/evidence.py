"""What an attempt left behind. Scorers and pages read these types, never an upstream file."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from evaluation.tasks import Task
from evaluation.verdicts import Verdict


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Screenshot(_Frozen):
    """One frame of one of the attempt's image files."""

    file: str
    frame: int = 0
    width: int
    height: int


class Note(_Frozen):
    """A labelled piece of text, such as one part of a thought, or one log."""

    label: str
    text: str


class Action(_Frozen):
    name: str
    arguments: dict[str, bool | int | str] = {}  # any other value as JSON text

    @property
    def argument_items(self) -> list[tuple[str, bool | int | str]]:
        """For templates, where an argument called "items" would hide the dictionary's method."""
        return list(self.arguments.items())


class Step(_Frozen):
    url: str = ""
    thoughts: list[Note] = []
    actions: list[Action] = []
    unparsed: str = ""  # a reply in a form that we do not know
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    model_calls: int = 0
    screenshot: Screenshot | None = None


class Trajectory(_Frozen):
    steps: list[Step] = []
    screenshot_timing: Literal["before", "after"] | None = None
    pairing_uncertain: bool = False  # the screenshots do not number one a step
    spare_screenshots: list[Screenshot] = []  # those past the last step

    @property
    def screenshots(self) -> list[Screenshot]:
        return [step.screenshot for step in self.steps if step.screenshot] + self.spare_screenshots


class Evidence(_Frozen):
    """Everything that a scorer may read. None means unknown."""

    format: Literal[1] = 1
    answer: str = ""
    claimed_success: bool | None = None
    crash: str | None = None
    reported: Verdict | None = None  # the verdict that came with the results
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    trajectory: Trajectory | None = None
    log_count: int = 0

    @property
    def step_count(self) -> int | None:
        if self.trajectory is None or (self.crash is not None and not self.trajectory.steps):
            return None
        return len(self.trajectory.steps)


class Message(_Frozen):
    role: str
    text: str


class ModelCall(_Frozen):
    """One request to a model. `sent` and `reply` are places in the transcript's messages."""

    step: int
    sent: list[int]
    reply: int


class Transcript(_Frozen):
    """The bulk that is opened on demand. Agents resend their history, so each message is kept once."""

    format: Literal[1] = 1
    messages: list[Message] = []
    calls: list[ModelCall] = []
    logs: list[Note] = []


@dataclass(frozen=True)
class ImageFile:
    content: bytes
    media_type: str


@dataclass(frozen=True)
class Result:
    """One attempt as read from a results folder."""

    task: Task  # as the results describe it
    trial: int
    path: str
    digest: str  # of the attempt's content, however it was saved and packed
    evidence: Evidence
    transcript: Transcript | None = None
    images: dict[str, ImageFile] = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()  # images that were left out because they are damaged
