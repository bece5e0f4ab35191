"""Records workers' heartbeats, and removes expired rows and the files that nothing refers to."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from evaluation.core.errors import InputError, name_some
from leaderboard.jobs.selectors import list_task_images, select_artifact_hashes
from leaderboard.models import (
    CacheEntry,
    Notification,
    Orphan,
    Question,
    Receipt,
    Run,
    Submission,
    Suite,
    Upload,
    UploadPart,
    Worker,
)
from leaderboard.models.findings import UNDER_WAY
from leaderboard.models.jobs import OPEN_STATES, STOPPED_BY_ENDPOINT
from leaderboard.models.submissions import CAN_CONFIRM
from leaderboard.storage import blobs, owners, scratch
from leaderboard.storage.blobs import list_folder
from leaderboard.storage.folders import DRAFTS
from leaderboard.submissions.services import upload_parts
from leaderboard.submissions.services.stopping import cancel_submission, discard_checked
from leaderboard.web import receipts

KEEP_UNFINISHED = timedelta(days=1)
KEEP_UNSCORED = timedelta(days=7)
KEEP_FRAMES = timedelta(days=30)
KEEP_NOTIFICATIONS = timedelta(days=90)
_OWNER = "owner.txt"
_BATCH_SIZE = 500


def report_alive(name: str, concurrency: int, busy: int, queues: Sequence[str] = ("scoring",)) -> None:
    """Record a worker's heartbeat.

    It opens no transaction, so that a long one elsewhere cannot make the worker look dead.
    """
    state = {"concurrency": concurrency, "busy": busy, "queues": " ".join(queues)}
    if not Worker.objects.filter(name=name).update(seen_at=timezone.now(), **state):
        Worker.objects.create(name=name, **state)


def report_gone(name: str) -> None:
    Worker.objects.filter(name=name).delete()


def clear_expired() -> None:
    """Delete what has outlived its use: unfinished uploads, dry runs, runs' keys, sessions, receipts and the like."""
    now = timezone.now()
    upload_parts.delete_uploads(Upload.objects.filter(submission=None, touched_at__lt=now - KEEP_UNFINISHED))
    checked = Submission.objects.filter(CAN_CONFIRM).distinct()
    for submission in checked.filter(created_at__lt=now - KEEP_UNFINISHED):
        discard_checked(submission)
    Submission.objects.filter(Q(dry_run=True) | Q(is_cleared=True), created_at__lt=now - KEEP_UNSCORED).delete()
    unread = Submission.objects.filter(state=Submission.State.FAILED, upload__parts__isnull=False).distinct()
    for submission in unread.filter(created_at__lt=now - KEEP_UNSCORED):
        cancel_submission(submission)  # which discards its unredacted upload
    ended = Run.objects.exclude(sealed="").exclude(submission__jobs__state__in=OPEN_STATES)
    stale = list(ended.filter(submission__created_at__lt=now - KEEP_UNSCORED).values_list("pk", flat=True))
    Run.objects.filter(pk__in=stale).update(sealed="")  # it was kept this long for a retry
    abandoned = Submission.objects.filter(pk__in=stale).exclude(jobs__error__in=STOPPED_BY_ENDPOINT)
    abandoned.update(uses_quota=False)  # our fault has left these unfinished for good
    Run.objects.exclude(sealed_urls="").filter(submission__created_at__lt=now - KEEP_UNSCORED).update(sealed_urls="")
    idle = Question.objects.exclude(sealed="").exclude(state__in=UNDER_WAY)
    idle.filter(not_before__lt=now - KEEP_UNSCORED).update(sealed="")
    Worker.objects.filter(seen_at__lt=now - KEEP_UNFINISHED).delete()
    Notification.objects.filter(created_at__lt=now - KEEP_NOTIFICATIONS).delete()
    Session.objects.filter(expire_date__lt=now).delete()
    Receipt.objects.filter(created_at__lt=now - receipts.LIFETIME).delete()
    CacheEntry.objects.filter(expires_at__lt=now.timestamp()).delete()

    # These are previews of task files, and files whose process was killed before it recorded them.
    stored = {f"{folder}/{name}" for folder in (upload_parts.FOLDER, DRAFTS) for name in list_folder(folder)}
    for name in stored - set(UploadPart.objects.values_list("file_name", flat=True)):
        with suppress(FileNotFoundError):
            if default_storage.get_modified_time(name) < now - KEEP_UNFINISHED:
                default_storage.delete(name)


