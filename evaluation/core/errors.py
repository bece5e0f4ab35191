"""Defines how bad input is reported. Each problem names its place and its cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import ValidationError

SHOWN_PROBLEMS = 20
LISTED_PROBLEMS = 200  # A report lists this many problems of each kind.
SHOWN_NAMES = 3
_SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class Problem:
    """Describes one fault in the input, with its file, line and field where they are known."""

    message: str
    file: str | None = None
    line: int | None = None
    field: str | None = None
    # The other kinds are duplicate, missing, unknown, extra, unjudged, reworded, damaged and unscorable.
    kind: str = "invalid"

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        field = f'"{self.field}" ' if self.field else ""
        return printable(f"{place}: " if place else "") + printable(field + self.message)


class InputError(Exception):
    """The input has problems that whoever supplied it can fix. Any other exception is a fault in Webbench."""

    def __init__(
        self, message: str, *, file: str | None = None, line: int | None = None, field: str | None = None
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(message, file, line, field)]

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> Self:
        """Return one error that holds several problems."""
        error = cls(problems[0].message)
        error.problems = list(problems)
        return error

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:SHOWN_PROBLEMS]]
        if len(self.problems) > SHOWN_PROBLEMS:
            lines.append(f"and {len(self.problems) - SHOWN_PROBLEMS} more problems")
        return "\n".join(lines)


def explain_invalid(error: ValidationError, file: str | None, line: int | None = None) -> list[Problem]:
    """Return pydantic's validation errors as problems. Values are left out, since they may hold credentials."""
    problems = []
    for finding in error.errors(include_input=False, include_url=False):
        message = finding["msg"].removeprefix("Value error, ")
        for subject in ("Input ", "String ", "List ", "Dictionary "):
            message = message.removeprefix(subject)
        if finding["type"] == "missing":
            message = "is missing"
        elif finding["type"] == "extra_forbidden":
            message = "is not a known key here"
        elif finding["type"] == "model_type":
            message = "should be a JSON object"
        problems.append(Problem(message, file, line, ".".join(map(str, finding["loc"])) or None))
    return problems


def printable(text: str) -> str:
    """Return the text as one line of limited length, with control characters escaped so that it is safe to print."""
    if len(text) > _SHOWN_CHARACTERS:
        half = _SHOWN_CHARACTERS // 2
        text = f"{text[:half]}…{text[-half:]}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def count_of(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 task" or "1,200 tasks"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def name_some(names: Sequence[str], shown: int = SHOWN_NAMES) -> str:
    """Return the first few names and a count of the rest, such as "a, b, c and 4 more"."""
    rest = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {rest:,} more" if rest > 0 else "")
