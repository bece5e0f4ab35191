"""Reads a trace's DOM snapshots, for the text of a page and for what its secret fields held.

A node is a text, `[tag, attributes, *children]`, or `[[n, i]]`. That stands for node i, counting children first, of
the same frame's snapshot n before this one.

Once resolved, an element is only a tuple of what it shows: texts, line breaks and other elements. The garbage collector
stops tracking such tuples. With lists or attributes in them, every trace would cost it a pass over the whole heap.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from evaluation.core.credentials import NameKind, classify_name
from evaluation.core.limits import MAX_PAGE_TEXT
from evaluation.layouts.playwright.events import Snapshot

_VALUE = "__playwright_value_"
_UNSEEN_TAGS = {"HEAD", "SCRIPT", "STYLE", "NOSCRIPT", "TEMPLATE", "IFRAME", "TITLE", "DATALIST"}
_INLINE_TAGS = {
    "A",
    "ABBR",
    "B",
    "BDI",
    "CITE",
    "CODE",
    "DATA",
    "DEL",
    "EM",
    "FONT",
    "I",
    "INS",
    "KBD",
    "LABEL",
    "MARK",
}
_INLINE_TAGS |= {"Q", "S", "SMALL", "SPAN", "STRONG", "SUB", "SUP", "TIME", "U", "WBR"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SECRET_PURPOSE = re.compile(r"password|one-time-code", re.IGNORECASE)
_MASKING_STYLE = re.compile(r"text-security\s*:\s*(?:disc|circle|square)", re.IGNORECASE)
_BREAK = None


def is_secret_field(attributes: Mapping[str, Any]) -> bool:
    """Return whether an input takes a secret. Its name counts too, since a button can unmask it."""
    purpose = f"{attributes.get('type')} {attributes.get('autocomplete')}"
    is_masked = _SECRET_PURPOSE.search(purpose) or _MASKING_STYLE.search(str(attributes.get("style")))
    is_named = NameKind.SECRET in (classify_name(attributes.get("name")), classify_name(attributes.get("id")))
    return bool(is_masked) or (is_named and attributes.get("type") in (None, "text", "tel", "number"))


@dataclass(frozen=True)
class Dom:
    """One snapshot, with its references resolved."""

    root: Any
    at: float
    url: str
    call_id: str
    has_new_secret: bool
    has_target: bool  # it holds the element that its call acts on


def _resolve(node: Any, earlier: list[list[Any]], nodes: list[Any], note: Callable[[Mapping[str, Any]], None]) -> Any:
    """Return a node with its references resolved. Add each new node to `nodes`, and `note` its attributes.

    As a nested function this would refer to itself, and that cycle would keep every node until a full collection.
    """
    match node:
        case [[int(back), int(index)]] if 0 < back <= len(earlier) and 0 <= index < len(earlier[-back]):
            return earlier[-back][index]
        case [str(tag), *rest]:
            attributes = rest[0] if rest and isinstance(rest[0], dict) else {}
            node = _make_element(tag, attributes, [_resolve(child, earlier, nodes, note) for child in rest[1:]])
            if attributes:
                note(attributes)
        case str():
            pass
        case _:
            return ""
    nodes.append(node)
    return node


class DomHistory:
    """Resolves each snapshot against its frame's earlier ones. Unchanged nodes are shared, not copied."""

    def __init__(self) -> None:
        self._nodes: defaultdict[str, list[list[Any]]] = defaultdict(list)
        self._held: defaultdict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)  # by secret field, in order

    @property
    def is_used(self) -> bool:
        return bool(self._nodes)

    def add(self, snapshot: Snapshot, at: float, call_id: str) -> Dom:
        earlier, nodes = self._nodes[snapshot.frame_id], list[Any]()
        has_new_secret = has_target = False

        def note(attributes: Mapping[str, Any]) -> None:
            nonlocal has_new_secret, has_target
            has_target |= attributes.get("__playwright_target__") in ("", call_id)
            if _VALUE in attributes:
                has_new_secret |= self._note_value(snapshot.frame_id, attributes)

        root = _resolve(snapshot.html, earlier, nodes, note)
        earlier.append(nodes)
        return Dom(root, at, snapshot.frame_url, call_id, has_new_secret, has_target)

    def _note_value(self, frame: str, attributes: Mapping[str, Any]) -> bool:
        """Keep an input's value if the input is or was secret. Return whether that value is new."""
        key = (frame, str(attributes.get("name", "")), str(attributes.get("id", "")))
        if not (is_secret_field(attributes) or (key in self._held and any(key[1:]))):
            return False
        value, held = str(attributes[_VALUE]), self._held[key]
        is_new = bool(value) and value != next(reversed(held), "")
        held.pop(value, None)
        held[value] = None
        return is_new

    def list_secret_names(self) -> set[str]:
        """Return the names under which a form would send its secret fields."""
        return {name for _, name, _ in self._held if name}

    def list_secrets(self) -> Iterator[str]:
        """Yield what the secret fields held, apart from the beginnings of a value that was typed key by key."""
        for held in self._held.values():
            values = sorted(held)
            pairs = zip(values, [*values[1:], ""], strict=True)
            yield from (value for value, following in pairs if not following.startswith(value))


def read_text(root: Any) -> str:
    """Return a DOM's text, without what its own markup hides. Style sheets are not applied."""
    parts: list[str] = []
    waiting, seen, length = [root], set(), 0
    while waiting and length <= 2 * MAX_PAGE_TEXT:
        node = waiting.pop()
        if node is _BREAK:
            parts.append("\n")
        elif isinstance(node, str):
            parts.append(re.sub(r"\s+", " ", node))
            length += len(parts[-1].strip())
        elif id(node) not in seen:
            seen.add(id(node))  # A sound DOM has no node twice, and references could multiply one without end.
            waiting += reversed(node)
    lines = (" ".join(line.split()) for line in "".join(parts).split("\n"))
    return "\n".join(filter(None, lines))


def _make_element(tag: str, attributes: Mapping[str, Any], children: list[Any]) -> tuple[Any, ...]:
    if not _is_shown(tag, attributes):
        return ()
    return tuple(children) if tag.upper() in _INLINE_TAGS else (_BREAK, *children, _BREAK)


def _is_shown(tag: str, attributes: Mapping[str, Any]) -> bool:
    if "__playwright_shadow_root_" in attributes:
        return True
    is_hidden = "hidden" in attributes or _HIDING_STYLE.search(str(attributes.get("style", "")))
    return not (is_hidden or tag.upper() in _UNSEEN_TAGS or (tag.upper() == "DIALOG" and "open" not in attributes))


def parse_html(html: str) -> Any:
    """Return a page's source in the form of a resolved snapshot."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag  # slow to import, and few traces need it
    from bs4.element import PreformattedString

    try:
        soup = BeautifulSoup(html, "html.parser")
    except ParserRejectedMarkup:
        return ""
    root = list[Any]()
    waiting: list[tuple[Tag, list[Any]]] = [(soup, root)]
    while waiting:
        tag, children = waiting.pop()
        for child in tag.children:
            if isinstance(child, Tag):
                waiting.append((child, inner := list[Any]()))
                children.append(_make_element(child.name, child.attrs, [inner]))
            elif not isinstance(child, PreformattedString):
                children.append(str(child))
    return root
