"""The admin's pages for setting up judges."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evaluation.core.errors import InputError
from evaluation.network.guard import locate
from evaluation.stats.summaries import Unit, format_figure
from leaderboard.database.locks import lock_judges
from leaderboard.losses import Loss
from leaderboard.models import Judge, SuiteVersion
from leaderboard.scoring.services.revisions import delete_judge, is_in_use
from leaderboard.storage.encryption import seal
from leaderboard.suites.selectors.losses import describe_judge
from leaderboard.web.admin.base import PagedAdmin


class JudgeForm(forms.ModelForm):
    api_key = forms.RegexField(
        r"^[ -~]*$",
        label="Key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="Encrypted, and never shown again. Leave it empty to keep the one that is stored.",
    )

    def clean_api_base(self) -> str:
        try:
            locate(url := self.cleaned_data["api_base"])
        except InputError as error:
            raise forms.ValidationError(f"This {error}.") from None
        return str(url)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.instance.sealed and "api_base" in self.changed_data and not given.get("api_key"):
            self.add_error("api_key", "Enter the key again, since the endpoint has changed.")
        return given


@admin.register(Judge)
class JudgeAdmin(PagedAdmin):
    form = JudgeForm
    change_form_template = "admin/judge.html"
    change_list_template = "admin/judges.html"
    list_display = ["name", "model", "spent", "cap_usd"]
    fieldsets = [
        (None, {"fields": ["name", "api_base", "api_key"]}),
        (
            "What decides a verdict",
            {
                "fields": Judge.DECIDING,
                "description": "Fixed once a suite uses this judge. To change them, add another.",
            },
        ),
        (
            "Spending",
            {"fields": ["input_price_usd", "output_price_usd", "unasked_usd", "cap_usd", "spent", "calls_a_minute"]},
        ),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Judge | None = None) -> list[str]:
        return ["spent", *(Judge.DECIDING if obj and is_in_use(obj) else ())]

    def find_obstacles(self, rows: Any, request: HttpRequest) -> tuple[set[str], list[str]]:
        return set(), [str(version) for version in SuiteVersion.objects.filter(scorer__judge__in=rows)]

    def delete_model(self, request: HttpRequest, obj: Judge) -> None:
        delete_judge(obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        lock_judges()
        for judge in queryset:
            delete_judge(judge)

    def list_losses(self, row: Judge) -> list[Loss]:
        return [describe_judge(row)]

    @admin.display
    def spent(self, judge: Judge) -> str:
        return format_figure(max(round(judge.spent_usd, 9), 0), Unit.USD)

    def save_model(self, request: HttpRequest, obj: Judge, form: Any, change: bool) -> None:
        if form.cleaned_data["api_key"]:
            obj.sealed = seal({"api_key": form.cleaned_data["api_key"]})
        # Only changed fields are saved, since workers are adding to what it has spent meanwhile.
        obj.save(
            update_fields=["sealed", *(name for name in form.changed_data if name != "api_key")] if change else None
        )

    def _test(self, request: HttpRequest, judge: Judge) -> HttpResponse | None:
        from leaderboard.scoring.services.judging import try_judge  # the site itself loads no model client until now

        if "_test" not in request.POST:
            return None

        def report() -> None:
            try:
                messages.success(request, f"Saved, and the connection works. {try_judge(judge)}")
            except InputError as error:
                messages.error(request, f"Saved, but the connection failed. {error}")

        transaction.on_commit(report)  # or every writer would wait for the model
        return redirect("admin:leaderboard_judge_change", judge.pk)

    def response_add(self, request: HttpRequest, obj: Judge, post_url_continue: str | None = None) -> HttpResponse:
        return self._test(request, obj) or super().response_add(request, obj, post_url_continue)

    def response_change(self, request: HttpRequest, obj: Judge) -> HttpResponse:
        return self._test(request, obj) or super().response_change(request, obj)
