"""Defines a saved login: a browser's cookies and storage, in the JSON that Playwright calls a storage state."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from evaluation.core.credentials import looks_machine_made, names_secret
from evaluation.core.errors import InputError, explain_invalid, name_some
from evaluation.core.limits import MIB, format_size
from evaluation.core.text import parse_json

MAX_LOGIN_BYTES = MIB
_SHORTEST_SECRET = 8
_SHORTEST_UNNAMED_SECRET = 16


class _Part(BaseModel):
    """Keeps the keys that it does not know, since Playwright adds some, and never prints its values."""

    model_config = ConfigDict(frozen=True, extra="allow")

    def __repr_args__(self) -> list[tuple[str, str]]:
        return []


class Cookie(_Part):
    name: str
    value: str
    domain: str = Field(min_length=1)
    path: str = "/"
    expires: FiniteFloat = Field(default=-1, ge=-1, le=253402300799)  # -1 is for a session's cookie
    httpOnly: bool = False
    secure: bool = False
    sameSite: Literal["Strict", "Lax", "None"] = "Lax"


class _Item(_Part):
    name: str
    value: str


class _Origin(_Part):
    origin: str = Field(pattern="^https?://[^/ ]+/?$")
    localStorage: list[_Item] = []


class Login(_Part):
    cookies: list[Cookie] = []
    origins: list[_Origin] = []

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if not self.model_fields_set & {"cookies", "origins"}:
            raise ValueError('should have "cookies" or "origins", as a file from `webbench login` has')
        return self

    def check_expiry(self) -> str:
        """Return a warning if cookies that may sign in have expired. Raise `InputError` if nothing else is left."""
        expired = [cookie for cookie in self.cookies if 0 <= cookie.expires <= time.time()]
        are_all = len(expired) == len(self.cookies)
        names = [cookie.name for cookie in expired if are_all or cookie.httpOnly or names_secret(cookie.name)]
        if not names:
            return ""
        message = f"has cookies that have expired: {name_some(names)}. Save it again with `webbench login`"
        if are_all and not any(origin.localStorage or origin.model_extra for origin in self.origins):
            raise InputError(message, field="storage_state")
        return message

    def list_secrets(self) -> list[str]:
        """Return the values that could sign someone in. Others, such as a user's name or a theme, may be evidence."""
        hidden = [cookie.value for cookie in self.cookies if cookie.httpOnly]
        named = [(cookie.name, cookie.value) for cookie in self.cookies]
        named += _list_strings("", [origin.model_dump(exclude={"origin"}) for origin in self.origins])
        hidden += [value for name, value in named if names_secret(name) or _looks_like_token(value)]
        return sorted({value for value in hidden if len(value) >= _SHORTEST_SECRET})


def _looks_like_token(value: str) -> bool:
    is_prose = " " in value or "://" in value or "@" in value
    return len(value) >= _SHORTEST_UNNAMED_SECRET and not is_prose and looks_machine_made(value)


def _list_strings(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield each string in stored data with the name that it is under, looking into strings that hold JSON."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _list_strings(str(value.get("name", name)) if key == "value" else key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _list_strings(name, item)
    elif isinstance(value, str):
        inner = None
        with suppress(ValueError, RecursionError):
            inner = json.loads(value) if value.startswith(("{", "[", '"')) else None
        yield from [(name, value)] if inner is None else _list_strings(name, inner)


def parse_logins(text: str, file: str) -> dict[str, Login]:
    """Parse one login, which gets the name "", or an object with a login under each name. Errors quote no value."""
    if len(text) > MAX_LOGIN_BYTES:
        raise InputError(f"is over the limit of {format_size(MAX_LOGIN_BYTES)} a saved login", file=file)
    document = parse_json(text, file)
    is_named = isinstance(document, dict) and document and all(isinstance(each, dict) for each in document.values())
    try:
        return {name: Login.model_validate(each) for name, each in (document if is_named else {"": document}).items()}
    except ValidationError as error:
        raise InputError.of(explain_invalid(error, file)) from None
