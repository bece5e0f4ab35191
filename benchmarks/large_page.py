"""Serves a page of 5,000 elements and 20 frames, all of them on the screen and half of them from another site."""

from flask import Flask, request

_ROWS = 555  # Each has nine elements.
_FRAMES = 20


def create_large_app() -> Flask:
    app = Flask(__name__)

    @app.get("/")
    def show_page() -> str:
        other = request.host_url.replace("127.0.0.1", "localhost")
        frames = "".join(
            f'<iframe src="{other if number % 2 else "/"}frame" width=110 height=50></iframe>'
            for number in range(_FRAMES)
        )
        rows = "".join(
            f"<tr><td><input type=checkbox aria-label=Choose><td><a href=/{number}>Order {number}</a>"
            f"<td><b>{number}.50</b> euros<td><button>Edit</button>"
            for number in range(_ROWS)
        )
        counter = "<body onclick='count.textContent++'><h1 style='height:100px'>Clicks: <span id=count>0</span></h1>"
        return f"<!doctype html><title>Orders</title>{counter}{frames}<table>{rows}</table>"

    @app.get("/frame")
    def show_frame() -> str:
        return "<!doctype html><a href=/frame>An offer</a>"

    return app
