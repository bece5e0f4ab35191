"""An attempt's cases."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers

from leaderboard.attempts.api import AttemptView
from leaderboard.viewers.cases.selectors import SHOWS, list_case_rows
from leaderboard.web import parameters


class CaseSerializer(serializers.Serializer):
    id = serializers.CharField(source="ruling.id")
    level = serializers.CharField(source="ruling.level")
    passed = serializers.BooleanField(source="ruling.passed")
    cause = serializers.CharField(
        source="ruling.cause", help_text="behaviour, looks, verifier, absent or copied, if it failed."
    )
    ssim = serializers.FloatField(source="ruling.ssim", allow_null=True)
    recomputed = serializers.BooleanField(
        source="ruling.recomputed", help_text="`ssim` comes from the stored screenshots."
    )
    changed_pixels = serializers.IntegerField(source="ruling.changed_pixels", allow_null=True)
    flagged = serializers.BooleanField(source="ruling.flagged", help_text="It passes with visible differences.")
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
        (attempt, access), wanted = self.open_attempt(), parameters.read_case_filter(self.request.query_params)
        rows = list_case_rows(attempt.task, access, [(attempt, access)])
        return [row.marks[0] for row in rows if row.marks[0] and row.matches(wanted)]
