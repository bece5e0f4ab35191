"""Defines rules and reference routes, as task files hold them."""

import hashlib
import json
import re
from http import HTTPMethod
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    FiniteFloat,
    JsonValue,
    SerializerFunctionWrapHandler,
    Tag,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from evaluation.core.errors import printable
from evaluation.core.patterns import check_pattern
from evaluation.core.traffic import split_url
from evaluation.core.values import find_dates, find_numbers, fold, normalise

MAX_RULES = 50
MAX_MOVES = 200
MAX_IGNORED_URLS = 50
MAX_EXPECTED_JSON = 10_000  # characters

_WEBDAV_METHODS = ("COPY", "LOCK", "MKCOL", "MOVE", "PROPFIND", "PROPPATCH", "REPORT", "SEARCH", "UNLOCK")
_METHODS = {*HTTPMethod, *_WEBDAV_METHODS, "LINK", "PURGE", "QUERY", "UNLINK"}
# These are signs of a glob, a regular expression or a router's placeholder.
_PATTERN_SIGN = re.compile(r"[*|\\^\[{<]|\.\+|^:|\$$")


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _check_url(url: str) -> str:
    parts = split_url(url)
    if not (parts.hostname if parts.scheme in ("http", "https", "ws", "wss") else url.startswith("/")):
        raise ValueError("should be a path that starts with /, or a whole http(s) address")
    return url


def _check_wildcards(url: str) -> str:
    """Refuse an address that is written as a pattern of another sort, and so would match nothing."""
    parts = split_url(url)
    if "*" in parts.netloc:
        raise ValueError('has a * in its host. Give a path alone, or use "type": "regex" and start with ^https?://')
    for path in (parts.path, parts.fragment.partition("?")[0]):
        for segment in path.rstrip("/").removesuffix("/**").split("/"):
            if segment != "*" and _PATTERN_SIGN.search(segment):
                raise ValueError(
                    f"has “{printable(segment)}” in an address, where it is no wildcard. Write * for one whole "
                    'segment or a closing /** for the rest, or use "type": "regex". Percent-encode a literal sign'
                )
    return url


def _has_word(text: str) -> bool:
    return any(each.isalnum() or "\u3040" <= each <= "\u30ff" for each in fold(text))  # with kana's own marks


def _name_shape(value: Any) -> str:
    return "list" if isinstance(value, list) else "test" if isinstance(value, dict | BaseModel) else "text"


def _optional(default: Any, **options: Any) -> Any:
    """Return a field that is written only if it is used, so that a rule without it is stored as it always was."""
    return Field(default=default, exclude_if=lambda value: value == default, **options)


Text = Annotated[str, Field(max_length=10_000), BeforeValidator(_as_text)]
Url = Annotated[Text, AfterValidator(_check_url)]
_Pattern = Annotated[Url, AfterValidator(_check_wildcards)]
Method = Annotated[str, Field(max_length=20), AfterValidator(str.upper)]
Bound = Annotated[FiniteFloat, Field(strict=True)]


