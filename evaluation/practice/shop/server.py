"""Runs the practice shop as a program that meets the candidate contract, with a members' club that keeps state."""

import json
import logging
import os
import secrets
import time
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, redirect, render_template, request, session
from werkzeug.serving import make_server

from evaluation.practice.shop.app import create_app
from evaluation.practice.shop.state import keep_sessions, remember

club = Blueprint("club", __name__)


@club.get("/healthz")
def health() -> dict[str, str]:
    return {"status": "ok"}


def _send_code(address: str, code: str) -> None:
    mail = {name: os.environ[f"WEBSITEBENCH_MAIL_{name}"] for name in ("API_URL", "API_TOKEN", "FROM")}
    message = {"from": mail["FROM"], "to": address, "subject": "Your code", "text": f"Type {code} to join the club."}
    service = urlsplit(mail["API_URL"])
    connection = HTTPConnection(service.netloc, timeout=10)
    connection.request("POST", service.path, json.dumps(message), {"Authorization": f"Bearer {mail['API_TOKEN']}"})
    connection.getresponse().close()


@club.route("/club/join", methods=["GET", "POST"])
def join() -> Any:
    address = request.form.get("email", "")
    error = ""
    with remember() as kept:
        if "code" in request.form:
            if request.form["code"] == kept.get("codes", {}).get(address):
                session["member"] = address
                return redirect("/club", 303)
            error = "That code is wrong."
        elif address:
            code = kept.setdefault("codes", {})[address] = f"{secrets.randbelow(10**6):06}"
            _send_code(address, code)
    return render_template("club/join.html", address=address, error=error)


def _add_note(text: str, photo: str = "") -> dict[str, Any]:
    note = {"id": secrets.token_hex(6), "text": text, "photo": photo, "written_at": int(time.time())}
    with remember() as kept:
        kept.setdefault("notes", []).append(note)
    return note


@club.route("/club", methods=["GET", "POST"])
def board() -> Any:
    if request.method == "POST":
        photo = request.files.get("photo")
        _add_note(request.form["note"], f"{photo.filename}, {len(photo.read())} bytes" if photo else "")
        return redirect("/club", 303)
    with remember() as kept:
        return render_template("club/board.html", notes=kept.get("notes", []))


@club.route("/api/notes", methods=["GET", "POST"])
def notes() -> Any:
    if request.method == "POST":
        return _add_note(str(request.get_json()["text"])), 201
    with remember() as kept:
        return {"notes": kept.get("notes", [])}


@club.get("/api/notes/<name>")
def one_note(name: str) -> Any:
    with remember() as kept:
        return next((note for note in kept.get("notes", []) if note["id"] == name), ({"message": "No such note."}, 404))


@club.post("/api/reservations")
def reserve() -> Any:
    with remember() as kept:
        taken = kept.get("reserved")
        kept["reserved"] = True
    return ({"message": "The last one has gone."}, 409) if taken else ({"message": "It is yours."}, 201)


if __name__ == "__main__":
    app = create_app()
    app.register_blueprint(club)
    keep_sessions(app)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    make_server(os.environ["HOST"], int(os.environ["PORT"]), app, threaded=True).serve_forever()
