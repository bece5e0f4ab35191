"""Lays out a question and its reply for a page."""

import re
from typing import Any

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Task
from evaluation.families.visual.scorer import PARSERS, find_choice, find_right_choice, list_references, read_text
from evaluation.families.visual.subtasks import LETTERS, find_subtask, list_options, make_prompt
from evaluation.kinds.visual import Option, VisualQuestionView, Words

_SHOWN_CHARACTERS = 40_000
_BETWEEN_WORDS = re.compile(r"([\s.]+)")  # as ROUGE splits them


def _read_box(written: Any) -> tuple[float, float, float, float] | None:
    match written:
        case [int() | float(), int() | float(), int() | float(), int() | float()]:
            left, top, right, bottom = (min(max(edge, 0), 1) for edge in written)
            return min(left, right), min(top, bottom), abs(right - left), abs(bottom - top)
    return None


def _highlight(text: str, others: list[str]) -> Words:
    shared = {word for other in others for word in _BETWEEN_WORDS.split(other)[::2]} - {""}
    return [(piece, piece in shared) for piece in _BETWEEN_WORDS.split(text[:_SHOWN_CHARACTERS]) if piece]


def describe_question(task: Task, evidence: Evidence | None, scorer_name: str) -> VisualQuestionView:
    """Return the view of a question and its reply. It shows whatever reference the task still has."""
    subtask = find_subtask(task)
    asked = [Option(box=box)] if (box := _read_box(task.details.get("bbox"))) else []
    evidence = evidence if evidence and evidence.crash is None and subtask else None
    if subtask and subtask.metric == "accuracy":
        chosen, right = evidence and find_choice(evidence, PARSERS[scorer_name]), find_right_choice(task)
        given = list_options(task)
        options = [
            Option(
                letter, _read_box(option), option if isinstance(option, str) else "", place == chosen, place == right
            )
            for place, (letter, option) in enumerate(zip(LETTERS, [*given, *[None] * len(LETTERS)], strict=False))
            if place < len(given) or place in (chosen, right)
        ]
        return VisualQuestionView(
            make_prompt(task), asked + options, _highlight(evidence.answer if evidence else "", []), is_choice=True
        )
    text = read_text(task, evidence) if evidence else ""
    references = list_references(task)
    return VisualQuestionView(
        make_prompt(task), asked, _highlight(text, references), [_highlight(each, [text]) for each in references]
    )
