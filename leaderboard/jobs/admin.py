"""The admin's Operations page, which shows the workers, the queue and failed jobs."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from evaluation.core.errors import InputError, count_of
from leaderboard.jobs.selectors import count_pending_work, list_failed_jobs, live_workers
from leaderboard.jobs.services.retries import retry_submission, stop_submission
from leaderboard.models import Job
from leaderboard.permissions import CHANGE_SUBMISSION, may
from leaderboard.submissions.selectors.losses import describe_stop
from leaderboard.web.admin.base import ReadOnlyAdmin


class AttentionFilter(admin.SimpleListFilter):
    title = parameter_name = "attention"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("needed", "Failed, and still matters")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Job]) -> QuerySet[Job]:
        return queryset.filter(pk__in=list_failed_jobs()) if self.value() else queryset


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    change_list_template = "admin/operations.html"
    list_display = ["__str__", "subject", "state", "progress", "tries", "created_at"]
    list_filter = [AttentionFilter, "state", "kind"]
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

    @admin.display(description="Submission, task and error", ordering="submission")
    def subject(self, job: Job) -> str:
        task = f", {job.task} trial {job.trial}" if job.task else ""
        return format_html('{}{}<small class="job-error">{}</small>', job.submission, task, job.error)

    @admin.display
    def progress(self, job: Job) -> str:
        return f"{job.done:,} of {job.total:,}" if job.total else ""

    @admin.action(description="Retry failed jobs", permissions=["change"])
    def retry(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        """Retry all the failed jobs of the chosen jobs' submissions, since a submission is scored as a whole."""
        for job in _one_each(jobs):
            try:
                count = retry_submission(job.submission)
            except InputError as error:
                messages.error(request, str(error))
            else:
                self.log_change(request, job, "Queued again")
                messages.success(request, f"Queued again: {count_of(count, 'job')} of {job.submission}.")

    @admin.action(description="Cancel their submissions", permissions=["cancel"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> HttpResponse | None:
        chosen = _one_each(jobs)

        def then() -> None:
            self.apply_each(request, [job.submission for job in chosen], stop_submission, "Cancelled")

        losses = [describe_stop(job.submission) for job in chosen]
        return self.ask(request, "Cancel these submissions?", forms.Form, then, losses=losses, button="Cancel them")


def _one_each(jobs: QuerySet[Job]) -> list[Job]:
    """Keep one job of each submission. A run has many jobs, and an action should apply to its submission once."""
    return list({job.submission_id: job for job in jobs}.values())
