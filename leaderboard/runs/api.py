"""The API for having this site run an agent."""

from typing import Any, get_args

from drf_spectacular.utils import extend_schema
from rest_framework import permissions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from evaluation.agents.interface import Coordinates
from evaluation.registry import FAMILIES
from leaderboard.runs.services.start import start_run
from leaderboard.submissions.api.serializers import EntrySerializer, SubmissionDetailSerializer
from leaderboard.submissions.api.submissions import respond_with_submission


class _RunEntrySerializer(EntrySerializer):
    dry_run = None  # type: ignore[assignment]
    harness = serializers.CharField(
        help_text="tools, ui-tars, keywords, random, or one that the maintainer has added. "
        "On fetch tasks: http, extract, browser or service."
    )
    api_base = serializers.CharField(required=False, allow_blank=True, help_text="An OpenAI-compatible address.")
    api_key = serializers.CharField(required=False, allow_blank=True, help_text="Encrypted, and never shown again.")
    cdp_url = serializers.CharField(required=False, allow_blank=True, help_text="Your own browser; then scored here.")
    vision = serializers.BooleanField(
        required=False, default=None, allow_null=True, help_text="For tools. On by default."
    )
    coordinates = serializers.ChoiceField(get_args(Coordinates), required=False, help_text="For ui-tars.")
    template = serializers.JSONField(
        required=False, help_text="For service: how it is called. Encrypted, like the key."
    )
    storage_state = serializers.JSONField(required=False, help_text="A saved login's content. Encrypted, like the key.")
    proxy = serializers.CharField(required=False, allow_blank=True, help_text="http, https or socks5. Encrypted too.")
    locale = serializers.CharField(required=False, allow_blank=True, help_text="Such as en-GB.")
    timezone = serializers.CharField(required=False, allow_blank=True, help_text="Such as Europe/Berlin.")
    ignore_https_errors = serializers.BooleanField(required=False, help_text="Accept certificates that are not valid.")
    check_references = serializers.BooleanField(required=False, help_text="Without it, a fetch run is diagnostic.")


class RunSerializer(_RunEntrySerializer):
    def get_fields(self) -> dict[str, "serializers.Field[Any, Any, Any, Any]"]:
        """Add the options of the installed runners. They are documented here, but checked by their runners."""
        fields = super().get_fields()
        for family in FAMILIES.values():
            for name, info in family.runner.options.model_fields.items() if family.runner else ():
                help_text = f"On {family.title.lower()} tasks. {info.description or info.title or ''}".strip()
                fields.setdefault(name, serializers.JSONField(required=False, help_text=help_text))
        return fields


class StartRun(APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(request=RunSerializer, responses={201: SubmissionDetailSerializer})
    def post(self, request: Request) -> Response:
        """Start a run. Follow, cancel and publish it as any submission."""
        entry = _RunEntrySerializer(data=request.data)
        sender, details = entry.read(request)
        sent = dict(request.data.items()) | entry.validated_data
        given = {name: value for name, value in sent.items() if value not in (None, "")}
        return respond_with_submission(request, start_run(sender, details, given), created=True)
