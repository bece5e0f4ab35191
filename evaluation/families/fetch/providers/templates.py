"""Reads request templates, which say how to call a team's fetch service and where its reply holds each part."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, model_validator

from evaluation.core.errors import InputError
from evaluation.core.text import parse_json
from evaluation.core.traffic import split_url
from evaluation.layouts.common import validate
from evaluation.network.guard import locate

Pointer = Annotated[str, Field(pattern=r"^(?:/.*)?$")]  # RFC 6901

_PLACEHOLDER = re.compile(r"\{(url|raw_url|prompt|key)\}")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+: [ -~]*", re.ASCII)
_OUR_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade"}


class ReplyPointers(BaseModel):
    """Holds a JSON Pointer to each part of the service's reply."""

    model_config = ConfigDict(extra="forbid")

    text: Pointer
    title: Pointer | None = None
    final_url: Pointer | None = None
    status_code: Pointer | None = None
    metadata: Pointer | None = None
    error: Pointer | None = None
    file: Pointer | None = None  # in base64


class Template(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    url: str
    method: Literal["GET", "POST"] | None = None
    headers: dict[str, str] = {}
    body: dict[str, Any] | list[Any] | None = None
    reply: ReplyPointers | None = None  # without it, the reply's body is the text or the file
    version: str = Field(default="", max_length=100)

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            locate(self.url)
        except InputError as error:
            raise ValueError(f'"url" {error}') from None
        if "{" in split_url(self.url).netloc:
            raise ValueError('"url" cannot have a placeholder in its host')
        for name, value in self.headers.items():
            if name.lower() in _OUR_HEADERS or not _HEADER.fullmatch(f"{name}: {value}"):
                raise ValueError(f"cannot send the header {name!r} as it is written")
        if not self.placeholders & {"url", "raw_url"}:
            raise ValueError("should have {url} somewhere, or the service cannot know what to fetch")
        return self

    @property
    def placeholders(self) -> set[str]:
        return set(_PLACEHOLDER.findall(self.model_dump_json(include={"url", "headers", "body"})))

    def fill(self, url: str, prompt: str, key: str) -> dict[str, Any]:
        """Return the request's parts.

        Each value is escaped for its place, so it cannot add a parameter, header or key.
        """
        values = {"url": url, "raw_url": url, "prompt": prompt, "key": key}
        as_url = quote(url, safe="%/:?#[]@!$&'()*+,;=")
        in_url = {name: quote(value, safe="") for name, value in values.items()} | {"raw_url": as_url}
        in_header = in_url | {"url": as_url, "key": key}
        return {
            "method": self.method or ("GET" if self.body is None else "POST"),
            "url": _substitute(self.url, in_url),
            "headers": {name: _substitute(value, in_header).strip() for name, value in self.headers.items()},
            "json": _substitute(self.body, values),
        }


def _substitute(written: Any, values: dict[str, str]) -> Any:
    if isinstance(written, dict):
        return {name: _substitute(item, values) for name, item in written.items()}
    if isinstance(written, list):
        return [_substitute(item, values) for item in written]
    return _PLACEHOLDER.sub(lambda found: values[found[1]], written) if isinstance(written, str) else written


def read_template(text: str, file: str, key: str) -> Template:
    template = validate(parse_json(text, file), Template, file)
    if "key" in template.placeholders and not key:
        raise InputError("has {key}, and no key was given", file=file)
    return template
