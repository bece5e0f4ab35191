"""Lists the agents that can be run: built in, installed by entry point, or defined in a file."""

import logging
import pkgutil
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from evaluation.agents.interface import Agent, AgentKind
from evaluation.core.errors import InputError, explain_invalid
from evaluation.core.plugins import PluginError
from evaluation.core.text import parse_toml
from evaluation.files.tables import TextFile
from evaluation.registry import AGENTS

_logger = logging.getLogger(__name__)


def _make(path: str, *arguments: Any) -> Agent:
    """Create an agent. Its module is imported only now, so that listing agents loads no client library."""
    agent: Agent = pkgutil.resolve_name(path)(*arguments)
    return agent


def _built_in(name: str, path: str, description: str, **traits: Any) -> AgentKind:
    return AgentKind(name, description, partial(_make, f"evaluation.agents.{path}"), **traits)


TOOLS = _built_in("tools", "tools:ToolAgent", "Calls tools on numbered page elements", needs_model=True)
UI_TARS = _built_in(
    "ui-tars", "ui_tars.agent:UiTars", "Points at screenshots, as UI-TARS does", needs_model=True, needs_elements=False
)
KEYWORDS = _built_in(
    "keywords", "baselines:KeywordFollower", "Follows the task's words, with no model", spends_nothing=True
)
RANDOM = _built_in("random", "baselines:RandomClicker", "Clicks at random, with no model", spends_nothing=True)
REFERENCE_ROUTE = _built_in(
    "reference-route", "baselines:RouteFollower", "Replays the reference route", is_ceiling=True, spends_nothing=True
)


def _load_agent(name: str) -> AgentKind:
    """Return a registered agent. Its entry point may name an `AgentKind`, or just the agent's class."""
    plugin = AGENTS[name]
    return plugin if isinstance(plugin, AgentKind) else AgentKind(name, "", plugin)


class Definition(BaseModel):
    """Defines an agent in a TOML table: by its command, by its Python class, or as the installed one of its name."""

    model_config = ConfigDict(extra="forbid")

    command: list[str] | str | None = None
    python: str | None = None
    installed: bool = False
    description: str = ""
    needs_model: bool = False

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if isinstance(self.command, str):
            self.command = shlex.split(self.command)
        if [bool(self.command), bool(self.python), self.installed].count(True) != 1:
            raise ValueError("needs either command or python, or installed = true")
        return self

    def to_kind(self, name: str) -> AgentKind:
        if self.installed:
            return replace(
                _load_agent(name), **self.model_dump(include={"description", "needs_model"}, exclude_unset=True)
            )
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
    """Return the built-in agents and those that a file names. A broken installed one is left out, with a warning."""
    agents = {name: _load_agent(name) for name in AGENTS.built_in}
    for name, table in (read_toml(file) if file else {}).items():
        try:
            agents[name] = read_definition(name, table, str(file))
        except PluginError as error:
            _logger.warning("%s", error)
    return agents


def find_agent(name: str, known: Mapping[str, AgentKind]) -> AgentKind:
    """Find the agent named on a user's own command line, where any installed agent or `module:Class` will do."""

    def simplify(text: str) -> str:
        return re.sub(r"[-_ ]", "", text.casefold())

    if kind := next((kind for key, kind in known.items() if simplify(key) == simplify(name)), None):
        return kind
    if name in AGENTS.names:
        return _load_agent(name)
    if ":" not in name:
        names = ", ".join(dict.fromkeys([*known, *AGENTS.names]))
        raise InputError(
            f"There is no agent called {name}. Give one of {names}, a module:Class, or a --command (see docs/agents.md)"
        )
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The agent {name} cannot be loaded: {error}") from None
    return AgentKind(name, "", partial(_make, name))
