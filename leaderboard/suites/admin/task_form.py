"""Builds a task's form, with a field for each of its family's facets and optional parts."""

import json
from dataclasses import dataclass
from typing import Any

from django import forms
from pydantic import ValidationError

from evaluation.core import tasks as library
from evaluation.core.errors import InputError, Problem, explain_invalid
from evaluation.core.tasks import Protocol, Reference, split_tags
from evaluation.curation.edits import needs_start_url
from evaluation.curation.review import explain_bad_start_url
from evaluation.family import Family
from evaluation.files.task_files import find_labels
from leaderboard.models import SuiteVersion, Task
from leaderboard.suites.admin.rule_rows import RulesField
from leaderboard.suites.services.drafts import check_edited

_HIDDEN = "Agents never see it."


class _ListField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value or ""  # as it was typed, when it is not JSON
        return "[\n" + ",\n".join(f"  {json.dumps(item, ensure_ascii=False)}" for item in value) + "\n]"


class _ObjectField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return json.dumps(value, ensure_ascii=False, indent=2) if isinstance(value, dict) else value or ""


@dataclass(frozen=True)
class _Part:
    label: str
    help_text: str
    field: type[forms.Field] = forms.CharField
    rows: int = 2

    def build(self) -> forms.Field:
        widget = forms.Textarea({"rows": self.rows, "class": "vLargeTextField"}) if self.rows else None
        return self.field(label=self.label, required=False, help_text=self.help_text, widget=widget)


_PARTS = {
    "answer": _Part("Reference answer", _HIDDEN),
    "rules": _Part(
        "Rules",
        "All must hold. A path is on the start URL's site. Agents never see them. Try them below Save.",
        RulesField,
        0,
    ),
    "route": _Part("Reference route", 'A JSON list, such as [{"do": "click", "on": "Cart"}].', _ListField, 5),
    "domains": _Part(
        "Extra domains",
        'A JSON list of hosts whose requests a judge should see, such as ["api.example.net"].',
        _ListField,
    ),
    "key_points": _Part("Key points", f"Hints for a judge. {_HIDDEN}"),
    "requirements": _Part(
        "Rules", f'A JSON object, such as {{"expected_any": ["Tide table"]}}. {_HIDDEN}', _ObjectField, 16
    ),
    "details": _Part(
        "Details", 'A JSON object that anyone may see, such as {"task_prompt": "Return the article."}.', _ObjectField, 5
    ),
    "manual": _Part("Manual", "Agents are given it under Protocol II.", rows=4),
    "reference_length": _Part("Steps needed", "An agent gets twice as many.", forms.IntegerField, 0),
    "setup": _Part(
        "Setup",
        f'A JSON list of what runs before each attempt, such as [{{"method": "POST", "url": "/reset"}}]. {_HIDDEN}',
        _ListField,
        5,
    ),
    "ends_when": _Part("Ends when", f"A script that gives true once the attempt is over. {_HIDDEN}"),
    "max_steps": _Part("Step limit", "In place of the usual one.", forms.IntegerField, 0),
    "files": _Part("Files", 'A JSON object of what the agent may upload, such as {"a.txt": "Text"}.', _ObjectField, 4),
    "storage_state": _Part("Saved login", "Its name, such as admin.json. Whoever starts a run gives it.", rows=0),
    "lock": _Part("Lock", "Attempts at tasks with the same lock never overlap.", rows=0),
    "index": _Part("Number", "It names the task's folder of results.", forms.IntegerField, 0),
}

_OTHER_NAMES = {"id": "key", "url": "start_url", "website": "start_url", "website_name": "facet_site"}
_PROTOCOLS = {
    "": "From its answer and manual",
    "I": "I: reach a page",
    "II": "II: with a manual",
    "III": "III: give an answer",
}


def _name_field(part: str) -> str:
    return f"reference_{part}" if part in Reference.model_fields else f"extra_{part}"


