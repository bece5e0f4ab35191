"""The forms on teams' pages. Rules that the API shares are in the services."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from evaluation.core.errors import InputError
from leaderboard.editing import EditForm
from leaderboard.models import Invitation, Role, Submission, Team
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.services.details import MAX_LINKS, MAX_NOTES_LENGTH, Details


def read_form(form: forms.BaseForm) -> dict[str, Any]:
    """For one-line forms, whose errors go in a message."""
    if not form.is_valid():
        raise InputError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


class NameForm(forms.Form):
    name = forms.CharField(max_length=80)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)


class InvitationForm(forms.ModelForm):
    class Meta:
        model = Invitation
        fields = ["email", "role"]


class DetailsForm(forms.Form):
    model = forms.CharField(max_length=MAX_NAME_LENGTH, required=False)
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


class EditDetailsForm(EditForm, DetailsForm):
    @classmethod
    def read_initial(cls, submission: Submission, **changes: Any) -> dict[str, Any]:
        initial = {name: getattr(submission, name) for name in DetailsForm.base_fields} | changes
        return initial | {"links": "\n".join(initial["links"])}


class EntryForm(DetailsForm):
    team = forms.ModelChoiceField(Team.objects.none(), to_field_name="slug", empty_label=None)
    agent = forms.CharField(max_length=MAX_NAME_LENGTH, help_text="Its name on the board. Each name has one row.")

    def __init__(self, teams: QuerySet[Team], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["team"].queryset = teams  # type: ignore[attr-defined]


class SubmitForm(EntryForm):
    file = forms.FileField(label="Results")
    dry_run = forms.BooleanField(required=False)


def _secret_field(label: str, help_text: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class RunForm(EntryForm):
    harness = forms.ChoiceField()

    def __init__(self, teams: QuerySet[Team], harnesses: dict[str, str], *args: Any) -> None:
        super().__init__(teams, *args)
        choices = {name: f"{name}: {description}".removesuffix(": ") for name, description in harnesses.items()}
        self.fields["harness"].choices = choices  # type: ignore[attr-defined]

    def add_problems(self, error: InputError) -> None:
        for problem in error.problems:
            if problem.field in self.fields:
                self.add_error(problem.field, f"This {problem.message}.")
            else:
                self.add_error(None, f"{problem}.")


class ModelRunForm(RunForm):
    harness = forms.ChoiceField(label="Answered by")
    api_base = forms.CharField(
        label="Model endpoint", required=False, help_text="OpenAI-compatible, such as https://api.example.org/v1."
    )
    api_key = _secret_field("Key", "")


class AgentRunForm(ModelRunForm):
    harness = forms.ChoiceField(help_text="The program that drives the browser.")
    vision = forms.BooleanField(label="Show the model screenshots", required=False, initial=True)
    coordinates = forms.ChoiceField(
        label="The model points in",
        choices={
            "resized": "Pixels of the resized image (UI-TARS 1.5, Qwen2.5-VL)",
            "thousandths": "0 to 1000",
            "fraction": "0 to 1",
            "pixels": "Pixels of the screenshot",
        },
    )
    cdp_url = _secret_field("CDP address", "To use your own browser. An access_token in it is also sent as a header.")


_TEMPLATE = """{
  "url": "https://api.example.org/fetch",
  "headers": {"Authorization": "Bearer {key}"},
  "body": {"url": "{url}"},
  "reply": {"text": "/data/markdown"}
}"""


class ProviderRunForm(RunForm):
    harness = forms.ChoiceField(label="Provider")
    template = forms.CharField(
        label="Request template",
        required=False,
        widget=forms.Textarea({"rows": 7, "placeholder": _TEMPLATE, "spellcheck": "false"}),
        help_text="JSON. {url}, {prompt} and {key} are filled in. Without “reply”, the reply's body is the response.",
    )
    api_key = _secret_field("Key", "")
    check_references = forms.BooleanField(
        label="Check each page against its reference before and after, or the run is diagnostic", required=False
    )


class LabelsForm(forms.Form):
    file = forms.FileField(help_text="CSV with task_id, agent, trial and label, or Online-Mind2Web's human_label.json.")
    credit = forms.CharField(label="Labelled by", max_length=200, help_text="Shown on the scorer's public page.")
    agent = forms.CharField(required=False, max_length=MAX_NAME_LENGTH, help_text="For rows that name none.")
    sampled = forms.BooleanField(label="These attempts were drawn at random", required=False)
