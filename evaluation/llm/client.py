"""Provides the one client for OpenAI-compatible endpoints, which agents and judges share."""

import asyncio
import base64
import itertools
import json
import random
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import httpx2
import openai

from evaluation.core.errors import InputError, printable
from evaluation.core.limits import MIB, SHORTEST_KEY
from evaluation.core.redaction import REDACTED, redact_text
from evaluation.core.text import parse_json
from evaluation.llm.adjustments import Adjustments
from evaluation.llm.completions import NO_COMPLETION, Completion, find_failure, read_completion
from evaluation.llm.errors import ModelError, read_failure, read_pause, read_retry_after
from evaluation.llm.silence import Silence
from evaluation.llm.urls import read_base_url
from evaluation.network.proxy import explain_connection_failure

__all__ = ["Completion", "Endpoint", "ModelClient", "ModelError", "image_part", "read_retry_after"]

MAX_REPLY_BYTES = 4 * MIB
LONGEST_PAUSE_S = 120
THINKING_TOKENS = 16_384
_GREETING_TOKENS = 1024
_SENT_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent")
_NO_CHAT_MODEL = re.compile(r"embed|rerank|whisper|tts|transcribe|dall-e|gpt-image|moderation", re.IGNORECASE)

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Endpoint:
    """Says where a model is served, and how long and how often to try it."""

    bases: tuple[str, ...]  # several are used in rotation
    model: str = ""  # if empty, the first chat model that the server lists
    api_key: str = field(default="", repr=False)
    timeout_s: float = 180
    tries: int = 4
    first_pause_s: float = 1


