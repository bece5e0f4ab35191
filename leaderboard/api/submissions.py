"""Submissions and their attempts."""

from functools import partial
from typing import Any

import django_filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from leaderboard import parameters
from leaderboard.api.fields import CellSerializer, Link
from leaderboard.api.paging import respond_with_page
from leaderboard.models import Submission
from leaderboard.selectors.submissions import LENSES, link_cells, with_scores
from leaderboard.selectors.visibility import visible_submissions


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
            *("id", "suite", "version", "team", "agent", "model", "state", "listed"),
            *("score", "provisional", "provenance", "created_at", "published_at", "url"),
        ]


class SubmissionDetailSerializer(SubmissionSerializer):
    metrics = serializers.DictField(source="standing.summary", default=None, allow_null=True)
    breakdowns = serializers.DictField(source="standing.breakdowns", default=None, allow_null=True)
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta(SubmissionSerializer.Meta):
        fields = [
            *SubmissionSerializer.Meta.fields,
            *("input_price_usd", "output_price_usd", "metrics", "breakdowns", "warnings", "error"),
        ]


class SubmissionFilter(django_filters.FilterSet):
    suite = django_filters.CharFilter("version__suite__slug")
    team = django_filters.CharFilter("team__slug")

    class Meta:
        model = Submission
        fields = ["agent", "state"]


class _SubmissionView(generics.GenericAPIView):
    def get_queryset(self) -> QuerySet[Submission]:
        return with_scores(visible_submissions(self.request.user))


class SubmissionList(_SubmissionView, generics.ListAPIView):
    """Submissions, newest first."""

    serializer_class = SubmissionSerializer
    filterset_class = SubmissionFilter


class SubmissionDetail(_SubmissionView, generics.RetrieveAPIView):
    """One submission, with all its figures and their breakdown by facet and trial."""

    serializer_class = SubmissionDetailSerializer


@extend_schema(parameters=[OpenApiParameter("show", str, enum=list(LENSES))])
class AttemptList(generics.ListAPIView):
    """A scored submission's attempts in task order, missing ones included."""

    serializer_class = CellSerializer
    filter_backends = ()

    def list(self, request: Request, *args: Any, **route: Any) -> Response:
        submission = get_object_or_404(visible_submissions(request.user), pk=route["pk"])
        lens, standing = parameters.read_lens(request.query_params), submission.standing
        outcomes = [outcome for outcome in (standing.read_outcomes() if standing else []) if lens.matches(outcome)]
        return respond_with_page(self, outcomes, partial(link_cells, submission))
