"""Normalises text, so that differences in width, case, Markdown and spacing do not affect a comparison."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import urljoin

import regex

from evaluation.families.fetch.acceptance import markdown
from evaluation.families.fetch.acceptance.deadline import check_time

CJK = "\u3400-\u9fff"

INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff\u00ad"))
_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{30}")
_ASCII_PUNCTUATION = str.maketrans("‘’“”–—−", "''\"\"---")
_NUMERIC = re.compile(r"[\d+\-.−]{2}")
_MAX_LABEL_DEPTH = 3
_PATH_IN_ANGLES = re.compile(r"<(/[^\s<>]*+)>")
_BESIDE_CJK = re.compile(rf"(?<=[{CJK}])\s++|(?<!\s)\s++(?=[{CJK}])")
_YAML_LINE = re.compile(r"(?m)^[ \t]*+([\w.-]++):[ \t]*+'([^'\n]*+)'[ \t]*+$")
_SPACING = (
    (re.compile(r" (?<!\d )(?=[,.;:!?])| (?<=[$£€¥] )(?=\d)"), ""),
    (re.compile(r"(?<=\d) ?([x×]) ?(?=[$£€¥]\d)"), r" \1 "),
    (re.compile(r"(?<=\w) ?> ?(?=\w)"), ">"),
)


def _break_marks(text: str) -> str:
    """Insert a joiner after every 30 combining marks, as in Unicode's stream-safe format.

    NFKC takes quadratic time on a long run of such marks.
    """
    return text if text.isascii() else _MARKS.sub("\\g<0>\u034f", text)


def compose(text: str) -> str:
    """Return the text in Unicode's NFKC form."""
    return unicodedata.normalize("NFKC", _break_marks(text))


def fold(text: str) -> str:
    """Return the text in NFKC form and case-folded."""
    return compose(text).casefold()


def resolve(base_url: str, target: str) -> str:
    """Resolve a URL against a base, or raise ValueError.

    Long runs of marks are broken, as Python applies NFKC to hosts.
    """
    check_time()
    return urljoin(_break_marks(base_url), _break_marks(target))


def key(text: str) -> str:
    """Return the form in which the names of records, columns and literals are compared."""
    return " ".join(fold(text).split())


def normalise(text: str) -> str:
    """Return LexBench's N(s), which ignores width, case, Markdown and spacing.

    It is applied both to the text and to whatever is searched for in it.
    """
    text = _PATH_IN_ANGLES.sub(r"\1", _read_labels(fold(text).translate(INVISIBLE)))
    text = markdown.unwrap(markdown.unescape(_flatten_tables(text))).translate(_ASCII_PUNCTUATION)
    text = " ".join(_YAML_LINE.sub(r'"\1": "\2"', _BESIDE_CJK.sub("", text)).split())
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    return text


normalise_needle = lru_cache(maxsize=4096)(normalise)


def compact(normal: str) -> str:
    """Return only the letters and digits of a text."""
    return re.sub(r"[\W_]+", "", normal)


def _read_labels(text: str, depth: int = _MAX_LABEL_DEPTH) -> str:
    """Replace each link with its label, adding spaces where words would otherwise run together."""
    # `last` is the final character of the previous link's label, if that link is adjacent.
    parts = []
    position = 0
    last = ""
    for link in markdown.find_links(text, spaced=True) if depth else []:
        label = _read_labels(link.label, depth - 1)
        gap = text[position : link.start]
        needs_spaces = label.startswith(("/", "#")) or len(label.split()) > 1
        touches_link = not gap and bool(last) and not _NUMERIC.fullmatch(last + label[:1])
        space_before = touches_link or (needs_spaces and gap[-1:].isalnum())
        space_after = needs_spaces and text[link.end : link.end + 1].isalnum()
        parts += [gap, " " if space_before else "", label, " " if space_after else ""]
        position = link.end
        last = label[-1:] or ("" if gap else last)
    return "".join([*parts, text[position:]])


def _flatten_tables(text: str) -> str:
    grids = markdown.find_pipe_tables(text)
    lines = text.split("\n") if grids else [text]
    for grid in grids:
        for number in grid.lines:
            lines[number] = "" if number == grid.lines.start + 1 else markdown.PIPE.sub(" ", lines[number])
    return "\n".join(lines)