def image_part(content: bytes, media_type: str = "image/png") -> dict[str, Any]:
    """Return an image as one part of a chat message's content."""
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{base64.b64encode(content).decode()}"}}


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
    """Calls an endpoint's servers in rotation, and retries transient failures with growing pauses.

    It learns from refusals which form of request the endpoint takes, and sends nothing once the credit is used up.
    """

    def __init__(self, endpoint: Endpoint, proxy: str | None = None, silence: Silence | None = None) -> None:
        """If `silence` is given, it records each wait, and no call is sent after one has timed out."""
        self.endpoint = endpoint
        self._silence = silence
        bases = [read_base_url(base) for base in endpoint.bases]
        self.model = endpoint.model or bases[0].deployment
        self.adjustments = Adjustments()
        self.no_credit: ModelError | None = None
        self._has_thought = False  # in any reply so far
        self._thinks_long = False
        self._is_guarded = proxy is not None
        self._is_azure = bases[0].is_azure
        self._http = httpx2.AsyncClient(
            proxy=proxy,
            trust_env=proxy is None,
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"request": [self._set_headers], "response": [self._limit_reply]},
        )
        options: dict[str, Any] = {"api_key": "unused", "max_retries": 0, "timeout": None, "http_client": self._http}
        self._servers = itertools.cycle(
            [openai.AsyncOpenAI(base_url=base.url, default_query=base.query, **options) for base in bases]
        )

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
        if key := self.endpoint.api_key:
            request.headers["Authorization"] = f"Bearer {key}"
            if self._is_azure and not key.startswith("eyJ"):  # that is a signed token, and no key
                request.headers["api-key"] = key

    async def _limit_reply(self, response: httpx2.Response) -> None:
        """Limit a reply's size. A compressed reply is refused, since it could unpack to any size."""
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise httpx2.ReadError("the reply is compressed, which was not asked for")
        response.stream = _LimitedStream(response.stream)

    async def find_model(self) -> str:
        """Return the model's name, asking the server for its first chat model if none was given."""
        if not self.model:
            listing = await self._retry(lambda: self._send(None))
            try:
                names = [str(each["id"]) for each in (listing if isinstance(listing, list) else listing["data"])]
                self.model = next(name for name in names if not _NO_CHAT_MODEL.search(name))
            except (LookupError, TypeError, StopIteration):
                raise ModelError("The endpoint lists no model that can chat. Name one", 404) from None
        return self.model

    async def complete(self, messages: list[Any], **options: Any) -> Completion:
        """Return the model's next message. An option that the endpoint refuses is changed or left out."""
        await self.find_model()
        adjustments = self.adjustments

        async def call() -> Completion:
            nonlocal adjustments
            while True:
                sent_messages, sent = adjustments.apply(messages, options)
                try:
                    document = await self._send({**sent, "model": self.model, "messages": sent_messages})
                except ModelError as error:
                    if (adjusted := adjustments.answer(error, sent_messages, sent)) is None:
                        raise
                    adjustments = adjusted
                else:
                    return read_completion(document, messages, sent)

        completion = await self._retry(call)
        self.adjustments = self.adjustments.keep(adjustments)
        return completion

    async def leave_room_to_think(
        self, reply_tokens: int, call: Callable[[int], Awaitable[Completion]], *, may_greet: bool = False
    ) -> Completion:
        """Make a call with a limit that is meant for the reply alone. `call` takes the limit to send.

        Servers count thinking against that limit. Once it has cut a reply off, that call and all later ones get more.
        Thinking that is cut off before its only tag looks like a long reply. An earlier reply tells them apart, or with
        `may_greet` one more call, whose question is too easy to be cut off.
        """
        if not self._thinks_long:
            first = await call(reply_tokens)
            self._has_thought |= first.has_thought
            if may_greet and first.is_cut_off and not self._has_thought:
                greeting = await self.complete([{"role": "user", "content": "Say hello."}], max_tokens=_GREETING_TOKENS)
                self._has_thought |= greeting.has_thought
            if not (first.is_cut_off and self._has_thought):
                return first
            self._thinks_long = True
        return await call(reply_tokens + THINKING_TOKENS)

    def check_credit(self) -> None:
        """Raise the endpoint's refusal again, if it has said that the credit is used up."""
        if self.no_credit:
            raise self.no_credit.with_traceback(None)

    async def _retry(self, call: Callable[[], Awaitable[Answer]]) -> Answer:
        number = 0
        while True:
            number += 1
            self.check_credit()
            try:
                return await call()
            except ModelError as error:
                if error.is_out_of_credit:
                    self.no_credit = error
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
                        document = parse_json(await server.get("/models", cast_to=str), "reply")
                    else:
                        document = parse_json(await server.post("/chat/completions", body=body, cast_to=str), "reply")
        except TimeoutError:
            raise ModelError(f"The model gave no reply within {self.endpoint.timeout_s:g} s") from None
        except openai.APIStatusError as error:
            raise self._explain(error.status_code, error.response.text, error.response.headers) from None
        except (openai.APIError, httpx2.HTTPError) as error:
            inner = error.__cause__ or error
            cause = (self._is_guarded and explain_connection_failure(inner)) or self._quote(str(inner))
            raise ModelError(f"The model's endpoint could not be reached: {cause}") from None
        except InputError:
            raise ModelError(NO_COMPLETION) from None
        if failure := find_failure(document):
            raise self._explain(failure[0], json.dumps(failure[1]), {})
        return document

    def _explain(self, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
        words, said = read_failure(body)
        message = f"The model's endpoint answered HTTP {status}: {self._quote(words)}"
        return ModelError(message, status, read_pause(headers, body), said)

    def _quote(self, text: str) -> str:
        """Return a server's text with secrets removed.

        Servers echo what they were sent, and a gateway's URL can be a credential.
        """
        url_parts = [part for base in self.endpoint.bases for part in re.findall(r"[\w.~-]{16,}", base)]
        for secret in (self.endpoint.api_key, *self.endpoint.bases, *url_parts):
            if len(secret) >= SHORTEST_KEY:
                text = text.replace(secret, REDACTED)
        return printable(redact_text(" ".join(text.split())))