@dataclass
class CleanupCounts:
    """Counts what `clean_files` removed, or would remove."""

    removed: int = 0  # blobs
    waiting: int = 0  # unused blobs that are still within their grace period
    cached: int = 0  # frames and heatmaps


def clean_files(grace: timedelta, *, dry_run: bool = False, adopt: bool = False) -> CleanupCounts:
    """Remove the blobs that nothing refers to, old cached images, and whatever has expired.

    A blob is stored before the row that refers to it, so it is removed only after it has been seen unused for the whole
    of `grace`. With `adopt`, the store becomes this database's alone, even if other databases have blobs in it.
    """
    if not adopt:
        _check_store_is_ours()
    if not dry_run and (adopt or Suite.objects.exists()):
        default_storage.save(_OWNER, ContentFile(_describe_location()))
        if adopt:
            owners.forget_other_databases()
    done = CleanupCounts()
    images = list_task_images()
    now = timezone.now()
    stored = blobs.list_blobs()
    while batch := set(islice(stored, _BATCH_SIZE)):
        unused = batch - images - select_artifact_hashes(batch)
        marks = Orphan.objects.filter(sha256__in=batch)
        found_at = dict(marks.values_list("sha256", "found_at"))
        due = {sha256 for sha256 in unused if found_at.get(sha256, now) <= now - grace}
        done.waiting += len(unused - due)
        if dry_run:
            done.removed += len(due)
            continue
        marks.exclude(sha256__in=unused).delete()
        Orphan.objects.bulk_create([Orphan(sha256, now) for sha256 in unused - found_at.keys()], ignore_conflicts=True)
        done.removed += sum(map(_remove, due))
    done.cached = _expire_frames(dry_run)
    if not dry_run:
        clear_expired()
        scratch.remove_abandoned()
    return done


def _describe_location() -> bytes:
    """Return the database's vendor, host and name.

    A restored copy has the same identity as its original, so only the location tells the two apart.
    """
    location = [connection.settings_dict[name] for name in ("HOST", "NAME")] if connection.vendor != "sqlite" else []
    return " ".join([connection.vendor, *location]).encode()


def _check_store_is_ours() -> None:
    """Raise InputError if the store may belong to another database, since all its blobs would look unused."""
    advice = "If the store is this database's alone, and the other's files may go, add --adopt-store"
    if default_storage.exists(_OWNER):
        with default_storage.open(_OWNER) as file:
            if (owner := file.read(500)) != _describe_location():
                raise InputError(f"The store belongs to another database ({owner.decode(errors='replace')}). {advice}")
    if not Suite.objects.exists() and next(blobs.list_blobs(), None):
        remedy = "Check WEBBENCH_DATABASE_URL, or restore the database from a backup"
        raise InputError(f"The store holds evidence and the database has no suite. {remedy}")
    if others := owners.list_other_databases(blobs.list_blobs()):
        found = f"The store holds files of another database ({name_some(others)})"
        raise InputError(f"{found}. If that one was lost, restore it from a backup. {advice}")


@transaction.atomic
def _remove(sha256: str) -> bool:
    """Delete a blob if it is still marked as an orphan and still unused, and return whether it was deleted.

    A process that stores the same blob meanwhile waits for the Orphan row, and then finds that it must write the blob
    again.
    """
    if not Orphan.objects.filter(sha256=sha256).delete()[0] or select_artifact_hashes([sha256]):
        return False
    blobs.delete_blob(sha256)
    return True


def _expire_frames(dry_run: bool) -> int:
    """Remove old cached frames and heatmaps, and return their number."""
    count = 0
    oldest = time.time() - KEEP_FRAMES.total_seconds()
    # A `.cut` file records that its frames were extracted, so it must not outlive them.
    for pattern in ("*.cut", "*"):
        for path in settings.FRAME_CACHE_DIR.rglob(pattern):
            if path.is_file() and path.stat().st_mtime < oldest + (3600 if pattern == "*.cut" else 0):
                count += path.suffix in (".jpg", ".png")
                if not dry_run:
                    path.unlink(missing_ok=True)
    return count
