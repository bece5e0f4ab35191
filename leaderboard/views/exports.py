"""Attempts as CSV or JSON Lines, and a submission's bundle. All are streamed."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from evaluation.bundles.archives import write_archive
from evaluation.curation.exports import MEDIA_TYPES
from evaluation.files.spreadsheets import guard_cell
from leaderboard import parameters
from leaderboard.models import Standing, SuiteVersion
from leaderboard.selectors.bundles import list_bundle_files
from leaderboard.selectors.exports import ATTEMPT_COLUMNS, list_attempt_rows
from leaderboard.selectors.rankings import find_ranking
from leaderboard.selectors.visibility import Reader, find_submission_access, identify
from leaderboard.tokens import TeamTokenAuthentication
from leaderboard.views.pages import page_view


def _identify(request: HttpRequest) -> Reader:
    """Scripts download these too, so a token counts as it does in the API."""
    if "Authorization" not in request.headers:
        return identify(request)
    try:
        return identify(Request(request, authenticators=[TeamTokenAuthentication()]))
    except AuthenticationFailed:
        raise PermissionDenied("That token is not known.") from None


def _attach(chunks: Iterable[bytes], name: str, media_type: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, name)
    return StreamingHttpResponse(chunks, content_type=media_type, headers={"Content-Disposition": disposition})


def _name_file(standing: Standing) -> str:
    submission = standing.submission
    return f"{submission.version.suite.slug}-v{submission.version.number}-{slugify(submission.agent)}-{submission.pk}"


def _write_csv(version: SuiteVersion, batches: Iterable[list[dict[str, Any]]]) -> Iterator[bytes]:
    facets = [facet.key for facet in version.suite.family.facets]
    rows = ([[*map(row.get, ATTEMPT_COLUMNS), *map(row["facets"].get, facets)] for row in rows] for rows in batches)
    headings: list[list[Any]] = [[*ATTEMPT_COLUMNS, *facets]]
    for lines in chain([headings], rows):
        csv.writer(text := io.StringIO()).writerows(map(guard_cell, line) for line in lines)
        yield text.getvalue().encode()


def _attach_attempts(
    request: HttpRequest, reader: Reader, version: SuiteVersion, standings: Iterable[Standing], name: str
) -> StreamingHttpResponse:
    site, file_format = request.build_absolute_uri("/")[:-1], name.rpartition(".")[2]
    batches = (list_attempt_rows(each, find_submission_access(reader, each.submission), site) for each in standings)
    lines = ("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode() for rows in batches)
    chunks = _write_csv(version, batches) if file_format == "csv" else lines
    return _attach(chunks, name, f"{MEDIA_TYPES[file_format]}; charset=utf-8")


@page_view
def submission_attempts(request: HttpRequest, pk: int, file_format: str) -> StreamingHttpResponse:
    reader = _identify(request)
    standing = parameters.require_standing(reader, pk)
    name = f"{_name_file(standing)}.{file_format}"
    return _attach_attempts(request, reader, standing.submission.version, [standing], name)


@page_view
def board_attempts(request: HttpRequest, slug: str, file_format: str) -> StreamingHttpResponse:
    version = parameters.read_version(slug, request.GET)
    found = Standing.objects.select_related("submission__version__suite", "submission__team", "scorer")
    places = find_ranking(version).places.values()
    standings = (each for place in places for each in found.filter(pk=place.standing_id, submission__listed=True))
    name = f"{slug}-v{version.number}-attempts.{file_format}"
    return _attach_attempts(request, identify(request), version, standings, name)


@page_view
def bundle(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    reader = _identify(request)
    standing = parameters.require_standing(reader, pk)
    files = list_bundle_files(standing, find_submission_access(reader, standing.submission))
    return _attach(write_archive(files), f"{_name_file(standing)}.bundle.zip", "application/zip")
