"""Estimates token counts without a tokeniser's vocabulary, which would have to be downloaded."""

import math
import re

from evaluation.scoring.judges.records import Question

TYPICAL_REPLY = 400
_PIECE = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|[0-9]{1,3}|[!-/:-@\[-`{-~]{1,2}|\S")
_IMAGE_PATCH = 28
_MOST_IMAGE_TOKENS = 2500


def estimate_tokens(text: str) -> int:
    """Count a token for each short run of letters, digits or punctuation, and for each other character."""
    return len(_PIECE.findall(text))


def estimate_question(question: Question) -> int:
    images = (
        min(math.ceil(shot.width * shot.height / _IMAGE_PATCH**2), _MOST_IMAGE_TOKENS) for shot in question.screenshots
    )
    return estimate_tokens(question.system) + estimate_tokens(question.data) + sum(images)
