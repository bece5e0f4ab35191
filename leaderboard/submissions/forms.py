"""The forms that submit results and edit an entry. Rules that the API shares are in the services."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from leaderboard.models import Submission, Team
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.submissions.services.details import MAX_LINKS, MAX_NOTES_LENGTH, Details
from leaderboard.web.forms import EditForm


class DetailsForm(forms.Form):
    agent = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="Its name on the board. Each name has one row.")
    model = forms.CharField(
        max_length=MAX_NAME_LENGTH, required=False, help_text="Its API name. With no prices, cost is at its list price."
    )
    input_price_usd = forms.FloatField(label="Price in", required=False, min_value=0, help_text="USD a million tokens.")
    output_price_usd = forms.FloatField(
        label="Price out", required=False, min_value=0, help_text="USD a million tokens."
    )
    links = forms.CharField(
        widget=forms.Textarea({"rows": 2}),
        required=False,
        help_text=f"Code, paper or product: up to {MAX_LINKS}, one a line.",
    )
    notes = forms.CharField(widget=forms.Textarea({"rows": 3}), max_length=MAX_NOTES_LENGTH, required=False)

    def read_details(self, **known: Any) -> Details:
        return Details.read(**self.cleaned_data | {"links": self.cleaned_data["links"].split()} | known)

    @classmethod
    def read_initial(cls, submission: Submission, **changes: Any) -> dict[str, Any]:
        initial = {name: getattr(submission, name) for name in DetailsForm.base_fields} | changes
        return initial | {"links": "\n".join(initial["links"]), "team": submission.team.slug}


class EditDetailsForm(EditForm, DetailsForm):
    def __init__(self, *args: Any, has_fixed_model: bool = False, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.is_bound and "agent" not in self.data:  # a script need not send it
            self.fields["agent"].disabled = True
        if has_fixed_model:
            self.fields["model"].widget.attrs["readonly"] = True
            self.fields["model"].help_text = "This site called it under this name, so that stays."


class EntryForm(DetailsForm):
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="slug", empty_label=None)

    def __init__(self, teams: QuerySet[Team], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["team"].queryset = teams  # type: ignore[attr-defined]


class SubmitForm(EntryForm):
    file = forms.FileField(label="Results")
    verdicts = forms.FileField(
        required=False,
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.json,.jsonl"}),
        help_text="A CSV, XLSX or JSON Lines table of task and verdict, if the results lack them.",
    )
    columns = forms.CharField(
        widget=forms.Textarea({"rows": 2, "spellcheck": "false"}),
        required=False,
        help_text="A table's own headings, as --column takes them: one a line, such as verdict=Bestanden.",
    )
    dry_run = forms.BooleanField(required=False)
    ask_first = forms.BooleanField(required=False, initial=True, widget=forms.HiddenInput)  # a script sends none

    @classmethod
    def read_initial(cls, submission: Submission, **changes: Any) -> dict[str, Any]:
        columns = submission.upload.details.get("columns", []) if hasattr(submission, "upload") else []
        return super().read_initial(submission, **changes) | {"columns": "\n".join(columns)}

    def clean_columns(self) -> list[str]:
        return [line for line in self.cleaned_data["columns"].splitlines() if line.strip()]
