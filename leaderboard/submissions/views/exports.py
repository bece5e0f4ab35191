"""Attempts as CSV or JSON Lines, and a submission's bundle."""

from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.utils.text import slugify
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from leaderboard.accounts.authentication import TeamTokenAuthentication
from leaderboard.models import Standing, SuiteVersion
from leaderboard.submissions.selectors.downloads import list_board_standings, plan_attempt_table, plan_bundle
from leaderboard.visibility import Requester, find_submission_access, identify
from leaderboard.web import parameters
from leaderboard.web.files import attach_download
from leaderboard.web.pages import page_view


def _identify(request: HttpRequest) -> Requester:
    """Scripts download these too, so a token counts as it does in the API."""
    if "Authorization" not in request.headers:
        return identify(request)
    try:
        return identify(Request(request, authenticators=[TeamTokenAuthentication()]))
    except AuthenticationFailed:
        raise PermissionDenied("That token is not known.") from None


def _name_file(standing: Standing) -> str:
    submission = standing.submission
    return f"{submission.version.suite.slug}-v{submission.version.number}-{slugify(submission.agent)}-{submission.pk}"


def _attach_attempts(
    request: HttpRequest, reader: Requester, version: SuiteVersion, standings: Sequence[Standing], name: str
) -> HttpResponseBase:
    site, file_format = request.build_absolute_uri("/")[:-1], name.rpartition(".")[2]
    return attach_download(request, plan_attempt_table(reader, version, standings, site, file_format), name)


@page_view
def submission_attempts(request: HttpRequest, pk: int, file_format: str) -> HttpResponseBase:
    reader = _identify(request)
    standing = parameters.require_standing(reader, pk)
    name = f"{_name_file(standing)}.{file_format}"
    return _attach_attempts(request, reader, standing.submission.version, [standing], name)


@page_view
def board_attempts(request: HttpRequest, slug: str, file_format: str) -> HttpResponseBase:
    version = parameters.read_version(slug, request.GET)
    name = f"{slug}-v{version.number}-attempts.{file_format}"
    return _attach_attempts(request, identify(request), version, list_board_standings(version), name)


@page_view
def bundle(request: HttpRequest, pk: int) -> HttpResponseBase:
    reader = _identify(request)
    standing = parameters.require_standing(reader, pk)
    download = plan_bundle(standing, find_submission_access(reader, standing.submission))
    return attach_download(request, download, f"{_name_file(standing)}.bundle.zip")
