"""The admin's pages and buttons for each step of curating a suite, which sit beside its settings."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from evaluation.core.errors import InputError, count_of, name_some
from evaluation.curation.changes import count_changes
from evaluation.curation.exports import MEDIA_TYPES
from evaluation.files.tables import TextFile
from leaderboard.database.locks import lock_suite
from leaderboard.jobs.selectors import live_workers
from leaderboard.models import Suite, SuiteDownload, SuiteVersion
from leaderboard.permissions import CHANGE_TASK, IMPORT_BOARDS, IMPORT_SUITES, require_permissions
from leaderboard.scoring.selectors.rescoring import (
    describe_changes,
    find_rescoring,
    list_copyable,
    list_stale_agents,
    preview_effect,
    stamp_preview,
)
from leaderboard.scoring.services import rescoring
from leaderboard.suites.admin.suite_forms import DownloadForm, DraftForm, FolderForm, ImportForm, PublishForm
from leaderboard.suites.admin.task_filters import VERSION_PARAMETER
from leaderboard.suites.admin.task_form import list_columns
from leaderboard.suites.selectors.drafts import find_difference, find_draft, find_previous, find_working_version
from leaderboard.suites.selectors.losses import list_draft_losses, list_preview_losses
from leaderboard.suites.selectors.versions import read_all_tasks
from leaderboard.suites.services import download_jobs, drafts, previews, publishers
from leaderboard.web.admin.base import PagedAdmin
from leaderboard.web.files import attach_tasks
from leaderboard.web.forms import LOADED

SHOWN_ROWS = 200
_SHOWN_DOWNLOADS = 10


def _back_to(suite: Suite) -> HttpResponse:
    return redirect("admin:leaderboard_suite_change", suite.pk)


def _locate_task_form(draft: SuiteVersion) -> str:
    filters = urlencode({"_changelist_filters": f"{VERSION_PARAMETER}={draft.pk}"})
    return f"{reverse('admin:leaderboard_task_add')}?{filters}"


def _require_draft(suite: Suite) -> SuiteVersion:
    draft = find_draft(suite)
    if draft is None:
        raise InputError(f"{suite} has no draft")
    return draft


class SuitePages(PagedAdmin):
    def get_urls(self) -> list[URLPattern]:
        steps: dict[str, Callable[..., HttpResponse]] = {
            "import": self.import_tasks,
            "edit": require_POST(self.edit_tasks),
            "scoring": self.configure_draft,
            "publish": self.publish,
            "discard": self.discard,
        }
        guard = self.admin_site.admin_view
        return [
            path("download/", guard(self.download), name="suite-download"),
            path("folder/", guard(self.import_folder), name="suite-folder"),
            path("<int:pk>/export/<int:number>.<slug:file_format>", guard(self.export), name="suite-export"),
            *(
                path(f"<int:pk>/{name}/", guard(self._as_step(step)), name=f"suite-{name}")
                for name, step in steps.items()
            ),
            *super().get_urls(),
        ]

    def _as_step(self, step: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        def view(request: HttpRequest, pk: int) -> HttpResponse:
            suite = get_object_or_404(Suite, pk=pk)
            if not self.has_change_permission(request, suite):
                raise PermissionDenied
            try:
                return step(request, suite)
            except InputError as error:
                messages.error(request, str(error))
                return _back_to(suite)

        return view

    def import_tasks(self, request: Any, suite: Suite) -> HttpResponse:
        require_permissions(request.user, CHANGE_TASK)
        if ticket := request.POST.get("ticket"):
            return self._confirm_import(request, suite, previews.take_file(ticket))
        form = ImportForm(request.POST or None, request.FILES or None)
        problems = None
        if form.is_valid():
            try:
                return self._preview_import(request, suite, **form.cleaned_data)
            except InputError as error:
                problems = error.problems
        return self._show_import(request, suite, form=form, problems=problems)

    def _show_import(self, request: HttpRequest, suite: Suite, **context: Any) -> HttpResponse:
        context |= {"suite": suite, "most": SHOWN_ROWS, "columns": list_columns(suite.family)}
        context["typing_url"] = (draft := find_draft(suite)) and _locate_task_form(draft)
        return self.show(request, "import.html", f"Import into {suite}", **context)

    def _preview_import(self, request: HttpRequest, suite: Suite, file: TextFile, mode: str) -> HttpResponse:
        preview = previews.preview_file(suite, file, mode)
        context = {"summary": count_changes(preview.changes), "ticket": previews.hold_file(file, mode, preview)}
        return self._show_import(request, suite, preview=preview, losses=list_preview_losses(suite), **context)

    def _confirm_import(self, request: Any, suite: Suite, held: previews.Held) -> HttpResponse:
        try:
            draft, changes = previews.import_held(suite, held, request.user)
        except previews.StalePreviewError as error:
            messages.error(request, str(error))
            return self._preview_import(request, suite, held.file, held.mode)
        messages.success(request, f"{draft}: {count_changes(changes)}.")
        if draft.unscorable_tasks.exists():
            messages.warning(request, f"{publishers.count_scorable(draft)}. The others are left out for everyone.")
        return _back_to(suite)

    def edit_tasks(self, request: Any, suite: Suite) -> HttpResponse:
        draft = drafts.open_draft(suite, request.user)
        if "add" in request.POST:
            return redirect(_locate_task_form(draft))
        if task := draft.tasks.filter(key=request.POST.get("task")).first():
            return redirect("admin:leaderboard_task_change", task.pk)
        return redirect(f"{reverse('admin:leaderboard_task_changelist')}?{VERSION_PARAMETER}={draft.pk}")

    def configure_draft(self, request: Any, suite: Suite) -> HttpResponse:
        if request.method != "POST":
            return self._configure_draft(request, suite)
        with transaction.atomic():
            lock_suite(suite.pk)
            return self._configure_draft(request, suite)

    def _configure_draft(self, request: Any, suite: Suite) -> HttpResponse:
        latest = find_working_version(suite)
        initial = (
            {"trials": latest.trials, "scorer_name": latest.scorer.name, "judge": latest.scorer.judge} if latest else {}
        )
        form = DraftForm(suite.family, request.POST or None, initial=initial)
        if form.is_valid():
            given = {name: value for name, value in form.cleaned_data.items() if name != LOADED}
            draft = drafts.open_draft(suite, request.user)
            before = (draft.trials, draft.scorer_id)
            drafts.configure_draft(draft, **given)
            judge = f"the judge {draft.scorer.judge}" if draft.scorer.judge else "no judge"
            now = f"It has {count_of(draft.trials, 'trial')}, the scorer “{draft.scorer.title}” and {judge}."
            if before == (draft.trials, draft.scorer_id):
                messages.info(request, f"Nothing in the draft has changed. {now}")
            else:
                messages.success(request, f"The draft is changed. {now} That takes effect when you publish it.")
            return _back_to(suite)
        title = f"Scorer and trials of {suite}'s draft"
        losses = list_preview_losses(suite)
        return self.show(request, "ask.html", title, suite=suite, form=form, losses=losses)

    def publish(self, request: HttpRequest, suite: Suite) -> HttpResponse:
        if request.method == "GET" and find_draft(suite) is None and (latest := find_working_version(suite)):
            # A worker may have just published it, or be rescoring it after an upgrade.
            stage = "published" if latest.published_at else "being rescored"
            messages.success(request, f"{latest} is {stage}, and there is no draft.")
            return _back_to(suite)
        draft = _require_draft(suite)
        drafts.update_scorer(draft)
        if (form := PublishForm(request.POST or None)).is_valid():
            return self._advance(request, draft, form.cleaned_data)
        difference = find_difference(draft)
        concerns = defaultdict(list)
        for concern in difference.list_concerns():
            concerns[concern.kind].append(concern)
        form.initial.update(reviewed=difference.stamp, note=draft.note)
        context = {"difference": difference, "concerns": dict(concerns), "live": draft.live_tasks.count()}
        if difference.previous is None:
            del form.fields["empty_board"]
        else:
            form.name_entries(list(dict.fromkeys(each.submission.agent for each in list_copyable(difference.previous))))
        if difference.previous and draft.rescored_stamp == difference.stamp:
            context["rescoring"] = state = find_rescoring(draft)
            context["effect"] = None if state.working else preview_effect(difference.previous, draft)
            context["previewed"] = stamp_preview(difference.previous, draft)
            context["behind"] = name_some(list_stale_agents(difference.previous, draft))
        return self.show(
            request, "publish.html", f"Publish {draft}", suite=suite, form=form, most=SHOWN_ROWS, **context
        )

    def _advance(self, request: HttpRequest, draft: SuiteVersion, given: dict[str, Any]) -> HttpResponse:
        drafts.set_note(draft, given["note"] if "note" in request.POST else draft.note)
        if "preview" in request.POST:
            rescoring.start_rescoring(draft, given["reviewed"])
        elif "resume" in request.POST:
            rescoring.resume_rescoring(draft, given["reviewed"])
        else:
            previous = find_previous(draft)
            previewed = request.POST.get("previewed", "")
            if previous and not previewed and draft.rescored_stamp:  # the page was opened before the preview was made
                previewed = stamp_preview(previous, draft)
            rescoring.request_publication(draft, **given)
            if previous and previewed and (changes := describe_changes(previous, draft, previewed)):
                messages.warning(request, changes)
            if "with_gaps" in request.POST and not draft.published_at:
                rescoring.switch_board(draft, with_gaps=True)
            self.log_change(
                request,
                draft.suite,
                f"{'Published' if draft.published_at else 'Asked to publish'} version {draft.number}",
            )
        if not draft.published_at:
            return redirect("admin:suite-publish", draft.suite_id)
        messages.success(request, f"{draft} is published, with the hash {draft.content_hash[:12]}.")
        return _back_to(draft.suite)

    def discard(self, request: HttpRequest, suite: Suite) -> HttpResponse:
        require_permissions(request.user, CHANGE_TASK)
        draft = _require_draft(suite)

        def then() -> None:
            drafts.discard_draft(draft)
            messages.success(request, "The draft is discarded.")

        title = f"Discard {draft}?"
        losses = list_draft_losses(draft)
        asked = self.ask(request, title, forms.Form, then, losses=losses, button="Discard the draft", suite=suite)
        return asked or _back_to(suite)

    def export(self, request: HttpRequest, pk: int, number: int, file_format: str) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if file_format not in MEDIA_TYPES:
            raise Http404
        version = get_object_or_404(SuiteVersion, suite=pk, number=number)
        return attach_tasks(version, read_all_tasks(version), file_format)

    def download(self, request: Any) -> HttpResponse:
        require_permissions(request.user, *IMPORT_SUITES)
        if (form := DownloadForm(request.POST or None)).is_valid():
            given = form.cleaned_data
            if given["with_results"]:
                require_permissions(request.user, *IMPORT_BOARDS)
            try:
                download_jobs.queue_download(given["source"], given["slug"], given["with_results"], request.user)
            except InputError as error:
                form.add_error(None, str(error))
            else:
                return redirect("admin:suite-download")
        jobs = list(SuiteDownload.objects.prefetch_related("suites").order_by("-pk")[:_SHOWN_DOWNLOADS])
        context = {
            "jobs": jobs,
            "is_live": not form.is_bound and any(job.is_open for job in jobs),  # a reload would send the form again
            "has_worker": live_workers().filter(queues__contains="scoring").exists(),
        }
        return self.show(request, "download.html", "Download a suite from its publisher", form=form, **context)

    def import_folder(self, request: Any) -> HttpResponse:
        require_permissions(request.user, *IMPORT_SUITES)
        if (form := FolderForm(request.POST or None, request.FILES or None)).is_valid():
            try:
                filled = publishers.import_uploaded(
                    form.cleaned_data["definitions"], form.cleaned_data["inputs"], request.user
                )
            except InputError as error:
                form.add_error(None, f"Nothing was imported. {error}")
            else:
                for draft in filled:
                    messages.success(request, f"{draft} is verified: {publishers.count_scorable(draft)}. {draft.note}")
                return redirect("admin:leaderboard_suite_changelist")
        return self.show(request, "import_folder.html", "Import a folder of suites", form=form)