def list_own_fields(family: Family) -> list[str]:
    return [*map(_name_field, family.tasks.parts), *(f"facet_{facet.key}" for facet in family.facets)]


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
        if self.is_bound and task.pk and "start_url" not in self.data:  # a script need not send it
            self.fields["start_url"].disabled = True
        self.initial["tags"] = ", ".join(task.tags)
        self.initial.update({f"facet_{key}": value for key, value in task.facets.items()})
        self.initial.update({_name_field(key): value for key, value in (task.reference | task.extras).items()})

    def clean_tags(self) -> list[str]:
        return split_tags(self.cleaned_data["tags"]) if "tags" in self.changed_data else list(self.instance.tags)

    def clean_key(self) -> str:
        key = self.cleaned_data["key"]
        match_id = self.version.suite.family.tasks.match_id
        for other in self.version.tasks.exclude(pk=self.instance.pk).values_list("key", flat=True):
            if match_id(other) == match_id(key):
                raise forms.ValidationError(f"The draft already has {other}.")
        return str(key)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        task = self.instance
        parts = {
            "facets": self._apply("facet_", task.facets),
            "reference": self._apply("reference_", task.reference),
            "extras": self._apply("extra_", task.extras),
        }
        if self.errors:
            return given
        row = Task(key=given["key"], instruction=given["instruction"], start_url=given["start_url"], **parts)
        try:
            checked = self._check(row.to_library())
        except ValidationError as error:
            self._add_problems(explain_invalid(error, None))
        except InputError as error:
            self._add_problems(error.problems)
        else:
            row = Task.from_library(self.version, 0, checked)
            for name in ("facets", "reference", "extras", "unscorable_reason"):
                setattr(task, name, getattr(row, name))
            given |= {name: getattr(row, name) for name in ("instruction", "start_url") if name in self.changed_data}
        return given

    def _check(self, typed: library.Task) -> library.Task:
        """Check the task as an import would, and refuse an edit that could not do what it seems to."""
        task = check_edited(self.version, typed, self.instance.pk)
        edited = set(self.changed_data)
        is_url_new = "start_url" in edited or not self.instance.pk
        if is_url_new and not task.start_url and needs_start_url(self.version.suite.family, task):
            raise InputError("is missing", field="start_url")
        if (is_url_new or "reference_rules" in edited) and (fault := explain_bad_start_url(task)):
            raise InputError(fault, field="start_url")
        if "extra_manual" in edited and task.manual and task.protocol is not Protocol.II:
            message = f"reaches an agent only under Protocol II, and this task is Protocol {task.protocol}"
            raise InputError(f"{message}. Choose II, or leave it empty", field="manual")
        return task

    def _add_problems(self, problems: list[Problem]) -> None:
        """Show each problem at the field that it names, whether by a task's own names or by a task file's columns."""
        columns = self.version.suite.family.tasks.columns
        for problem in problems:
            name, *path = (problem.field or "").removeprefix("reference.").split(".")
            name = next((key for key, spellings in columns.items() if name in spellings), name)
            names = (_OTHER_NAMES.get(name, name), _name_field(name), f"facet_{name}")
            if field := next((each for each in names if each in self.fields), None):
                place = ", ".join(f"item {int(part) + 1}" if part.isdecimal() else f"“{part}”" for part in path)
                self.add_error(field, f"{place.capitalize() or 'This'} {problem.message}.")
            else:
                self.add_error(None, str(Problem(problem.message, field=problem.field)))

    def _apply(self, prefix: str, stored: dict[str, Any]) -> dict[str, Any]:
        """Return the stored values with the form's edits applied.

        A value that was not edited stays exactly as it is, and so does one with no field, such as a task's cases.
        """
        edited = [name for name in self.changed_data if name.startswith(prefix)]
        given = {name.removeprefix(prefix): self.cleaned_data.get(name) for name in edited}
        return {part: value for part, value in (stored | given).items() if part not in given or value not in (None, "")}


def list_columns(family: Family) -> list[list[str]]:
    """Return the headings that a task file may have, as a list of spellings for each field."""
    columns = {"tags": ("tags",), "retired_reason": ("retired_reason",), **family.tasks.columns}
    labels = find_labels(columns)
    ordered = dict.fromkeys([*family.tasks.columns, *columns])
    return [[*columns[name], *(label for label in labels if labels[label] == name)] for name in ordered]


def build_task_form(version: SuiteVersion) -> type[TaskForm]:
    family = version.suite.family
    facets = {
        f"facet_{facet.key}": forms.CharField(label=facet.label, required=False, max_length=200)
        for facet in family.facets
    }
    if "facet_protocol" in facets:
        facets["facet_protocol"].widget = forms.Select(choices=_PROTOCOLS.items())
    parts = {_name_field(part): _PARTS[part].build() for part in family.tasks.parts}
    return type("TaskForm", (TaskForm,), {"version": version, **facets, **parts})
