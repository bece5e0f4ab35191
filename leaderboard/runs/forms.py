"""Builds the form that starts a run from the options that the suite's runner declares."""

from collections.abc import Mapping
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from django import forms
from django.db.models import QuerySet
from django.forms.boundfield import BoundField
from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from evaluation.core.errors import InputError
from evaluation.running.options import Option
from evaluation.running.runner import Runner
from leaderboard.models import Team
from leaderboard.submissions.forms import EntryForm

_FIELD_TYPES: dict[Any, type[forms.Field]] = {
    bool: forms.BooleanField,
    int: forms.IntegerField,
    float: forms.FloatField,
    list: forms.JSONField,
    tuple: forms.JSONField,
    dict: forms.JSONField,
}


def _find_type(annotation: Any) -> Any:
    """Return the type of an option's values, which for `int | None` is `int`."""
    if get_origin(annotation) in (Union, UnionType):
        return next(each for each in get_args(annotation) if each is not NoneType)
    return annotation


def _list_choices(kind: Any) -> list[Any]:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return [member.value for member in kind]
    return list(get_args(kind)) if get_origin(kind) is Literal else []


def _make_field(info: FieldInfo, option: Option) -> forms.Field:
    """Return the form field for an option. It only parses its value, which the runner's model then checks."""
    kind = _find_type(info.annotation)
    shared: dict[str, Any] = {"label": info.title, "help_text": info.description or "", "required": False}
    if option.is_secret:
        return forms.CharField(widget=forms.PasswordInput({"autocomplete": "new-password"}), **shared)
    if not info.is_required():
        shared["initial"] = to_jsonable_python(info.get_default(call_default_factory=True))
    if choices := {str(choice): choice for choice in _list_choices(kind)}:
        labels = {name: option.choice_labels.get(name, name) for name in choices}
        blank = {"": ""} if info.default is None else {}
        return forms.TypedChoiceField(choices=blank | labels, coerce=choices.get, **shared)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return forms.JSONField(**shared)
    if "\n" in option.example:
        shared["widget"] = forms.Textarea({"rows": option.example.count("\n") + 2, "spellcheck": "false"})
    field = _FIELD_TYPES.get(get_origin(kind) or kind, forms.CharField)(**shared)
    if option.example:
        field.widget.attrs["placeholder"] = option.example
    return field


class RunForm(EntryForm):
    """The form that starts a run: an entry's details, a harness, and a field for each of the runner's options."""

    test_first = forms.BooleanField(required=False, initial=True, widget=forms.HiddenInput)  # a script sends none

    def __init__(
        self, teams: QuerySet[Team], runner: Runner[Any], harnesses: Mapping[str, str], *args: Any, **options: Any
    ) -> None:
        super().__init__(teams, *args, **options)
        self._declared = runner.options.model_fields
        self._options = {name: each for name, each in runner.options.describe().items() if name not in self.fields}
        self.fields["harness"] = forms.ChoiceField(
            choices={name: f"{name}: {description}".removesuffix(": ") for name, description in harnesses.items()},
            label=self._declared["harness"].title,
            help_text=self._declared["harness"].description or "",
        )
        self.fields.update({name: _make_field(self._declared[name], each) for name, each in self._options.items()})
        self.has_model = runner.takes_model or "model" in self._declared
        if runner.takes_model:
            self.fields[
                "model"
            ].help_text = "Its API name. If blank, the endpoint's first model is called and recorded."

    def _list_rows(self, *, advanced: bool) -> list[tuple[BoundField, Option, bool]]:
        """Return each option's field, how it is shown and whether it needs a value. A harness's own come first."""
        rows = [
            (self[name], option, option.is_needed or self._declared[name].is_required() or self._has_menu(name))
            for name, option in self._options.items()
            if option.is_advanced == advanced
        ]
        return sorted(rows, key=lambda row: not row[1].harnesses)

    def _has_menu(self, name: str) -> bool:
        return isinstance(self.fields[name], forms.ChoiceField) and self._declared[name].default is not None

    @property
    def main_options(self) -> list[tuple[BoundField, Option, bool]]:
        return self._list_rows(advanced=False)

    @property
    def advanced_options(self) -> list[tuple[BoundField, Option, bool]]:
        return self._list_rows(advanced=True)

    @property
    def has_collapsed_errors(self) -> bool:
        """Whether a field in the collapsed section has an error, so that the section must be open."""
        collapsed = [field.name for field, _, _ in self.advanced_options]
        return any(
            name in self.errors for name in (*collapsed, "input_price_usd", "output_price_usd", "links", "notes")
        )

    @property
    def has_sealed_options(self) -> bool:
        return any(option.is_secret or option.is_sealed for option in self._options.values())

    @property
    def was_sent_a_secret(self) -> bool:
        return any(option.is_secret and self[name].data for name, option in self._options.items())

    def read_options(self) -> dict[str, Any]:
        """Return the options that were filled in. A blank one gets the runner's default."""
        return {name: value for name in self._declared if (value := self.cleaned_data[name]) not in (None, "")}

    def add_problems(self, error: InputError) -> None:
        """Show each problem at its field, or below the form if it has none."""
        for problem in error.problems:
            if problem.field in self.fields:
                self.add_error(problem.field, f"This {problem.message}.")
            else:
                self.add_error(None, f"{problem}.")
