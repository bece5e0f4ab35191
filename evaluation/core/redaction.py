"""Removes credentials from evidence before it is scored or stored. docs/redaction.md says what is caught.

The patterns run on RE2, so their time is linear in the text whatever an agent wrote.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote

import re2
from pydantic import BaseModel

from evaluation.core.credentials import (
    COMMON_NAMES,
    LONG_VALUE,
    LONGEST_NAME,
    NAME,
    SECRET_ENDINGS,
    SHORT_AMBIGUOUS_NAMES,
    SHORT_SECRET_NAMES,
    NameKind,
    classify_name,
    is_secret,
    looks_machine_made,
    names_secret,
)

REDACTED = "[redacted]"
# Stands for a credential in a reference. It differs from `REDACTED`, so that one password cannot pass for another.
REDACTED_REFERENCE = "[redacted-reference]"

Model = TypeVar("Model", bound=BaseModel)

_MOST_NESTED_PARAMETERS = 8  # each is redacted in a further pass, so this keeps the time linear
_SECRET_NAME = rf"[\w.-]*(?:{SECRET_ENDINGS})"
_SHORT_NAME = f"{SHORT_SECRET_NAMES}|{SHORT_AMBIGUOUS_NAMES}"
_KEY = rf"""(?P<name>{NAME})(?:["']\s*:|["']?\s*=)\s*b?"""  # as code writes one, up to the value's quote
_VALUE = r"""[^\s&;,"'<>\\]+"""
_PROSE_VALUE = rf"""[^\s&;,"'<>\\\[{{=]{_VALUE}"""
_SIGN_IN_STEP = r"(?i)/(?:[\w-]*[_-])?(?:verify|verification|reset|t?otp|2fa|mfa|two[_-]?factor)\b"

_HEADER_NAME = re2.compile(rf"(?i){_SECRET_NAME}|(?:set-)?cookie")
_WHOLLY_SECRET_CONTAINER = re2.compile(r"(?i)(?:auth|cookies?|credential)$")
_RANDOM_IN_PROSE = re2.compile(r"[A-Za-z][0-9]+[A-Za-z]\S{5}|\S{5}[A-Za-z][0-9]|[0-9][A-Za-z]\S{5}|[\w+/=-]{20}")
_QUOTED_VALUE = re2.compile(r"""(?P<key>\w*)\\*["']\s*:\s*\\*["'](?P<value>[^"'\\]+)""")
_REST_OF_URL = re2.compile(r"#[/!]|\?[\w.-]+=|#[\w-]+$")
_URL_LOGIN = re2.compile(r"\w+://[^/?#]*@")
_SIGN_IN_URL = re2.compile(_SIGN_IN_STEP)
_CODE_IN_BODY = re2.compile(r"""(?i)\b(?:code|pin|token)(?:=|(?P<json>"\s*:\s*))(?P<value>"[0-9]{4,8}"|[0-9]{4,8}\b)""")


def _replace_value(match: Any, replacement: str = REDACTED) -> str:
    """Return the matched text with its group `value` replaced."""
    text = match.group(0)
    start = match.start()
    group = match.re.groupindex["value"]
    return f"{text[: match.start(group) - start]}{replacement}{text[match.end(group) - start :]}"


def _redact_field(match: Any) -> str:
    value = match["value"]
    is_cookie_header = match["name"].lower() in ("cookie", "set-cookie")
    return _replace_value(
        match, REDACTED if is_cookie_header or is_secret(match["name"], value) else redact_text(value)
    )


def _redact_parameter(match: Any) -> str:
    """Redact `name=value`. Within a URL, what follows a value is kept, unless a password could hold it."""
    name = match["name"]
    value = match["value"]
    rest = ""
    is_in_url = match["before"] == ";" or (match["before"] and classify_name(name) is not NameKind.SECRET)
    if is_in_url and (found := _REST_OF_URL.search(value, 1)):
        value, rest = value[: found.start()], value[found.start() :]
    shown = REDACTED if is_secret(name, value) else redact_text(value)
    return _replace_value(match, shown + (REDACTED if rest.count("=") > _MOST_NESTED_PARAMETERS else redact_text(rest)))


def _redact_prose(match: Any) -> str:
    """Redact what follows an ordinary word and a colon, if it looks like a credential."""
    value = match["value"]
    # A code in capitals is more likely a booking or tracking number, which a task may ask for.
    is_reference_number = classify_name(match["name"]) is NameKind.COMMON and value == value.upper()
    is_random = _RANDOM_IN_PROSE.search(value) and looks_machine_made(value) and not is_reference_number
    return _replace_value(match) if is_random else str(match.group(0))


def _redact_container(match: Any) -> str:
    """Redact the quoted values of a list or dictionary that is written as code."""
    name = match["name"]

    def redact_item(item: Any) -> str:
        is_hidden = item["key"] != "name" and (_WHOLLY_SECRET_CONTAINER.search(name) or is_secret(name, item["value"]))
        return _replace_value(item) if is_hidden else str(item.group(0))

    return _replace_value(match, _QUOTED_VALUE.sub(redact_item, match["value"]))


def _compile_set(patterns: list[str]) -> Any:
    compiled = re2.Set.SearchSet()
    for pattern in patterns:
        compiled.Add(pattern)
    compiled.Compile()
    return compiled


# In each pattern, the group `value` is what may be a credential. They are applied in this order.
_PATTERNS: dict[Callable[[Any], str], list[str]] = {
    _replace_value: [
        r""":\\?/\\?/[^\s/:@"'\\]*:(?P<value>[^\s/"'\\]+)@""",
        r"""(?i)authorization:[ \t]*(?P<value>[^\s"'\\\[{][^\r\n"'\\]*)""",
        r"""(?i)cookie:[ \t]*(?P<value>[\w.$%-]+=(?:[^\r\n"'\\]|="[^"\s]*")*)""",
        rf"""(?i)(?:{SECRET_ENDINGS})["']\s*:\s*(?P<value>[0-9]+)""",
        rf"""(?i)[(\[]b?\\*["'](?:{_SECRET_NAME}|(?:set-)?cookie)\\*["'],\s*b?\\*["'](?P<value>[^"'\\\r\n]+)""",
        r"""(?i)type=["']?password["']?[^<>]*\svalue=["'](?P<value>[^"']+)""",
        r"""(?i)["']value\\*["']\s*:\s*\\*["'](?P<value>[^"'\\\r\n]+)\\*["'],\s*\\*["']domain""",
        rf"""{_SIGN_IN_STEP}[^\s"'?]*\?(?:[^\s"'#]*&)?(?:code|pin|token)=(?P<value>[0-9]{{4,8}})\b""",
        r"""(?i)(?:\b(?:t?otp(?: code)?|one[ -]time (?:code|passcode|password|pin)"""
        r"""|(?:verification|2fa|mfa|sms|two[ -]factor|authentication|login|sign[ -]in) code)|验证码)"""
        r"""[ \t]*(?:is:?|[:=：是为])?[ \t]*(?P<value>[0-9]{3}[ -][0-9]{3}|[0-9]{4,8})\b""",
    ],
    _redact_field: [
        rf"""(?i){_KEY}"(?P<value>(?:[^"\\\r\n]|\\.)+)\"""",
        rf"""(?i){_KEY}'(?P<value>(?:[^'\\\r\n]|\\.)+)'""",
        rf"""(?i)<(?P<name>{NAME})>(?P<value>[^<]+)</""",
        rf"""(?i)(?P<name>{NAME})\\+"\s*:\s*\\+"(?P<value>[^"\\\r\n]+)""",
        rf"""(?i)(?P<name>{NAME}|\b(?:{_SHORT_NAME}|{COMMON_NAMES}))\\*["'],\s*\\*["']value\\*["']\s*:\s*\\*["'](?P<value>[^"'\\\r\n]+)""",
        rf"""(?i)name="(?P<name>{NAME}|{_SHORT_NAME}|{COMMON_NAMES})"\r?\n"""
        r"""(?:[\w-]+:[^\r\n]*\r?\n)*\r?\n(?P<value>[^\r\n]+(?:\r?\n-?[^\r\n-][^\r\n]*)*)""",
        rf"""(?i)["'](?P<name>{COMMON_NAMES})\\*["']\s*:\s*\\*["'](?P<value>{LONG_VALUE})\\*["']""",
        rf"""(?i)["'](?P<name>{_SHORT_NAME})\\*["']\s*:\s*\\*["'](?P<value>[^"'\\\r\n]+)""",
        rf"""(?i)(?:%3F|%26)(?P<name>{NAME})%3D(?P<value>[\w.~-]+)""",
    ],
    _redact_parameter: [
        rf"""(?i)(?P<before>[?&;]?)(?P<name>{NAME})(?:\]|%5D)?=(?P<value>[^\s&;,"'<>\\\[{{](?:{_VALUE})?)""",
        rf"""(?i)(?P<before>^|[?&#"'])(?P<name>{_SHORT_NAME})=(?P<value>{_VALUE})""",
        rf"""(?i)(?P<before>^|[?&#"'\s])(?P<name>{COMMON_NAMES})=(?P<value>{LONG_VALUE})""",
    ],
}
# These are credentials wherever they stand.
_SURE_PATTERNS = [
    r"""\bBearer (?P<value>[\w.~+/=-]{16,})""",
    r"""\b(?P<value>sk-(?:proj-|ant-)[\w-]{20,}|sk-[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"""
    r"""|hf_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{10,}"""
    r"""|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)""",
    r"""-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<value>[^-]+)""",
    rf"""(?i){_SECRET_NAME}:\s*["'](?P<value>[^"'\r\n]+)""",
    rf"""(?i)(?:{_SECRET_NAME}|\bx-[\w-]*(?:token|auth|session)(?:-?id)?)(?::|[ \t]=)[ \t]*(?P<value>{_PROSE_VALUE})""",
]
_PROSE_PATTERNS = [
    rf"""(?i)(?P<name>{NAME}):\s*["'](?P<value>[^"'\r\n]+)""",
    rf"""(?i)(?P<name>{NAME}|\b(?:{SHORT_AMBIGUOUS_NAMES}))(?::|[ \t]=)[ \t]*(?P<value>{_PROSE_VALUE})""",
    rf"""(?i)\b(?P<name>{COMMON_NAMES})(?::|[ \t]=)[ \t]*["']?(?P<value>{LONG_VALUE})""",
]
_CONTAINER = rf"""(?i)(?P<name>{NAME})\\*["']?\s*[:=]\s*(?P<value>\[(?:\[redacted\]|[^\]])*|\{{[^}}]*)"""
_RULES = [
    *((re2.compile(pattern), replace) for replace, patterns in _PATTERNS.items() for pattern in patterns),
    *((re2.compile(pattern), _replace_value) for pattern in _SURE_PATTERNS),
    *((re2.compile(pattern), _redact_prose) for pattern in _PROSE_PATTERNS),
    (re2.compile(_CONTAINER), _redact_container),
]


# The last trigger has no rule: it finds text that may be JSON with a credential under a key.
_TRIGGER_PATTERNS = [*(rule.pattern for rule, _ in _RULES), rf"""(?i)(?:{NAME}|"(?:domain|{_SHORT_NAME}))\\*["':=]"""]
_TRIGGERS = _compile_set(_TRIGGER_PATTERNS)
# RE2 takes long to build an automaton with so many copies of the list of names. Most text is ruled out by these, which
# have it once, followed by whatever may follow a name in any rule.
_NOTHING = r"[^\x00-\x{10FFFF}]"
_HINTS = _compile_set(
    [
        rf"""(?i){NAME}\\*(?:["']|\s*[:=]|\]=|%[35]D|>[^<]+</)""",
        *(pattern.replace(NAME, _NOTHING).replace(SECRET_ENDINGS, _NOTHING) for pattern in _TRIGGER_PATTERNS),
    ]
)


def _find_triggers(text: str) -> list[int]:
    """Return the indexes of the rules that apply to a text at all. For most text there are none."""
    return (_HINTS.Match(text) and _TRIGGERS.Match(text)) or []


# Labels, URLs and prompts come again in every step or attempt.
_LONGEST_REMEMBERED = 8192
_recall_triggers = lru_cache(maxsize=1024)(_find_triggers)


def redact(model: Model) -> Model:
    """Return the model without its credentials, or the same object if it has none."""
    content = model.model_dump()
    clean = redact_value(content)
    return model if clean == content else model.model_validate(clean)


def redact_value(value: Any, under: str = "") -> Any:
    """Redact JSON-like data: by key, as {"name", "value"} pairs, and within every string.

    `under` is the nearest ambiguous name above the value, such as `session`.
    """
    if isinstance(value, dict):
        return _redact_dictionary(value, under)
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and _HEADER_NAME.fullmatch(value[0][:LONGEST_NAME]):
            return [value[0], _blank(value[1])]
        return [item if type(item) is int and not under else redact_value(item, under) for item in value]
    if under and is_secret(under, str(value)):
        return _blank(value)
    return redact_text(value) if isinstance(value, str) else value


def _redact_dictionary(fields: dict[str, Any], under: str) -> dict[str, Any]:
    clean = {}
    for key, item in fields.items():
        if under or len(key) > LONGEST_NAME or not _is_plain_name(key):
            name = _name_value(fields) if key == "value" else key
            clean[key if key.isidentifier() else redact_text(key)] = _redact_named(name, item, under)
        elif type(item) is str:  # the rest is what `_redact_named` would do, with fewer calls
            clean[key] = item and redact_text(item)
        else:
            clean[key] = item if item is None or type(item) is int else redact_value(item)
    if isinstance(body := clean.get("body"), str) and _SIGN_IN_URL.search(str(fields.get("url"))):
        clean["body"] = _CODE_IN_BODY.sub(_redact_code, body)
    return clean


@lru_cache(maxsize=4096)
def _is_plain_name(name: str) -> bool:
    """Return whether a name says nothing of its value, and calls for no special care."""
    is_special = name == "value" or name.endswith("url") or name.lower().endswith("headers")
    return name.isidentifier() and not is_special and classify_name(name) is None


def _name_value(fields: dict[str, Any]) -> str:
    """Return the name that the "value" of a {"name", "value"} pair stands under."""
    return "cookie" if fields.keys() >= {"name", "domain"} else str(fields.get("name"))


def _redact_code(match: Any) -> str:
    return _replace_value(match, f'"{REDACTED}"' if match["json"] else REDACTED)


def _redact_named(name: str, value: Any, under: str) -> Any:
    if value is None or value == "":  # most fields of most evidence
        return value
    if (kind := classify_name(name)) is None:
        if isinstance(value, int | float) and name.lower() not in ("id", "value"):
            return value  # such as the amount in {"token": {"amount": 1500000}}
        clean = redact_value(_blank_headers(value) if name.lower().endswith("headers") else value, under)
        return _keep_parsable(clean) if name.endswith("url") and isinstance(clean, str) else clean
    is_container = isinstance(value, dict | list)
    if (
        kind is NameKind.SECRET
        or _HEADER_NAME.fullmatch(name)
        or (is_container and _WHOLLY_SECRET_CONTAINER.search(name))
    ):
        return _blank(value)
    return redact_value(value, under if kind is NameKind.COMMON and (under or is_container) else name)


def _blank_headers(headers: Any) -> Any:
    """Blank each header whose name suggests a credential, however ordinary its value is."""
    if isinstance(headers, list):
        is_pair = len(headers) == 2 and names_secret(headers[0])
        return [headers[0], _blank(headers[1])] if is_pair else [_blank_headers(item) for item in headers]
    if not isinstance(headers, dict):
        return headers
    if names_secret(headers.get("name")):
        return _blank(headers)
    return {name: _blank(value) if names_secret(name) else value for name, value in headers.items()}


def _blank(value: Any) -> Any:
    """Replace the strings and numbers in a value, and keep its shape."""
    if isinstance(value, list):
        return [_blank(item) for item in value]
    if isinstance(value, dict):
        return {key: item if key == "name" and "value" in value else _blank(item) for key, item in value.items()}
    return value if value is None or value == "" or isinstance(value, bool) else REDACTED


def redact_url(url: str) -> str:
    """Redact a URL so that it can still be parsed."""
    return _keep_parsable(redact_text(url))


def _keep_parsable(url: str) -> str:
    """Percent-encode a placeholder before the host, where square brackets would be read as an IPv6 address."""
    login = _URL_LOGIN.match(url) if REDACTED in url else None
    return login[0].replace(REDACTED, quote(REDACTED)) + url[login.end() :] if login else url


def redact_text(text: str) -> str:
    """Redact a text. JSON stays valid JSON, and text with no credential is returned untouched."""
    triggered = _recall_triggers(text) if len(text) <= _LONGEST_REMEMBERED else _find_triggers(text)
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
