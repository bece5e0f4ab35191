"""The forms that start a run."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from evaluation.core.errors import InputError
from leaderboard.models import Team
from leaderboard.submissions.forms import EntryForm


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
