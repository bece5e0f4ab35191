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


def refusal(message, status=400, **fields):
    """An error in OpenAI's form."""
    return {"error": {"message": message, **fields}}, status


def reply_with(content, finish_reason="stop", usage=None, **message):
    """A whole completion, for a test that sets its reason or its counts."""
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": usage}, 200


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
        self.bodies, self.headers, self.urls = [], [], []
        self.models = ["scripted"]

    def _complete(self, base):
        self.urls.append(request.full_path)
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
        app.add_url_rule("/<path:base>/chat/completions", "complete", self._complete, methods=["POST"])
        app.add_url_rule("/v1/models", "models", lambda: {"data": [{"id": name} for name in self.models]})
        with serve_app(app) as address:
            self.base, self.port = f"{address}/v1", int(address.rpartition(":")[2])
            yield self
