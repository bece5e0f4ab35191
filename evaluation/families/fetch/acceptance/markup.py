"""Renders HTML as the text that a reader sees, optionally with its links and headings written as Markdown."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from bs4 import Tag
from bs4.element import NavigableString, PageElement, PreformattedString

from evaluation.families.fetch.acceptance import markdown
from evaluation.families.fetch.acceptance.deadline import check_time
from evaluation.families.fetch.acceptance.documents import BLOCKS

# These placeholders stand for whitespace that must be kept. No stored text can contain them.
_SPACE, _BLANK = "\ud800", "\ud801"
_LINK = "\ud802"  # This placeholder marks the start of a link or image until the text before it has been escaped.
_BEFORE_LINK = re.compile(rf"(?<!\\)(?:\\++!?|!)(?={_LINK})")
_BREAKS_LABEL = re.compile(r"(?<!\\)(?:\\*+[\[\]]|\\++\Z)")
_MARKED_TAGS = {"img", "li", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6"}
_MAX_TEXT_NODES = 200  # A cell, list item or heading with more text nodes than this is only used for layout.


def _walk(root: Tag, left_out: set[int]) -> Iterator[tuple[PageElement, bool]]:
    """Yield `(node, True)` on entering each node, and `(tag, False)` on leaving each tag."""
    check_time()
    stack: list[tuple[PageElement, bool]] = [(root, True)]
    while stack:
        node, entering = stack.pop()
        if id(node) in left_out:
            continue
        yield node, entering
        if entering and isinstance(node, Tag):
            stack.append((node, False))
            stack += ((child, True) for child in reversed(node.contents))


def render(root: Tag, *, marks: bool = False, newlines: bool = False, without: Iterable[Tag] = ()) -> str:
    """Return an element's text, leaving out the elements in `without`.

    With `marks`, links and headings are written as Markdown, and each table row is on one line. With `newlines`, the
    source's line breaks are kept.
    """
    parts: list[str] = []
    starts: list[tuple[int, int]] = []  # For each open tag, this holds the number of parts and of text nodes before it.
    anchor: tuple[Tag, int] | None = None
    in_pre = 0
    row_begun = False
    texts = 0
    for node, entering in _walk(root, set(map(id, without))):
        if isinstance(node, NavigableString) and not isinstance(node, PreformattedString):
            parts.append(_read_string(node, in_pre > 0, newlines, marks))
            texts += not node.isspace()
        if not isinstance(node, Tag):
            continue
        if marks and node.name == "a" and read_target(node):
            if anchor:  # As in a browser, a link ends where another begins.
                _rewrite_as_markdown(anchor[0], parts, anchor[1])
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
            if marks and node.name in _MARKED_TAGS and texts - earlier < _MAX_TEXT_NODES:
                _rewrite_as_markdown(node, parts, start)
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
    """Return whether an element is likely to hold one whole record, so that a blank line should precede it."""
    holds_blocks = tag.name == "div" and any(isinstance(child, Tag) and child.name in BLOCKS for child in tag)
    return holds_blocks or tag.name in ("article", "section", "dt", "table", "footer")


def read_target(anchor: Tag) -> str:
    """Return an anchor's URL, escaped for use between Markdown's parentheses."""
    return quote(str(anchor.get("href", "")).strip(), safe="%/:?#[]@!$&'*+,;=")


def _rewrite_as_markdown(tag: Tag, parts: list[str], start: int) -> None:
    """Rewrite a tag's parts as Markdown, in place.

    Their number does not change, since open tags hold indices into them.
    """
    check_time()
    if mark := _write_markdown(tag, "".join(parts[start:]).replace(_BLANK, "").strip()):
        parts[start:] = [mark, *[""] * (len(parts) - start - 1)]


def _write_markdown(tag: Tag, text: str) -> str | None:
    """Return the element as Markdown, or None if its text should stay as it is."""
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
    """Escape the brackets in a link's label, except those of images inside it."""
    parts = []
    position = 0
    for link in markdown.find_links(label):
        parts += [_escape(label[position : link.start]), label[link.start : link.end]]
        position = link.end
    return "".join([*parts, _escape(label[position:])])


def read_inline(tag: Tag, without: Iterable[Tag] = ()) -> str:
    """Return an element's text on one line."""
    return " ".join(render(tag, without=without).split())
