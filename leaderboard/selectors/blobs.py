"""Which blobs the database names."""

from collections.abc import Collection, Iterator

from leaderboard.models import Artifact, Task
from leaderboard.storage.blobs import has_blob

_BATCH_SIZE = 5000


def list_task_images() -> set[str]:
    named = Task.objects.filter(extras__details__image_sha256__isnull=False)
    return {
        str(sha256) for sha256 in named.values_list("extras__details__image_sha256", flat=True).order_by().distinct()
    }


def select_claimed(hashes: Collection[str]) -> set[str]:
    return set(Artifact.objects.filter(sha256__in=hashes).values_list("sha256", flat=True).distinct())


def list_claimed() -> Iterator[list[str]]:
    """In batches, each blob once."""
    hashes, last = Artifact.objects.order_by("sha256").values_list("sha256", flat=True).distinct(), ""
    while batch := list(hashes.filter(sha256__gt=last)[:_BATCH_SIZE]):
        yield batch
        last = batch[-1]


def list_named() -> Iterator[list[str]]:
    """As `list_claimed`, then the tasks' screenshots. A suite that came as a task file alone never stored those."""
    yield from list_claimed()
    yield [sha256 for sha256 in sorted(list_task_images()) if has_blob(sha256) and not select_claimed([sha256])]
