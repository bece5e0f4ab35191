"""The base classes of our admin pages, with helpers for actions that ask a question or call a service."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from evaluation.core.errors import InputError, count_of
from leaderboard.losses import Loss, stamp_losses
from leaderboard.web.admin.guards import GuardedAdmin
from leaderboard.web.admin.locking import LockingAdmin
from leaderboard.web.repeats import note_done

# These fields of the list page are posted again, so that the second step of an action acts on the same rows.
_SELECTION = (ACTION_CHECKBOX_NAME, "action", "select_across")


class PagedAdmin(LockingAdmin, GuardedAdmin):
    """A ModelAdmin with our locks and guards, which can also show pages of its own."""

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        """Refuse an action that the user may not take. Django would answer as if none had been chosen."""
        for action in request.POST.getlist("action"):
            if action in ("delete_selected", *(self.actions or ())) and action not in self.get_actions(request):
                raise PermissionDenied("Your account lacks the permission for that action.")
        return super().changelist_view(request, extra_context)

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        note_done(request, obj)
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        note_done(request)
        return super().log_change(request, obj, message)

    def show(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context = {**self.admin_site.each_context(request), "opts": self.opts, "title": title, **context}
        return TemplateResponse(request, f"admin/{template}", context)

    def ask(
        self,
        request: HttpRequest,
        title: str,
        form_class: type[forms.Form],
        then: Callable[..., None],
        advice: str = "",
        losses: Sequence[Loss] = (),
        button: str = "",
        **context: Any,
    ) -> HttpResponse | None:
        """Show an action's form, or once it is valid, call `then` with its fields and return None.

        It asks again if the losses have changed since they were shown. Passing a `button` label marks the action as
        destructive.
        """
        is_answered = "answered" in request.POST or (request.method == "POST" and "action" not in request.POST)
        form = form_class(request.POST if is_answered else None)
        stamp = stamp_losses(losses)
        if request.POST.get("shown", stamp) != stamp:
            messages.error(request, "This has changed since you opened the page, so nothing was done. Check it again.")
        elif form.is_valid():
            then(**form.cleaned_data)
            return None
        kept = [(name, value) for name in _SELECTION for value in request.POST.getlist(name)]
        context = {"back": request.get_full_path() if kept else "", **context, "kept": [*kept, ("shown", stamp)]}
        context["is_refused"] = bool(losses) and all(loss.refusal for loss in losses)
        return self.show(request, "ask.html", title, form=form, advice=advice, losses=losses, button=button, **context)

    def apply_each(self, request: HttpRequest, rows: Iterable[Any], act: Callable[[Any], None], done: str) -> None:
        """Call a service on each row, log it, and report both what was done and what was refused."""
        changed = []
        for row in rows:
            try:
                act(row)
            except InputError as error:
                messages.error(request, str(error))
            else:
                self.log_change(request, row, done)
                changed.append(row)
        if changed:
            messages.success(request, f"{done}: {count_of(len(changed), str(changed[0]._meta.verbose_name))}.")


class ReadOnlyAdmin(PagedAdmin):
    """An admin page with no editable form. Its rows change only through actions, which call services."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ReasonForm(forms.Form):
    reason = forms.CharField(widget=forms.Textarea({"rows": 3}), max_length=2000)
