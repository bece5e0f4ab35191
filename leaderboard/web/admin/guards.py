"""Guards Django's change and delete pages, so that they lose nothing without telling the user."""

import re
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.http import HttpRequest, QueryDict
from django.template.response import TemplateResponse

from evaluation.core.errors import count_of
from leaderboard.losses import Loss
from leaderboard.web.forms import LOADED, guard_form, list_typed
from leaderboard.web.parameters import parse_number


class GuardedAdmin(admin.ModelAdmin):
    """Refuses stale edits, and lists what a deletion loses.

    List it after LockingAdmin among the bases, so that its checks and the write happen under one lock.
    """

    def list_losses(self, row: Any) -> list[Loss]:
        """Return what deleting this row would lose."""
        return [Loss(f"The {self.opts.verbose_name} {row}", [f"The {self.opts.verbose_name}"])]

    def explain_frozen(self, row: Any) -> str:
        """Return the reason why nobody can change this row any more, or an empty string."""
        return ""

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form_class = super().get_form(request, obj, change=change, **options)
        return guard_form(form_class) if change else form_class

    def changeform_view(self, request: HttpRequest, object_id: str | None = None, *args: Any, **options: Any) -> Any:
        if object_id and request.POST.get(LOADED) and self.has_change_permission(request):
            row = self.get_object(request, unquote(object_id))
            obstacle = (
                self.explain_frozen(row) if row else f"This {self.opts.verbose_name} was deleted after you opened it"
            )
            if obstacle:
                context = {"opts": self.opts, "title": "Not saved", "obstacle": obstacle}
                context |= {**self.admin_site.each_context(request), "typed": list_typed(request.POST)}
                return TemplateResponse(request, "admin/unsaved.html", context, status=409)
        return super().changeform_view(request, object_id, *args, **options)

    def get_formset_kwargs(self, request: HttpRequest, obj: Any, inline: Any, prefix: str) -> dict[str, Any]:
        """Drop the inline rows that were deleted after the page was opened. Django can neither save nor show them."""
        options = super().get_formset_kwargs(request, obj, inline, prefix)
        if "data" in options and obj.pk:
            present = {str(pk) for pk in options["queryset"].values_list("pk", flat=True)}
            if dropped := _drop_rows(options["data"], prefix, present):
                rows = count_of(dropped, str(inline.opts.verbose_name))
                messages.warning(request, f"Someone else removed {rows} after you opened the page. That stands.")
        return options

    def find_obstacles(self, rows: Any, request: HttpRequest) -> tuple[set[str], list[str]]:
        """Return the kinds of related row that the user may not delete, and the protected rows that block deletion."""
        return super().get_deleted_objects(rows, request)[2:]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Return losses, which our templates show in place of Django's list of rows."""
        return [loss for row in objs for loss in self.list_losses(row)], {}, *self.find_obstacles(objs, request)


def _drop_rows(data: QueryDict, prefix: str, present: set[str]) -> int:
    """Remove from a formset's data the rows whose id is not present, renumber the rest, and return how many went."""
    parts = [
        (found, data.getlist(name)) for name in data if (found := re.fullmatch(rf"{prefix}-(\d{{1,9}})-(.+)", name))
    ]
    gone = {int(found[1]) for found, values in parts if found[2] == "id" and values[-1] not in ("", *present)}
    for found, _ in parts:
        del data[found[0]]
    for found, values in parts:
        if (number := int(found[1])) not in gone:
            data.setlist(f"{prefix}-{number - sum(other < number for other in gone)}-{found[2]}", values)
    for name in (f"{prefix}-INITIAL_FORMS", f"{prefix}-TOTAL_FORMS"):
        if count := parse_number(data.get(name, "")):
            data[name] = str(count - len(gone))
    return len(gone)
