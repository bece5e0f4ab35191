"""Defines how the API reads and writes a submission."""

from functools import cached_property
from typing import Any

from django.http import QueryDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request

from evaluation.core.errors import InputError
from leaderboard.jobs.selectors import find_progress
from leaderboard.models import Submission, Team
from leaderboard.submissions.selectors.submissions import read_breakdowns, read_summary
from leaderboard.submissions.services.details import Details
from leaderboard.submissions.services.uploads import Sender
from leaderboard.visibility import Requester, find_submission_access, identify, is_insider
from leaderboard.web import parameters
from leaderboard.web.api import Link, ProblemSerializer


class EntrySerializer(serializers.Serializer):
    """Where results go, and what the team says of them."""

    suite = serializers.SlugField()
    version = serializers.IntegerField(required=False, min_value=1, help_text="The latest by default.")
    team = serializers.SlugField(required=False, help_text="Needed only in a session with several teams.")
    agent = serializers.CharField()
    model = serializers.CharField(required=False, allow_blank=True)
    links = serializers.ListField(child=serializers.CharField(), required=False)
    notes = serializers.CharField(required=False, allow_blank=True)
    input_price_usd = serializers.FloatField(required=False, allow_null=True, help_text="For a million tokens.")
    output_price_usd = serializers.FloatField(required=False, allow_null=True, help_text="For a million tokens.")
    dry_run = serializers.BooleanField(default=False, help_text="Check the results, and store nothing.")
    publish = serializers.BooleanField(default=False, help_text="Publish as soon as it is scored.")

    def read(self, request: Request) -> tuple[Sender, Details]:
        self.is_valid(raise_exception=True)
        given = self.validated_data
        reader = identify(request)
        teams = Team.objects.filter(pk__in=reader.team_ids)
        chosen = list(teams.filter(slug=given["team"]) if "team" in given else teams)
        if len(chosen) != 1:
            own = ", ".join(team.slug for team in teams)
            raise InputError(f"should be one of {own}" if own else "is needed; make or join one first", field="team")
        version = parameters.read_version(given["suite"], QueryDict(f"version={given.get('version', '')}"))
        return Sender(chosen[0], version, reader.user), Details.read(**given)


class ResultsSerializer(EntrySerializer):
    columns = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Each as FIELD=HEADING, of the verdicts if there are any, or else of results that are a table.",
    )
    ask_first = serializers.BooleanField(
        default=False,
        help_text="Only check results that lack attempts or verdicts, or are stored under another name. "
        "A checked upload is then kept for a day, and `confirm` submits it.",
    )


class SubmissionSerializer(serializers.ModelSerializer):
    suite = serializers.SlugField(source="version.suite.slug")
    version = serializers.IntegerField(source="version.number")
    team = serializers.CharField(source="team.name")
    score = serializers.FloatField(source="standing.score", default=None, allow_null=True)
    provisional = serializers.BooleanField(source="standing.provisional", default=None, allow_null=True)
    provenance = serializers.CharField(source="standing.provenance", default=None, allow_null=True)
    url = Link(source="get_absolute_url")

    class Meta:
        model = Submission
        fields = [
            *("id", "suite", "version", "team", "agent", "model", "state", "listing", "listed"),
            *("score", "provisional", "provenance", "created_at", "published_at", "url", "origin", "is_ceiling"),
        ]


class ProgressSerializer(serializers.Serializer):
    stage = serializers.CharField()
    running = serializers.BooleanField()
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    queue_position = serializers.IntegerField(allow_null=True, help_text="From 1, while it waits.")
    workers = serializers.IntegerField(help_text="How many are alive. With none, it starts when one returns.")
    silent_s = serializers.IntegerField(allow_null=True, help_text="How long a run has waited for its endpoint.")


class SubmissionDetailSerializer(SubmissionSerializer):
    links = serializers.ListField(child=serializers.URLField())
    lacking_tasks = serializers.ListField(
        child=serializers.CharField(), help_text="Added or changed since it was sent."
    )
    metrics = serializers.SerializerMethodField(help_text="Only the totals where the suite hides verdicts.")
    awaits_approval = serializers.BooleanField(source="standing.awaits_approval", default=None, allow_null=True)
    breakdowns = serializers.SerializerMethodField(help_text="Empty where the suite hides verdicts.")
    progress = serializers.SerializerMethodField()
    warnings = serializers.SerializerMethodField(help_text="For the team and staff.")
    findings = serializers.SerializerMethodField(help_text="For the team and staff.")

    class Meta(SubmissionSerializer.Meta):
        fields = [
            *SubmissionSerializer.Meta.fields,
            *("links", "notes", "input_price_usd", "output_price_usd", "metrics", "breakdowns", "awaits_approval"),
            *("dry_run", "progress", "warnings", "findings", "error", "duplicate_of", "reason"),
            *("lacking_tasks", "lacking_trials"),
        ]

    @cached_property
    def _reader(self) -> Requester:
        return identify(self.context["request"])

    def _for_insiders(self, submission: Submission, items: list[Any]) -> list[Any]:
        return items if is_insider(self._reader, submission) else []

    def get_metrics(self, submission: Submission) -> dict[str, Any] | None:
        return read_summary(submission, find_submission_access(self._reader, submission))

    def get_breakdowns(self, submission: Submission) -> dict[str, Any]:
        return read_breakdowns(submission, find_submission_access(self._reader, submission))

    @extend_schema_field(ProgressSerializer(allow_null=True))
    def get_progress(self, submission: Submission) -> Any:
        progress = find_progress(submission) if submission.in_progress else None
        return ProgressSerializer(progress).data if progress else None

    def get_warnings(self, submission: Submission) -> list[str]:
        return self._for_insiders(submission, submission.warnings)

    @extend_schema_field(ProblemSerializer(many=True))
    def get_findings(self, submission: Submission) -> Any:
        return self._for_insiders(submission, submission.findings)
