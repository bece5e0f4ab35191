"""Having this site run an agent."""

import json
from typing import Any, get_args

from drf_spectacular.utils import extend_schema
from rest_framework import permissions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from evaluation.agents.interface import Coordinates
from leaderboard.runs.services.start import Setup, start_run
from leaderboard.submissions.api.serializers import EntrySerializer, SubmissionDetailSerializer
from leaderboard.submissions.api.submissions import respond_with_submission


class RunSerializer(EntrySerializer):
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
    check_references = serializers.BooleanField(required=False, help_text="Without it, a fetch run is diagnostic.")

    def validate_template(self, template: Any) -> str:
        return template if isinstance(template, str) else json.dumps(template)


class StartRun(APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(request=RunSerializer, responses={201: SubmissionDetailSerializer})
    def post(self, request: Request) -> Response:
        """Start a run. Follow, cancel and publish it as any submission."""
        entry = RunSerializer(data=request.data)
        sender, details = entry.read(request)
        setup = Setup.read(**{name: value for name, value in entry.validated_data.items() if value is not None})
        return respond_with_submission(request, start_run(sender, details, setup), created=True)
