"""Reads the state of the queue and its workers, and which blobs the database refers to."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import BigIntegerField, Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from evaluation.core.verdicts import Provenance, Status
from leaderboard.models import Artifact, Contest, Job, Question, Submission, SuiteVersion, Task, Verdict, Worker
from leaderboard.models.jobs import OPEN_STATES, QUEUES, STOPPED_BY_ENDPOINT, STOPPED_BY_HAND, is_due
from leaderboard.storage.blobs import has_blob
from leaderboard.suites.selectors.versions import current_versions, list_open_versions

_BATCH_SIZE = 5000


@dataclass(frozen=True)
class Progress:
    """Holds how far a submission's jobs have got, for the page that shows its progress."""

    stage: str
    running: bool
    done: int
    total: int
    queue_position: int | None  # from 1, while it waits
    workers: int
    retrying: bool
    silent_s: int | None  # how long its team's endpoint has kept a running attempt waiting


def live_workers() -> QuerySet[Worker]:
    """Return the workers whose last heartbeat is no older than a lease."""
    return Worker.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=settings.LEASE_S)).order_by("name")


def list_due(queue: str) -> QuerySet[Job]:
    """Return the jobs on this queue that a worker may start now."""
    return Job.objects.filter(is_due(), kind__in=QUEUES[queue]).exclude(is_waiting_for_scorer())


def is_waiting_for_scorer() -> Q:
    """Match the jobs that this process must leave queued, because it lacks their version's revision of the scorer.

    Another worker may have that revision. Otherwise they go on when it is installed, or when a later version is
    published. A killed import's job only deletes rows, so it needs no scorer.
    """
    lacking = [version.pk for version in list_open_versions() if version.find_scorer() is None]
    needs_scorer = Q(kind__in=(Job.Kind.SCORE, Job.Kind.JUDGE)) | Q(submission__state=Submission.State.READING)
    return Q(submission__version__in=lacking) & needs_scorer


def find_progress(submission: Submission) -> Progress | None:
    """Return the submission's progress, or None if it has no queued or running job."""
    open_jobs = submission.jobs.filter(state__in=OPEN_STATES)
    job = open_jobs.order_by("pk").first()
    if job is None:
        return None
    running = open_jobs.filter(lease_ends_at__gt=timezone.now()).exists()
    ahead = Job.objects.filter(state=Job.State.QUEUED, kind__in=QUEUES[job.queue], pk__lt=job.pk)
    position = None if running else 1 + ahead.values("submission").distinct().count()
    done, total = job.done, job.total
    if job.task_id:
        total = submission.jobs.filter(kind=job.kind).count()
        done = total - open_jobs.count()
    workers = live_workers().filter(queues__contains=job.queue).count()
    since = open_jobs.filter(state=Job.State.RUNNING).aggregate(since=Min("silent_since"))["since"]
    silent_s = since and max(0, round((timezone.now() - since).total_seconds()))
    retrying = open_jobs.exclude(error="").exists()
    return Progress(submission.state, running, done, total, position, workers, retrying, silent_s)


def list_unscored_reasons(submission: Submission, *, with_scorers: bool = True) -> list[str]:
    """Return up to three reasons why attempts are unscored that are safe to show to the public.

    An unscored verdict's reason is written for the public. Without `with_scorers` only a judge's are given, since
    another scorer's may quote a reference. A job's own error may be the text of an exception, which only staff may see.
    """
    verdicts = Verdict.objects.filter(attempt__submission=submission)
    decided = verdicts.exclude(status=Status.UNSCORED).values("attempt")
    unscored = verdicts.filter(status=Status.UNSCORED).exclude(attempt__in=decided)
    public = Q(kind=Job.Kind.JUDGE, error__in=unscored.values("reason")) | Q(error__in=STOPPED_BY_ENDPOINT)
    errors = submission.jobs.filter(public, state=Job.State.FAILED).values_list("error", flat=True)
    reasons = unscored.filter(judgement=None).values_list("reason", flat=True).distinct()[:3] if with_scorers else []
    return sorted(set(errors) or set(reasons))[:3] or _explain_failed_jobs(submission)


