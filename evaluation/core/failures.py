"""Finds the commonest of many attempts' errors."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evaluation.core.errors import count_of, printable

_VARYING = re.compile(r"\b(?<!HTTP )(?=\w*\d)\w+")  # such as a count of tokens, or a request's id


@dataclass(frozen=True)
class CommonError:
    message: str
    attempts: int

    def __str__(self) -> str:
        return f"The commonest error, in {count_of(self.attempts, 'attempt')}: {self.message}"


def find_commonest(errors: Iterable[str]) -> CommonError | None:
    """Return the commonest error, or None if there is none.

    An error stands for its last line, which in a traceback is the exception. Those that differ only in numbers are one.
    """
    lines = [printable(error.strip().rpartition("\n")[2]) for error in errors if error.strip()]
    kinds = [_VARYING.sub("", line) for line in lines]
    if not kinds:
        return None
    kind, count = Counter(kinds).most_common(1)[0]
    return CommonError(lines[kinds.index(kind)], count)
