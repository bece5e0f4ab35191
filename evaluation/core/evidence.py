"""Defines the evidence that an attempt leaves. Scorers and pages read these types, never an upstream file."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    FiniteFloat,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from evaluation.core.base import Frozen, Seconds
from evaluation.core.limits import MAX_STEPS
from evaluation.core.tasks import Task
from evaluation.core.traffic import Capture, Epoch
from evaluation.core.verdicts import Verdict

Tokens = Annotated[int, Field(ge=0, le=10**16)]
Fraction = Annotated[FiniteFloat, Field(ge=0, le=1)]
KindName = Annotated[str, Field(max_length=100)]

# Format 1 stores the payloads of these kinds under keys of their own. Those of other kinds are under "payloads".
TOP_LEVEL_KEYS = {"fetch": "retrieval", "visual": "reply", "cases": "verification"}
_WRITTEN_IF_USED = ("start_url", "payloads", "withheld_payloads", "script_values", "instruction", "usage")


class Screenshot(Frozen):
    """One frame of one of the attempt's image files."""

    file: str
    frame: int = 0
    width: int
    height: int


class Note(Frozen):
    """A labelled piece of text, such as one part of a thought, or one log."""

    label: str
    text: str


class Mark(Frozen):
    """Where an action landed, in fractions of its screenshot, so that it is drawn alike at any scale."""

    kind: Literal["click", "double_click", "right_click", "hover", "drag", "scroll", "type", "press"]
    at: tuple[Fraction, Fraction] | None = None
    to: tuple[Fraction, Fraction] | None = None
    box: tuple[Fraction, Fraction, Fraction, Fraction] | None = None  # left, top, right, bottom
    text: str = ""  # what was typed or pressed, or a scroll's direction


class Action(Frozen):
    name: str
    arguments: dict[str, bool | int | str] = {}  # any other value as JSON text
    mark: Mark | None = None

    @property
    def argument_items(self) -> list[tuple[str, bool | int | str]]:
        """Return the arguments as pairs.

        Templates need this, since an argument called "items" would hide the dictionary's method.
        """
        return list(self.arguments.items())


class Step(Frozen):
    url: str = ""
    thoughts: list[Note] = []
    actions: list[Action] = []
    unparsed: str = ""  # a reply in a form that we do not know
    started_at: Epoch | None = None
    duration_s: Seconds | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    model_calls: int = 0
    screenshot: Screenshot | None = None
    events: list[Note] = []  # what followed the action: a dialog, a download, a new tab, an error
    request_count: int = Field(default=0, ge=0)  # filled in when a site stores the capture apart
    blocked: bool = False  # the page is a bot check

    @property
    def action_key(self) -> str:
        """Return a key that is equal for steps with the same actions, wherever their marks are drawn."""
        return repr([(action.name, sorted(action.argument_items)) for action in self.actions])


class Trajectory(Frozen):
    steps: list[Step] = Field(default=[], max_length=MAX_STEPS + 1)
    screenshot_timing: Literal["before", "after"] | None = None
    pairing_uncertain: bool = False  # the screenshots do not number one a step
    spare_screenshots: list[Screenshot] = []  # those past the last step

    @property
    def screenshots(self) -> list[Screenshot]:
        return [step.screenshot for step in self.steps if step.screenshot] + self.spare_screenshots

    @property
    def ends_in_loop(self) -> bool:
        """Return whether three of the last six steps do the same thing on the same page."""
        repeats = Counter((step.url, step.action_key) for step in self.steps[-6:] if step.actions)
        return max(repeats.values(), default=0) >= 3


class Ending(StrEnum):
    FINISHED = "finished"  # the agent said that it was done, with success or without
    GAVE_UP = "gave_up"
    STEP_LIMIT = "step_limit"
    TIME_LIMIT = "time_limit"
    LOOP = "loop"  # it did nothing but scroll


_FORFEITS = {
    Ending.GAVE_UP: "It gave up.",
    Ending.STEP_LIMIT: "It ran out of steps.",
    Ending.TIME_LIMIT: "It ran out of time.",
}


class ScriptValue(Frozen):
    """What a script rule's expression gave in the last page."""

    value: str = ""  # as JSON
    error: str = ""  # why there is no value


class CallUsage(Frozen):
    """The tokens of one call to a model, or of several calls for which the results give only a total."""

    model: str = Field(default="", max_length=200)  # as the results name it
    input_tokens: Tokens  # cached ones included
    output_tokens: Tokens  # thinking included
    cache_read_tokens: Tokens = 0
    cache_write_tokens: Tokens = 0
    is_total: bool = False


SETUP_FAILED = "The task's setup failed."  # the outage of such an attempt
# Stands for the script values that a reader may not see. A rule's own key is a hash.
WITHHELD_SCRIPT_VALUES = {"withheld": ScriptValue(error="The values were withheld.")}


