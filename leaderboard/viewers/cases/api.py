"""The API for reading an attempt's cases."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers

from leaderboard.attempts.api import AttemptView
from leaderboard.viewers.cases.selectors import SHOWS, CaseFilter, list_case_rows


class CaseSerializer(serializers.Serializer):
    id = serializers.CharField(source="verdict.id")
    level = serializers.CharField(source="verdict.level")
    passed = serializers.BooleanField(source="verdict.passed")
    cause = serializers.CharField(
        source="verdict.cause", help_text="behaviour, looks, verifier, absent or copied, if it failed."
    )
    ssim = serializers.FloatField(source="verdict.ssim", allow_null=True)
    recomputed = serializers.BooleanField(
        source="verdict.recomputed", help_text="`ssim` comes from the stored screenshots."
    )
    changed_pixels = serializers.IntegerField(source="verdict.changed_pixels", allow_null=True)
    flagged = serializers.BooleanField(source="verdict.flagged", help_text="It passes with visible differences.")
    url = serializers.CharField(help_text="Of its page.")


@extend_schema(
    parameters=[
        OpenApiParameter("level", str),
        OpenApiParameter("show", str, enum=list(SHOWS)),
        OpenApiParameter("q", str, description="Text in the id or an action."),
    ]
)
class Cases(AttemptView, generics.ListAPIView):
    """What was ruled on each case, if the attempt's task is made of cases."""

    serializer_class = CaseSerializer

    def get_queryset(self) -> Any:
        (attempt, access) = self.open_attempt()
        wanted = CaseFilter.read(self.request.query_params)
        rows = list_case_rows(attempt.task, access, [(attempt, access)])
        return [row.marks[0] for row in rows if row.marks[0] and row.matches(wanted)]
