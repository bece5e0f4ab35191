"""Defines the files of a Harbor trial and of a verifier, as far as they are read."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat

from evaluation.core.evidence import Tokens
from evaluation.core.tasks import MAX_CASES, TaskId
from evaluation.families.reconstruction.cases import Name, Placed
from evaluation.kinds.cases import Observed, Similarity

EVAL = "eval.json"
CASE_RESULTS = "case-results.json"
EVENTS = "events.jsonl"
OWN_FILE = "webbench.json"
SCORING_VERSION = "equal-case-v1"

Moment = Annotated[datetime, AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC))]


class Span(BaseModel):
    started_at: Moment | None = None
    finished_at: Moment | None = None

    @property
    def seconds(self) -> float | None:
        span = (self.finished_at - self.started_at).total_seconds() if self.started_at and self.finished_at else -1
        return span if 0 <= span < 10**9 else None


class Usage(BaseModel):
    n_input_tokens: Tokens | None = None
    n_output_tokens: Tokens | None = None
    cost_usd: Annotated[FiniteFloat, Field(ge=0, le=10**9)] | None = None


class Rewards(BaseModel):
    rewards: dict[str, FiniteFloat] | None = None


class Raised(BaseModel):
    exception_type: str
    exception_message: str = ""


class Model(BaseModel):
    name: str = ""


class Agent(BaseModel):
    name: str = ""
    model_info: Model | None = None


class Trial(Span):
    task_name: TaskId
    config: Any = None  # only to learn which secrets to remove
    agent_info: Agent | None = None
    agent_result: Usage | None = None
    agent_execution: Span | None = None
    verifier_result: Rewards | None = None
    exception_info: Raised | None = None


class Eval(BaseModel):
    status: Literal["VALID_RUN", "INVALID_RUN"]
    scorable: bool = True
    scoring_version: str = SCORING_VERSION
    reward: FiniteFloat | None = None
    reason: str | None = None
    counts: dict[str, Any] = {}
    anticopy: Any = None


class Visual(BaseModel):
    checkpoint_id: Name
    area: int = Field(default=0, ge=0, le=10**9)
    ssim: Similarity


class CaseRow(Placed):
    case_id: Name
    status: str
    attempts: int = Field(default=1, ge=0, le=1000)
    functional: dict[str, bool | None] = Field(default={}, max_length=10)
    visuals: list[Visual] = Field(default=[], max_length=1)
    failure_kind: str | None = None
    reason: str | None = None


class CaseResults(BaseModel):
    seed: int | None = Field(default=0, ge=0, lt=2**63)
    reason: str | None = None
    results: list[CaseRow] = Field(max_length=MAX_CASES)


class Event(BaseModel):
    case_id: str
    status: str


class Diagnosed(BaseModel):
    id: str = Field(default="", validation_alias="observation_id")
    passed: bool | None = None
    model_config = {"populate_by_name": True}


class Diagnostic(BaseModel):
    actual: dict[str, Any] | None = None
    verdicts: list[Diagnosed] | None = None
    error: Any = None


class Seen(BaseModel):
    error: str = ""
    observed: list[Observed] = Field(default=[], max_length=1000)


class OwnFile(BaseModel):
    """Holds what upstream's files have no place for."""

    format: Literal[1]
    task: TaskId
    one_driver: bool
    content_hash: str = ""
    cases: dict[str, Seen] = {}
