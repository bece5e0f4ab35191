"""The API for listing and searching attempts, in a submission, a suite or the site."""

from typing import Any

from django.core.validators import slug_re
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evaluation.core.errors import InputError
from evaluation.core.verdicts import COUNTED_STATUSES
from evaluation.stats.failures import CAUSES
from leaderboard.search.selectors.hits import MAX_MATCHES, BroadSearch, SubmissionSearch, find_scope
from leaderboard.search.services import index_on_demand
from leaderboard.submissions.selectors.submissions import ATTEMPT_FILTERS
from leaderboard.suites.selectors.versions import current_versions
from leaderboard.visibility import identify, visible_submissions
from leaderboard.web import parameters
from leaderboard.web.api import FACET_PARAMETERS, VERSION_PARAMETER, CellSerializer, Paging, Pair, respond_with_page

_QUERY_PARAMETERS = [
    OpenApiParameter("q", str, description='Words that an attempt must all have, or a "quoted phrase".'),
    OpenApiParameter("show", str, enum=list(ATTEMPT_FILTERS)),
    OpenApiParameter("status", str, enum=[status.value for status in COUNTED_STATUSES]),
    OpenApiParameter("cause", str, enum=list(CAUSES), description="Only the attempts that failed for this cause."),
    OpenApiParameter("error", str, description="Only one group of crashes, as the submission's page links to it."),
    OpenApiParameter("tag", str, description="Only the attempts with this tag."),
    OpenApiParameter("finding", str, description="Only the attempts in which this scanner or question found it."),
    *FACET_PARAMETERS,
]


class SnippetSerializer(serializers.Serializer):
    field = serializers.CharField(source="label", help_text="Such as Answer, Thought, Action, URL, Error or Verdict.")
    step = serializers.IntegerField(allow_null=True, help_text="From 1.")
    text = serializers.CharField()
    marks = serializers.ListField(
        child=Pair(serializers.IntegerField()), help_text="The start and end of each match, in Unicode code points."
    )


class HitSerializer(CellSerializer):
    """An attempt's outcome, with the places where it matches. A missing attempt has no id."""

    submission = serializers.IntegerField(source="submission.pk")
    suite = serializers.SlugField(source="submission.version.suite.slug")
    agent = serializers.CharField(source="submission.agent")
    cause = serializers.CharField(allow_null=True, help_text="Why it did not pass, as `?cause=` names it.")
    step = serializers.IntegerField(allow_null=True, help_text="The step to open at, for `q`, `tag` or `finding`.")
    steps = serializers.ListField(child=serializers.IntegerField(), help_text="Those whose text matches `q`.")
    snippets = SnippetSerializer(many=True)


class HitPaging(Paging):
    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"] |= {
            "unindexed": {"type": "integer", "description": "Submissions whose text could not all be searched yet."},
            "cut_short": {"type": "boolean", "description": f"Only {MAX_MATCHES:,} attempts were examined."},
        }
        return page


class _HitList(generics.ListAPIView):
    serializer_class = HitSerializer
    pagination_class = HitPaging
    filter_backends = ()

    def respond(self, found: SubmissionSearch | BroadSearch) -> Response:
        unindexed = index_on_demand(found.scope.submissions) if found.query.terms else 0
        response = respond_with_page(self, found.matches, found.load)
        response.data |= {"unindexed": unindexed, "cut_short": isinstance(found, BroadSearch) and found.is_cut_short}
        return response


# Clients that were generated from an earlier schema know this list's items as `Cell`.
@extend_schema(parameters=_QUERY_PARAMETERS, responses=CellSerializer)
class AttemptList(_HitList):
    """A scored submission's attempts in task order, missing ones included. The filters combine.

    Each also has the fields of a `Hit`, as `/search/` gives it.
    """

    def list(self, request: Request, *args: Any, **route: Any) -> Response:
        reader = identify(request)
        submission = get_object_or_404(visible_submissions(reader), pk=route["pk"])
        query = parameters.read_attempt_query(submission.version.suite.family, request.query_params)
        return self.respond(SubmissionSearch.of(reader, submission, query))


@extend_schema(parameters=[*_QUERY_PARAMETERS, OpenApiParameter("suite", str), VERSION_PARAMETER])
class Search(_HitList):
    """The attempts of one suite, or of every suite's current version, newest first. The filters combine."""

    def list(self, request: Request, *args: Any, **route: Any) -> Response:
        slug = request.query_params.get("suite", "")
        if slug and not slug_re.match(slug):
            raise InputError("should be a suite's slug", field="suite")
        version = parameters.read_version(slug, request.query_params) if slug else None
        query = parameters.read_attempt_query(version.suite.family if version else None, request.query_params)
        scope = find_scope(identify(request), [version] if version else current_versions())
        return self.respond(BroadSearch(scope, query))
