"""Who answers a question: a model, a baseline, or a function of the user's."""

import asyncio
import inspect
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from evaluation.core.errors import printable
from evaluation.core.evidence import Evidence, ImageFile
from evaluation.core.redaction import redact_text
from evaluation.core.tasks import Task
from evaluation.core.text import fix_strings
from evaluation.families.visual.subtasks import LETTERS, SUBTASKS, list_options, make_prompt
from evaluation.files.images import extract_still
from evaluation.kinds.visual import VISUAL_KIND, Reply

if TYPE_CHECKING:
    from evaluation.llm.client import ModelClient

_FUNCTION_TRIES = 3
_REFUSALS = (401, 403, 404)


@dataclass(frozen=True)
class Question:
    """All that an answerer is given. Its fields are public, and stay stable."""

    id: str
    task_type: str
    website: str
    prompt: str
    choices: int  # 0 if the answer is a text
    image: bytes | None = field(repr=False)
    media_type: str = ""


@dataclass(frozen=True)
class Answered:
    evidence: Evidence
    false_start: bool = False  # the address or key is wrong


Answerer = Callable[[Question], Awaitable[Answered]]


def pose(task: Task, image: ImageFile | None) -> Question:
    name = task.facets["subtask"]
    choices = (len(list_options(task)) or len(LETTERS)) if SUBTASKS[name].metric == "accuracy" else 0
    shown = (image.content, image.media_type) if image else (None, "")
    return Question(task.id, name, task.facets.get("site", ""), make_prompt(task), choices, *shown)


def ask_model(client: "ModelClient") -> Answerer:
    from evaluation.llm.client import ModelError, image_part

    async def answer(question: Question) -> Answered:
        image = ImageFile(question.image, question.media_type) if question.image else None
        if image and image.media_type == "image/webp":  # which llama.cpp does not read
            image = await asyncio.to_thread(extract_still, image, 0)
        parts = [
            *([image_part(image.content, image.media_type)] if image else []),
            {"type": "text", "text": question.prompt},
        ]
        start = time.monotonic()
        try:
            done = await client.complete([{"role": "user", "content": parts}], temperature=0, max_tokens=512)
        except ModelError as error:
            return Answered(
                Evidence(crash=str(error)), error.status in _REFUSALS or "could not be reached" in str(error)
            )
        text = done.text.replace(key, "[redacted]") if len(key := client.endpoint.api_key) >= 8 else done.text
        usage = {"input_tokens": done.input_tokens, "output_tokens": done.output_tokens}
        return Answered(
            Evidence(answer=text, payloads={VISUAL_KIND.name: Reply()}, duration_s=time.monotonic() - start, **usage)
        )

    return answer


def ask_function(function: Callable[[Question], Any]) -> Answerer:
    """It gives a text, or a choice as a number from 0. An ordinary function runs in a thread."""

    async def call(question: Question) -> Evidence:
        start, given = time.monotonic(), await asyncio.to_thread(function, question)
        given = await given if inspect.isawaitable(given) else given
        if not (isinstance(given, str) or (type(given) is int and given in range(question.choices))):
            raise TypeError(f"the answer should be a text, or the number of a choice, and is {given!r}")
        text, choice = (fix_strings(given), None) if isinstance(given, str) else (LETTERS[given], given)
        return Evidence(
            answer=text, payloads={VISUAL_KIND.name: Reply(choice=choice)}, duration_s=time.monotonic() - start
        )

    async def answer(question: Question) -> Answered:
        for _ in range(_FUNCTION_TRIES):
            try:
                return Answered(await call(question))
            except Exception as error:  # the user's code may raise anything
                crash = printable(redact_text(fix_strings(f"{type(error).__name__}: {error}")))
        return Answered(Evidence(crash=crash))

    return answer


def _always_first(question: Question) -> str:
    return LETTERS[0] if question.choices else question.website


def _guess(question: Question) -> str:
    chance, words = random.Random(question.id), question.prompt.split()
    return chance.choice(LETTERS[: question.choices]) if question.choices else " ".join(chance.choices(words, k=8))


# Neither looks at the screenshot, so they show what a score is worth without one.
BASELINES = {
    "first": (_always_first, "Always option A, or the site's name"),
    "guess": (_guess, "A random option, or random words of the question"),
}
