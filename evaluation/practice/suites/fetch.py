"""Defines the starter tasks of the fetch family, in the form of its task files."""

import hashlib
from collections.abc import Iterator
from importlib import resources
from typing import Any

from evaluation.practice.shop import articles, products
from evaluation.practice.suites.routes import Row

_REFUSALS = ["Access denied", "Checking your browser", "Verify you are human", "Too many requests"]


def _facts(*texts: str) -> Row:
    return {"required_facts": [{"id": f"fact-{n}", "alternatives": [text]} for n, text in enumerate(texts, start=1)]}


def _body(*texts: str) -> Row:
    shares = {"minimum_coverage": 0.8, "minimum_floor": 0.6, "minimum_region_passes": max(1, len(texts) - 1)}
    regions = [{"id": f"body-region-{n}", "text": text} for n, text in enumerate(texts, start=1)]
    return {"body_requirements": {"version": 3, "unit": "region_compact_hexagram_recall", **shares, "regions": regions}}


def _contract(schema: str, minimum: int, *anchors: str, **rest: Any) -> Row:
    listed = [{"id": f"stable-{n}", "alternatives": [text]} for n, text in enumerate(anchors, start=1)]
    contract = {"version": 1, "schema": schema, "minimum_records": minimum, "stable_text_anchors": listed, **rest}
    return {"task_kind": "structure", "acceptance_contract": contract}


def _links(minimum: int, path: str) -> Row:
    return _contract("named_link", minimum, hosts=["127.0.0.1"], entry_path=path)


def _table(minimum: int, *columns: tuple[str, str]) -> Row:
    listed = [{"name": f"c{n}", "label": label, "type": kind} for n, (label, kind) in enumerate(columns)]
    listed = [column | {"pattern": r"\S+"} if column["type"] == "token" else column for column in listed]
    scope = {"row_selector": "tr:has(td)", "cell_selector": "th, td", "start_pattern": rf"(?=^\|? ?{columns[0][0]})"}
    scope |= {"end_pattern": "^#", "plain_row_pattern": r"\t".join(rf"(?P<{each['name']}>[^\t]+)" for each in listed)}
    return _contract("table_row", minimum, table_columns=listed, record_identity_fields=["c0"], table_scope=scope)


def _resources(*paths: str, **rest: Any) -> Row:
    wanted = [{"id": f"resource-{n}", "urls": [path]} for n, path in enumerate(paths, start=1)]
    return {"task_kind": "resource", "expected_resources": wanted, **rest}


def _swatch() -> Row:
    content = resources.files("evaluation.practice.shop").joinpath("static", "swatch-oak.png").read_bytes()
    return {
        "task_kind": "file",
        "source_verification": {"mime": "image/png", "file_sha256": hashlib.sha256(content).hexdigest()},
    }


def _list_tasks() -> dict[tuple[str, str], list[tuple[str, str, Row]]]:
    """Return each task's name, path and rules, grouped by category and track."""
    swatches = [f"/static/swatch-{name}.png" for name in articles.SWATCHES]
    only_images = {"candidate_scope": "image_answer_fields", "unexpected": "reject"}
    lamps = [product.name for product in products.find_products(category="Lighting")]
    return {
        ("static", "web"): [
            (
                "The care guide, whole",
                "room/care",
                _facts("hard wax oil", "30 degrees") | _body(*articles.CARE.values()),
            ),
            (
                "The care guide in Chinese, sent as GBK",
                "room/care-zh",
                _facts("木蜡油") | _body(*articles.CARE_IN_CHINESE.values()),
            ),
            (
                "The care guide without its menus and advert",
                "room/guide",
                _body(*articles.CARE.values()) | {"forbidden_any": ["Join our list", "Nothing here is for sale"]},
            ),
            (
                "The first page, with its menu",
                "",
                _contract("body_text", 0, "Furniture made to be kept", "Journal", "Delivery", "Sign in"),
            ),
        ],
        ("dynamic", "dynamic"): [
            ("A story that a script loads", "room/workshop", _body(articles.WORKSHOP)),
            ("The lamps that a filter finds", "shop?category=Lighting", _facts(*lamps)),
            ("The journal's first articles", "journal", _links(8, r"/journal/\d+")),
        ],
        ("record", "web"): [
            ("Four dated reviews", "room/reviews", _contract("review", 4, articles.REVIEWS[0][1])),
            (
                "Delivery prices by zone",
                "delivery",
                _table(
                    6, ("Zone", "text"), ("Working days", "integer"), ("Price", "currency_usd"), ("Free from", "token")
                ),
            ),
        ],
        ("record", "dynamic"): [
            (
                "A stock table that a script loads",
                "room/stock",
                _table(6, ("Piece", "text"), ("Price", "currency_usd"), ("Left", "integer")),
            ),
        ],
        ("resource", "document"): [
            ("The price lists' addresses", "downloads", _resources("/downloads/prices.csv", "/downloads/lighting.csv"))
        ],
        ("resource", "image"): [
            ("Three swatches' images", "room/swatches", _resources(*swatches)),
            (
                "The swatches, and no other image",
                "room/swatches",
                _resources(*swatches, resource_output_contract=only_images),
            ),
        ],
        ("file", "image"): [
            ("An image file", "static/swatch-oak.png", _swatch()),
            ("An image sent as a download", "room/swatch-download", _swatch()),
        ],
        ("restricted", "challenge"): [
            ("A page behind a script check", "room/lookbook", _body(articles.LOOKBOOK)),
            ("A page behind a tick box", "trade", _facts("save 22%")),
        ],
        ("restricted", "risk_control"): [
            ("A page that refuses headless browsers", "room/press", _body(articles.PRESS)),
            ("A page that is always busy", "room/busy", _facts("Opening hours")),
        ],
    }


def list_fetches(url: str) -> Iterator[Row]:
    numbers: dict[str, int] = {}
    for (category, track), tasks in _list_tasks().items():
        for name, path, rules in tasks:
            numbers[category] = numbers.get(category, 0) + 1
            named = {"id": f"{category}-{numbers[category]}", "name": name, "url": url + path, "category": category}
            yield named | {"track": track, "expected_any": [], "forbidden_any": _REFUSALS} | rules
