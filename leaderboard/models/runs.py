from django.db import models

from leaderboard.models.jobs import Job
from leaderboard.models.submissions import Submission


class Run(models.Model):
    """The harness and options with which this site's workers make a submission's attempts."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True, related_name="run")
    harness = models.CharField(max_length=120, help_text="The agent's name in the site's catalogue.")
    options = models.JSONField(default=dict, blank=True)
    own_browser = models.BooleanField(default=False, help_text="The team's, which could forge evidence.")
    sealed = models.TextField(blank=True, help_text="Its addresses and key, encrypted. Erased when the run is over.")
    sealed_urls = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="If it could not start: `sealed` without secrets, for its form.",
    )

    def __str__(self) -> str:
        return f"Run of {self.harness}"


class LiveView(models.Model):
    """The latest steps of an attempt that is under way."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="live")
    steps = models.JSONField(default=list)
    frame = models.BinaryField(default=b"", help_text="A small JPEG of the latest step.")

    def __str__(self) -> str:
        return f"Live view of job {self.job_id}"
