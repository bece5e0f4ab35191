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

    @app.post("/v1/chat/completions")
    def complete() -> Any:
        if request.headers.get("Authorization") != f"Bearer {relay.api_key}":
            return _refuse("Send the api_key that came with the task", 401)
        try:
            body = dict(parse_json(request.get_data(as_text=True), "request"))
            messages = list(body.pop("messages"))
        except (InputError, KeyError, TypeError, ValueError):
            return _refuse("Send a JSON object with messages", 400)
        streamed, _ = body.pop("stream", False), body.pop("stream_options", None)
        pending.append(call := asyncio.run_coroutine_threadsafe(model.complete(messages, **body), loop))
        try:
            completion, relay.failure = call.result(), None
        except ModelError as error:
            relay.failure = error
            return _refuse(str(error), error.status or 502)
        except BaseException:
            return _refuse("The attempt has ended", 503)
        return _as_stream(completion) if streamed else completion.raw

    try:
        with serve_app(app) as url:
            relay.api_base = f"{url}/v1"
            yield relay
    finally:
        for call in pending:
            call.cancel()


def _refuse(message: str, status: int) -> Any:
    return {"error": {"message": message}}, status, {"x-should-retry": "false"}  # we have retried already


def _as_stream(completion: Completion) -> Response:
    """Return a whole completion as a stream of one event, for clients that asked to stream."""
    delta = dict(completion.message)
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(calls)]
    choice = {"index": 0, "delta": delta, "finish_reason": completion.finish_reason}
    chunk = completion.raw | {"object": "chat.completion.chunk", "choices": [choice]}
    return Response(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
