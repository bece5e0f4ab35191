"""A task's form, with a field for each of its family's facets and each part of its reference."""

from typing import Any

from django import forms
from pydantic import ValidationError

from evaluation.families.base import Family
from evaluation.problems import explain_invalid
from evaluation.tasks import split_tags
from leaderboard.models import SuiteVersion, Task


def list_reference_parts(family: Family) -> list[str]:
    return list(type(family.task_type.model_fields["reference"].default).model_fields)


class TaskForm(forms.ModelForm):
    version: SuiteVersion

    key = forms.CharField(label="Id", widget=forms.TextInput({"class": "vTextField"}))
    tags = forms.CharField(
        required=False, help_text="Separated by commas.", widget=forms.TextInput({"class": "vTextField"})
    )

    class Meta:
        model = Task
        fields = ["key", "instruction", "start_url", "tags", "retired_reason"]
        widgets = {
            "instruction": forms.Textarea({"rows": 4, "class": "vLargeTextField"}),
            "start_url": forms.TextInput({"class": "vLargeTextField"}),
            "retired_reason": forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        task = self.instance
        task.version = self.version
        self.initial["tags"] = ", ".join(task.tags)
        self.initial.update({f"facet_{key}": value for key, value in task.facets.items()})
        self.initial.update({f"reference_{key}": value for key, value in task.reference.items()})

    def clean_tags(self) -> list[str]:
        return split_tags(self.cleaned_data["tags"])

    def clean_key(self) -> str:
        key, match_id = self.cleaned_data["key"], self.version.suite.family.match_id
        for other in self.version.tasks.exclude(pk=self.instance.pk).values_list("key", flat=True):
            if match_id(other) == match_id(key):
                raise forms.ValidationError(f"The draft already has {other}.")
        return str(key)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        given.update({name: value.replace("\r\n", "\n") for name, value in given.items() if isinstance(value, str)})
        self.instance.facets, self.instance.reference = self._gather("facet_"), self._gather("reference_")
        if not self.errors:
            try:
                Task(key=given["key"], instruction=given["instruction"]).to_library(self.version.suite.family)
            except ValidationError as error:
                raise forms.ValidationError([str(problem) for problem in explain_invalid(error, None)]) from None
        return given

    def _gather(self, prefix: str) -> dict[str, str]:
        given = self.cleaned_data.items()
        return {name.removeprefix(prefix): value for name, value in given if name.startswith(prefix) and value}


def build_task_form(version: SuiteVersion) -> type[TaskForm]:
    family = version.suite.family
    fields = {
        f"facet_{facet.key}": forms.CharField(label=facet.label, required=False, max_length=200)
        for facet in family.facets
    }
    for part in list_reference_parts(family):
        fields[f"reference_{part}"] = forms.CharField(
            label=f"Reference {part}",
            required=False,
            max_length=100_000,
            help_text="Agents never see it.",
            widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        )
    return type("TaskForm", (TaskForm,), {"version": version, **fields})
