"""Serves what a call returned as downloads. A browser is never asked to show any of it."""

import hashlib
import io
from functools import partial

from django.http import Http404, HttpRequest, HttpResponseBase

from evaluation.core.errors import printable
from evaluation.kinds.fetch import FETCH_KIND, Call
from leaderboard.attempts.selectors.replays import find_file, read_evidence
from leaderboard.attempts.views.attempts import open_attempt
from leaderboard.models import Artifact, Attempt
from leaderboard.storage.blobs import open_blob
from leaderboard.visibility import Access
from leaderboard.web.files import serve_file
from leaderboard.web.pages import page_view


def _find_call(attempt: Attempt, access: Access, name: str) -> Call:
    retrieval = FETCH_KIND.read(read_evidence(attempt, access)) if access.transcripts else None
    call = dict(retrieval.name_calls()).get(name) if retrieval else None
    if call is None:
        raise Http404("No such call")
    return call


@page_view
def response(request: HttpRequest, pk: int, name: str) -> HttpResponseBase:
    content = _find_call(*open_attempt(request, pk), name).text.encode()
    saved_as = f"attempt-{pk}-call-{name}.txt"
    tag = hashlib.sha256(content).hexdigest()
    return serve_file(request, tag, partial(io.BytesIO, content), "text/plain; charset=utf-8", saved_as)


@page_view
def file(request: HttpRequest, pk: int, name: str, sha256: str) -> HttpResponseBase:
    attempt, access = open_attempt(request, pk)
    found = next((file for file in _find_call(attempt, access, name).files if file.sha256 == sha256), None)
    if found is None or find_file(attempt, access, Artifact.Kind.FILE, sha256) is None:
        raise Http404("No such file")
    saved_as = printable(found.name) or "file"
    return serve_file(request, sha256, partial(open_blob, sha256), "application/octet-stream", saved_as)
