"""The base class for validating what teams send through a form or the API."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evaluation.core.errors import InputError, explain_invalid


def unify_line_ends(text: str) -> str:
    """Turn every line end into LF. Browsers send CRLF, whatever the text originally had."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Input(BaseModel):
    """A frozen model of a team's input, with the spaces around its strings removed."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    @classmethod
    def read(cls, **given: Any) -> Self:
        """Validate the fields, and raise an InputError that names each bad one."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError.of(explain_invalid(error, None)) from None
