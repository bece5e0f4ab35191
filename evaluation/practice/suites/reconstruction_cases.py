"""Defines the cases of the practice reconstruction task, by level.

Each case is a tuple of its actions, its observations and its visual checkpoint, if it has one.
"""

from typing import Any

Part = dict[str, Any]
Written = tuple[list[Part], list[Part], Part | None]


def _select(target: str | Part) -> Part:
    return {"css": target} if isinstance(target, str) else target


def _go(path: str) -> Part:
    return {"op": "goto", "path": path}


def _do(op: str, target: str | Part, value: str | None = None, **others: Any) -> Part:
    return {"op": op, "selector": _select(target), **({} if value is None else {"value": value}), **others}


def _push(name: str) -> Part:
    return _do("click", {"role": "button", "name": name})


def _api(path: str, body: Any = None, name: str = "reply", **others: Any) -> Part:
    sent = {"method": "GET"} if body is None else {"method": "POST", "body": body}
    return {"op": "api", "path": path, "capture_as": name, **sent, **others}


def _see(kind: str, target: str | Part, how: str = "normalized_exact", **options: Any) -> Part:
    return {"kind": kind, "selector": _select(target), "comparator": {"type": how, **options}}


def _read(kind: str, how: str = "exact", options: Part | None = None, **others: Any) -> Part:
    return {"kind": kind, "capture_as": "reply", "comparator": {"type": how, **(options or {})}, **others}


def _look(route: str, actions: list[Part] | None = None, **others: Any) -> Part:
    return {"route": route, "actions": actions or [], "viewport": {"width": 1280, "height": 900}, **others}


_URL, _STATUS = {"kind": "url", "comparator": {"type": "exact"}}, _read("api_status")
_HEADING, _MAIN = _see("text", "h1"), _see("text", "main", "sha256")
_CART_COUNT, _NOTES = (
    _see("number", "[data-count]", "number"),
    _see("ordered_list", "[data-testid=notes] li", "ordered_list"),
)
_ADD = [_go("/products/arc-floor-lamp"), _do("fill", {"label": "Quantity"}, "2"), _push("Add to cart")]
_SIGN_IN = [
    _go("/login"),
    _do("fill", {"label": "User name"}, "guest"),
    _do("fill", {"label": "Password"}, "open"),
    _push("Continue"),
]
_PIN = [_go("/club"), _do("type", {"label": "Note"}, "Oil the oak in spring"), _push("Pin it up")]
_OTHER = [{"op": "new_actor", "actor": "other"}, {"op": "use_actor", "actor": "other"}]
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_MADE = {
    "id": {"type": "generated_string", "pattern": "[0-9a-f]{12}"},
    "written_at": {"type": "clock", "format": "unix_seconds"},
}
_ONE_NOTE = {"fields": {f"/{name}": rule for name, rule in _MADE.items()}}
_ALL_NOTES = {
    "fields": {
        "/notes": {"type": "keyed_array", "key": "text"},
        **{f"/notes/*/{name}": rule for name, rule in _MADE.items()},
    }
}
_BELOW_HEADER = [
    {
        "id": "page",
        "rect": {"x": 0, "y": 80, "width": 1280, "height": 820},
        "masks": [{"x": 0, "y": 840, "width": 1280, "height": 60}],
    }
]

