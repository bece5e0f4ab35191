"""Indexes a submission after it is scored, or when a search first needs it. Later verdicts are indexed at once."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from evaluation.core.evidence import Evidence
from leaderboard.attempts.selectors.replays import may_see_reason
from leaderboard.database.locks import lock_suite
from leaderboard.database.rows import insert_together
from leaderboard.errors import DamagedBlobError, OutageError
from leaderboard.models import Artifact, Attempt, IndexedSubmission, Passage, Submission, Task, Verdict
from leaderboard.models.search import TASK
from leaderboard.search.passages import PassageColumns, find_readers, split_evidence, split_task, split_verdict
from leaderboard.storage.blobs import read_document

if TYPE_CHECKING:
    from leaderboard.jobs.services.claims import Claim

ON_DEMAND_S = 2.0  # how long a search may spend on indexing
_BATCH_SIZE = 50
_COLUMNS = ("attempt_id", "verdict_id", "scope", *PassageColumns._fields)


def _index_attempts(attempts: Sequence[Attempt], evidence_passages: Iterable[Iterable[PassageColumns]]) -> None:
    """Store the passages of these attempts' tasks and evidence. A task's passage records that both are indexed."""
    tasks = Task.objects.filter(pk__in={each.task_id for each in attempts}).only("key", "instruction", "start_url")
    task_passages = {task.pk: split_task(task) for task in tasks}
    rows = [
        (attempt.pk, None, attempt.submission_id, *passage)
        for attempt, passages in zip(attempts, evidence_passages, strict=True)
        for passage in (*task_passages[attempt.task_id], *passages)
    ]
    insert_together(Passage, _COLUMNS, rows)


def index_verdicts(verdicts: Iterable[Verdict]) -> None:
    """Store the passages of these saved verdicts, whose attempts should be loaded."""
    rows = [
        (verdict.attempt_id, verdict.pk, verdict.attempt.submission_id, *passage)
        for verdict in verdicts
        for passage in split_verdict(
            verdict.reason,
            verdict.caveat,
            _find_verdict_readers(bool(verdict.judgement_id), bool(verdict.attempt.request_count)),
        )
    ]
    insert_together(Passage, _COLUMNS, rows)


@cache
def _find_verdict_readers(is_judged: bool, has_requests: bool) -> int:
    verdict, attempt = Verdict(judgement_id=1 if is_judged else None), Attempt(request_count=int(has_requests))
    return find_readers(partial(may_see_reason, verdict, attempt))


def _list_unindexed_attempts(submission: Submission) -> QuerySet[Attempt]:
    return submission.attempts.filter(~Exists(Passage.objects.filter(attempt=OuterRef("pk"), source=TASK)))


def _list_unindexed_verdicts(submission: Submission) -> QuerySet[Verdict]:
    indexed = Passage.objects.filter(verdict=OuterRef("pk"))
    return Verdict.objects.filter(~Exists(indexed), attempt__submission=submission)


def mark_unindexed(submission: Submission) -> None:
    """Have the next search index what the submission lacks. Call in the transaction that adds attempts or verdicts."""
    IndexedSubmission.objects.filter(submission=submission).delete()


def record_coverage(submission: Submission) -> None:
    """Record whether a search would find all of a submission. Call under the suite's lock."""
    if _list_unindexed_attempts(submission).exists() or _list_unindexed_verdicts(submission).exists():
        mark_unindexed(submission)
    elif Submission.objects.filter(pk=submission.pk).exists():
        IndexedSubmission.objects.bulk_create([IndexedSubmission(submission_id=submission.pk)], ignore_conflicts=True)


def backfill_submission(claim: "Claim") -> None:
    for _ in _index_lacking(claim.submission, claim.batch):
        pass


def index_now(submission: Submission) -> None:
    """Index all that a submission lacks, however long it takes, and whether or not a worker has begun."""
    if not IndexedSubmission.objects.filter(submission=submission).exists():
        for _ in _index_lacking(submission, partial(_lock, submission)):
            pass


def index_on_demand(submissions: QuerySet[Submission]) -> int:
    """Index what these submissions lack, newest first, for a limited time. Return how many still lack something."""
    lacking = submissions.filter(indexed=None)
    if not (waiting := list(lacking.order_by("-pk")[:_BATCH_SIZE])):
        return 0
    deadline = time.monotonic() + ON_DEMAND_S
    for submission in waiting:
        if time.monotonic() >= deadline:
            break
        with suppress(DamagedBlobError, OutageError):
            for _ in _index_lacking(submission, partial(_lock, submission)):
                if time.monotonic() >= deadline:
                    break
    return lacking.count()


@contextmanager
def _lock(submission: Submission) -> Iterator[None]:
    with transaction.atomic():
        lock_suite(submission.version.suite_id)
        yield


def _index_lacking(submission: Submission, batch: Callable[[], AbstractContextManager[None]]) -> Iterator[None]:
    """Index what a submission lacks, and yield after each batch. Damaged evidence raises once the rest is done."""
    damage = None
    attempts = _list_unindexed_attempts(submission)
    for pks in _list_batches(attempts):
        found = {}
        blobs = Artifact.objects.filter(attempt__in=pks, kind=Artifact.Kind.EVIDENCE).values_list("attempt", "sha256")
        for pk, sha256 in blobs:
            try:
                found[pk] = split_evidence(
                    submission.version.suite.family.correct_evidence(read_document(sha256, Evidence))
                )
            except DamagedBlobError as error:
                damage = error
        with batch():  # another process may have indexed or deleted some meanwhile
            left = list(attempts.filter(pk__in=found))
            _index_attempts(left, (found[attempt.pk] for attempt in left))
        yield
    verdicts = _list_unindexed_verdicts(submission)
    for pks in _list_batches(verdicts):
        with batch():
            index_verdicts(verdicts.filter(pk__in=pks).select_related("attempt"))
        yield
    with batch():
        record_coverage(submission)
    if damage:
        raise damage


def _list_batches(rows: QuerySet[Attempt] | QuerySet[Verdict]) -> list[list[int]]:
    pks = list(rows.order_by("pk").values_list("pk", flat=True))
    return [pks[start : start + _BATCH_SIZE] for start in range(0, len(pks), _BATCH_SIZE)]
