"""The admin's Operations page, which shows the workers, the queue and failed jobs."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from leaderboard.jobs.selectors import count_pending_work, live_workers
from leaderboard.jobs.services.retries import retry_submission, stop_submission
from leaderboard.models import Job
from leaderboard.permissions import CHANGE_SUBMISSION, may
from leaderboard.submissions.selectors.losses import describe_stop
from leaderboard.web.admin.base import ReadOnlyAdmin


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    change_list_template = "admin/operations.html"
    list_display = ["__str__", "submission", "task", "state", "progress", "tries", "error", "created_at"]
    list_filter = ["state", "kind"]
    list_select_related = ["submission", "task"]
    list_per_page = 20
    show_full_result_count = False
    exclude = ["lease_token"]
    actions = ["retry", "cancel"]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        context = {"title": "Operations", "workers": live_workers(), "pending": count_pending_work()}
        return super().changelist_view(request, context)

    def has_cancel_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request) and may(request.user, CHANGE_SUBMISSION)

    @admin.display
    def progress(self, job: Job) -> str:
        return f"{job.done:,} of {job.total:,}" if job.total else ""

    @admin.action(description="Retry failed jobs", permissions=["change"])
    def retry(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        self.apply_each(request, _one_each(jobs), lambda job: retry_submission(job.submission), "Queued again")

    @admin.action(description="Cancel their submissions", permissions=["cancel"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        chosen = _one_each(jobs)

        def then() -> None:
            self.apply_each(request, chosen, lambda job: stop_submission(job.submission), "Cancelled")

        losses = [describe_stop(job.submission) for job in chosen]
        return self.ask(request, "Cancel these submissions?", forms.Form, then, losses=losses, button="Cancel them")


def _one_each(jobs: QuerySet[Job]) -> list[Job]:
    """Keep one job of each submission. A run has many jobs, and an action should apply to its submission once."""
    return list({job.submission_id: job for job in jobs}.values())
