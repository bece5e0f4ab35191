"""Places a chart's labels so that none covers a mark or another label.

The layout is made in pixels for the narrowest plot, and drawn in fractions of its size. On a wider plot the anchors
move apart while text and marks keep their size, so nothing can come to overlap. A crowded plot grows taller.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

# static/css/analysis.css has the same plot width and font size.
NARROWEST_PX = 248
FONT_PX = 12
LINE_PX = 16
MARK_RADIUS_PX = 7  # with its outline
_SHORTEST_PX = 288
_WIDEST_LABEL_PX = 200
_GAP_PX = MARK_RADIUS_PX + 1


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps_any(self, others: Iterable["_Box"]) -> bool:
        left, top, right, bottom = self
        for other_left, other_top, other_right, other_bottom in others:
            if left < other_right and other_left < right and top < other_bottom and other_top < bottom:
                return True
        return False

    @property
    def lines(self) -> range:
        return range(int(self.top // LINE_PX), int(self.bottom // LINE_PX) + 1)


@dataclass(frozen=True)
class Label:
    """A mark's name at its anchor, which is in fractions of the plot."""

    text: str
    x: float
    y: float
    anchor: str  # as SVG's text-anchor


def measure_text(text: str) -> float:
    """Return a width in pixels that the text does not exceed in the usual sans-serif fonts, the widest being DejaVu."""

    def measure(character: str) -> float:
        if not character.isascii():
            return 1.35 if unicodedata.east_asian_width(character) in "WF" else 1.1
        if character in " !'(),-./:;I[]fijlrt|":
            return 0.42
        if character in "%@MWmw":
            return 1.0
        return 0.65 if character.islower() or character.isdigit() else 0.85

    return FONT_PX * sum(map(measure, text))


def _shorten(name: str, suffix: str = "") -> str:
    """Cut the middle out of a long name, since agents' names often differ only at the end."""
    name = text = " ".join(name.split())
    kept = min(len(name), _WIDEST_LABEL_PX // 4)
    while measure_text(text + suffix) > _WIDEST_LABEL_PX:
        kept -= 1
        text = f"{name[: kept - kept // 2]}…{name[len(name) - kept // 2 :]}"
    return text + suffix


def _shorten_all(names: Sequence[str]) -> list[str]:
    """Shorten the names, and number those that would then read the same."""
    short = [_shorten(name) for name in names]
    taken = Counter(short)
    for at, name in enumerate(names):
        if name and taken[short[at]] > 1:
            short[at] = next(text for number in count(1) if (text := _shorten(name, f" #{number}")) not in taken)
            taken[short[at]] = 1
    return short


def place_labels(marks: Sequence[tuple[float, float, str]]) -> tuple[int, list[Label | None]]:
    """Return the plot's height in pixels, and a label for each named mark. A mark is its x, y and name."""
    named = [(x, y, text) for (x, y, _), text in zip(marks, _shorten_all([name for *_, name in marks]), strict=True)]
    area = sum(measure_text(text) * LINE_PX for *_, text in named)
    height = max(_SHORTEST_PX, round(2 * area / NARROWEST_PX))
    while (labels := _place_all(named, height)) is None:
        height = round(height * 1.25)
    return height, labels


def _place_all(marks: Sequence[tuple[float, float, str]], height: int) -> list[Label | None] | None:
    """Give each label the nearest free place in turn. Return None if one finds none at this height."""
    taken: dict[int, list[_Box]] = defaultdict(list)  # by line of text

    def take(box: _Box) -> None:
        for line in box.lines:
            taken[line].append(box)

    centres = [(x * NARROWEST_PX, y * height, text) for x, y, text in marks]
    for x, y in {(x, y) for x, y, _ in centres}:
        take(_Box(x - MARK_RADIUS_PX, y - MARK_RADIUS_PX, x + MARK_RADIUS_PX, y + MARK_RADIUS_PX))
    labels: list[Label | None] = []
    for x, y, text in centres:
        if not text:
            labels.append(None)
            continue
        for box, anchor_x, anchor in _list_places(x, y, measure_text(text), height):
            if not any(box.overlaps_any(taken[line]) for line in box.lines):
                take(box)
                labels.append(Label(text, anchor_x / NARROWEST_PX, (box.top + box.bottom) / 2 / height, anchor))
                break
        else:
            return None
    return labels


def _list_places(x: float, y: float, width: float, height: int) -> Iterator[tuple[_Box, float, str]]:
    """Yield the places inside the plot for a mark's label, the nearest first, each with its anchor's x and kind."""
    beside = [(x + _GAP_PX, x + _GAP_PX, "start"), (x - _GAP_PX - width, x - _GAP_PX, "end")]
    if x > NARROWEST_PX / 2:
        beside.reverse()
    centred = min(max(x - width / 2, 0), NARROWEST_PX - width)
    places = [place for place in beside if 0 <= place[0] <= NARROWEST_PX - width]
    places.append((centred, centred + width / 2, "middle"))
    for step in range(2 * height // LINE_PX):
        for middle in dict.fromkeys((y - step * LINE_PX / 2, y + step * LINE_PX / 2)):
            if 0 <= middle <= height - LINE_PX / 2:  # the margin above the plot has room for half a line
                for left, anchor_x, anchor in places:
                    yield _Box(left, middle - LINE_PX / 2, left + width, middle + LINE_PX / 2), anchor_x, anchor
