"""HTML as text: what a reader sees, or the same with Markdown's links and headings."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from bs4 import Tag
from bs4.element import NavigableString, PageElement, PreformattedString

from evaluation.families.fetch.acceptance import markdown
from evaluation.families.fetch.acceptance.deadline import check_time
from evaluation.families.fetch.acceptance.documents import BLOCKS

_SPACE, _BLANK = "\ud800", "\ud801"  # these stand for whitespace that must survive; no stored text can hold them
_LINK = "\ud802"  # stands before a link or an image, until what precedes it is known
_BEFORE_LINK = re.compile(rf"(?<!\\)(?:\\++!?|!)(?={_LINK})")
_BREAKS_LABEL = re.compile(r"(?<!\\)(?:\\*+[\[\]]|\\++\Z)")
_MARKED_TAGS = {"img", "li", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6"}
_MOST_TEXTS = 200  # a cell, item or heading with more is a piece of layout


def _walk(root: Tag, left_out: set[int]) -> Iterator[tuple[PageElement, bool]]:
    """Each node on the way in, and each tag again on the way out."""
    check_time()
    waiting: list[tuple[PageElement, bool]] = [(root, True)]
    while waiting:
        node, entering = waiting.pop()
        if id(node) in left_out:
            continue
        yield node, entering
        if entering and isinstance(node, Tag):
            waiting.append((node, False))
            waiting += ((child, True) for child in reversed(node.contents))


def render(root: Tag, *, marks: bool = False, newlines: bool = False, without: Iterable[Tag] = ()) -> str:
    """`marks` writes links and headings as Markdown, and a table's row on one line. `newlines` keeps the source's."""
    parts: list[str] = []
    starts: list[tuple[int, int]] = []  # for each open tag, how many parts and texts came before it
    anchor: tuple[Tag, int] | None = None
    in_pre, row_begun, texts = 0, False, 0
    for node, entering in _walk(root, set(map(id, without))):
        if isinstance(node, NavigableString) and not isinstance(node, PreformattedString):
            parts.append(_read_string(node, in_pre > 0, newlines, marks))
            texts += not node.isspace()
        if not isinstance(node, Tag):
            continue
        if marks and node.name == "a" and read_target(node):
            if anchor:  # as in a browser, a link ends where another begins
                _mark(anchor[0], parts, anchor[1])
            anchor = (node, len(parts)) if entering else None
        elif entering:
            if node.name in ("td", "th"):
                parts.append("\t" if row_begun else "")
            elif node.name == "br" or node.name in BLOCKS:
                parts.append(f"\n{_BLANK}\n" if marks and _is_card(node) else "\n")
            row_begun = node.name in ("td", "th") or (row_begun and node.name != "tr")
            in_pre += node.name == "pre"
            starts.append((len(parts), texts))
        else:
            in_pre -= node.name == "pre"
            start, earlier = starts.pop()
            if marks and node.name in _MARKED_TAGS and texts - earlier < _MOST_TEXTS:
                _mark(node, parts, start)
            parts.append("\n" if node.name in BLOCKS else "")
    text = "".join(parts)
    if _LINK in text:
        text = _BEFORE_LINK.sub(_escape_each, text).replace(_LINK, "")
    lines = (
        re.sub(" ?\t ?", "\t", re.sub("  +", " ", line)).strip(" " if marks else " \t") for line in text.split("\n")
    )
    return "\n".join(line for line in lines if line.strip()).replace(_SPACE, " ").replace(_BLANK, "").strip("\n")


def _read_string(text: str, in_pre: bool, newlines: bool, marks: bool) -> str:
    if in_pre:
        return text.replace(" ", _SPACE)
    if not newlines:
        return re.sub(r"\s+", " ", text)
    text = re.sub(r"[^\S\n\t]+", " ", text)
    return re.sub(r"\n ?(?=\n)", f"\n{_BLANK}", text) if marks else text


def _is_card(tag: Tag) -> bool:
    holds_blocks = tag.name == "div" and any(isinstance(child, Tag) and child.name in BLOCKS for child in tag)
    return holds_blocks or tag.name in ("article", "section", "dt", "table", "footer")


def read_target(anchor: Tag) -> str:
    """Its address, as it is written between Markdown's parentheses."""
    return quote(str(anchor.get("href", "")).strip(), safe="%/:?#[]@!$&'*+,;=")


def _mark(tag: Tag, parts: list[str], start: int) -> None:
    """The parts keep their number, since open tags hold places among them."""
    check_time()
    if mark := _write_markdown(tag, "".join(parts[start:]).replace(_BLANK, "").strip()):
        parts[start:] = [mark, *[""] * (len(parts) - start - 1)]


def _write_markdown(tag: Tag, text: str) -> str | None:
    """The element's text as Markdown writes it, if that differs."""
    if tag.name == "img":
        return f"{_LINK}![{_escape(' '.join(str(tag.get('alt', '')).split()))}]()"
    if tag.name == "a":
        return f"{_LINK}[{_escape_label(text)}]({read_target(tag)})"
    if tag.name == "li":
        return f"- {text}" if "\n" in text else None
    if tag.name in ("td", "th"):
        return None if "\t" in text else " ".join(text.split())
    return f"{'#' * int(tag.name[1])} {' '.join(text.split())}" if text else None


def _escape_each(found: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in found[0])


def _escape(text: str) -> str:
    return _BREAKS_LABEL.sub(_escape_each, text)


def _escape_label(label: str) -> str:
    """Images within it stay images."""
    parts, position = [], 0
    for link in markdown.find_links(label):
        parts += [_escape(label[position : link.start]), label[link.start : link.end]]
        position = link.end
    return "".join([*parts, _escape(label[position:])])


def read_inline(tag: Tag, without: Iterable[Tag] = ()) -> str:
    return " ".join(render(tag, without=without).split())