class _Strict(BaseModel):
    """A misspelt key must not quietly weaken a rule.

    A rule's `str` must tell it from every other rule, since a suite's change log compares those.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                *others, last = (f'"{name}"' for name in cls.model_fields)
                raise ValueError(
                    f'has the unknown key "{printable(str(key))}". It takes {", ".join(others)} and {last}'
                )
        return given


class ValueTest(_Strict):
    """Stands for any value of a parameter that contains some words, or matches a regular expression."""

    contains: Text = _optional("")
    regex: Text = _optional("")

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if bool(self.regex) == bool(self.contains) or not (self.regex or _has_word(self.contains)):
            raise ValueError('needs either "contains", with a word or number in it, or "regex"')
        if self.regex:
            check_pattern(self.regex)
        return self

    def __str__(self) -> str:
        return f"anything that matches “{self.regex}”" if self.regex else f"anything that contains “{self.contains}”"


Parameter = Annotated[
    Annotated[Text, Tag("text")] | Annotated[list[Text], Tag("list")] | Annotated[ValueTest, Tag("test")],
    Discriminator(_name_shape),
]
Parameters = dict[str, Parameter]


def _check_address(url: str, info: ValidationInfo) -> str:
    return check_pattern(url) if info.data.get("type") == "regex" else _check_url(url)


def _check_forbidden_address(rule: "UrlRule | RequestRule") -> None:
    """A rule that forbids what cannot happen always passes. Others are not checked, as stored suites hold them."""
    if rule.forbid and rule.type == "path":
        _check_wildcards(rule.url)
    elif rule.forbid and re.search(r"\\\?\w+=", rule.url):
        raise ValueError('has a query in its regular expression, which sees none. Put the query in "params"')


class UrlRule(_Strict):
    kind: Literal["url"]
    type: Literal["path", "regex"] = _optional("path")
    url: Annotated[Text, AfterValidator(_check_address)]
    params: Parameters = {}
    forbid: bool = _optional(False)

    @model_validator(mode="after")
    def _check_can_match(self) -> Self:
        _check_forbidden_address(self)
        return self

    def __str__(self) -> str:
        return f"{'Does not end' if self.forbid else 'Ends'} at {_describe_address(self)}"


class RequestRule(_Strict):
    kind: Literal["request"]
    type: Literal["path", "regex"] = _optional("path")
    url: Annotated[Text, AfterValidator(_check_address)]
    method: Method | Annotated[list[Method], Field(min_length=1, max_length=20)] = ""
    params: Parameters = {}
    ignore: list[_Pattern] = _optional([], max_length=MAX_IGNORED_URLS)  # requests to these are not looked at
    forbid: bool = _optional(False)

    @property
    def methods(self) -> list[str]:
        """Return the methods that the rule is about. An empty list means any."""
        return [each for each in (self.method if isinstance(self.method, list) else [self.method]) if each]

    @model_validator(mode="before")
    @classmethod
    def _check_methods(cls, given: Any) -> Any:
        """Check the methods of a list, or of a rule that forbids. Stored suites may have any text as a lone one."""
        method = given.get("method") if isinstance(given, dict) else None
        for each in method if isinstance(method, list) else [method] if method and given.get("forbid") else []:
            if str(each).upper() not in _METHODS:
                raise ValueError(
                    f"has “{printable(str(each))}” as a method. Give one, or a list such as "
                    '["POST", "DELETE"], or leave "method" out for any'
                )
        return given

    @model_validator(mode="after")
    def _check_can_match(self) -> Self:
        _check_forbidden_address(self)
        return self

    def __str__(self) -> str:
        what = " or ".join(self.methods) or ("any request" if self.forbid else "a request")
        apart = f", apart from {', '.join(self.ignore)}" if self.ignore else ""
        return f"{'Does not send' if self.forbid else 'Sends'} {what} to {_describe_address(self)}{apart}"


class PageTextRule(_Strict):
    kind: Literal["page_text"]
    type: Literal["contains", "regex"] = _optional("contains")
    text: Text
    forbid: bool = _optional(False)

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        if self.type == "regex":
            check_pattern(self.text)
        elif not _has_word(self.text):
            raise ValueError("needs a text with a word or number in it")
        return self

    def __str__(self) -> str:
        verbs = ("matches", "does not match") if self.type == "regex" else ("says", "does not say")
        return f"The last page {verbs[self.forbid]} “{self.text}”"


class AnswerRule(_Strict):
    kind: Literal["answer"]
    type: Literal["text", "number", "date", "set", "contains", "regex"] = "text"
    value: Text | list[Text]  # a set's members, all that must be contained, or else the answers that are accepted
    forbid: bool = _optional(False)

    @property
    def values(self) -> list[str]:
        return self.value if isinstance(self.value, list) else [self.value]

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        if not self.values or not all(map(check_pattern if self.type == "regex" else _has_word, self.values)):
            raise ValueError("needs a value with a word or number in it")
        if self.type == "number" and not all(map(is_number, self.values)):
            raise ValueError("needs one number as its value")
        if self.type == "date" and not all(map(is_date, self.values)):
            raise ValueError("needs one date as its value, such as 2030-04-03")
        if self.type == "set" and not isinstance(self.value, list):
            raise ValueError("needs a list as its value")
        return self

    def __str__(self) -> str:
        if self.type in ("contains", "regex"):
            verbs = ("matches", "does not match") if self.type == "regex" else ("contains", "does not contain")
            joiner = " and " if self.type == "contains" and not self.forbid else " or "
            return f"The answer {verbs[self.forbid]} {joiner.join(f'“{value}”' for value in self.values)}"
        joined = (", " if self.type == "set" else " or ").join(self.values)
        what = f"“{joined}”" if self.type == "text" else f"the {self.type} {joined}"
        return f"{'Does not answer' if self.forbid else 'Answers'} {what}"


def is_number(value: str) -> bool:
    """Return whether a rule's value has one number. The plain forms are tried first, as they need no language data."""
    if len(find_numbers(value)) == 1:
        return True
    from evaluation.core.language.quantities import find_quantities

    return len(find_quantities(normalise(value))) == 1


