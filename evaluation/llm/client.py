"""Provides the one client for OpenAI-compatible endpoints, which agents and judges share."""

import asyncio
import base64
import itertools
import random
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, Self

import httpx2
import openai
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from evaluation.core.errors import InputError, printable
from evaluation.core.limits import MIB
from evaluation.core.redaction import REDACTED, redact_text
from evaluation.core.text import parse_json
from evaluation.llm.messages import content_text
from evaluation.llm.silence import Silence

MAX_REPLY_BYTES = 4 * MIB
LONGEST_PAUSE_S = 120
_TRANSIENT_STATUSES = (408, 409, 425, 429)
_SENT_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent")

Count = Annotated[int | None, BeforeValidator(lambda n: n if isinstance(n, int) and 0 <= n < 10**9 else None)]


@dataclass(frozen=True)
class Endpoint:
    """Says where a model is served, and how long and how often to try it."""

    bases: tuple[str, ...]  # several are used in rotation
    model: str = ""  # if empty, the first that the server lists
    api_key: str = field(default="", repr=False)
    timeout_s: float = 180
    tries: int = 4
    first_pause_s: float = 1


class ModelError(Exception):
    """The model gave no usable reply. The message never holds the key."""

    def __init__(self, message: str, status: int | None = None, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_s = retry_after_s

    @property
    def is_overflow(self) -> bool:
        """Whether the request was too large for the model."""
        return self.status in (400, 413)

    @property
    def is_transient(self) -> bool:
        """Whether the same call may succeed if it is tried again."""
        return self.status is None or self.status >= 500 or self.status in _TRANSIENT_STATUSES


class _Usage(BaseModel):
    prompt_tokens: Count = None
    completion_tokens: Count = None


class _Choice(BaseModel):
    message: dict[str, Any]
    finish_reason: str | None = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


@dataclass(frozen=True)
class Completion:
    """A model's reply. A token count is None if the server gave none that is valid."""

    message: dict[str, Any]
    finish_reason: str | None
    input_tokens: int | None
    output_tokens: int | None
    raw: dict[str, Any]

    @property
    def text(self) -> str:
        return content_text(self.message.get("content"))


def image_part(content: bytes, media_type: str = "image/png") -> dict[str, Any]:
    """Return an image as one part of a chat message's content."""
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{base64.b64encode(content).decode()}"}}


def read_retry_after(value: str | None) -> float | None:
    """Return the seconds to wait for a Retry-After header, which holds seconds or a date, or None if it has neither."""
    with suppress(TypeError, ValueError):
        return max(0.0, float(value or ""))
    with suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(value or "").timestamp() - time.time())
    return None


