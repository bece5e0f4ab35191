"""Defines the base of a runner's options, from which come its form, its API fields and its checks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self, get_args

from pydantic import (
    AfterValidator,
    AnyUrl,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_core import to_jsonable_python

from evaluation.core.errors import InputError, explain_invalid

WEB_SCHEMES = ("http", "https")


@dataclass(frozen=True, kw_only=True)
class Option:
    """Says how a run option is stored and shown. Put it in the field's `Annotated` type.

    The field's `title` is its label in the form, and its `description` is the hint below it.
    """

    is_secret: bool = False  # it is encrypted, never shown again, and removed from the evidence
    is_sealed: bool = False  # it is encrypted, but stays readable in the form
    url_schemes: tuple[str, ...] = ()  # it is a URL that a worker connects to, so the address guard must admit it
    harnesses: tuple[str, ...] = ()  # the form shows it for these harnesses only
    is_needed: bool = False  # the form does not call it optional, although it has a default
    is_advanced: bool = False  # the form folds it away
    choice_labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    example: str = ""  # the placeholder; one of several lines makes the field a text area


class RunOptions(BaseModel):
    """Holds what an entrant chooses for a run. A runner declares its own options by subclassing this."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    harness: str

    @field_validator("*")
    @classmethod
    def _refuse_nul(cls, value: Any) -> Any:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("cannot hold a NUL character")
        return value

    def __repr_args__(self) -> list[tuple[str, str]]:
        """Leave out everything but the harness, since other options may be secrets."""
        return [("harness", self.harness)]

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Validate the given values, ignoring undeclared names. The error quotes no value."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise InputError.of(explain_invalid(error, None)) from None

    @classmethod
    def describe(cls) -> dict[str, Option]:
        """Return how each option besides the harness is stored and shown. A `SecretStr` is always a secret."""
        described = {}
        for name, info in cls.model_fields.items():
            option = next((each for each in info.metadata if isinstance(each, Option)), Option())
            if SecretStr in (info.annotation, *get_args(info.annotation)):
                option = replace(option, is_secret=True)
            described[name] = option
        del described["harness"]
        return described

    def _dump(self, name: str) -> Any:
        value = getattr(self, name)
        return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)

    def dump(self, *, sealed: bool) -> dict[str, Any]:
        """Return, as JSON values, either the options that must be encrypted or the others."""
        described = self.describe().items()
        return {name: self._dump(name) for name, each in described if (each.is_secret or each.is_sealed) == sealed}

    def list_secrets(self) -> list[str]:
        """Return the values that must not appear in evidence or in an error."""
        return [str(value) for name, each in self.describe().items() if each.is_secret and (value := self._dump(name))]

    def list_urls(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """Yield each URL that a worker will connect to, as its option's name, the URL and the allowed schemes."""
        for name, option in self.describe().items():
            if (option.url_schemes or isinstance(getattr(self, name), AnyUrl)) and (url := self._dump(name)):
                yield name, url, option.url_schemes or WEB_SCHEMES

    @property
    def own_browser_url(self) -> str | None:
        """Return the CDP URL of the entrant's own browser, or None if the run is not to use one."""
        return None


def _check_key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("holds a character that no key has")
    return key


ApiKey = Annotated[str, Field(title="Key", max_length=4000), AfterValidator(_check_key)]


class ModelOptions(RunOptions):
    """Holds the options of a runner that calls the entrant's model. It gets a client as `resources.model`."""

    api_base: Annotated[str, Option(is_sealed=True, url_schemes=WEB_SCHEMES)] = Field(
        default="",
        max_length=2000,
        title="Model endpoint",
        description="OpenAI-compatible, such as https://api.example.org/v1.",
    )
    api_key: Annotated[ApiKey, Option(is_secret=True)] = ""
