"""The base of what teams send through a form or the API."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evaluation.core.errors import InputError, explain_invalid


def unify_line_ends(text: str) -> str:
    """Browsers send CRLF for every line end, whatever they were given."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Input(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    @classmethod
    def read(cls, **given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError.of(explain_invalid(error, None)) from None