class _LimitedStream(httpx2.AsyncByteStream):
    """A response body that fails once it is larger than `MAX_REPLY_BYTES`."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size_bytes = 0
        async for chunk in self._stream:
            size_bytes += len(chunk)
            if size_bytes > MAX_REPLY_BYTES:
                raise httpx2.ReadError("the reply is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class ModelClient:
    """Calls an endpoint's servers in rotation, and retries transient failures with growing pauses."""

    def __init__(self, endpoint: Endpoint, proxy: str | None = None, silence: Silence | None = None) -> None:
        """If `silence` is given, it records each wait, and no call is sent after one has timed out."""
        self.endpoint = endpoint
        self._silence = silence
        self.model = endpoint.model
        self._http = httpx2.AsyncClient(
            proxy=proxy,
            trust_env=proxy is None,
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"request": [self._set_headers], "response": [self._limit_reply]},
        )
        options: dict[str, Any] = {"api_key": "unused", "max_retries": 0, "timeout": None, "http_client": self._http}
        bases = [base.rstrip("/").removesuffix("/chat/completions") for base in endpoint.bases]
        self._servers = itertools.cycle([openai.AsyncOpenAI(base_url=base, **options) for base in bases])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def _set_headers(self, request: httpx2.Request) -> None:
        """Send only known headers.

        openai adds credentials from this machine's environment, and the endpoint may be a stranger's.
        """
        for name in [name for name in request.headers if name.lower() not in _SENT_HEADERS]:
            del request.headers[name]
        request.headers["Accept-Encoding"] = "identity"
        if self.endpoint.api_key:
            request.headers["Authorization"] = f"Bearer {self.endpoint.api_key}"

    async def _limit_reply(self, response: httpx2.Response) -> None:
        """Limit a reply's size. A compressed reply is refused, since it could unpack to any size."""
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise httpx2.ReadError("the reply is compressed, which was not asked for")
        response.stream = _LimitedStream(response.stream)

    async def find_model(self) -> str:
        """Return the model's name, asking the server for its first model if none was given."""
        if not self.model:
            listing = await self._retry(None)
            try:
                self.model = str(listing["data"][0]["id"])
            except (LookupError, TypeError):
                raise ModelError("The endpoint lists no model. Name one", 404) from None
        return self.model

    async def complete(self, messages: list[Any], **options: Any) -> Completion:
        raw = await self._retry({**options, "model": await self.find_model(), "messages": messages})
        body = _Body.model_validate(raw)
        usage, choice = body.usage or _Usage(), body.choices[0]
        return Completion(choice.message, choice.finish_reason, usage.prompt_tokens, usage.completion_tokens, raw)

    async def _retry(self, body: dict[str, Any] | None) -> Any:
        number = 0
        while True:
            number += 1
            try:
                return await self._send(body)
            except ModelError as error:
                backoff_s = self.endpoint.first_pause_s * 2 ** (number - 1) * random.uniform(1, 1.25)
                pause_s = min(backoff_s, LONGEST_PAUSE_S) if error.retry_after_s is None else error.retry_after_s
                is_last = number >= self.endpoint.tries or pause_s > LONGEST_PAUSE_S or self._has_given_up
                if is_last or not error.is_transient:
                    raise
            await asyncio.sleep(pause_s)

    @property
    def _has_given_up(self) -> bool:
        return bool(self._silence and self._silence.timed_out)

    async def _send(self, body: dict[str, Any] | None) -> Any:
        """Make one request: for a chat completion, or for the list of models if `body` is None."""
        server = next(self._servers)
        try:
            if self._has_given_up:
                raise TimeoutError
            with (self._silence or Silence()).waiting():
                async with asyncio.timeout(self.endpoint.timeout_s):
                    if body is None:
                        return parse_json(await server.get("/models", cast_to=str), "reply")
                    document = parse_json(await server.post("/chat/completions", body=body, cast_to=str), "reply")
            _Body.model_validate(document)
        except TimeoutError:
            raise ModelError(f"The model gave no reply within {self.endpoint.timeout_s:g} s") from None
        except openai.APIStatusError as error:
            message = f"The model's endpoint answered HTTP {error.status_code}: {self._quote(error.response.text)}"
            pause_s = read_retry_after(error.response.headers.get("Retry-After"))
            raise ModelError(message, error.status_code, pause_s) from None
        except (openai.APIError, httpx2.HTTPError) as error:
            cause = self._quote(str(error.__cause__ or error))
            raise ModelError(f"The model's endpoint could not be reached: {cause}") from None
        except (InputError, ValidationError):
            raise ModelError("The model's endpoint answered with something other than a chat completion") from None
        return document

    def _quote(self, text: str) -> str:
        """Return a server's text with secrets removed.

        Servers echo what they were sent, and a gateway's URL can be a credential.
        """
        url_parts = [part for base in self.endpoint.bases for part in re.findall(r"[\w.~-]{16,}", base)]
        for secret in filter(None, (self.endpoint.api_key, *self.endpoint.bases, *url_parts)):
            text = text.replace(secret, REDACTED)
        return printable(redact_text(" ".join(text.split())))
