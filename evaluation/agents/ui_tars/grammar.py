"""Defines UI-TARS's calls: how each is shown to the model, and which action it becomes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from evaluation.agents import actions
from evaluation.agents.interface import Decision
from evaluation.core.action_syntax import Call, CallError, parse_calls
from evaluation.core.errors import explain_invalid

Locate = Callable[[Sequence[float]], actions.Pixel]

_POINT = "'<|box_start|>(x,y)<|box_end|>'"
_ACTION_LABEL = re.compile(r"(?<![A-Za-z_])\**Action\**[:：]\**")
_BARE_POINT = re.compile(r"\b((?:start|end)_box=')\((\d+), ?(\d+)\)'")
_THOUGHT_LABEL = re.compile(r"^\s*\**Thought\**[:：]\**")


@dataclass(frozen=True)
class _Given:
    call: Call
    locate: Locate

    def point(self, *, needed: bool = True) -> actions.Pixel | None:
        return self._find(self.call.start, needed)

    def end(self) -> actions.Pixel | None:
        return self._find(self.call.end, True)

    def _find(self, numbers: Sequence[float] | None, needed: bool) -> actions.Pixel | None:
        if numbers is None and needed:
            raise CallError(f"{self.call.name} needs a point")
        return self.locate(numbers) if numbers else None

    def text(self, *names: str) -> str | None:
        return next((self.call.arguments[name] for name in (*names, "1") if name in self.call.arguments), None)


@dataclass(frozen=True)
class _Verb:
    names: tuple[str, ...]
    arguments: str | None  # as the model is shown them; None is understood but not offered
    kind: type[actions.AgentAction]
    read: Callable[[_Given], dict[str, object]] = lambda _given: {}
    note: str = ""


_VERBS = (
    _Verb(("click", "left_single"), f"start_box={_POINT}", actions.Click, lambda given: {"point": given.point()}),
    _Verb(
        ("left_double", "doubleclick", "double_click"),
        f"start_box={_POINT}",
        actions.Click,
        lambda given: {"point": given.point(), "count": 2},
    ),
    _Verb(
        ("right_single", "right_click"),
        f"start_box={_POINT}",
        actions.Click,
        lambda given: {"point": given.point(), "button": "right"},
    ),
    _Verb(("hover",), None, actions.Hover, lambda given: {"point": given.point()}),
    _Verb(
        ("drag", "select"),
        f"start_box={_POINT}, end_box={_POINT}",
        actions.Drag,
        lambda given: {"point": given.point(), "end": given.end()},
    ),
    _Verb(
        ("hotkey", "press"),
        "key=''",
        actions.Press,
        lambda given: {"key": given.text("key", "hotkey")},
        "Such as 'enter' or 'ctrl a'.",
    ),
    _Verb(
        ("type",),
        "content=''",
        actions.Type,
        lambda given: {"content": given.text("content", "text"), "point": given.point(needed=False)},
        "Replaces the text of the focused field. A closing \\n presses Enter.",
    ),
    _Verb(
        ("scroll",),
        f"start_box={_POINT}, direction='down or up or right or left'",
        actions.Scroll,
        lambda given: {"point": given.point(needed=False), "direction": (given.text("direction") or "down").lower()},
    ),
    _Verb(("wait",), "", actions.Wait, note="Gives the page a few seconds."),
    _Verb(
        ("finished", "finish"),
        "content=''",
        actions.Finish,
        lambda given: {"answer": given.text("content") or ""},
        "Ends the task. The content is the answer, if one was asked for.",
    ),
    _Verb(("call_user",), "", actions.GiveUp, note="Gives up, when the task cannot be done."),
)
_BY_NAME = {name: verb for verb in _VERBS for name in verb.names}


def list_calls() -> str:
    offered = (verb for verb in _VERBS if verb.arguments is not None)
    return "\n".join(
        f"{verb.names[0]}({verb.arguments})" + (f" # {verb.note}" if verb.note else "") for verb in offered
    )


def mark_points(reply: str) -> str:
    """Put the box tokens back around each point of a reply's action, as UI-TARS expects to find them in its history.

    The model writes them, but they are special tokens, which servers remove from a reply.
    """
    label = _ACTION_LABEL.search(reply)
    start = label.end() if label else len(reply)
    return reply[:start] + _BARE_POINT.sub(r"\1<|box_start|>(\2,\3)<|box_end|>'", reply[start:])


def read_reply(reply: str, locate: Locate) -> Decision:
    """Return the decision in a UI-TARS reply.

    The last `Action:` that a call follows counts, so one inside a typed text does not.
    """
    problem = "The reply has no line that starts with Action:"
    for label in reversed(list(_ACTION_LABEL.finditer(reply))[-10:]):
        try:
            calls = parse_calls(re.sub(r"^\s*```[a-z]*\n", "", reply[label.end() :]))
        except CallError as error:
            problem = str(error)
            continue
        thought = _THOUGHT_LABEL.sub("", reply[: label.start()]).strip()
        try:
            return Decision([_make_action(call, locate) for call in calls], thought)
        except CallError as error:
            return Decision(unparsed=reply, problem=str(error))
    return Decision(unparsed=reply, problem=problem)


def _make_action(call: Call, locate: Locate) -> actions.AgentAction:
    verb = _BY_NAME.get(call.name)
    if verb is None:
        raise CallError(f"{call.name} is not one of the calls")
    try:
        return verb.kind.model_validate(verb.read(_Given(call, locate)))
    except ValidationError as error:
        raise CallError(f"In {call.name}, {explain_invalid(error, None)[0]}") from None
