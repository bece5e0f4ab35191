from typing import Any

from django import forms
from django.conf import settings
from django.utils.html import format_html, format_html_join

from evaluation.core.errors import count_of, name_some
from evaluation.core.limits import MAX_TRIALS, format_size
from evaluation.family import Family
from evaluation.files.downloads import SuiteSource
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import list_sources
from leaderboard.models import Judge
from leaderboard.suites.services.previews import MODES
from leaderboard.web.forms import EditForm


class ImportForm(forms.Form):
    file = forms.FileField(
        help_text="CSV, XLSX, JSON Lines or a JSON array. Nothing changes until you have seen a preview."
    )
    mode = forms.ChoiceField(label="It holds", choices=MODES, initial="replace", widget=forms.RadioSelect)

    def clean_file(self) -> TextFile:
        file = self.cleaned_data["file"]
        limit = settings.LIMITS.file_bytes
        if file.size > limit:
            raise forms.ValidationError(f"The file is over the limit of {format_size(limit)}.")
        return TextFile(file.name, file.read())


class DraftForm(EditForm):
    trials = forms.IntegerField(min_value=1, max_value=MAX_TRIALS, help_text="How often each task is tried.")
    scorer_name = forms.ChoiceField(label="Scorer", widget=forms.RadioSelect)
    judge = forms.ModelChoiceField(Judge.objects.all(), required=False, help_text="The model, if the scorer needs one.")

    def __init__(self, family: Family, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        configured = Judge.objects.exists()
        choices = [(scorer.name, scorer.title) for scorer in family.scorers if configured or not scorer.method]
        if not configured:
            del self.fields["judge"]
            self.fields[
                "scorer_name"
            ].help_text = "No judge is configured, so no model can score. Add one under Judges."
        self.fields["scorer_name"].choices = choices  # type: ignore[attr-defined]
        self._family = family

    def clean(self) -> dict[str, Any] | None:
        given = self.cleaned_data
        if "scorer_name" in given and "judge" in self.fields:
            scorer = self._family.find_scorer(given["scorer_name"])
            if not scorer.method and given.get("judge") and "judge" in self.changed_data:
                self.add_error("judge", f"“{scorer.title}” calls no model. Choose a scorer that does, or no judge.")
            elif scorer.method and not given.get("judge") and Judge.objects.count() > 1:
                self.add_error("judge", f"“{scorer.title}” needs a judge. Choose one.")
        return super().clean()


class PublishForm(forms.Form):
    note = forms.CharField(
        required=False, max_length=5000, widget=forms.Textarea({"rows": 3}), help_text="For the public list of changes."
    )
    empty_board = forms.BooleanField(
        label="Start with an empty board", required=False, help_text="If the earlier results no longer say anything."
    )
    reviewed = forms.CharField(widget=forms.HiddenInput)

    def name_entries(self, agents: list[str]) -> None:
        """Add to the help text the agents whose entries an empty board would leave behind."""
        if agents:
            self.fields["empty_board"].help_text += format_html(
                " It leaves the entries of {} ({}) on the earlier version for good, with their verdicts, labels and "
                "overrides, and discards any preview.",
                count_of(len(agents), "agent"),
                name_some(agents),
            )


def _list_choices() -> list[tuple[str, str]]:
    def describe(source: SuiteSource) -> str:
        terms = format_html_join("", "<small><b>{}:</b> {}</small>", source.list_terms())
        return format_html("<span><strong>{}</strong>: {}{}</span>", source.title, source.description, terms)

    return [(name, describe(source)) for name, (_, source) in list_sources().items()]


class DownloadForm(forms.Form):
    source = forms.ChoiceField(label="Suite", widget=forms.RadioSelect({"class": "sources"}), choices=_list_choices)
    with_results = forms.BooleanField(
        required=False, help_text="Where results are listed: publish the suite at once, with them on its board."
    )
    slug = forms.SlugField(required=False, max_length=80, help_text="Its address here. Its own name by default.")


class FolderForm(forms.Form):
    definitions = forms.FileField(
        widget=forms.FileInput({"data-takes-folder": True}),
        help_text="An archive of LexBench Web Fetch's suites, with their registry.json, of Harbor tasks, "
        "or of visual tasks with their screenshots.",
    )
    inputs = forms.FileField(
        label="Complete inputs",
        required=False,
        widget=forms.FileInput({"data-takes-folder": True}),
        help_text="Optional. Without them, a task whose reference text is private cannot be scored.",
    )
