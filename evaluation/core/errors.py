"""How bad input is reported: each problem names its place and its cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import ValidationError

SHOWN_PROBLEMS = 20
LISTED_PROBLEMS = 200  # of each kind, in a report
SHOWN_NAMES = 3
_SHOWN_CHARACTERS = 400


@dataclass(frozen=True)
class Problem:
    message: str
    file: str | None = None
    line: int | None = None
    field: str | None = None
    kind: str = "invalid"  # or duplicate, missing, unknown, extra, unjudged, reworded, damaged, unscorable

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        field = f'"{self.field}" ' if self.field else ""
        return printable(f"{place}: " if place else "") + printable(field + self.message)


class InputError(Exception):
    """Input that its owner can mend. Any other exception is our fault."""

    def __init__(
        self, message: str, *, file: str | None = None, line: int | None = None, field: str | None = None
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(message, file, line, field)]

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> Self:
        error = cls(problems[0].message)
        error.problems = list(problems)
        return error

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:SHOWN_PROBLEMS]]
        if len(self.problems) > SHOWN_PROBLEMS:
            lines.append(f"and {len(self.problems) - SHOWN_PROBLEMS} more problems")
        return "\n".join(lines)


def explain_invalid(error: ValidationError, file: str | None, line: int | None = None) -> list[Problem]:
    """Reword pydantic's findings. Values are left out, since they may hold credentials."""
    problems = []
    for finding in error.errors(include_input=False, include_url=False):
        message = finding["msg"].removeprefix("Value error, ")
        for subject in ("Input ", "String ", "List ", "Dictionary "):
            message = message.removeprefix(subject)
        if finding["type"] == "missing":
            message = "is missing"
        elif finding["type"] == "model_type":
            message = "should be a JSON object"
        problems.append(Problem(message, file, line, ".".join(map(str, finding["loc"])) or None))
    return problems


def printable(text: str) -> str:
    """One bounded line that cannot steer a terminal."""
    if len(text) > _SHOWN_CHARACTERS:
        half = _SHOWN_CHARACTERS // 2
        text = f"{text[:half]}…{text[-half:]}"
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def name_some(names: Sequence[str]) -> str:
    rest = len(names) - SHOWN_NAMES
    return ", ".join(names[:SHOWN_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")
