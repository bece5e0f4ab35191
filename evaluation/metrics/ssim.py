"""Computes WebsiteBench's visual score, which is RGB SSIM adjusted for what a single-colour image would score.

At each pixel, S is the candidate's SSIM against the reference, and B is the SSIM of a flat image of the region's median
colour. The score is the sum of max(S - B, 0) divided by the sum of 1 - B, over the unmasked pixels of all regions. If
the reference is itself flat, the score is the mean of S.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evaluation.core.regions import PASS_MARK, Rect, Region, read_regions
from evaluation.metrics.ssim_windows import CHANNELS, Losses, Pixels, Strip, compare_whole

_WIDEST_WINDOW = 7
_STRIP_ROWS = 16  # Strips are small enough that their arrays stay in the processor's cache.
_FLAT = 1e-12
_VISIBLE_STEP = 8  # A pixel has visibly changed if any channel differs by more than this, out of 255.
_VISIBLE_PIXELS = 8


@dataclass(frozen=True)
class VisualScore:
    """Holds the result of comparing two images.

    `raw` is the candidate's mean SSIM, and `baseline` is a flat image's. If the images' sizes differ, both are None and
    `score` is 0.
    """

    raw: float | None
    baseline: float | None
    score: float
    changed_pixels: int | None = None  # This is not part of the official score.
    compared_pixels: int | None = None
    heatmap: Pixels | None = field(default=None, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return self.score >= PASS_MARK

    @property
    def flagged(self) -> bool:
        """Return whether it passes despite visible differences, such as a wrong digit or text on a plain background."""
        return self.passed and (self.changed_pixels or 0) >= _VISIBLE_PIXELS


@dataclass
class _Totals:
    """Holds the running sums over all the pixels compared."""

    loss: float = 0  # This is the sum of 1 - S.
    flat_loss: float = 0  # This is the sum of 1 - B.
    shortfall: float = 0  # This is the sum of min(1 - S, 1 - B), so `flat_loss` minus it is the sum of max(S - B, 0).
    changed: int = 0


@dataclass(frozen=True)
class _FlatLosses:
    """Holds 1 - B for one strip. Each stored column also stands for the identical columns up to the next one."""

    columns: NDArray[np.intp]
    losses: Losses
    total: float

    def at(self, columns: NDArray[np.intp]) -> Losses:
        if columns is self.columns:
            return self.losses
        return self.losses.take(np.searchsorted(self.columns, columns, "right") - 1, axis=1)


def _mirror(size: int, margin: int) -> NDArray[np.intp]:
    """Return the indices of an axis that is padded at both ends by reflection."""
    return np.pad(np.arange(size), margin, "symmetric")


def _find_median(pixels: Pixels, active: NDArray[np.bool_] | None) -> Pixels:
    """Return the median of each channel over the active pixels."""
    counts = Image.fromarray(pixels).histogram(None if active is None else Image.fromarray(active))
    below = np.cumsum(np.reshape(counts, (CHANNELS, 256)), axis=1)
    middle = [(below <= place).sum(axis=1) for place in ((below[0, -1] - 1) // 2, below[0, -1] // 2)]
    median: Pixels = np.rint(np.mean(middle, axis=0)).astype(np.uint8)
    return median


def _find_differences(one: Pixels, other: Pixels) -> NDArray[np.bool_]:
    """Return a mask of the columns in which any pixel differs."""
    differs = (one != other).any(axis=0).ravel()
    columns: NDArray[np.bool_] = differs[0::CHANNELS] | differs[1::CHANNELS] | differs[2::CHANNELS]
    return columns


def _dilate(columns: NDArray[np.bool_], reach: int, mode: Any) -> NDArray[np.bool_]:
    """Return a mask of the columns that are within `reach` of a marked one. `mode` is that of `np.convolve`."""
    return np.convolve(columns, np.ones(2 * reach + 1, np.float32), mode) > 0


def _find_changed(one: Pixels, other: Pixels) -> NDArray[np.bool_]:
    """Return a mask of the pixels that differ visibly."""
    steps = np.maximum(one, other) - np.minimum(one, other) > _VISIBLE_STEP
    changed: NDArray[np.bool_] = steps[..., 0] | steps[..., 1] | steps[..., 2]
    return changed


class _ReferenceRegion:
    """Holds one cropped region of the reference. It caches 1 - B from the first comparison."""

    def __init__(self, image: Pixels, region: Region, masks: list[Rect]) -> None:
        rect = region.rect
        self.slices = (slice(rect.y, rect.y + rect.height), slice(rect.x, rect.x + rect.width))
        self._pixels = np.ascontiguousarray(image[self.slices])
        self._hidden = [place for mask in masks if (place := mask.within(rect))]
        self._active = np.ones(self._pixels.shape[:2], bool) if region.masks else None
        for place in filter(None, (mask.within(rect) for mask in region.masks)):
            assert self._active is not None
            self._active[place] = False
        self.size = rect.width * rect.height if self._active is None else int(self._active.sum())
        if not self.size:
            raise ValueError(f"The region {region.id!r} is masked whole")
        self._colour = _find_median(self._pixels, self._active)
        self._margin = (min(_WIDEST_WINDOW, rect.width, rect.height) - 1) // 2
        self._rows, self._columns = _mirror(rect.height, self._margin), _mirror(rect.width, self._margin)
        self._flat_losses: dict[int, _FlatLosses] = {}  # The key is the strip's first row.

    def compare(self, image: Pixels, totals: _Totals, heatmap: Pixels | None) -> None:
        """Add this region's sums for a candidate to `totals`, and draw its losses on the heatmap."""
        other = image[self.slices].copy() if self._hidden else image[self.slices]
        for place in self._hidden:
            other[place] = self._pixels[place]
        if self._margin:
            for top in range(0, len(other), _STRIP_ROWS):
                self._compare_strip(other, top, totals, heatmap)
            return
        active = np.ones(other.shape[:2], bool) if self._active is None else self._active
        x = self._pixels[active]
        y = other[active]
        loss, flat_loss = compare_whole(x, y), compare_whole(x, np.broadcast_to(self._colour, x.shape))
        totals.loss += loss * self.size
        totals.flat_loss += flat_loss * self.size
        totals.shortfall += min(loss, flat_loss) * self.size
        totals.changed += int(_find_changed(x, y).sum())
        if heatmap is not None:
            heatmap[self.slices][active] = int(255 * loss)

    def _read_strip(self, image: NDArray[Any], top: int) -> NDArray[Any]:
        """Return a strip together with its margin rows above and below, mirrored at the region's edges."""
        first, stop = top - self._margin, top + _STRIP_ROWS + self._margin
        return image[first:stop] if first >= 0 and stop <= len(image) else image[self._rows[top : stop + self._margin]]

    def _find_distinct(self, x: Pixels, y: Pixels, active: NDArray[np.bool_] | None) -> NDArray[np.intp]:
        """Return the columns whose windows differ from the previous column's. On a web page, most columns repeat."""
        steps = _find_differences(x[:, 1:], x[:, :-1]) | _find_differences(y[:, 1:], y[:, :-1])
        if active is not None:
            steps |= (active[:, 1:] != active[:, :-1]).any(axis=0)
        between = np.minimum(np.minimum(self._columns[1:], self._columns[:-1]), len(steps) - 1)
        return np.flatnonzero(_dilate(np.concatenate([[True], steps[between]]), self._margin, "valid"))

    def _compare_strip(self, other: Pixels, top: int, totals: _Totals, heatmap: Pixels | None) -> None:
        """Add one strip's sums to `totals`.

        Only distinct columns are computed, side by side in one array. Once B is cached, only those near a difference
        are.
        """
        x, y = self._read_strip(self._pixels, top), self._read_strip(other, top)
        margin = self._margin
        rows = slice(top, top + _STRIP_ROWS)
        flat = self._flat_losses.get(top)
        differing = _find_differences(x, y)
        if flat and not differing.any():
            totals.flat_loss += flat.total
            return
        active = None if self._active is None else self._read_strip(self._active, top)
        columns = self._find_distinct(x, y, active)
        widths = np.diff(columns, append=len(differing))
        near = _dilate(differing[self._columns], margin, "valid") if flat else np.ones(len(differing), bool)
        columns, widths = columns[near[columns]], widths[near[columns]]
        needed = np.zeros(len(differing), bool)
        needed[columns] = True
        taken = np.flatnonzero(_dilate(needed, margin, "full"))  # These are indices into the mirrored columns.
        places = np.searchsorted(taken, columns)
        sources = self._columns[taken]
        strip = Strip(narrow := x.take(sources, axis=1), 2 * margin + 1)

        def keep(values: NDArray[Any]) -> NDArray[Any]:
            kept = values.take(places, axis=1)
            return kept if active is None else kept * active[margin:-margin, columns]

        def add_up(values: NDArray[Any]) -> float:
            return float((values.sum(axis=0) * widths).sum())

        if flat is None:
            if active is None or active.all():
                flat_losses = keep(strip.compare_with_colour(self._colour))
            else:
                flat_losses = keep(strip.compare(np.where(active[:, sources, None], self._colour, narrow)))
            flat = self._flat_losses[top] = _FlatLosses(columns, flat_losses, add_up(flat_losses))
        totals.flat_loss += flat.total
        if differing.any():
            losses = keep(strip.compare(given := y.take(sources, axis=1)))
            totals.loss += add_up(losses)
            totals.shortfall += add_up(np.minimum(losses, flat.at(columns)))
            totals.changed += int(add_up(keep(_find_changed(narrow, given)[margin:-margin, margin:])))
            if heatmap is not None:
                heatmap[self.slices][rows, near] = (255 * losses).astype(np.uint8).repeat(widths, axis=1)