def is_date(value: str) -> bool:
    """Return whether a rule's value has one date, with its year, that can be read in only one way."""
    if [*map(len, find_dates(value))] == [1]:
        return True
    from evaluation.core.language.dates import read_day

    return read_day(normalise(value)) is not None


class ScriptRule(_Strict):
    """Compares the value of a JavaScript expression in the last page. With no bound, the value must equal `equals`."""

    kind: Literal["script"]
    script: Annotated[str, Field(min_length=1, max_length=10_000)]
    equals: JsonValue = True
    at_least: Bound | None = None
    at_most: Bound | None = None

    @property
    def key(self) -> str:
        """Return the name under which the evidence keeps this script's value."""
        return hashlib.sha256(self.script.encode()).hexdigest()

    @property
    def is_bounded(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @field_validator("equals")
    @classmethod
    def _check_equals(cls, equals: JsonValue) -> JsonValue:
        try:
            written = json.dumps(equals, ensure_ascii=False, allow_nan=False)
        except ValueError:
            raise ValueError("holds NaN or an infinite number, which no script's value can equal") from None
        if len(written) > MAX_EXPECTED_JSON:
            raise ValueError(f"is over {MAX_EXPECTED_JSON:,} characters of JSON")
        return equals

    @model_validator(mode="after")
    def _check_comparison(self) -> Self:
        if not self.script.strip():
            raise ValueError("needs a script that is not blank")
        if self.is_bounded and self.equals is not True:
            raise ValueError('takes either "equals" or bounds, not both')
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError('has an "at_least" that is above its "at_most"')
        return self

    @model_serializer(mode="wrap")
    def _keep_one(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Write an `equals` of 1, which Python would leave out as equal to the default of True."""
        return dict(write(self) | ({} if self.equals is True else {"equals": self.equals}))

    def __str__(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        wanted = " and ".join(f"{name} {str(at).removesuffix('.0')}" for name, at in bounds.items() if at is not None)
        return (
            f"The script “{self.script}” gives {wanted or json.dumps(self.equals, ensure_ascii=False, sort_keys=True)}"
        )


Rule = Annotated[UrlRule | RequestRule | PageTextRule | AnswerRule | ScriptRule, Field(discriminator="kind")]


class Move(_Strict):
    """One step of a reference route. `on` is the name of an element, as a reader would call it."""

    do: Literal["click", "type", "select", "scroll", "answer"]
    on: Text = ""
    text: Text = ""  # to type, select or answer. A closing newline presses Enter

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.do in ("click", "type", "select") and not self.on:
            raise ValueError(f'needs "on", the name of the element to {self.do}')
        return self

    def __str__(self) -> str:
        return " ".join(part for part in (self.do, self.on, self.text and repr(self.text)) if part)


def _describe_address(rule: UrlRule | RequestRule) -> str:
    address = f"an address that matches “{rule.url}”" if rule.type == "regex" else rule.url
    pairs = (
        f"{name} = {', '.join(value) if isinstance(value, list) else value}" for name, value in rule.params.items()
    )
    return f"{address} with {'; '.join(pairs)}" if rule.params else address