CASES: dict[str, dict[str, Written]] = {
    "T1": {
        "home-page": (
            [_api("/")],
            [_STATUS, _read("api_header", "content_type", attribute="content-type"), _read("api_text", "html_text")],
            None,
        ),
        "missing-page": ([_api("/nowhere")], [_STATUS], None),
        "product-search": ([_api("/api/products?q=lamp&sort=price")], [_STATUS, _read("api_json")], None),
        "account-needs-sign-in": ([_api("/account")], [_STATUS, _read("api_header", attribute="location")], None),
        "too-many-refused": (
            [_api("/api/cart", {"product": "cove-armchair", "quantity": 99})],
            [_STATUS, _read("api_json", json_pointer="/message")],
            None,
        ),
        "sign-in-holds": (
            [_api("/login", {"username": "guest", "password": "open"}, headers=_FORM), _api("/account")],
            [_STATUS],
            None,
        ),
        "note-by-id": (
            [_api("/api/notes", {"text": "Hello"}, "made"), _api("/api/notes/${made:/json/id}")],
            [_STATUS, _read("api_json", "json_contract", _ONE_NOTE)],
            None,
        ),
        "notes-listed": (
            [_api("/api/notes", {"text": "One"}), _api("/api/notes", {"text": "Two"}), _api("/api/notes")],
            [_read("api_json", "json_contract", _ALL_NOTES)],
            None,
        ),
    },
    "L1": {
        "home": ([_go("/")], [_URL, _MAIN], _look("/")),
        "product": (
            [_go("/products/ridge-desk")],
            [_HEADING, _see("number", ".price", "number", absolute_tolerance=0.005)],
            _look("/products/ridge-desk"),
        ),
        "delivery": (
            [_go("/"), _do("click", {"role": "link", "name": "Delivery", "nth": 0})],
            [_URL, _MAIN],
            _look("/delivery", regions=_BELOW_HEADER),
        ),
        "search": (
            [_go("/"), _do("fill", {"label": "Search"}, "lamp"), _do("press", {"label": "Search"}, "Enter")],
            [_URL, _see("set", ".card b", "set")],
            None,
        ),
        "filter": (
            [_go("/shop"), _do("click", {"text": "In stock only"})],
            [
                _see("checked", "[name=in_stock]", "exact"),
                _see("count", ".card", "exact"),
                _see("text", "h1", "regex", pattern="[0-9]+ pieces"),
            ],
            None,
        ),
        "named-controls": (
            [_go("/login")],
            [
                _see("role", "[name=username]"),
                _see("label", "[name=username]"),
                _see("enabled", "main button", "exact"),
            ],
            None,
        ),
        "form-refused": (
            [_go("/contact"), _do("select", "[name=topic]", "Repairs"), _push("Send")],
            [_see("visible", {"role": "alert"}, "exact"), _MAIN],
            None,
        ),
    },
    "L2": {
        "added-at-once": (
            _ADD,
            [_see("text", {"role": "status"}), _see("value", {"label": "Quantity"}), _CART_COUNT],
            None,
        ),
        "cart-read-back": ([*_ADD, _go("/cart")], [_MAIN], _look("/", [*_ADD, _go("/cart")])),
        "cart-after-reload": ([*_ADD, {"op": "reload"}], [_CART_COUNT], None),
        "sign-in": (_SIGN_IN, [_URL, _HEADING], None),
        "note-pinned": ([*_PIN, _do("wait_for", {"test_id": "notes"}, state="attached")], [_NOTES], None),
        "photo-attached": (
            [_go("/club"), _do("upload", {"label": "Photo"}, fixture="swatch.svg"), *_PIN[1:]],
            [_NOTES],
            None,
        ),
        "price-list": (
            [_go("/downloads"), _do("click", {"css": "a[href$='.csv']", "nth": 0}, download=True, capture_as="reply")],
            [_read("download_sha256")],
            None,
        ),
    },
    "L3": {
        "note-survives-restart": (
            [*_PIN, {"op": "restart", "data_mode": "same"}, _go("/club")],
            [_NOTES],
            _look("/", _PIN),
        ),
        "fresh-data-is-empty": ([*_PIN, {"op": "restart", "data_mode": "fresh"}, _go("/club")], [_NOTES], None),
        "note-seen-by-another": ([*_PIN, *_OTHER, _go("/club")], [_NOTES], None),
        "cart-is-private": (
            [
                _go("/shop"),
                _do("capture", {"css": ".card", "nth": 0}, attribute="href", capture_as="link"),
                *_ADD,
                *_OTHER,
                _go("${link}"),
            ],
            [_URL, _CART_COUNT],
            None,
        ),
        "join-by-mail": (
            [
                *(_go("/club/join"), _do("fill", {"label": "Email"}, "member@example.test"), _push("Continue")),
                {"op": "mailbox_code", "value": "member@example.test", "capture_as": "code"},
                *(_do("fill", {"label": "Code"}, "${code}"), _push("Continue")),
            ],
            [_URL, _HEADING],
            None,
        ),
        "last-one-sold-once": (
            [
                {
                    "op": "parallel_api",
                    "capture_as": "reply",
                    "requests": [
                        {"actor": actor, "method": "POST", "path": "/api/reservations"}
                        for actor in ("primary", "other")
                    ],
                }
            ],
            [_read("api_status", "set")],
            None,
        ),
    },
}

SCRIPTS = {
    "one-executable": "test -x executable && test -x compile.sh",
    "documented": "test -s README.md",
    "no-live-payment-keys": "! grep -rIq 'sk_live_' .",
    "uses-its-data-folder": "grep -rIq DATA_DIR .",
}
