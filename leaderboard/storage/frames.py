"""Extracts single frames from a stored recording on first use, and caches them.

The cache can be deleted at any time.
"""

from pathlib import Path

from django.conf import settings
from filelock import FileLock
from PIL import Image

from evaluation.files.images import cut_frames
from leaderboard.storage.blobs import read_blob

# Reaching a frame means decoding all before it, so its neighbours are cut in the same pass.
_FRAMES_A_PASS = 32
_THUMBNAIL_SIZE = (240, 240)
_LAST_BYTES = (b"\xff\xd9", b"IEND\xaeB`\x82")  # of a JPEG and of a PNG


def find_frame(sha256: str, frame: int, *, thumbnail: bool) -> Path | None:
    """Return the path of a JPEG of the frame, or None if the recording is damaged there."""
    folder = settings.FRAME_CACHE_DIR / sha256[:2] / sha256
    path = folder / (f"{frame}-small.jpg" if thumbnail else f"{frame}.jpg")
    if is_whole_image(path):
        return path
    first = frame - frame % _FRAMES_A_PASS
    mark = folder / f"{first}.verified.cut"  # a plain `.cut` may be of a recording whose hash nobody checked
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{first}.lock"):
        if not mark.exists() or (path.exists() and not is_whole_image(path)):
            for index, image in cut_frames(read_blob(sha256), range(first, first + _FRAMES_A_PASS)):
                _save(image, folder / f"{index}.jpg")
                image.thumbnail(_THUMBNAIL_SIZE)
                _save(image, folder / f"{index}-small.jpg")
            mark.touch()
    return path if is_whole_image(path) else None


def is_whole_image(path: Path) -> bool:
    """Return whether a cached JPEG or PNG exists and is complete.

    The cache is not synced, so a power cut can leave a file empty or cut short.
    """
    try:
        return path.read_bytes().endswith(_LAST_BYTES)
    except FileNotFoundError:
        return False


def _save(image: Image.Image, path: Path) -> None:
    draft = path.with_suffix(".draft")
    image.save(draft, "JPEG", quality=90, subsampling=0)  # full colour resolution keeps small text sharp
    draft.rename(path)
