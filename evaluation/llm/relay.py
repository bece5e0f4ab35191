"""Serves a local model endpoint to an agent in another process.

The agent's calls are counted and guarded like any others, and it never sees the real key.
"""

import asyncio
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from flask import Flask, Response, request

from evaluation.core.errors import InputError
from evaluation.core.limits import MIB
from evaluation.core.text import parse_json
from evaluation.llm.client import Completion, ModelError
from evaluation.llm.completions import repeat_turn
from evaluation.llm.usage import Model
from evaluation.network.wsgi import serve_app

_MAX_REQUEST_BYTES = 64 * MIB


@dataclass
class Relay:
    """Holds the URL and the temporary key that the agent is given."""

    api_base: str = ""
    api_key: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    failure: ModelError | None = None  # of the latest call


@contextmanager
def open_relay(model: Model) -> Iterator[Relay]:
    """Serve `model` on loopback. Calls run in the current event loop, and are cancelled when the block ends."""
    loop, relay, app = asyncio.get_running_loop(), Relay(), Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    pending = []
    turns: dict[str, dict[str, Any]] = {}  # the model's messages, by each of their calls

    @app.post("/v1/chat/completions")
    def complete() -> Any:
        if request.headers.get("Authorization") != f"Bearer {relay.api_key}":
            return _refuse("Send the api_key that came with the task", 401)
        try:
            body = dict(parse_json(request.get_data(as_text=True), "request"))
            messages = [_restore(message, turns) for message in body.pop("messages")]
        except (InputError, KeyError, TypeError, ValueError):
            return _refuse("Send a JSON object with messages", 400)
        streamed, _ = body.pop("stream", False), body.pop("stream_options", None)
        pending.append(call := asyncio.run_coroutine_threadsafe(model.complete(messages, **body), loop))
        try:
            completion, relay.failure = call.result(), None
        except ModelError as error:
            relay.failure = error
            return _refuse(str(error), error.status or 502, "context_length_exceeded" if error.is_overflow else None)
        except BaseException:
            return _refuse("The attempt has ended", 503)
        turns.update({_name_call(each): completion.message for each in _list_calls(completion.message)})
        return _as_stream(completion) if streamed else _as_document(completion)

    try:
        with serve_app(app) as url:
            relay.api_base = f"{url}/v1"
            yield relay
    finally:
        for call in pending:
            call.cancel()


def _refuse(message: str, status: int, code: str | None = None) -> Any:
    return {"error": {"message": message, "code": code}}, status, {"x-should-retry": "false"}  # we have retried already


def _list_calls(message: Any) -> list[dict[str, Any]]:
    calls = message.get("tool_calls") if isinstance(message, dict) else None
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def _name_call(call: dict[str, Any]) -> str:
    """Return a call's id with its tool's name, since some servers give every call one id."""
    function = call.get("function")
    return f"{call.get('id')} {function.get('name') if isinstance(function, dict) else ''}"


def _restore(message: Any, turns: dict[str, dict[str, Any]]) -> Any:
    """Put back the thinking and signatures that an agent's library dropped from one of the model's turns."""
    calls = _list_calls(message)
    if not calls or (turn := turns.get(_name_call(calls[0]))) is None:
        return message
    given = {_name_call(call): call for call in _list_calls(turn)}
    return repeat_turn(turn) | message | {"tool_calls": [given.get(_name_call(call), {}) | call for call in calls]}


def _plain_message(completion: Completion) -> dict[str, Any]:
    """Return the message with its content as OpenAI gives it: one text, which holds no thinking."""
    return completion.message | {"content": completion.text if completion.message.get("content") is not None else None}


def _as_document(completion: Completion) -> dict[str, Any]:
    first, *others = completion.raw["choices"]
    return completion.raw | {"choices": [first | {"message": _plain_message(completion)}, *others]}


def _as_stream(completion: Completion) -> Response:
    """Return a whole completion as a stream of one event, for clients that asked to stream."""
    delta = _plain_message(completion)
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(calls)]
    choice = {"index": 0, "delta": delta, "finish_reason": completion.finish_reason}
    chunk = completion.raw | {"object": "chat.completion.chunk", "choices": [choice]}
    return Response(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
