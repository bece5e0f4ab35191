from collections.abc import Iterable
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from evaluation.stats.outcomes import Outcome, Prices, drop_unasked
from leaderboard.models.suites import SuiteVersion
from leaderboard.models.teams import Team
from leaderboard.routes import reverse_pk

if TYPE_CHECKING:
    from leaderboard.models.scoring import Standing

MAX_NAME_LENGTH = 120


class SubmissionState(models.TextChoices):
    IMPORTING = "importing"  # `webbench import` is writing its rows, and nobody sees it yet
    READING = "reading"
    RUNNING = "running"
    SCORING = "scoring"
    DONE = "done"
    DUPLICATE = "duplicate"  # the same results were already stored
    INVALID = "invalid"  # the results could not be read, or a run failed before its first step
    FAILED = "failed"  # through our fault
    CANCELLED = "cancelled"
    CHECKED = "checked"  # a dry run that would have been accepted, or an upload that waits for its team's word


CAN_CONFIRM = Q(state=SubmissionState.CHECKED, upload__parts__isnull=False)  # it matches once for each part


class SubmissionListing(models.TextChoices):
    PRIVATE = "private"
    PENDING = "pending", "Awaiting approval"
    PUBLISHED = "published"
    WITHDRAWN = "withdrawn"
    REJECTED = "rejected"
    REMOVED = "removed"


