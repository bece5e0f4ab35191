"""Defines the agent interface.

An agent is created for each attempt from a briefing, then shown the page and asked for one decision at each step.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel, ConfigDict, FiniteFloat

from evaluation.agents.actions import AgentAction


class Element(BaseModel):
    """Describes something on the screen that can be acted on."""

    model_config = ConfigDict(frozen=True)

    number: int
    role: str  # link, button, textbox, password, checkbox, radio, select, pane and so on
    name: str
    value: str = ""
    format: str = ""  # what a date, time, colour or range field takes
    states: list[str] = []  # disabled, read-only, required, invalid, selected, pressed, expanded, collapsed or multiple
    options: list[str] = []
    disabled_options: list[str] = []
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # left, top, right, bottom, in screenshot pixels

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2


@dataclass(frozen=True)
class Observation:
    url: str
    title: str
    screenshot: bytes = field(repr=False)  # a PNG of the viewport
    width: int
    height: int
    elements: list[Element] = field(default_factory=list)  # those on the screen
    text: str = ""  # likewise
    more_below: bool = False
    tabs: list[str] = field(default_factory=list)  # their URLs; the first is tab 1
    events: list[str] = field(default_factory=list)  # what followed the last action: a dialog, an error and so on
    blocked: bool = False
    omitted: list[str] = field(default_factory=list)  # sentences on what `elements` or `text` leave out


if TYPE_CHECKING:
    from evaluation.llm.usage import Model

Coordinates = Literal["resized", "thousandths", "fraction", "pixels"]


@dataclass(frozen=True)
class AgentOptions:
    vision: bool = True  # whether the tool-calling agent is shown screenshots
    coordinates: Coordinates = "resized"  # what a UI-TARS model's numbers mean
    history: int = 5  # screenshots sent to UI-TARS, the current one included


@dataclass(frozen=True)
class Briefing:
    """Holds all that an agent is told about its task."""

    task_id: str
    trial: int
    instruction: str
    start_url: str
    manual: str  # empty, except under Protocol II
    wants_answer: bool
    max_steps: int
    model: "Model | None" = None
    options: AgentOptions = field(default_factory=AgentOptions)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # the task's files to upload, by name

    def as_prompt(self) -> str:
        manual = f"\n\nA manual for this task:\n{self.manual}" if self.manual else ""
        answer = "\n\nWhen you finish, give the answer alone, with no explanation." if self.wants_answer else ""
        files = f"\n\nFiles that you can upload: {', '.join(self.files)}" if self.files else ""
        return f"Task: {self.instruction}{manual}{files}{answer}"


@dataclass(frozen=True)
class Decision:
    actions: Sequence[AgentAction] = ()
    thought: str = ""
    unparsed: str = ""  # a model's reply in which no action was found
    problem: str = ""  # why not


class Agent(Protocol):
    def act(self, observation: Observation) -> Decision | Awaitable[Decision]: ...


@dataclass(frozen=True)
class AgentKind:
    """Says how an agent runs: step by step through `make`, or by a `command` that drives the browser itself."""

    name: str
    description: str
    make: Callable[..., Agent] | None = None
    command: tuple[str, ...] = ()
    needs_model: bool = False
    spends_nothing: bool = False  # it calls no model at all, so its tokens are 0 and not unknown
    needs_elements: bool = True
    is_ceiling: bool = False  # it is also given the reference route, so it is never ranked
