"""Removing credentials from evidence before it is stored. docs/limits.md says what is caught.

The patterns run on RE2, so their time is linear in the text whatever an agent wrote.
"""

import json
from functools import lru_cache
from typing import Any, TypeVar

import re2
from pydantic import BaseModel

REDACTED = "[redacted]"
_LONGEST_NAME = 100

Model = TypeVar("Model", bound=BaseModel)

# A name that ends like this holds a credential, whatever its value looks like.
_SECRET = (
    r"pass(?:word|wd|phrase|code)(?:[_-]?(?:confirm(?:ation)?|[0-9]))?|pwd|secret|credentials?|authorization"
    r"|(?:api|access|secret|private|session|subscription|auth)[_-]?key"
    r"|(?:access|refresh|auth|id|api|session|bearer|csrf|xsrf|security|private)[_-]?token"
    r"|session[_-]?id|sessid|jwt"
)
# These are also ordinary words, so after a colon in prose the value must look like a credential too.
_LIKELY = r"token|auth|cookies?|session|signature|csrf|xsrf"
_NAME = rf"[\w.-]*(?:{_SECRET}|{_LIKELY})"
_VALUE = r"""[^\s&;,"'<>\\]+"""

_SECRET_NAME = re2.compile(rf"(?i){_NAME}")
_STRONG_PROSE_NAME = re2.compile(rf"(?i)[\w.-]*(?:{_SECRET}):\s*")
_PROSE = rf"""(?i)({_NAME}:[ \t]*)([^\s&;,"'<>\\\[{{]{_VALUE})"""

# In each, group 1 is kept and the rest of the match is the credential.
_RULES = [
    r"""(://[^\s/:@"'\\]*:)[^\s/"'\\]+(?P<tail>@)""",
    r"""(?i)(authorization:[ \t]*)[^\s"'\\\[{][^\r\n"'\\]*""",
    r"""(?i)(cookie:[ \t]*)[\w.$%-]+=[^\r\n'\\]*""",
    rf"""(?i)({_NAME}["']?\s*[:=]\s*")(?:[^"\\\r\n]|\\.)+(?P<tail>")""",
    rf"""(?i)({_NAME}["']?\s*[:=]\s*')(?:[^'\\\r\n]|\\.)+(?P<tail>')""",
    rf"""(?i)({_NAME}\\+"\s*:\s*\\+")[^"\\\r\n]+""",
    rf"""(?i)(name="{_NAME}"\r?\n\r?\n)[^\r\n]+""",
    rf"""(?i)({_NAME}(?:\]|%5D)?=){_VALUE}""",
    rf"""(?i)((?:%3F|%26){_NAME}%3D)[\w.~-]+""",
    rf"""(?i)([?&#](?:sid|sig|pass)=){_VALUE}""",
    r"""(?i)([?&#](?:key|code|ticket)=)[\w%.~/+-]{16,}""",
    r"""(\bBearer )[\w.~+/=-]{16,}""",
    r"""(\b)(?:sk-(?:proj-|ant-)[\w-]{20,}|sk-[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"""
    r"""|hf_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}"""
    r"""|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)""",
    r"""(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+""",
]
_COMPILED_RULES = [re2.compile(rule) for rule in _RULES]
_COMPILED_PROSE = re2.compile(_PROSE)

# One pass tells which rules apply at all; for most text that is none.
_QUOTED_NAME = rf"""(?i){_NAME}\\*["']"""
_TRIGGERS = re2.Set.SearchSet()
for _pattern in (*_RULES, _PROSE, _QUOTED_NAME):
    _TRIGGERS.Add(_pattern)
_TRIGGERS.Compile()


def redact(model: Model) -> Model:
    content = model.model_dump()
    clean = redact_value(content)
    return model if clean == content else model.model_validate(clean)


def redact_value(value: Any) -> Any:
    """Redact JSON-like data: by key, as {"name", "value"} pairs, and within every string."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, list):
        return [redact_value(item) for item in value]
    if isinstance(value, dict):
        named_secret = "value" in value and _names_secret(value.get("name"))
        return {
            key: _blank(item) if _names_secret(key) or (named_secret and key == "value") else redact_value(item)
            for key, item in value.items()
        }
    return value


def redact_text(text: str) -> str:
    """Text that is JSON stays valid JSON, and text with no credential is returned untouched."""
    triggered = _TRIGGERS.Match(text)
    if not triggered:
        return text
    if text.lstrip().startswith(("{", "[")):
        try:
            document = json.loads(text)
            clean = redact_value(document)
            return text if clean == document else json.dumps(clean, ensure_ascii=False)
        except (ValueError, RecursionError):
            pass
    for index in sorted(triggered):
        if index < len(_RULES):
            text = _COMPILED_RULES[index].sub(_replace, text)
        elif index == len(_RULES):
            text = _COMPILED_PROSE.sub(_replace_in_prose, text)
    return text


def _names_secret(name: object) -> bool:
    return isinstance(name, str) and len(name) <= _LONGEST_NAME and _is_secret_name(name)


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name))


def _blank(value: Any) -> Any:
    if isinstance(value, list):
        return [_blank(item) for item in value]
    if isinstance(value, dict):
        return {key: item if key == "name" and "value" in value else _blank(item) for key, item in value.items()}
    return value if value is None or value == "" or isinstance(value, bool) else REDACTED


def _replace(match: Any) -> str:
    return f"{match.group(1)}{REDACTED}{match.groupdict().get('tail', '')}"


def _replace_in_prose(match: Any) -> str:
    name, value = match.groups()
    looks_random = len(value) >= 8 and any(char.isdigit() for char in value) and not value.isdigit()
    return f"{name}{REDACTED}" if looks_random or _STRONG_PROSE_NAME.fullmatch(name) else str(match.group(0))
