"""Runs the regular expressions of rules on RE2, whose time is linear in the text whatever the pattern is."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import re2

from evaluation.core.redaction import REDACTED

MAX_PATTERN_LENGTH = 1000
MAX_PATTERN_SIZE = 20_000  # RE2's instructions. The time for each character grows with them
_MOST_MATCHES = 50  # Each can cost a pass over the text.


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return re2.compile(pattern, options)


def check_pattern(pattern: str) -> str:
    """Return the pattern, or raise `ValueError` with what is wrong with it."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"has a regular expression of over {MAX_PATTERN_LENGTH:,} characters")
    try:
        compiled = _compile(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        advice = "RE2 has no lookaround or backreferences"
        raise ValueError(f"has a regular expression that cannot be read ({cause}). {advice}") from None
    if compiled.programsize > MAX_PATTERN_SIZE:
        raise ValueError("has a regular expression that is too large. Lower its repeat counts")
    if all(compiled.search(text) for text in ("", "\0")):
        raise ValueError("has a regular expression that matches any text, even an empty one")
    return pattern


def find_matches(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of the first matches. One that takes in part of a redaction's placeholder is skipped."""
    reach = len(REDACTED) - 1
    for found in islice(_compile(pattern).finditer(text), _MOST_MATCHES):
        start, end = found.span()
        if text.find(REDACTED, max(start - reach, 0), end + reach) < 0:
            yield start, end


def match_pattern(pattern: str, text: str) -> bool:
    return any(find_matches(pattern, text))
