"""The admin's pages for searching and editing tasks. Only a draft's tasks can change."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from evaluation.core.errors import InputError, count_of
from evaluation.core.evidence import Evidence
from evaluation.core.tasks import split_tags
from evaluation.curation.review import review_tasks
from leaderboard.losses import Loss
from leaderboard.models import Submission, Suite, SuiteVersion, Task
from leaderboard.suites.admin.task_filters import (
    FACETS,
    RetiredFilter,
    TagFilter,
    VersionFilter,
    filter_by_facet,
    find_version_in_view,
)
from leaderboard.suites.admin.task_form import build_task_form, list_own_fields
from leaderboard.suites.selectors import rule_trials
from leaderboard.suites.selectors.drafts import read_history
from leaderboard.suites.selectors.losses import list_preview_losses, list_task_losses
from leaderboard.suites.services import drafts
from leaderboard.suites.services.drafts import Cause, delete_task, edit_tasks, forget_rescoring
from leaderboard.web.admin.base import PagedAdmin, ReasonForm
from leaderboard.web.forms import guard_form
from leaderboard.web.parameters import parse_number

_OFFERED_ATTEMPTS = 50


class TagsForm(forms.Form):
    add = forms.CharField(required=False, max_length=200, help_text="Separated by commas.")
    remove = forms.CharField(required=False, max_length=200)


class FacetForm(forms.Form):
    facet = forms.ChoiceField(choices=[(facet.key, facet.label) for facet in FACETS], initial="level")
    value = forms.CharField(required=False, max_length=200, help_text="Leave empty to clear it.")


@admin.register(Task)
class TaskAdmin(PagedAdmin):
    change_form_template = "admin/task.html"
    change_list_template = "admin/tasks.html"
    list_filter = [("version", VersionFilter), RetiredFilter, *map(filter_by_facet, FACETS), TagFilter]
    list_select_related = ["version__suite"]
    search_fields = ["key", "instruction", "start_url", "reference"]
    show_facets = admin.ShowFacets.NEVER
    actions = ["tag", "set_facet", "retire", "restore"]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return ["key", "question"] if find_version_in_view(request) else ["key", "question", "version"]

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return super().get_model_perms(request) | {"add": False}  # the menu's link would name no draft

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        return obj.get_absolute_url() if obj and obj.version.published_at else None

    def has_add_permission(self, request: HttpRequest) -> bool:
        version = find_version_in_view(request)
        return bool(version and not version.published_at) and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return not (obj and obj.version.published_at) and super().has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return bool(obj and not obj.version.published_at) and super().has_delete_permission(request)

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        version = find_version_in_view(request)
        return super().changelist_view(request, {"version": version, "title": f"Tasks of {version or 'every version'}"})

    def get_form(self, request: HttpRequest, obj: Task | None = None, change: bool = False, **options: Any) -> Any:
        version = obj.version if obj else find_version_in_view(request)
        assert version is not None  # or has_add_permission would have refused
        return guard_form(build_task_form(version))

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **options: Any) -> Any:
        version = context["adminform"].form.version
        context["losses"] = [] if version.published_at else list_preview_losses(version.suite)
        if "rules" in version.suite.family.tasks.parts and not version.published_at:
            task = context.get("original")
            context["try_url"] = f"{reverse('admin:task-try-rules', args=[version.pk])}?task={task.pk if task else ''}"
            context["attempts"] = rule_trials.list_attempts(version.suite, task.key)[:_OFFERED_ATTEMPTS] if task else []
        return super().render_change_form(request, context, *args, **options)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.try_rules))
        return [path("try/<int:version_pk>/", view, name="task-try-rules"), *super().get_urls()]

    def try_rules(self, request: HttpRequest, version_pk: int) -> HttpResponse:
        """Show what the posted form's rules make of a typed outcome or a stored attempt. Nothing is saved."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        version = get_object_or_404(SuiteVersion, pk=version_pk)
        row = version.tasks.filter(pk=parse_number(request.GET.get("task", "")) or 0).first()
        attempts = rule_trials.list_attempts(version.suite, row.key if row else "")
        form = guard_form(build_task_form(version))(request.POST, instance=row)
        if not form.is_valid():
            labels = {name: f"{form[name].label}: " for name in form.fields}
            problems = [labels.get(name, "") + error for name, errors in form.errors.items() for error in errors]
            return self.show(request, "tried_rules.html", "The task is not valid yet", problems=problems)
        attempt = attempts.filter(pk=parse_number(request.POST.get("tried_attempt", "")) or 0).first()
        answer, url, text = (request.POST.get(f"tried_{name}", "") for name in ("answer", "url", "page_text"))
        typed = Evidence(answer=answer, final_url=url.strip() or None, page_text=text or None)
        task = form.instance.to_library()
        tried = rule_trials.try_rules(task, rule_trials.read_evidence(attempt) if attempt else typed)
        skipped = max(0, len(task.reference.rules) - len(tried))
        return self.show(
            request, "tried_rules.html", "What the rules say", tried=tried, attempt=attempt, skipped=skipped
        )

    def explain_frozen(self, row: Task) -> str:
        if row.version.published_at:
            return f"{row.version} was published after you opened this task"
        return f"An import is still making {row.version}" if _list_imports([row]) else ""

    def list_losses(self, row: Task) -> list[Loss]:
        return list_task_losses(row)

    def find_obstacles(self, rows: Any, request: HttpRequest) -> tuple[set[str], list[str]]:
        """Return the imports that block deleting these tasks.

        Attempts do not block it. The only attempts at a draft's task are its preview's, which is deleted with the task.
        """
        return set(), _list_imports(rows)

    def delete_model(self, request: HttpRequest, obj: Task) -> None:
        delete_task(obj)

    def get_fields(self, request: HttpRequest, obj: Task | None = None) -> list[Any]:
        if obj and not self.has_change_permission(request, obj):
            return ["key", "instruction", "start_url", "labels", "references", "retired_reason"]
        family = self.get_form(request, obj).version.suite.family
        return ["key", "instruction", "start_url", *list_own_fields(family), "tags", "retired_reason"]

    def save_model(self, request: HttpRequest, obj: Task, form: Any, change: bool) -> None:
        if not change:
            obj.position = 1 + (obj.version.tasks.aggregate(last=Max("position"))["last"] or 0)
        draft, task = obj.version, obj.to_library()
        if form.has_changed():
            first_scorer = drafts.choose_first_scorer(draft, [task])
            forget_rescoring(draft)
            obj.save()
            drafts.configure_draft(draft, scorer_name=first_scorer)
        for concern in review_tasks([task], scorer, timezone.localdate()) if (scorer := draft.find_scorer()) else ():
            messages.warning(request, str(concern))

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        task = get_object_or_404(Task, pk=object_id if object_id.isdecimal() else None)
        return self.show(request, "task_history.html", f"History of {task}", task=task, entries=read_history(task))

    @admin.display(ordering="instruction")
    def question(self, task: Task) -> str:
        retired = f"Retired: {task.retired_reason}" if task.retired_reason else ""
        retired = retired or (f"Cannot be scored. {task.unscorable_reason}" if task.unscorable_reason else "")
        texts = (Truncator(text).chars(160) for text in (task.instruction, self.labels(task), retired))
        return format_html('{}<small class="quiet">{}</small><small><b>{}</b></small>', *texts)

    @admin.display(description="Facets and tags")
    def labels(self, task: Task) -> str:
        return ", ".join([*(f"{key}: {value}" for key, value in task.facets.items()), *task.tags])

    @admin.display(description="Reference")
    def references(self, task: Task) -> str:
        return "\n".join(f"{key}: {value}" for key, value in (task.reference | task.extras).items())

    def _edit(self, request: Any, tasks: QuerySet[Task], edit: Callable[[Task], None], done: str) -> None:
        self._report(request, done, partial(edit_tasks, tasks, edit))

    def _report(self, request: Any, done: str, change: Callable[[Cause], int]) -> None:
        try:
            messages.success(request, f"{done}: {count_of(change(Cause(done, request.user)), 'task')}.")
        except InputError as error:
            messages.error(request, str(error))

    @admin.action(description="Add or remove tags", permissions=["change"])
    def tag(self, request: HttpRequest, tasks: QuerySet[Task]) -> HttpResponse | None:
        def then(add: str, remove: str) -> None:
            def edit(task: Task) -> None:
                task.tags = sorted({*task.tags, *split_tags(add)} - set(split_tags(remove)))

            self._edit(request, tasks, edit, "Tagged")

        return self.ask(request, "Add or remove tags", TagsForm, then, losses=_list_previews(tasks))

    @admin.action(description="Set level or another facet", permissions=["change"])
    def set_facet(self, request: HttpRequest, tasks: QuerySet[Task]) -> HttpResponse | None:
        def then(facet: str, value: str) -> None:
            self._report(request, f"Set {facet}", partial(drafts.set_facet, tasks, facet, value))

        return self.ask(request, "Set a facet", FacetForm, then, losses=_list_previews(tasks))

    @admin.action(description="Retire, with a reason", permissions=["change"])
    def retire(self, request: HttpRequest, tasks: QuerySet[Task]) -> HttpResponse | None:
        def then(reason: str) -> None:
            self._edit(request, tasks, lambda task: setattr(task, "retired_reason", reason), "Retired")

        return self.ask(
            request, "Retire, with a reason that will be public", ReasonForm, then, losses=_list_previews(tasks)
        )

    @admin.action(description="Bring back from retirement", permissions=["change"])
    def restore(self, request: HttpRequest, tasks: QuerySet[Task]) -> HttpResponse | None:
        def then() -> None:
            self._edit(request, tasks, lambda task: setattr(task, "retired_reason", ""), "Restored")

        if losses := _list_previews(tasks):
            return self.ask(request, "Bring back from retirement", forms.Form, then, losses=losses)
        then()
        return None


def _list_imports(tasks: Iterable[Task]) -> list[str]:
    """Return the names of the imports that are still creating these tasks' draft."""
    making = Submission.objects.filter(
        version__in={task.version_id for task in tasks}, state=Submission.State.IMPORTING
    )
    return [str(submission) for submission in making]


def _list_previews(tasks: QuerySet[Task]) -> list[Loss]:
    suites = Suite.objects.filter(pk__in=tasks.filter(version__published_at=None).values("version__suite"))
    return [loss for suite in suites for loss in list_preview_losses(suite)]
