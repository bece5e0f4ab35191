"""Defines rules and reference routes, as task files hold them."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    model_validator,
)

from evaluation.core.traffic import split_url
from evaluation.core.values import find_dates, find_numbers, split_words

MAX_RULES = 50
MAX_MOVES = 200


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _check_url(url: str) -> str:
    parts = split_url(url)
    if not (parts.hostname if parts.scheme in ("http", "https") else url.startswith("/")):
        raise ValueError("should be a path that starts with /, or a whole http(s) address")
    return url


Text = Annotated[str, Field(max_length=10_000), BeforeValidator(_as_text)]
RuleUrl = Annotated[Text, AfterValidator(_check_url)]
Parameters = dict[str, Text | list[Text]]


class _Strict(BaseModel):
    """A misspelt key must not quietly weaken a rule."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class UrlRule(_Strict):
    kind: Literal["url"]
    url: RuleUrl
    params: Parameters = {}

    def __str__(self) -> str:
        return f"Ends at {self.url}{_describe(self.params)}"


class RequestRule(_Strict):
    kind: Literal["request"]
    url: RuleUrl
    method: Annotated[str, Field(max_length=20), AfterValidator(str.upper)] = ""
    params: Parameters = {}

    def __str__(self) -> str:
        return f"Sends {self.method or 'a request'} to {self.url}{_describe(self.params)}"


class PageTextRule(_Strict):
    kind: Literal["page_text"]
    text: Text

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        if not split_words(self.text):
            raise ValueError("needs a text with a word or number in it")
        return self

    def __str__(self) -> str:
        return f"The last page says “{self.text}”"


class AnswerRule(_Strict):
    kind: Literal["answer"]
    type: Literal["text", "number", "date", "set"] = "text"
    value: Text | list[Text]  # a set's members, else the answers that are accepted

    @property
    def values(self) -> list[str]:
        return self.value if isinstance(self.value, list) else [self.value]

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        if not self.values or not all(map(split_words, self.values)):
            raise ValueError("needs a value with a word or number in it")
        if self.type == "number" and any(len(find_numbers(value)) != 1 for value in self.values):
            raise ValueError("needs one number as its value")
        if self.type == "date" and any([*map(len, find_dates(value))] != [1] for value in self.values):
            raise ValueError("needs one date as its value, such as 2030-04-03")
        if self.type == "set" and not isinstance(self.value, list):
            raise ValueError("needs a list as its value")
        return self

    def __str__(self) -> str:
        joined = (", " if self.type == "set" else " or ").join(self.values)
        return f"Answers “{joined}”" if self.type == "text" else f"Answers the {self.type} {joined}"


class ScriptRule(_Strict):
    """Compares the value of a JavaScript expression in the last page. With no bound, the value must equal `equals`."""

    kind: Literal["script"]
    script: Annotated[str, Field(min_length=1, max_length=10_000)]
    equals: JsonValue = True
    at_least: FiniteFloat | None = None
    at_most: FiniteFloat | None = None

    @property
    def key(self) -> str:
        """Return the name under which the evidence keeps this script's value."""
        return hashlib.sha256(self.script.encode()).hexdigest()

    def __str__(self) -> str:
        return f"The script {self.script} gives the right value"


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


def _describe(parameters: Parameters) -> str:
    pairs = (f"{name} = {', '.join(value) if isinstance(value, list) else value}" for name, value in parameters.items())
    return f" with {'; '.join(pairs)}" if parameters else ""
