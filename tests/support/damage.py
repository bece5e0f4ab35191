"""The ways in which a stored blob goes bad."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from leaderboard.storage import blobs

DAMAGES = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "same size": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
    "missing": None,
}


def damage(sha256, how="same size"):
    """Gives the sound bytes."""
    content = blobs.read_blob(sha256)
    default_storage.delete(blobs.locate(sha256))
    if DAMAGES[how]:
        default_storage.save(blobs.locate(sha256), ContentFile(DAMAGES[how](content)))
    return content
