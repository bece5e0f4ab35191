"""Computes 1 - SSIM for a strip of rows. Sums over windows are exact integers, and only the final ratios are floats.

With N pixels a window, and sums S over it, SSIM is (1 - a)(1 - b), where

    a = (Sx - Sy)² / (Sx² + Sy² + C1·N²)        b = V(x - y) / (V(x) + V(y) + C2·N(N - 1))        V(x) = N·Sxx - Sx²

So a window in which the images agree loses exactly 0, and need not be computed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Losses = NDArray[np.float64]

C1, C2 = 6.5025, 58.5225
CHANNELS = 3


def _sum_runs(values: NDArray[Any], length: int, step: int) -> NDArray[Any]:
    """Return, for each start in a flat array, the sum of `length` items that are `step` apart.

    Pairs are summed first, so seven items take four additions.
    """
    size = len(values) - (length - 1) * step
    pairs = values[:-step] + values[step:]
    total: NDArray[Any] = pairs[:size] + values[(length - 1) * step :]
    for start in range(2, length - 1, 2):
        total += pairs[start * step : start * step + size]
    return total


@dataclass(frozen=True)
class Windows:
    """Computes over all the square windows of a strip, as flat arrays.

    Windows that run over the end of a row are computed too, and then dropped.
    """

    side: int
    shape: tuple[int, int]  # These are the strip's rows and columns, margins included.

    def add_up(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the sum of each window."""
        return _sum_runs(_sum_runs(values, self.side, self.shape[1] * CHANNELS), self.side, CHANNELS)

    def describe(self, values: NDArray[np.int16], sums: Any = None) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the square of each window's sum, and its V as the module's docstring defines it."""
        squared = np.square(self.add_up(values) if sums is None else sums, dtype=np.int32)
        spread = self.add_up(np.square(values, dtype=np.int32))
        spread *= self.side**2
        spread -= squared
        return squared, spread

    def combine(self, squares: NDArray[np.int32], spreads: NDArray[np.int32], difference: tuple[Any, Any]) -> Losses:
        """Return 1 - SSIM for each window, from both images' statistics added together and those of their difference.

        The loss is averaged over the channels first, and then clipped to 1.
        """
        count = self.side**2
        luminance, structure = squares + C1 * count**2, spreads + C2 * count * (count - 1)
        np.divide(difference[0], luminance, out=luminance)
        np.divide(difference[1], structure, out=structure)
        both = luminance * structure
        luminance += structure
        luminance -= both
        rows = self.shape[0] - self.side + 1
        columns = self.shape[1]
        losses = np.empty(rows * columns)
        filled = losses[: len(luminance) // CHANNELS]
        np.add(luminance[0::CHANNELS], luminance[1::CHANNELS], out=filled)
        filled += luminance[2::CHANNELS]
        filled /= CHANNELS
        np.minimum(filled, 1, out=filled)
        return losses.reshape(rows, columns)[:, : columns - self.side + 1]


class Strip:
    """Holds rows of the reference, with their margins. Its statistics are reused for every image compared with it."""

    def __init__(self, pixels: Pixels, side: int) -> None:
        self._windows = Windows(side, (pixels.shape[0], pixels.shape[1]))
        self._values = pixels.astype(np.int16).ravel()
        self._sums = self._windows.add_up(self._values)
        self._squared, self._spread = self._windows.describe(self._values, self._sums)

    def compare(self, other: Pixels) -> Losses:
        """Return 1 - SSIM for each window, against the same rows of another image."""
        values = other.astype(np.int16).ravel()
        squared, spread = self._windows.describe(values, sums := self._windows.add_up(values))
        squared += self._squared
        spread += self._spread
        values -= self._values
        return self._windows.combine(squared, spread, self._windows.describe(values, sums - self._sums))

    def compare_with_colour(self, colour: Pixels) -> Losses:
        """Return 1 - SSIM against a single-colour image, whose window sums need no computing."""
        sums = np.tile(colour.astype(np.int32) * self._windows.side**2, len(self._sums) // CHANNELS)
        return self._windows.combine(
            self._squared + sums * sums, self._spread, (np.square(self._sums - sums), self._spread)
        )


def compare_whole(reference: Pixels, other: Pixels) -> float:
    """Return 1 - SSIM from the population statistics of all these pixels, for a region too thin for a window."""
    x, y = reference.astype(np.float64), other.astype(np.float64)
    mean_x, mean_y = x.mean(axis=0), y.mean(axis=0)
    luminance = (mean_x - mean_y) ** 2 / (mean_x**2 + mean_y**2 + C1)
    structure = (x - y).var(axis=0) / (x.var(axis=0) + y.var(axis=0) + C2)
    return min(float((luminance + structure - luminance * structure).mean()), 1.0)
