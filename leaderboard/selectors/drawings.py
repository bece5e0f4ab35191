"""An action's mark as shapes, in the screenshot's own pixels."""

import math
import unicodedata
from dataclasses import dataclass

from evaluation.core.evidence import Mark

_REFERENCE_WIDTH = 1280  # sizes below are for a screenshot this wide, and grow with it
_ARROWS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_WORDS = {"double_click": "double click", "right_click": "right click"}
_LONGEST_LABEL = 48
_FONT_SIZE = 20


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    width: float
    height: float
    font_size: float


@dataclass(frozen=True)
class Drawing:
    kind: str
    point: tuple[float, float] | None
    radius: float
    arrow: str  # an SVG path
    box: tuple[float, float, float, float] | None  # x, y, width, height
    label: Label | None


def draw_mark(mark: Mark, width: int, height: int) -> Drawing:
    unit = width / _REFERENCE_WIDTH
    point = (mark.at[0] * width, mark.at[1] * height) if mark.at else None
    end = (mark.to[0] * width, mark.to[1] * height) if mark.to else None
    if mark.kind == "scroll":
        (across, down), point = _ARROWS.get(mark.text.lower(), (0, 1)), point or (width / 2, height / 2)
        end = (point[0] + across * 110 * unit, point[1] + down * 110 * unit)
    box = None
    if mark.box:
        left, top, right, bottom = mark.box
        box = (left * width, top * height, max(right - left, 0) * width, max(bottom - top, 0) * height)
    anchor = (box[0] + box[2] / 2, box[1] + box[3]) if box else point
    arrow = _draw_arrow(point, end, 20 * unit) if point and end else ""
    shown = None if box and mark.kind == "type" else point
    return Drawing(mark.kind, shown, 17 * unit, arrow, box, _place_label(_word(mark), anchor, width, height))


def _word(mark: Mark) -> str:
    if mark.kind not in ("type", "press"):
        return _WORDS.get(mark.kind, "")
    text = mark.text.replace("\n", " ⏎") or "(nothing)"
    text = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
    return text if mark.kind == "type" else f"press {text}"


def _draw_arrow(start: tuple[float, float], end: tuple[float, float], head: float) -> str:
    angle = math.atan2(end[1] - start[1], end[0] - start[0])
    left, right = (
        f"{end[0] - head * math.cos(angle + turn):.1f} {end[1] - head * math.sin(angle + turn):.1f}"
        for turn in (-0.55, 0.55)
    )
    tip = f"{end[0]:.1f} {end[1]:.1f}"
    return f"M{start[0]:.1f} {start[1]:.1f}L{tip}M{left}L{tip}L{right}"


def _place_label(text: str, anchor: tuple[float, float] | None, width: int, height: int) -> Label | None:
    """Under its anchor, or at the foot of the screen, and always inside it. The font is monospaced."""
    if not text:
        return None
    size = _FONT_SIZE * width / _REFERENCE_WIDTH
    columns = sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)
    wide, tall = (columns * 0.61 + 1.2) * size, 1.8 * size
    x, y = anchor or (width / 2, height - 3 * tall)
    y = y + 0.8 * size if y + 0.8 * size + tall < height else y - 3 * tall
    return Label(text, min(max(x, wide / 2), width - wide / 2), max(y, 0) + tall / 2, wide, tall, size)
