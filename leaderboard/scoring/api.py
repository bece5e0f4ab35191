"""The API for reading how far each scorer agrees with people, and what a judge saw."""

from typing import Any

from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard.attempts.api import AttemptView
from leaderboard.reviews.selectors import list_used_scorers, read_scorecard
from leaderboard.scoring.selectors.judgements import read_judgement
from leaderboard.web.api import Link


class AgreementSerializer(serializers.Serializer):
    labels = serializers.IntegerField()
    true_passes = serializers.IntegerField()
    false_passes = serializers.IntegerField()
    false_failures = serializers.IntegerField()
    true_failures = serializers.IntegerField()
    agreement = serializers.FloatField(allow_null=True)
    kappa = serializers.FloatField(allow_null=True)
    precision = serializers.FloatField(allow_null=True)
    recall = serializers.FloatField(allow_null=True)


class AuditSerializer(serializers.Serializer):
    agent = serializers.CharField(source="submission.agent")
    url = Link(source="submission.get_absolute_url")
    whole = serializers.BooleanField(help_text="Every judged attempt is labelled; else these are a random sample.")
    figures = AgreementSerializer(source="agreement")


class ScorecardSerializer(serializers.Serializer):
    name = serializers.CharField(source="scorer")
    url = Link(source="scorer.get_absolute_url")
    settings = serializers.DictField(source="scorer.settings")
    overall = AgreementSerializer()
    agents = AuditSerializer(source="audits", many=True)


class JudgeList(generics.ListAPIView):
    """Each scorer revision in use, against human labels."""

    serializer_class = ScorecardSerializer
    filter_backends = ()

    def get_queryset(self) -> Any:
        return [read_scorecard(scorer) for scorer in list_used_scorers()]


class Judgement(AttemptView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """Each call to the judge, with its exact input, reply, model and cost, and the requests that were kept."""
        found = read_judgement(*self.open_attempt())
        if found is None:
            raise Http404("No judgement")
        return Response(found[1].model_dump(mode="json"))
