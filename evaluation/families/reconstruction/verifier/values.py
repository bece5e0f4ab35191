"""Resolves JSON pointers, and fills placeholders with the values that earlier actions captured."""

import json
import re
from collections.abc import Mapping
from typing import Any

from evaluation.families.reconstruction.verifier.sites import SiteError

_PLACEHOLDER = re.compile(r"\$\{([^}:]+)(?::([^}]*))?\}")


def split_pointer(pointer: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def resolve_pointer(value: Any, pointer: str) -> Any:
    """Return the part of a JSON value that a pointer names. Raise SiteError if there is none."""
    try:
        for part in split_pointer(pointer):
            value = value[int(part) if isinstance(value, list) else part]
    except (LookupError, TypeError, ValueError):
        raise SiteError(f"There is nothing at {pointer}.") from None
    return value


def read_capture(captures: Mapping[str, Any], name: str, pointer: str = "") -> Any:
    """Return a captured value, or a part of it. A pointer into an HTTP reply may leave out its leading `/json`."""
    if name not in captures:
        raise SiteError(f"Nothing was captured as {name}.")
    value = captures[name]
    is_reply = isinstance(value, dict) and "json" in value and "status" in value
    return resolve_pointer(
        value["json"] if is_reply and pointer and split_pointer(pointer)[0] not in value else value, pointer
    )


def fill_in(value: Any, captures: Mapping[str, Any]) -> Any:
    """Replace each `${name}` or `${name:pointer}` in a value. A placeholder that is a whole string keeps its type."""
    if isinstance(value, dict):
        return {key: fill_in(item, captures) for key, item in value.items()}
    if isinstance(value, list):
        return [fill_in(item, captures) for item in value]
    if not isinstance(value, str):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return read_capture(captures, whole[1], whole[2] or "")
    return _PLACEHOLDER.sub(lambda found: as_text(read_capture(captures, found[1], found[2] or "")), value)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
