"""Finds the thought and actions in a model's reply. The form is told from the reply, never from an agent's name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from evaluation.core.errors import InputError
from evaluation.core.evidence import Action, Note
from evaluation.core.text import parse_json
from evaluation.llm.messages import content_text, make_action, read_actions, tool_calls

# In reading order. Other keys of a state follow under their own names.
_LABELS = {
    "page_summary": "Sees",
    "evaluation_previous_goal": "Last goal",
    "previous_goal_eval": "Last goal",
    "memory": "Memory",
    "next_goal": "Next goal",
}
_SHOWN_ELSEWHERE = {"previous_goal_status"}
_TAGS = {"observation": "Sees", "thinking": "Thinks"}


@dataclass(frozen=True)
class Reply:
    thoughts: list[Note] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    # Each agent's recorder takes its screenshot on a fixed side of the action.
    screenshot_timing: Literal["before", "after"] = "before"


def parse_reply(message: Any) -> Reply | None:
    forms: tuple[Callable[[dict[str, Any]], Reply | None], ...] = (_browser_use, _notte, _convergence)
    if not isinstance(message, dict):
        return None
    return next((reply for form in forms if (reply := form(message))), None)


def _browser_use(message: dict[str, Any]) -> Reply | None:
    """Parse Browser Use's form, which is a tool call whose arguments hold `current_state` and `action`."""
    for _, arguments in tool_calls(message):
        output = _as_object(arguments)
        if isinstance(output.get("current_state"), dict):
            return Reply(_notes(output["current_state"]), read_actions(output.get("action")))
    return None


def _notte(message: dict[str, Any]) -> Reply | None:
    """Parse Notte's form, which is JSON in the content, with `state` and `actions`."""
    text = content_text(message.get("content")).strip()
    output = _as_object(text.removeprefix("```json").strip("`"))
    if not isinstance(output.get("state"), dict):
        return None
    return Reply(_notes(output["state"]), read_actions(output.get("actions", output.get("action"))), "after")


def _convergence(message: dict[str, Any]) -> Reply | None:
    """Parse Convergence's form: `<observation>` and `<thinking>` in the content, and one tool call for each action."""
    text = content_text(message.get("content"))
    notes = [
        Note(label=label, text=inside.partition(f"</{tag}>")[0].strip())
        for tag, label in _TAGS.items()
        if (inside := text.partition(f"<{tag}>")[2])
    ]
    if not notes:
        return None
    return Reply(notes, [make_action(name, _as_object(given) or given) for name, given in tool_calls(message)])


def _as_object(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        try:
            value = parse_json(value, "reply")
        except InputError:
            return {}
    return value if isinstance(value, dict) else {}


def _notes(state: dict[str, Any]) -> list[Note]:
    keys = [*_LABELS, *(key for key in state if key not in _LABELS and key not in _SHOWN_ELSEWHERE)]
    return [
        Note(label=_LABELS.get(key) or key.replace("_", " ").capitalize(), text=text)
        for key in keys
        if isinstance(text := state.get(key), str) and text
    ]
