"""Separates a model's thinking from its reply, where a server leaves both in one text."""

import re
from contextlib import suppress

from evaluation.core.errors import InputError
from evaluation.core.text import parse_json

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_LONE_TAG = "</think>"  # some chat templates end the prompt with <think>, so the reply has only this
_FENCE = re.compile(r"\A\s*```\w*")


def split_thinking(text: str, shown: str = "") -> tuple[str, str]:
    """Return the thinking at the start of a text, and the reply after it. Thinking that never ends leaves no reply.

    A closing tag alone ends nothing if the model may be quoting it: when it is in the text that the model was `shown`,
    or inside a reply that is one JSON value.
    """
    for opening, closing in _TAGS.items():
        if text.lstrip().startswith(opening):
            thinking, _, reply = text.lstrip().removeprefix(opening).partition(closing)
            return thinking.strip(), reply.lstrip()
    if _LONE_TAG not in text or _LONE_TAG in shown or _is_json(text):
        return "", text
    thinking, _, reply = text.partition(_LONE_TAG)
    return thinking.strip(), reply.lstrip()


def _is_json(text: str) -> bool:
    with suppress(InputError):
        parse_json(_FENCE.sub("", text).rstrip().removesuffix("```"), "reply")
        return True
    return False
