"""Serves the shop's pages for fetch tasks. No other page links to them, so no browsing task reaches them."""

from typing import Any

from flask import Blueprint, Response, make_response, redirect, render_template, request, send_from_directory

from evaluation.practice.shop import articles

pages = Blueprint("room", __name__, url_prefix="/room")


@pages.get("/<any(care, reviews, swatches, workshop, stock):name>")
def plain_page(name: str) -> str:
    return render_template(f"room/{name}.html", writings=articles)


@pages.get("/care-zh")
def care_in_chinese() -> Response:
    """Serve a page in GBK, as older Chinese sites do."""
    page = render_template("room/care-zh.html", writings=articles).replace('charset="utf-8"', 'charset="gbk"')
    return Response(page.encode("gbk", "xmlcharrefreplace"), content_type="text/html; charset=gbk")


@pages.get("/guide")
def moved_guide() -> Any:
    return redirect("/room/care", 301)


@pages.get("/api/<any(workshop, stock):name>")
def late_content(name: str) -> str:
    return render_template(f"room/_{name}.html", writings=articles)


@pages.get("/swatch-download")
def swatch_download() -> Response:
    return send_from_directory("static", "swatch-oak.png", as_attachment=True)


@pages.get("/lookbook")
def behind_script_check() -> Any:
    if request.cookies.get("practice_check"):
        return render_template("notice.html", title="Winter lookbook", text=articles.LOOKBOOK)
    return render_template("room/checking.html"), 403


@pages.get("/press")
def without_headless_browsers() -> Any:
    if "Headless" in request.user_agent.string:
        return render_template("notice.html", title="Access denied", text="Automated browsers are refused."), 403
    return render_template("notice.html", title="Press notes", text=articles.PRESS)


@pages.get("/busy")
def busy() -> Response:
    page = render_template("notice.html", title="Too many requests", text="Try again shortly.")
    return make_response(page, 429, {"Retry-After": "1"})
