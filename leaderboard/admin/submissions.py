"""Approving, rejecting and removing submissions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from evaluation.summaries import format_score
from leaderboard.admin.base import ReadOnlyAdmin, ReasonForm
from leaderboard.models import Submission
from leaderboard.selectors.operations import awaiting_approval
from leaderboard.selectors.submissions import with_scores
from leaderboard.services import listings


class ApprovalFilter(admin.SimpleListFilter):
    title = parameter_name = "approval"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("awaited", "Awaited")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Submission]) -> QuerySet[Submission]:
        return awaiting_approval(queryset) if self.value() else queryset


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    change_form_template = "admin/submission.html"
    list_display = ["agent", "team", "version", "score", "state", "listing", "approved", "created_at"]
    list_filter = [ApprovalFilter, "listing", "state", "version__suite"]
    search_fields = ["agent", "model", "team__name"]
    fields = [
        *("agent", "team", "submitted_by", "version", "score", "model", "links", "notes"),
        *("state", "error", "listing", "reason", "approved_at", "created_at"),
    ]
    actions = ["approve", "reject", "remove", "delete_own"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Submission]:
        return with_scores(Submission.objects.filter(dry_run=False).select_related("team", "version__suite"))

    @admin.display
    def score(self, submission: Submission) -> str:
        return format_score(standing.score) if (standing := submission.standing) else ""

    @admin.display(boolean=True)
    def approved(self, submission: Submission) -> bool:
        return submission.approved_at is not None

    @admin.action(description="Approve", permissions=["change"])
    def approve(self, request: HttpRequest, chosen: QuerySet[Submission]) -> None:
        self.apply_each(request, chosen, listings.approve_submission, "Approved")

    @admin.action(description="Reject, telling the team why", permissions=["change"])
    def reject(self, request: HttpRequest, chosen: QuerySet[Submission]) -> HttpResponse | None:
        title = "Reject, with a reason that only the team sees"
        return self._take_down(request, chosen, title, listings.reject_submission, "Rejected")

    @admin.action(description="Remove, with a public reason", permissions=["change"])
    def remove(self, request: HttpRequest, chosen: QuerySet[Submission]) -> HttpResponse | None:
        title = "Remove, with a reason that stays on the board"
        return self._take_down(request, chosen, title, listings.remove_submission, "Removed")

    @admin.action(description="Delete the maintainers' own imports", permissions=["change"])
    def delete_own(self, request: HttpRequest, chosen: QuerySet[Submission]) -> HttpResponse | None:
        title = "Delete for good, with a reason for the admin's log"
        return self._take_down(request, chosen, title, lambda row, reason: listings.delete_submission(row), "Deleted")

    def _take_down(
        self, request: HttpRequest, chosen: QuerySet[Submission], title: str, act: Callable[..., None], done: str
    ) -> HttpResponse | None:
        def then(reason: str) -> None:
            self.apply_each(request, chosen, partial(act, reason=reason), f"{done} ({reason})")

        return self.ask(request, title, ReasonForm, then)
