"""What the site does about a team's endpoint that hangs."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from evaluation.llm.silence import Silence
from leaderboard.models import Job, Submission
from leaderboard.models.jobs import WENT_SILENT
from leaderboard.services.leases import Lease

NOTED_AFTER_S = 5
SILENT_ATTEMPTS = 3  # in a row, after which the rest of a run is not started


class SilenceReport:
    """Keeps a job's `silent_since` up to date, and writes only when a silence begins or ends."""

    def __init__(self, lease: Lease) -> None:
        self.silence = Silence()
        self._lease, self._is_noted, self._last_s = lease, False, 0.0

    def tick(self) -> None:
        self._lease.check()
        length_s = self.silence.length_s
        if self._is_noted and length_s < self._last_s:
            self._lease.update(silent_since=None)
            self._is_noted = False
        elif not self._is_noted and length_s > NOTED_AFTER_S:
            self._lease.update(silent_since=timezone.now() - timedelta(seconds=length_s))
            self._is_noted = True
        self._last_s = length_s


def stop_if_silent(submission: Submission) -> None:
    """Call in the transaction that stores an attempt. The team can try the rest again, as after an outage."""
    silent = submission.jobs.filter(task=OuterRef("task"), trial=OuterRef("trial"), silent_since__isnull=False)
    latest = submission.attempts.order_by("-pk").annotate(is_silent=Exists(silent))[:SILENT_ATTEMPTS]
    if sum(latest.values_list("is_silent", flat=True)) == SILENT_ATTEMPTS:
        waiting = submission.jobs.filter(kind=Job.Kind.RUN, state=Job.State.QUEUED)
        waiting.update(state=Job.State.FAILED, error=WENT_SILENT)
