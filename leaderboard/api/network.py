"""An attempt's requests."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers

from leaderboard import parameters
from leaderboard.api.attempts import AttemptView
from leaderboard.selectors import network


class RequestSerializer(serializers.Serializer):
    """Null means unknown, or that nothing was kept."""

    number = serializers.IntegerField(help_text="From 1.")
    step = serializers.IntegerField(allow_null=True, help_text="Whose action caused it. 0 opens the start page.")
    started_at = serializers.FloatField(allow_null=True, help_text="Seconds since 1970.")
    wait_ms = serializers.FloatField(allow_null=True)
    duration_ms = serializers.FloatField(allow_null=True)
    method = serializers.CharField()
    url = serializers.CharField()
    resource_type = serializers.CharField()
    headers = serializers.DictField(child=serializers.CharField())
    body = serializers.CharField(allow_null=True)
    status = serializers.IntegerField(allow_null=True)
    failure = serializers.CharField()
    response_headers = serializers.DictField(child=serializers.CharField())
    response_body = serializers.CharField(allow_null=True)
    size_bytes = serializers.IntegerField(allow_null=True)
    truncated = serializers.BooleanField()


@extend_schema(
    parameters=[
        OpenApiParameter("step", int),
        OpenApiParameter("type", str, enum=list(network.TYPES)),
        OpenApiParameter("status", str, enum=list(network.STATUSES)),
        OpenApiParameter("q", str, description="Text in the address or either body."),
    ]
)
class Requests(AttemptView, generics.ListAPIView):
    """The requests that the attempt's pages made, in order."""

    serializer_class = RequestSerializer

    def get_queryset(self) -> Any:
        capture = network.read_capture(*self.open_attempt())
        if capture is None:
            raise Http404("No network capture")
        found = network.select_requests(capture, parameters.read_request_filter(self.request.query_params))
        return [{"number": number, **vars(request)} for number, request in found]