class Evidence(Frozen):
    """Everything that a scorer may read. None means unknown."""

    format: Literal[1] = 1
    answer: str = ""
    claimed_success: bool | None = None
    crash: str | None = None
    reported: Verdict | None = None  # the verdict that came with the results
    duration_s: Seconds | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    trajectory: Trajectory | None = None
    log_count: int = 0
    ending: Ending | None = None
    blocked: bool = False  # it ended on a bot check
    outage: str | None = None  # why this site could not run the attempt, which is no fault of the agent's
    final_url: str | None = None
    page_text: str | None = None  # of the last page
    script_values: dict[str, ScriptValue] = {}  # by `ScriptRule.key`
    instruction: SkipJsonSchema[str] = ""  # what the agent was told, if the task's setup took that from the page
    capture: Capture | None = None  # a site stores this apart, and loads it for the scorers that read it
    # By the name of their kind. Each is the kind's model, or its JSON until `EvidenceKind.read` has parsed it.
    payloads: SkipJsonSchema[dict[KindName, Any]] = {}
    withheld_payloads: SkipJsonSchema[list[KindName]] = []  # kinds whose payload was left out, or must never be shown
    cost_usd: SkipJsonSchema[Annotated[FiniteFloat, Field(ge=0, le=10**9)] | None] = None  # as its harness was billed
    usage: SkipJsonSchema[list[CallUsage]] = []  # what a list price is worked out from
    # Where the attempt started, if that was its task's start URL on another port of the same machine.
    start_url: SkipJsonSchema[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _gather_payloads(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(payloads := given.get("payloads", {}), dict):
            return given
        payloads = {name: given.get(key) for name, key in TOP_LEVEL_KEYS.items()} | payloads
        return given | {"payloads": {name: payload for name, payload in payloads.items() if payload is not None}}

    @model_serializer(mode="wrap")
    def _spread_payloads(self, write: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        """Write the keys in format 1's order, and the later ones only if they are used, so that no hash moves."""
        stored = {}
        for field_name, value in write(self).items():
            if field_name == "payloads":
                for name, key in TOP_LEVEL_KEYS.items():
                    if name in value or not info.exclude_defaults:
                        stored[key] = value.pop(name, None)
            if value or field_name not in _WRITTEN_IF_USED:
                stored[field_name] = value
        return stored

    def describe(self, task: Task) -> Task:
        """Return the task as this attempt was given it. Only a task that says so takes its instruction from here."""
        is_given = self.instruction and task.reference.gives_instruction
        return task.model_copy(update={"instruction": self.instruction}) if is_given else task

    @property
    def lacks_script_values(self) -> bool:
        """Return whether a site hid the script values from whoever downloaded this evidence."""
        return self.script_values == WITHHELD_SCRIPT_VALUES

    @property
    def forfeit(self) -> str:
        """Return why the attempt fails whatever page it reached, or "" if its ending allows a pass."""
        return _FORFEITS.get(self.ending, "") if self.ending else ""

    @property
    def looped(self) -> bool:
        return self.trajectory is not None and self.trajectory.ends_in_loop

    @property
    def step_count(self) -> int | None:
        if self.trajectory is None or (self.crash is not None and not self.trajectory.steps):
            return None
        return len(self.trajectory.steps)


class Message(Frozen):
    role: str
    text: str


class ModelCall(Frozen):
    """One request to a model. `sent` and `reply` are places in the transcript's messages."""

    step: int
    sent: list[int]
    reply: int


class Transcript(Frozen):
    """The bulk that is opened on demand. Agents resend their history, so each message is kept once."""

    format: Literal[1] = 1
    messages: list[Message] = []
    calls: list[ModelCall] = []
    logs: list[Note] = []

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        if not all(0 <= place < len(self.messages) for call in self.calls for place in (*call.sent, call.reply)):
            raise ValueError("names a message that it does not hold")
        return self


@dataclass(frozen=True)
class ImageFile:
    content: bytes
    media_type: str


class LazyImages(Mapping[str, ImageFile]):
    """Maps names to images that are read on demand, so that an attempt's thousands are never all in memory."""

    def __init__(self, readers: Mapping[str, Callable[[], ImageFile]]) -> None:
        self._readers = readers

    def __getitem__(self, name: str) -> ImageFile:
        return self._readers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._readers

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)


@dataclass(frozen=True)
class Result:
    """Holds one attempt as it was read from a results folder."""

    task: Task  # as the results describe it
    trial: int
    path: str
    digest: str  # of the attempt's content, however it was saved and packed
    evidence: Evidence
    transcript: Transcript | None = None
    images: Mapping[str, ImageFile] = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()  # images that were left out because they are damaged
    files: dict[str, bytes] = field(default_factory=dict)  # that its calls delivered, by SHA-256
    withheld: tuple[str, ...] = ()  # the parts that a site hid from whoever downloaded it
    warnings: tuple[str, ...] = ()  # each is shown once, with a count of the attempts that have it
