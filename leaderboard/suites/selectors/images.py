"""Finds the image that a task names, such as the screenshot that it asks about."""

from django.conf import settings

from evaluation.core.evidence import ImageFile
from evaluation.files.images import inspect_image
from leaderboard.models import Task
from leaderboard.storage.blobs import has_blob, read_blob
from leaderboard.visibility import Access


def find_image(task: Task, access: Access) -> str | None:
    """Return the hash of a task's image, if the reader may see it. A suite made from a task file alone has none."""
    sha256 = task.image_sha256
    return sha256 if access.screenshots and sha256 and has_blob(sha256) else None


def read_task_image(task: Task) -> ImageFile | None:
    content = read_blob(task.image_sha256) if task.image_sha256 and has_blob(task.image_sha256) else b""
    info = inspect_image(content, task.key, settings.LIMITS)
    return ImageFile(content, info.media_type) if info else None
