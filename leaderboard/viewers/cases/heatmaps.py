"""Draws heatmaps of stored screenshots on first request, and caches them. The cache can be deleted at any time."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from evaluation.files.images import decode_rgb, encode_png
from evaluation.files.writing import write_whole
from evaluation.metrics import Region, visual_score
from leaderboard.storage.blobs import read_blob
from leaderboard.storage.frames import is_whole_image


def find_heatmap(pair: tuple[str, str], regions: Sequence[Region]) -> Path | None:
    """Return the path of the heatmap of two screenshots, or None if they cannot be compared."""
    name = hashlib.sha256(repr([pair, [region.model_dump() for region in regions]]).encode()).hexdigest()
    path = settings.FRAME_CACHE_DIR / "heatmaps" / f"{name}.png"
    if not is_whole_image(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name("drawing.lock")):  # one at a time, since each takes some hundred megabytes
            reference, candidate = (decode_rgb(read_blob(sha256), "screenshot", settings.LIMITS) for sha256 in pair)
            if reference is None or candidate is None or reference.shape != candidate.shape:
                return None
            heatmap = visual_score(reference, candidate, regions, heatmap=True).heatmap
            assert heatmap is not None
            write_whole(path, encode_png(heatmap))
    return path