class Submission(models.Model):
    State = SubmissionState
    Listing = SubmissionListing

    version = models.ForeignKey(SuiteVersion, models.PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    agent = models.CharField(max_length=MAX_NAME_LENGTH)
    model = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    links = models.JSONField(default=list, blank=True)
    notes = models.TextField(blank=True)
    submitted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    input_price_usd = models.FloatField("price of a million input tokens", null=True, blank=True)
    output_price_usd = models.FloatField("price of a million output tokens", null=True, blank=True)

    state = models.CharField(max_length=12, choices=State, default=State.READING)
    source_name = models.CharField(max_length=255, blank=True)
    dry_run = models.BooleanField(default=False)
    is_ceiling = models.BooleanField(default=False, help_text="It follows the reference routes, so it has no rank.")
    uses_quota = models.BooleanField(default=False)
    is_cleared = models.BooleanField(default=False, db_default=False, help_text="Its team's page no longer lists it.")
    fingerprint = models.CharField(max_length=64, blank=True)
    warnings = models.JSONField(default=list, blank=True)
    findings = models.JSONField(default=list, blank=True, help_text="Problems and warnings, by file and field.")
    estimate = models.JSONField(default=dict, blank=True, help_text="Of what judging it takes.")
    duplicate_of = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    error = models.TextField(blank=True)

    created_at = models.DateTimeField(default=timezone.now, editable=False)
    listing = models.CharField(max_length=12, choices=Listing, default=Listing.PRIVATE)
    reason = models.TextField(blank=True, help_text="Why it was rejected or removed.")
    approved_at = models.DateTimeField(null=True, blank=True)
    published_at = models.DateTimeField(null=True, blank=True)
    listed = models.BooleanField(default=False, help_text="Whether this is its agent's row on the board.")

    origin = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="+", help_text="If carried over: as it was sent."
    )
    carried_as_of = models.DateTimeField(null=True, blank=True, help_text="When the standing that it copies was built.")
    lacking_tasks = models.JSONField(default=list, blank=True, help_text="Added or changed since it was sent.")
    lacking_trials = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["-pk"]
        indexes = [
            # A board counts each team's private tries with this index.
            models.Index(fields=["version", "team"], condition=~Q(listing="published"), name="submission_unpublished"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["origin", "version"], name="carried_over_once"),
            models.UniqueConstraint(
                fields=["version", "team", "agent", "fingerprint"],
                condition=~Q(fingerprint=""),
                name="same_results_are_stored_once",
            ),
            # This is also the index from which a board finds its rows.
            models.UniqueConstraint(
                fields=["version", "team", "agent"], condition=Q(listed=True), name="one_row_an_agent"
            ),
            models.CheckConstraint(
                condition=Q(listed=False) | Q(listing="published", published_at__isnull=False),
                name="listed_is_published",
            ),
            models.CheckConstraint(condition=~Q(listing="removed", reason=""), name="removal_has_a_reason"),
            models.CheckConstraint(
                condition=Q(dry_run=False) | Q(listing="private", uses_quota=False), name="dry_run_is_private_and_free"
            ),
            models.CheckConstraint(condition=~Q(agent=""), name="agent_has_a_name"),
            models.CheckConstraint(condition=Q(state__in=SubmissionState.values), name="submission_state_is_known"),
            models.CheckConstraint(
                condition=Q(input_price_usd=None, output_price_usd=None)
                | Q(
                    input_price_usd__isnull=False,
                    output_price_usd__isnull=False,
                    input_price_usd__gte=0,
                    output_price_usd__gte=0,
                ),
                name="prices_come_in_pairs",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.agent} (#{self.pk})"

    def get_absolute_url(self) -> str:
        return reverse_pk("submission", self.pk)

    @property
    def prices(self) -> Prices | None:
        if self.input_price_usd is None or self.output_price_usd is None:
            return None
        return Prices(self.input_price_usd, self.output_price_usd)

    @property
    def standing(self) -> "Standing | None":
        """Its standing under the version's scorer. Lists prefetch `standings`, so this makes no query there."""
        return next((found for found in self.standings.all() if found.scorer_id == self.version.scorer_id), None)

    @property
    def provenance(self) -> str:
        """How its score is known. This does not load the standing, which is large."""
        known = self.standings.filter(scorer=self.version.scorer_id).values_list("provenance", flat=True)
        return known.first() or self.version.scorer.provenance

    @property
    def lineage(self) -> "models.QuerySet[Submission]":
        """The same entry on each version that has it, this one included."""
        origin = self.origin_id or self.pk
        return Submission.objects.filter(Q(pk=origin) | Q(origin=origin))

    @property
    def is_incomplete(self) -> bool:
        return bool(self.lacking_tasks or self.lacking_trials)

    def drop_unasked(self, outcomes: Iterable[Outcome]) -> list[Outcome]:
        """Return the outcomes without the tasks and trials that were added since it was sent."""
        return drop_unasked(outcomes, self.lacking_tasks, self.version.trials - self.lacking_trials)

    @property
    def in_progress(self) -> bool:
        return self.state in (self.State.READING, self.State.RUNNING, self.State.SCORING)

    @property
    def can_confirm(self) -> bool:
        """Whether it was only checked, and its upload is still here to be submitted."""
        return self.state == self.State.CHECKED and Submission.objects.filter(CAN_CONFIRM, pk=self.pk).exists()

    @property
    def can_retry(self) -> bool:
        return self.state == self.State.FAILED

    @property
    def has_gaps(self) -> bool:
        """Whether it is scored, except for attempts that this site failed to run or judge and can retry."""
        states = set(self.jobs.values_list("state", flat=True).distinct()) if self.state == self.State.DONE else set()
        return "failed" in states and not states & {"queued", "running"}

    @property
    def awaits_go_ahead(self) -> bool:
        return self.jobs.filter(state="held").exists()

    @property
    def can_publish(self) -> bool:
        sound = not self.dry_run and (self.in_progress or self.state == self.State.DONE)
        return sound and self.listing in (self.Listing.PRIVATE, self.Listing.WITHDRAWN)

    @property
    def can_withdraw(self) -> bool:
        return self.listing in (self.Listing.PENDING, self.Listing.PUBLISHED)

    @property
    def can_reject(self) -> bool:
        """Whether its team has asked to publish it, and it still awaits approval."""
        unranked = self.listing == self.Listing.PUBLISHED and (standing := self.standing) and standing.awaits_approval
        return self.listing == self.Listing.PENDING or bool(unranked)

    @property
    def has_attempts_under_way(self) -> bool:
        """Whether browsers or a judge are working on it, or soon will be."""
        return self.in_progress and self.jobs.filter(task__isnull=False, state__in=("queued", "running")).exists()

    @property
    def has_shown_results(self) -> bool:
        """Whether its team could see a verdict or watch its agent finish an attempt, which uses up its try."""
        return self.attempts.filter(Q(verdicts__isnull=False) | Q(submission__run__isnull=False)).exists()

    @property
    def has_fixed_model(self) -> bool:
        """Whether this site called its model, so that the name is not the team's to change."""
        return bool(self.model) and hasattr(self, "run")

    @property
    def can_amend(self) -> bool:
        """Whether its details can change. Once it is public or pending, readers and maintainers rely on them."""
        return self.listing in (self.Listing.PRIVATE, self.Listing.WITHDRAWN, self.Listing.REJECTED)
