"""A small app with a sign-in and one ticket, whose state outlasts an attempt."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from flask import Flask, redirect, request

from evaluation.network.wsgi import serve_app

SESSION = "dummy-session-4f9a71c2"
PASSWORD = "dummy-desk-phrase-58"
SIGN_IN = [
    {"do": "type", "on": "Password", "text": PASSWORD},
    {"do": "click", "on": "Sign in"},
]
LOGIN = {"cookies": [{"name": "desk", "value": SESSION, "domain": "127.0.0.1", "path": "/", "httpOnly": True}]}


@dataclass
class HelpDesk:
    address: str = ""
    is_open: bool = True
    log: list = field(default_factory=list)

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    def task(self, **more):
        """The row of a task that a correct agent can do only while signed in, and while the ticket is open."""
        return {
            "task_id": "close",
            "task": "Close the ticket",
            "website": f"{self.address}/",
            "rules": [{"kind": "request", "method": "POST", "url": "/close"}],
            "route": [{"do": "click", "on": "Close ticket"}],
        } | more


@contextmanager
def serve_help_desk():
    app, desk = Flask(__name__), HelpDesk()

    @app.get("/")
    def ticket():
        if request.cookies.get("desk") != SESSION:
            return redirect("/login")
        button = "<form method=post action=/close><button>Close ticket</button></form>"
        return f"<p>Signed in as {request.cookies['desk']}</p>{button if desk.is_open else 'Closed'}"

    @app.route("/login", methods=["GET", "POST"])
    def login():
        if request.form.get("password") != PASSWORD:
            return "<form method=post><label>Password <input type=password name=password></label><button>Sign in"
        response = redirect("/")
        response.set_cookie("desk", SESSION, httponly=True)
        return response

    @app.post("/close")
    def close():
        desk.is_open = False
        desk.log.append("close")
        return redirect("/")

    @app.post("/reset")
    def reset():
        desk.is_open = True
        desk.log.append("reset")
        return "Done"

    with serve_app(app) as desk.address:
        yield desk
