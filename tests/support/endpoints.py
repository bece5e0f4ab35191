"""A model at its HTTP endpoint, which says what it is told to."""

import json
from contextlib import contextmanager

from flask import Flask, Response, request

from evaluation.network.wsgi import serve_app


def call(name, thought="", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {
        "role": "assistant",
        "content": thought,
        "tool_calls": [{"id": "c1", "type": "function", "function": function}],
    }


def read_screen(body):
    """What the tool-calling agent was last shown."""
    content = body["messages"][-1]["content"]
    return json.loads((content if isinstance(content, str) else content[0]["text"]).partition("\n")[2])


def number_of(body, name):
    return next(element["number"] for element in read_screen(body)["elements"] if element["name"] == name)


class ScriptedModel:
    """Each reply is text, a message, a Flask response, or a function from the request's body to one of those."""

    def __init__(self):
        self.replies, self.otherwise = [], "Action: finished()"
        self.bodies, self.headers = [], []

    def _complete(self):
        self.bodies.append(body := request.json)
        self.headers.append(dict(request.headers))
        reply = self.replies.pop(0) if self.replies else self.otherwise
        reply = reply(body) if callable(reply) and not isinstance(reply, Response) else reply
        if isinstance(reply, tuple | Response):
            return reply
        message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        return {
            "id": "r",
            "object": "chat.completion",
            "created": 1,
            "model": "scripted",
            "choices": [choice],
            "usage": usage,
        }

    @contextmanager
    def serve(self):
        app = Flask(__name__)
        app.add_url_rule("/v1/chat/completions", "complete", self._complete, methods=["POST"])
        app.add_url_rule("/v1/models", "models", lambda: {"data": [{"id": "scripted"}]})
        with serve_app(app) as address:
            self.base, self.port = f"{address}/v1", int(address.rpartition(":")[2])
            yield self
