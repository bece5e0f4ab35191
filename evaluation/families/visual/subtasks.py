"""Defines the seven subtasks, and what a model is asked in each."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Literal

from evaluation.core.tasks import Task

LETTERS = ascii_uppercase[:8]
_ONE_LETTER = "Reply with its capital letter alone."


@dataclass(frozen=True)
class Subtask:
    title: str
    heading: str  # for a narrow column
    metric: Literal["rouge_l", "f1", "accuracy"]
    question: str  # for a reader
    prompt: str


SUBTASKS = {
    "web_caption": Subtask(
        "Web caption",
        "Caption",
        "rouge_l",
        "Describe the page",
        "Write the description that this web page would give to search engines. "
        'Reply in exactly this form: <meta name="description" content="YOUR TEXT">',
    ),
    "webqa": Subtask(
        "Web QA", "QA", "f1", "{question}", "Answer from this screenshot, in as few words as you can. {question}"
    ),
    "heading_ocr": Subtask(
        "Heading OCR",
        "Heading",
        "rouge_l",
        "Read the main heading",
        "Copy out the main heading of this web page, and nothing else.",
    ),
    "element_ocr": Subtask(
        "Element OCR",
        "OCR",
        "rouge_l",
        "Read the text in the red box",
        "A red box is drawn on this screenshot, at {bbox} (left, top, right and bottom, from 0 to 1). "
        "Copy out the text inside it, in this form: The box reads: TEXT",
    ),
    "element_ground": Subtask(
        "Element grounding",
        "Element",
        "accuracy",
        "Find “{elem_desc}”",
        "Lettered boxes are drawn on this screenshot. Which one holds “{elem_desc}”? " + _ONE_LETTER,
    ),
    "action_prediction": Subtask(
        "Action prediction",
        "Predict",
        "accuracy",
        "Say which page a click on the red box opens",
        "A red box is drawn on this screenshot, at {bbox} (left, top, right and bottom, from 0 to 1). "
        "Which of these pages would a click on it open?\n{options}\n" + _ONE_LETTER,
    ),
    "action_ground": Subtask(
        "Action grounding",
        "Action",
        "accuracy",
        "{instruction}",
        "Lettered boxes are drawn on this screenshot. Which one would you click to do this?\n{instruction}\n"
        + _ONE_LETTER,
    ),
}


def find_subtask(task: Task) -> Subtask | None:
    return SUBTASKS.get(task.facets.get("subtask", ""))


def list_options(task: Task) -> list[object]:
    options = task.details.get("options")
    return options[: len(LETTERS)] if isinstance(options, list) else []


def fill_in(template: str, task: Task) -> str:
    """Fill a template from a task.

    Only the columns that the template names reach a model. Others, such as `elem_desc`, can hold the answer.
    """
    texts = {name: task.details.get(name, "") for name in ("question", "elem_desc", "instruction", "bbox")}
    options = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, list_options(task), strict=False))
    return template.format(**texts, options=options)


def make_prompt(task: Task) -> str:
    return fill_in(subtask.prompt, task) if (subtask := find_subtask(task)) else task.instruction
