"""Defines the regions of a screenshot that the visual score compares. All positions are in pixels."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

from pydantic import Field, TypeAdapter

from evaluation.core.base import Frozen

PASS_MARK = 0.99
MAX_REGIONS = 200


class Rect(Frozen):
    x: int = Field(ge=0)
    y: int = Field(ge=0)
    width: int = Field(ge=1)
    height: int = Field(ge=1)

    def within(self, outer: "Rect") -> tuple[slice, slice] | None:
        """Return the rows and columns of `outer` that this rectangle covers, counted from the corner of `outer`.

        Return None if the two do not overlap.
        """
        rows = slice(max(self.y - outer.y, 0), min(self.y + self.height - outer.y, outer.height))
        columns = slice(max(self.x - outer.x, 0), min(self.x + self.width - outer.x, outer.width))
        return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


class Region(Frozen):
    id: str = ""
    rect: Rect
    masks: tuple[Rect, ...] = Field(default=(), max_length=MAX_REGIONS)


_REGIONS = TypeAdapter(list[Region])


def read_regions(given: Iterable[Any] | None, width: int, height: int) -> list[Region]:
    """Return the validated regions, or one region for the whole image if none is given.

    Raise ValueError if regions overlap or extend beyond the image.
    """
    regions = _REGIONS.validate_python(given or [Region(rect=Rect(x=0, y=0, width=width, height=height))])
    if len(regions) > MAX_REGIONS:
        raise ValueError(f"An image is limited to {MAX_REGIONS} regions")
    for region in regions:
        if region.rect.x + region.rect.width > width or region.rect.y + region.rect.height > height:
            raise ValueError(f"The region {region.id!r} leaves the image, which is {width}x{height}")
    for one, other in combinations(regions, 2):
        if one.rect.within(other.rect):
            raise ValueError(f"The regions {one.id!r} and {other.id!r} overlap")
    return regions
