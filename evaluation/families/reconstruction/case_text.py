"""Describes cases in words."""

import json
import shlex
from collections.abc import Sequence
from typing import Any

from evaluation.core.tasks import Task
from evaluation.families.reconstruction.cases import Case, read_cases
from evaluation.kinds.cases import CaseDescription

_BARE = ("method", "path", "actor", "selector", "css")
_UNSAID = ("op", "id", "kind", "comparator", "type", "timeout_ms")


def _describe(parts: Any) -> str:
    def show(name: str, value: Any) -> str:
        if name == "selector":
            return _describe(value)
        return str(value) if name in _BARE else f"{name}={json.dumps(value, ensure_ascii=False)}"

    if not isinstance(parts, dict):
        return str(parts)
    names = sorted(parts, key=lambda name: _BARE.index(name) if name in _BARE else len(_BARE))
    return " ".join(show(name, parts[name]) for name in names if name not in _UNSAID)


def _list_steps(actions: list[dict[str, Any]]) -> list[tuple[str, str]]:
    return [(str(action.get("op")), _describe(action)) for action in actions]


def _describe_observation(observation: dict[str, Any]) -> tuple[str, str]:
    comparator = observation.get("comparator")
    how = f"{comparator.get('type')} {_describe(comparator)}" if isinstance(comparator, dict) else ""
    return f"{observation.get('kind')} {_describe(observation)}".strip(), how.strip()


def _outline(case: Case) -> CaseDescription:
    look = case.checkpoint
    script = case.script
    return CaseDescription(
        id=case.id,
        level=case.place,
        lane=case.lane,
        kind=case.kind,
        steps=[("run", shlex.join([script.runner, *script.arguments]))] if script else _list_steps(case.actions),
        observations={str(each.get("id")): _describe_observation(each) for each in case.observations},
        checkpoint_steps=[("goto", look.route), *_list_steps(look.actions)] if look else None,
        regions=tuple(look.regions) if look else (),
    )


def describe_cases(task: Task) -> Sequence[CaseDescription]:
    return [_outline(case) for case in read_cases(task)]
