"""The agents that can be run: built in, installed, or named in a file."""

import importlib
import re
import shlex
from collections.abc import Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from evaluation.agents.interface import Agent, AgentKind
from evaluation.core.errors import InputError, explain_invalid
from evaluation.core.text import parse_toml
from evaluation.files.tables import TextFile

ENTRY_POINT_GROUP = "webbench.agents"


def _load(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)


def _make(path: str, *arguments: Any) -> Agent:
    """Imported on first use, so that listing agents loads no client library."""
    agent: Agent = _load(path)(*arguments)
    return agent


def _built_in(name: str, path: str, description: str, **traits: Any) -> AgentKind:
    return AgentKind(name, description, partial(_make, f"evaluation.agents.{path}"), **traits)


BUILT_IN = {
    kind.name: kind
    for kind in (
        _built_in("tools", "tools:ToolAgent", "Calls tools on numbered page elements", needs_model=True),
        _built_in(
            "ui-tars",
            "ui_tars.agent:UiTars",
            "Points at screenshots, as UI-TARS does",
            needs_model=True,
            needs_elements=False,
        ),
        _built_in(
            "keywords", "baselines:KeywordFollower", "Follows the task's words, with no model", spends_nothing=True
        ),
        _built_in("random", "baselines:RandomClicker", "Clicks at random, with no model", spends_nothing=True),
        _built_in(
            "reference-route",
            "baselines:RouteFollower",
            "Replays the reference route",
            is_ceiling=True,
            spends_nothing=True,
        ),
    )
}


class Definition(BaseModel):
    """An agent of one's own, as a TOML table."""

    model_config = ConfigDict(extra="forbid")

    command: list[str] | str | None = None
    python: str | None = None
    description: str = ""
    needs_model: bool = False

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if isinstance(self.command, str):
            self.command = shlex.split(self.command)
        if bool(self.command) == bool(self.python):
            raise ValueError("needs either command or python")
        return self

    def to_kind(self, name: str) -> AgentKind:
        make = partial(_make, self.python) if self.python else None
        return AgentKind(name, self.description, make, tuple(self.command or ()), self.needs_model)


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(TextFile.read(path).content, path.name)


def read_definition(name: str, table: Any, file: str | None) -> AgentKind:
    try:
        return Definition.model_validate(table).to_kind(name)
    except ValidationError as error:
        raise InputError(f"{name}: {explain_invalid(error, None)[0]}", file=file) from None


def list_agents(file: Path | None) -> dict[str, AgentKind]:
    tables = read_toml(file) if file else {}
    return BUILT_IN | {name: read_definition(name, table, str(file)) for name, table in tables.items()}


def find_agent(name: str, known: Mapping[str, AgentKind]) -> AgentKind:
    """For a user's own command line, where any importable `module:Class` will do."""

    def simplify(text: str) -> str:
        return re.sub(r"[-_ ]", "", text.casefold())

    if kind := next((kind for key, kind in known.items() if simplify(key) == simplify(name)), None):
        return kind
    installed = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    path = installed.get(name, name)
    if ":" not in path:
        names = ", ".join([*known, *installed])
        raise InputError(
            f"There is no agent called {name}. Give one of {names}, a module:Class, or a --command (see docs/agents.md)"
        )
    try:
        _load(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The agent {path} cannot be loaded: {error}") from None
    return AgentKind(name, "", partial(_make, path))
