"""Tells from a server's count of tokens whether it dropped part of a question without saying so.

Ollama and others cut a prompt to fit their context. A count that looks wrong is checked with a second call, whose
question is a little longer: if the server reads it all, its count grows by as much.
"""

from evaluation.scoring.judges.records import Question
from evaluation.scoring.judges.tokens import estimate_question, estimate_tokens

_SMALLEST_CONTEXT = 256  # a lower count is no count of this prompt at all
_FEWEST_REAL_TOKENS = 0.7  # for each that we estimate. o200k_base has about 0.8 in prose and JSON
_SLACK_TOKENS = 1000
_NEAR_TOKENS = 5
_PADDING_WORDS = 64


def may_be_truncated(question: Question, counted: int | None) -> bool:
    """Return whether the count is far too low for the question, or is a usual size of context that it may not fit."""
    if counted is None or counted < _SMALLEST_CONTEXT:
        return False
    text = question.system + question.data
    in_ascii = text.encode("ascii", "ignore").decode()
    estimated = estimate_tokens(in_ascii) + (len(text) - len(in_ascii)) / 4
    if counted < estimated * _FEWEST_REAL_TOKENS - _SLACK_TOKENS:
        return True
    sizes = (round(counted / 1024) * 1024, round(counted / 2000) * 2000)
    return any(abs(counted - size) <= _NEAR_TOKENS for size in sizes) and estimate_question(question) > counted


def lengthen(question: Question) -> Question:
    """Return the question with padding. It goes first, so that no cache of prompts hides the rest from the count."""
    return question.model_copy(update={"system": "and " * _PADDING_WORDS + question.system})


def was_read_whole(counted: int, counted_when_longer: int | None) -> bool:
    """Return whether the padding added about its own length. Far more means that the first call had less room."""
    return _PADDING_WORDS / 2 <= (counted_when_longer or 0) - counted <= _PADDING_WORDS * 4
