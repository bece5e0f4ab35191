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
    r"pass(?:word|wd|phrase|code)(?:[_-]?(?:confirm(?:ation)?|[0-9]))?|pwd|[_-]secret|clientsecret|authorization"
    r"|(?:api|access|secret|private|session|subscription|signing|encryption|auth)[_-]?key"
    r"|(?:access|refresh|auth|id|api|session|bearer|csrf|xsrf|security|private)[_-]?token"
    r"|session[_-]?id|sessid|jwt"
)
# These are also ordinary words, so after a colon in prose the value must look like a credential too.
_LIKELY = r"secret|credentials?|token|auth|cookies?|session|signature|csrf|xsrf"
_SHORT = "pass|pw|otp"  # only as a whole name
_NAME = rf"[\w.-]*(?:{_SECRET}|{_LIKELY})"
_KEY = rf"""{_NAME}(?:["']\s*:|["']?\s*=)\s*b?"""  # as code writes one, up to the value's quote
_VALUE = r"""[^\s&;,"'<>\\]+"""

_SECRET_NAME = re2.compile(rf"(?i){_NAME}|{_SHORT}")
_SECRET_HEADER = re2.compile(rf"(?i)[\w.-]*(?:{_SECRET})|(?:set-)?cookie")
_SURE_PROSE_NAME = re2.compile(rf"""(?i)[\w.-]*(?:{_SECRET})[ \t]*[:=][ \t]*["']?""")
_RANDOM = re2.compile(r"[A-Za-z][0-9]+[A-Za-z]\S{5}|\S{5}[A-Za-z][0-9]|[0-9][A-Za-z]\S{5}|[\w+/=-]{20}")
_QUOTED_VALUE = re2.compile(r"""((\w*)\\*["']\s*:\s*\\*["'])[^"'\\]+""")


def _keep_name(match: Any) -> str:
    return f"{match.group(1)}{REDACTED}{match.groupdict().get('tail', '')}"


def _judge_prose(match: Any) -> str:
    name, value = match.group(1), match.group(2)
    return _keep_name(match) if _RANDOM.search(value) or _SURE_PROSE_NAME.fullmatch(name) else str(match.group(0))


def _empty_container(match: Any) -> str:
    def keep_only_names(value: Any) -> str:
        return str(value.group(0)) if value.group(2) == "name" else _keep_name(value)

    return str(match.group(1) + _QUOTED_VALUE.sub(keep_only_names, match.group(2)))


# In each, group 1 is kept and the rest of the match is the credential.
_PATTERNS = [
    r"""(:\\?/\\?/[^\s/:@"'\\]*:)[^\s/"'\\]+(?P<tail>@)""",
    r"""(?i)(authorization:[ \t]*)[^\s"'\\\[{][^\r\n"'\\]*""",
    r"""(?i)(cookie:[ \t]*)[\w.$%-]+=(?:[^\r\n"'\\]|="[^"\s]*")*""",
    rf"""(?i)({_KEY}")(?:[^"\\\r\n]|\\.)+(?P<tail>")""",
    rf"""(?i)({_KEY}')(?:[^'\\\r\n]|\\.)+(?P<tail>')""",
    rf"""(?i)((?:{_SECRET})["']\s*:\s*)[0-9]+""",
    rf"""(?i)([(\[]b?\\*["'](?:[\w.-]*(?:{_SECRET})|(?:set-)?cookie)\\*["'],\s*b?\\*["'])[^"'\\\r\n]+""",
    rf"""(?i)(<{_NAME}>)[^<]+(?P<tail></)""",
    r"""(?i)(type=["']?password["']?[^<>]*\svalue=["'])[^"']+""",
    r"""(?i)(["']value\\*["']\s*:\s*\\*["'])[^"'\\\r\n]+(?P<tail>\\*["'],\s*\\*["']domain)""",
    rf"""(?i)({_NAME}\\+"\s*:\s*\\+")[^"\\\r\n]+""",
    rf"""(?i)({_NAME}\\*["'],\s*\\*["']value\\*["']\s*:\s*\\*["'])[^"'\\\r\n]+""",
    rf"""(?i)(name="{_NAME}"\r?\n\r?\n)[^\r\n]+""",
    rf"""(?i)({_NAME}(?:\]|%5D)?=)[^\s&;,"'<>\\\[{{](?:{_VALUE})?""",
    rf"""(?i)((?:%3F|%26){_NAME}%3D)[\w.~-]+""",
    rf"""(?i)((?:^|[?&#])(?:sid|sig|{_SHORT})=){_VALUE}""",
    r"""(?i)([?&#](?:key|code|ticket)=)[\w%.~/+-]{16,}""",
]
# These are credentials wherever they stand.
_SURE_PATTERNS = [
    r"""(\bBearer )[\w.~+/=-]{16,}""",
    r"""(\b)(?:sk-(?:proj-|ant-)[\w-]{20,}|sk-[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"""
    r"""|hf_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}"""
    r"""|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)""",
    r"""(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]+""",
]
_RULES = [
    *((re2.compile(pattern), _keep_name) for pattern in _PATTERNS + _SURE_PATTERNS),
    (re2.compile(rf"""(?i)({_NAME}:\s*["'])([^"'\r\n]+)"""), _judge_prose),
    (re2.compile(rf"""(?i)({_NAME}(?::|[ \t]=)[ \t]*)([^\s&;,"'<>\\\[{{=]{_VALUE})"""), _judge_prose),
    (re2.compile(rf"""(?i)({_NAME}\\*["']?\s*[:=]\s*)(\[(?:\[redacted\]|[^\]])*|\{{[^}}]*)"""), _empty_container),
]

# One pass tells which rules apply at all; for most text that is none. The last trigger has no rule: it
# finds text that may be JSON with a credential under a key.
_TRIGGERS = re2.Set.SearchSet()
for _pattern in (*(rule.pattern for rule, _ in _RULES), rf"""(?i)(?:{_NAME}|"(?:domain|{_SHORT}))\\*["':=]"""):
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
        if len(value) == 2 and isinstance(value[0], str) and _SECRET_HEADER.fullmatch(value[0][:_LONGEST_NAME]):
            return [value[0], _blank(value[1])]
        return [redact_value(item) for item in value]
    if isinstance(value, dict):
        named_secret = "value" in value and (names_secret(value.get("name")) or value.keys() >= {"name", "domain"})
        return {
            _redact_key(key): _blank(item)
            if names_secret(key) or (named_secret and key == "value")
            else redact_value(item)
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
    for index, (rule, replace) in enumerate(_RULES):
        if index in triggered:
            text = rule.sub(replace, text)
    return text


def _redact_key(key: str) -> str:
    return key if key.isidentifier() else redact_text(key)


def names_secret(name: object) -> bool:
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
