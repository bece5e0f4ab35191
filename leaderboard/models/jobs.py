from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from leaderboard.models.submissions import Submission
from leaderboard.models.suites import Task


class JobKind(models.TextChoices):
    INGEST = "ingest"
    SCORE = "score"
    RUN = "run"
    JUDGE = "judge"
    CARRY = "carry"


# Slow work has queues of its own, so that it never holds up an upload.
QUEUES: dict[str, tuple[str, ...]] = {
    "scoring": (JobKind.INGEST, JobKind.SCORE, JobKind.CARRY),
    "browsers": (JobKind.RUN,),
    "judges": (JobKind.JUDGE,),
}
_FOR_ONE_ATTEMPT = Q(kind__in=["run", "judge"])


class JobState(models.TextChoices):
    HELD = "held"  # until a maintainer has seen what it will cost
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


OPEN_STATES = (JobState.QUEUED, JobState.RUNNING)
WENT_SILENT = "The team's endpoint stopped answering, so the rest of the run was not started."
OUT_OF_CREDIT = "The team's account with its model provider ran out of credit, so the rest of the run was not started."
STOPPED_BY_ENDPOINT = (WENT_SILENT, OUT_OF_CREDIT)
STOPPED_BY_HAND = "It was stopped by hand."
LONGEST_PAUSE_S = 32  # before a job's next try


def is_due() -> Q:
    """Return a filter for the queued jobs that may start now.

    Only a job that has failed pauses. A time further off than any pause was written by a clock that was ahead.
    """
    now = timezone.now()
    is_pausing = Q(tries__gt=0, run_after__gt=now, run_after__lte=now + timedelta(seconds=LONGEST_PAUSE_S))
    return Q(state=JobState.QUEUED) & ~is_pausing


class Job(models.Model):
    """The authoritative record of a piece of work. A Celery message only wakes a worker to look for one."""

    Kind = JobKind
    State = JobState

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=12, choices=Kind)
    task = models.ForeignKey(
        Task, models.PROTECT, null=True, blank=True, related_name="+"
    )  # `task` and `trial` are set only if the job is for one attempt
    trial = models.PositiveSmallIntegerField(null=True, blank=True)
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED)
    tries = models.PositiveSmallIntegerField(default=0)
    lease_token = models.UUIDField(null=True, blank=True)
    lease_ends_at = models.DateTimeField(null=True, blank=True)
    slot = models.CharField(max_length=48, blank=True, help_text="Its turn at a host, while it runs.")
    silent_since = models.DateTimeField(
        null=True, blank=True, help_text="When it sent the request that its team's endpoint has not answered."
    )
    run_after = models.DateTimeField(default=timezone.now)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "operations"
        indexes = [
            models.Index(fields=["state", "run_after"], name="job_sweep"),  # the sweeper's two queries
            models.Index(fields=["submission", "state", "id"], name="job_next"),  # a submission's next, or last
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["submission", "kind"],
                condition=Q(state__in=OPEN_STATES, task=None),
                name="one_open_job_of_a_kind",
            ),
            models.UniqueConstraint(fields=["submission", "task", "trial", "kind"], name="one_job_an_attempt"),
            models.UniqueConstraint(fields=["slot"], condition=Q(state="running") & ~Q(slot=""), name="one_job_a_slot"),
            models.CheckConstraint(
                condition=(_FOR_ONE_ATTEMPT & Q(task__isnull=False, trial__isnull=False))
                | (~_FOR_ONE_ATTEMPT & Q(task=None)),
                name="only_an_attempts_job_has_a_task",
            ),
            models.CheckConstraint(
                condition=Q(state="running", lease_token__isnull=False, lease_ends_at__isnull=False)
                | (~Q(state="running") & Q(lease_token=None, lease_ends_at=None)),
                name="only_a_running_job_has_a_lease",
            ),
            models.CheckConstraint(condition=Q(state__in=JobState.values), name="job_state_is_known"),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} job {self.pk}"

    @property
    def queue(self) -> str:
        return next(name for name, kinds in QUEUES.items() if self.kind in kinds)


class Backfill(models.Model):
    """The state of background work on a scored submission, such as scanning it.

    It is not a Job, so it never shows as the submission's progress or failure.
    """

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="backfills", db_index=False)
    name = models.CharField(max_length=40)
    revision = models.CharField(max_length=64, help_text="Of the code that does the work.")
    as_of = models.DateTimeField(help_text="When the standing that it follows was built.")
    is_done = models.BooleanField(default=False)
    tries = models.PositiveIntegerField(default=0)
    token = models.UUIDField(null=True, blank=True)
    not_before = models.DateTimeField(help_text="The end of a worker's claim, or of the pause after a failure.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "name"], name="one_backfill_of_a_name")]

    def __str__(self) -> str:
        return f"Backfill {self.name} of submission {self.submission_id}"


class Turn(models.Model):
    """Records when a team's job was last taken from a queue."""

    team = models.ForeignKey("Team", models.CASCADE, related_name="+", db_index=False)
    queue = models.CharField(max_length=12)
    taken_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "queue"], name="one_turn_a_queue")]

    def __str__(self) -> str:
        return f"Turn of team {self.team_id} on {self.queue}"


class Worker(models.Model):
    """A worker's heartbeat, which lets the site say when no worker is running."""

    name = models.CharField(max_length=255, unique=True)
    queues = models.CharField(max_length=255, default="scoring")  # with spaces between
    concurrency = models.PositiveSmallIntegerField()
    busy = models.PositiveSmallIntegerField()
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