def _explain_failed_jobs(submission: Submission) -> list[str]:
    has_failed = submission.jobs.filter(state=Job.State.FAILED).exists()
    return ["Work on them failed on this site. Its maintainers can see why under Operations."] if has_failed else []


def list_failed_jobs() -> QuerySet[Job]:
    """Return the failed jobs that a maintainer can do something about.

    Left out are those that a team's endpoint or a person stopped, and those of an entry that was taken down or has
    moved on to a later version.
    """
    failed = Job.objects.filter(state=Job.State.FAILED, submission__reason="")
    entry = Coalesce(OuterRef("submission__origin"), OuterRef("submission"), output_field=BigIntegerField())
    later = Submission.objects.filter(
        origin=entry, version__number__gt=OuterRef("submission__version__number"), version__published_at__isnull=False
    )
    live = failed.exclude(submission__state=Submission.State.CANCELLED).filter(~Exists(later))
    return live.exclude(error__in=(*STOPPED_BY_ENDPOINT, STOPPED_BY_HAND))


def awaiting_approval(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Select the submissions that need a maintainer's approval, either to become public or to be ranked."""
    reported = Q(listing=Submission.Listing.PUBLISHED, version__scorer__provenance=Provenance.REPORTED)
    waiting = reported | Q(listing=Submission.Listing.PENDING)
    unapproved = submissions.filter(waiting, approved_at=None, state=Submission.State.DONE)
    return unapproved.filter(version__in=current_versions().values("pk"))


def awaiting_go_ahead(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Select the submissions on published versions whose judging waits for a maintainer to accept its cost."""
    held = Job.objects.filter(state=Job.State.HELD).values("submission")
    return submissions.filter(pk__in=held, version__published_at__isnull=False)  # a draft's are on its own page


def count_pending_work() -> dict[str, Any]:
    """Count what needs a maintainer's attention, for the tiles in the admin."""
    held = Job.objects.filter(state=Job.State.HELD)
    return {
        "go_aheads": awaiting_go_ahead(Submission.objects.all()).count(),
        "questions": Question.objects.filter(state=Question.State.HELD, own_endpoint=False).select_related("team")[:20],
        "contests": Contest.objects.filter(reviewed_at=None).count(),
        "approvals": awaiting_approval(Submission.objects.all()).count(),
        "workers": live_workers().count(),
        "drafts": SuiteVersion.objects.filter(published_at=None, pk__in=held.values("submission__version")),
        "failed": list_failed_jobs().count(),
        **{state: Job.objects.filter(state=state).count() for state in ("queued", "running")},
    }


def list_task_images() -> set[str]:
    """Return the hashes of the screenshots that tasks refer to."""
    named = Task.objects.filter(extras__details__image_sha256__isnull=False)
    return {
        str(sha256) for sha256 in named.values_list("extras__details__image_sha256", flat=True).order_by().distinct()
    }


def select_artifact_hashes(hashes: Collection[str]) -> set[str]:
    """Return those of the hashes that an artifact refers to."""
    return set(Artifact.objects.filter(sha256__in=hashes).values_list("sha256", flat=True).distinct())


def list_artifact_hashes() -> Iterator[list[str]]:
    """Yield the hashes of all artifacts in batches, each hash once."""
    hashes = Artifact.objects.order_by("sha256").values_list("sha256", flat=True).distinct()
    last = ""
    while batch := list(hashes.filter(sha256__gt=last)[:_BATCH_SIZE]):
        yield batch
        last = batch[-1]


def list_referenced_blobs() -> Iterator[list[str]]:
    """Yield the batches of `list_artifact_hashes`, and then the hashes of the tasks' stored screenshots.

    A suite that was imported from a task file alone refers to screenshots that were never stored. Those are left out.
    """
    yield from list_artifact_hashes()
    yield [sha256 for sha256 in sorted(list_task_images()) if has_blob(sha256) and not select_artifact_hashes([sha256])]
