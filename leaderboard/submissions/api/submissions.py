"""The API for submitting results, and for reading submissions and their attempts."""

import django_filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, parsers, permissions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from leaderboard.models import Submission
from leaderboard.submissions.api.serializers import ResultsSerializer, SubmissionDetailSerializer, SubmissionSerializer
from leaderboard.submissions.selectors.submissions import with_scores
from leaderboard.submissions.services.actions import TEAM_ACTIONS
from leaderboard.submissions.services.uploads import submit_file
from leaderboard.visibility import identify, own_submissions, visible_submissions


def respond_with_submission(request: Request, submission: Submission, created: bool = False) -> Response:
    shown = SubmissionDetailSerializer(submission, context={"request": request})
    return Response(shown.data, status=201 if created else 200)


class WholeFileSerializer(ResultsSerializer):
    file = serializers.FileField(help_text="An archive of the results, or their one file.")
    verdicts = serializers.FileField(required=False, help_text="Verdicts on the results, as a table.")


class SubmissionFilter(django_filters.FilterSet):
    suite = django_filters.CharFilter("version__suite__slug")
    team = django_filters.CharFilter("team__slug")

    class Meta:
        model = Submission
        fields = ["agent", "state", "listing"]


class SubmissionList(generics.ListAPIView):
    """Public submissions and your team's own, newest first. Dry runs are not listed."""

    serializer_class = SubmissionSerializer
    filterset_class = SubmissionFilter
    parser_classes = [parsers.MultiPartParser]
    permission_classes = [permissions.IsAuthenticatedOrReadOnly]

    def get_queryset(self) -> QuerySet[Submission]:
        return with_scores(visible_submissions(identify(self.request)).filter(dry_run=False))

    @extend_schema(request=WholeFileSerializer, responses={201: SubmissionDetailSerializer})
    def post(self, request: Request) -> Response:
        """Submit in one request. For a large file use `/uploads/`, which can be resumed."""
        entry = WholeFileSerializer(data=request.data)
        sender, details = entry.read(request)
        file = entry.validated_data["file"]
        verdicts = entry.validated_data.get("verdicts")
        return respond_with_submission(request, *submit_file(sender, details, file.name, file.file, verdicts))


class SubmissionDetail(generics.RetrieveAPIView):
    """One submission: its progress, then all its figures and their breakdown by facet and trial."""

    serializer_class = SubmissionDetailSerializer

    def get_queryset(self) -> QuerySet[Submission]:
        return with_scores(visible_submissions(identify(self.request)))


class Act(APIView):
    permission_classes = [permissions.IsAuthenticated]

    @extend_schema(request=None, responses=SubmissionDetailSerializer)
    def post(self, request: Request, pk: int, action: str) -> Response:
        """Act on your team's submission. If its state does not allow that, the answer is 409."""
        submission = get_object_or_404(own_submissions(identify(request)), pk=pk)
        TEAM_ACTIONS[action].take(submission)
        return respond_with_submission(request, submission)
