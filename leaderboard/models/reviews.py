from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from leaderboard.models.attempts import Attempt


class LabelSource(models.TextChoices):
    SAMPLE = "sample", "Random sample"
    DISPUTED = "disputed", "Disputed cases"
    CHOSEN = "chosen", "Imported, and not known to be random"


class Label(models.Model):
    """A person's assessment of an attempt. It measures a scorer, and by itself changes no verdict."""

    Source = LabelSource

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="labels", db_index=False)
    source = models.CharField(max_length=12, choices=Source)
    passed = models.BooleanField(null=True, help_text="Null if they could not tell.")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    credit = models.CharField(max_length=200, blank=True, help_text="Who made an imported label.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["attempt", "source"], name="one_label_a_source"),
            models.CheckConstraint(condition=Q(author__isnull=False) | ~Q(credit=""), name="label_has_a_maker"),
        ]

    def __str__(self) -> str:
        return f"Label on attempt {self.attempt_id}"


class ContestOutcome(models.TextChoices):
    CHANGED = "changed", "Verdict changed"
    KEPT = "kept", "Verdict kept"


class Contest(models.Model):
    """A team's objection to a verdict. It is open until a maintainer decides it."""

    Outcome = ContestOutcome

    attempt = models.OneToOneField(Attempt, models.CASCADE, primary_key=True, related_name="contest")
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    reviewed_at = models.DateTimeField(null=True, blank=True)
    outcome = models.CharField(max_length=12, choices=Outcome, blank=True, default="", db_default="")

    def __str__(self) -> str:
        return f"Contest of attempt {self.attempt_id}"

    def get_absolute_url(self) -> str:
        """Return its entry's list of contests, which still has it after it has moved to another version."""
        return f"{reverse('contests')}?submission={self.attempt.submission_id}#contest-{self.pk}"


class ContestReply(models.Model):
    contest = models.ForeignKey(Contest, models.CASCADE, related_name="replies")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    is_from_staff = models.BooleanField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Reply on attempt {self.contest_id}"