def _check_image(image: Any, name: str) -> Pixels:
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise ValueError(f"The {name} should be a uint8 array of shape (height, width, 3)")
    return pixels[..., :CHANNELS]  # Alpha is dropped, not composited.


class PreparedReference:
    """Holds a reference image for scoring several candidates.

    Whatever depends only on the reference is computed once, during the first comparison.
    """

    def __init__(self, reference: Pixels, regions: Iterable[Any] | None = None) -> None:
        """Raise ValueError if regions overlap, extend beyond the image or are completely masked."""
        image = _check_image(reference, "reference").copy()
        listed = read_regions(regions, image.shape[1], image.shape[0])
        masks = [mask for region in listed for mask in region.masks]
        self._shape = image.shape
        self._regions = [_ReferenceRegion(image, region, masks) for region in listed]

    def score(self, candidate: Pixels, *, heatmap: bool = False) -> VisualScore:
        """Return a candidate's visual score. With `heatmap`, the result includes each pixel's loss, from 0 to 255."""
        image = _check_image(candidate, "candidate")
        if image.shape != self._shape:
            return VisualScore(None, None, 0.0)
        totals = _Totals()
        drawn = np.zeros(self._shape[:2], np.uint8) if heatmap else None
        for region in self._regions:
            region.compare(image, totals, drawn)
        size = sum(region.size for region in self._regions)
        raw, baseline = 1 - totals.loss / size, 1 - totals.flat_loss / size
        score = raw if totals.flat_loss <= _FLAT else max(1 - totals.shortfall / totals.flat_loss, 0.0)
        return VisualScore(round(raw, 10), round(baseline, 10), round(score, 10), totals.changed, size, drawn)


def visual_score(
    reference: Pixels, candidate: Pixels, regions: Iterable[Any] | None = None, *, heatmap: bool = False
) -> VisualScore:
    """Return the visual score of a candidate against a reference, both given as uint8 RGB arrays.

    Each region is `{"id", "rect": {"x", "y", "width", "height"}, "masks": [rect]}`. With no regions, the whole image is
    compared.
    """
    return PreparedReference(reference, regions).score(candidate, heatmap=heatmap)
