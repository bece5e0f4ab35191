"""Extracts the text or choice that is scored from what a model wrote."""

import re

from evaluation.families.visual.subtasks import LETTERS

_META = '<meta name="description" content="'
_PUNCTUATION = str.maketrans("", "", ",.!?;:'\"")
_DECORATION = str.maketrans("", "", "*_`$\\")
_ALONE = re.compile(r"\W*([A-Ha-h])\W*")
_FORMS = (  # the surest first
    re.compile(r"(?i:answer)(?: is)?[ :：=({\[]{0,4}([A-H](?![A-Za-z0-9])|(?<![A-Za-z])[a-h](?=\W*$))"),
    re.compile(r"\A[(\[]?([A-Ha-h])[.):\]\n]"),
    re.compile(r"\(([A-H])\)"),
    re.compile(r"(?i:option|choice|box|letter)(?: is)?[ :：=]{0,4}([A-H])(?![A-Za-z0-9])"),
)
_STANDING = re.compile(r"(?<![A-Za-z0-9])([A-H])(?![A-Za-z0-9])")
_ARTICLE = re.compile(r"(^|[.!?] )A(?= [a-z])")


def unwrap(subtask: str, reply: str) -> str:
    """Extract the answer from a reply, as upstream's OpenAI and LLaVA adapters do.

    Only two subtasks need this. The others' replies are not even trimmed.
    """
    if subtask == "web_caption":
        for line in reply.split("\n"):
            if '">' in (rest := line.partition(_META)[2]):
                return rest.rpartition('">')[0]
    elif subtask == "element_ocr" and ":" in reply:
        return reply.partition(":")[2].strip().strip('"').strip("'")
    return reply


def read_choice(reply: str) -> int | None:
    """Return a reply's choice by upstream's rules, which give the paper's numbers, or None.

    They cannot read `**B**`, `B)` or `Answer:B`.
    """
    if len(reply) == 1 or re.match(r"[A-Z]\.", reply):
        return LETTERS.index(letter) if (letter := reply[0].upper()) in list(LETTERS) else None
    padded = f" {reply.translate(_PUNCTUATION)} "
    for form in ("({})", " {} "):
        places = [padded.rfind(form.format(letter)) for letter in LETTERS]
        if max(places) >= 0:
            return places.index(max(places))
    return None


def read_choice_leniently(reply: str) -> int | None:
    """Return a reply's choice: a lone letter, else the last in the surest form found, else the only one mentioned."""
    text = reply.translate(_DECORATION).strip()
    if alone := _ALONE.fullmatch(text):
        return LETTERS.index(alone[1].upper())
    for form in _FORMS:
        if found := form.findall(text):
            return LETTERS.index(found[-1].upper())
    text = _ARTICLE.sub(r"\1", text)
    mentioned = set(_STANDING.findall(text))
    return LETTERS.index(mentioned.pop()) if len(mentioned) == 1 else read_choice(text)
