"""Writes what a visitor can search as scripts, one for each submission, which static/js/copy-search.js loads."""

import json
from collections import defaultdict
from collections.abc import Callable

from django.http import QueryDict

from leaderboard.models import Submission
from leaderboard.search.selectors.hits import SubmissionSearch
from leaderboard.search.services import index_now
from leaderboard.templatetags.figures import status_word
from leaderboard.visibility import Requester
from leaderboard.web.parameters import read_attempt_query


def write_index(submission: Submission, locate: Callable[[str], str]) -> bytes:
    """Return a script, and not JSON, because a page that is opened from a folder may not fetch."""
    index_now(submission)
    search = SubmissionSearch.of(Requester(), submission, read_attempt_query(None, QueryDict()))
    texts: dict[int | None, list[object]] = defaultdict(list)
    passages = search.scope.visible_passages.filter(attempt__submission=submission).order_by("pk")
    for pk, stored in passages.values_list("attempt", "texts").iterator():
        texts[pk] += json.loads(stored)
    attempts = [
        {
            "url": locate(hit.url),
            "title": hit.task.title[:140],
            "name": f"{hit.task.key}, trial {hit.outcome.trial}",
            "status": hit.outcome.status,
            "word": status_word(hit.outcome.status),
            "cause": hit.cause,
            "texts": texts[hit.attempt_id],
        }
        for hit in search.load(search.outcomes)
        if hit.url
    ]
    return f"webbenchIndex({submission.pk},{json.dumps(attempts, ensure_ascii=False, separators=(',', ':'))});".encode()
