"""Converts a UI-TARS model's coordinates to screenshot pixels."""

import math
from collections.abc import Sequence

from evaluation.agents.actions import Pixel
from evaluation.agents.interface import Coordinates

_PATCH = 28
_MOST_PIXELS = 16384 * _PATCH**2
_FEWEST_PIXELS = 100 * _PATCH**2
_WIDEST_RATIO = 200


def smart_resize(width: int, height: int) -> tuple[int, int]:
    """Return the size to which Qwen2.5-VL's server scales an image, and in which the model then points."""
    if max(width, height) > _WIDEST_RATIO * min(width, height):
        raise ValueError(f"An image's sides may differ by at most {_WIDEST_RATIO} times")
    patches = [max(1, round(side / _PATCH)) for side in (width, height)]
    area = patches[0] * patches[1] * _PATCH**2
    if area > _MOST_PIXELS:
        patches = [math.floor(side / math.sqrt(width * height / _MOST_PIXELS) / _PATCH) for side in (width, height)]
    elif area < _FEWEST_PIXELS:
        patches = [math.ceil(side * math.sqrt(_FEWEST_PIXELS / (width * height)) / _PATCH) for side in (width, height)]
    return patches[0] * _PATCH, patches[1] * _PATCH


def to_pixels(point_or_box: Sequence[float], width: int, height: int, coordinates: Coordinates) -> Pixel:
    spans = {"thousandths": (1000, 1000), "fraction": (1, 1), "pixels": (width, height)}
    across, down = spans.get(coordinates) or smart_resize(width, height)
    x, y = (point_or_box[0] + point_or_box[-2]) / 2, (point_or_box[1] + point_or_box[-1]) / 2
    return round(x / across * width), round(y / down * height)
