"""Reads open-operator-evals' TOML file as the configuration of a run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from evaluation.agents.catalogue import Definition, read_definition, read_toml
from evaluation.agents.interface import AgentKind
from evaluation.core.errors import InputError, Problem, explain_invalid
from evaluation.core.limits import MAX_STEPS, MAX_TRIALS

MAX_WORKERS = 64
_PARAMETERS = "RunParameters"


class _Table(BaseModel):
    model_config = ConfigDict(extra="allow")


class TaskSet(_Table):
    name: str | None = None
    start: int | None = Field(default=None, ge=0)
    end: int | None = Field(default=None, ge=0)


class Parameters(_Table):
    n_jobs: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    tries_per_task: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    max_task_duration_in_s: FiniteFloat | None = Field(default=None, gt=0)
    evaluator: str | None = None
    capture_logging: bool = True  # logs are always kept
    task_set: TaskSet = TaskSet()


class AgentTable(_Table):
    model: str | None = None
    use_vision: bool | None = None
    headless: bool | None = None
    max_steps: int | None = Field(default=None, ge=1, le=MAX_STEPS)


@dataclass(frozen=True)
class RunConfig:
    parameters: Parameters = field(default_factory=Parameters)
    agent_name: str | None = None
    agent: AgentTable = field(default_factory=AgentTable)
    own_agent: AgentKind | None = None  # if the table gives a command or a Python class
    warnings: list[Problem] = field(default_factory=list)


def read_config(path: Path) -> RunConfig:
    tables = read_toml(path)
    given: Any = next((tables.pop(name) for name in list(tables) if name.casefold() == _PARAMETERS.casefold()), {})
    if len(tables) > 1 or not all(isinstance(table, dict) for table in tables.values()):
        message = f"should have [{_PARAMETERS}] and one table named after the agent, not {', '.join(tables)}"
        raise InputError(message, file=path.name)
    name = next(iter(tables), "")
    table = tables.get(name, {})
    defined = {key: table.pop(key) for key in Definition.model_fields if key in table}
    try:
        parameters = Parameters.model_validate(given)
        agent = AgentTable.model_validate(table)
    except ValidationError as error:
        raise InputError.of(explain_invalid(error, path.name)) from None
    unused = [key for part in (parameters, parameters.task_set, agent) for key in part.model_extra or {}]
    warnings = [Problem("means nothing to Webbench, and is ignored", path.name, field=key) for key in unused]
    own_agent = read_definition(name, defined, path.name) if name and defined else None
    return RunConfig(parameters, name or None, agent, own_agent, warnings)
