"""What workers do between jobs: say that they are alive, and clear away what has expired."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.core.files.storage import default_storage
from django.utils import timezone

from leaderboard.models import CacheEntry, Receipt, Run, Submission, Upload, UploadPart, Worker
from leaderboard.models.jobs import OPEN_STATES, WENT_SILENT
from leaderboard.services import parts, receipts
from leaderboard.services.submissions import cancel_submission
from leaderboard.storage.blobs import list_folder
from leaderboard.storage.folders import DRAFTS

KEEP_UNFINISHED = timedelta(days=1)
KEEP_UNSCORED = timedelta(days=7)


def report_alive(name: str, concurrency: int, busy: int, queues: Sequence[str] = ("scoring",)) -> None:
    """With no transaction, so that a long one elsewhere cannot make a worker look dead."""
    state = {"concurrency": concurrency, "busy": busy, "queues": " ".join(queues)}
    if not Worker.objects.filter(name=name).update(seen_at=timezone.now(), **state):
        Worker.objects.create(name=name, **state)


def report_gone(name: str) -> None:
    Worker.objects.filter(name=name).delete()


def clear_expired() -> None:
    now = timezone.now()
    parts.delete_uploads(Upload.objects.filter(submission=None, touched_at__lt=now - KEEP_UNFINISHED))
    Submission.objects.filter(dry_run=True, created_at__lt=now - KEEP_UNSCORED).delete()
    unread = Submission.objects.filter(state=Submission.State.FAILED, upload__parts__isnull=False).distinct()
    for submission in unread.filter(created_at__lt=now - KEEP_UNSCORED):
        cancel_submission(submission)  # which discards its unredacted upload
    over = Run.objects.exclude(sealed="").exclude(submission__jobs__state__in=OPEN_STATES)
    stale = list(over.filter(submission__created_at__lt=now - KEEP_UNSCORED).values_list("pk", flat=True))
    Run.objects.filter(pk__in=stale).update(sealed="")  # it was kept this long for a retry
    let_down = Submission.objects.filter(pk__in=stale).exclude(jobs__error=WENT_SILENT)
    let_down.update(uses_quota=False)  # our fault has left these unfinished for good
    Worker.objects.filter(seen_at__lt=now - KEEP_UNFINISHED).delete()
    Session.objects.filter(expire_date__lt=now).delete()
    Receipt.objects.filter(created_at__lt=now - receipts.LIFETIME).delete()
    CacheEntry.objects.filter(expires_at__lt=now.timestamp()).delete()

    # Previews of task files, and files whose process was killed before it recorded them.
    stored = {f"{folder}/{name}" for folder in (parts.FOLDER, DRAFTS) for name in list_folder(folder)}
    for name in stored - set(UploadPart.objects.values_list("file_name", flat=True)):
        with suppress(FileNotFoundError):
            if default_storage.get_modified_time(name) < now - KEEP_UNFINISHED:
                default_storage.delete(name)
