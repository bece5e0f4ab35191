"""Stored attempts as a result again or as rows of a table, less whatever the reader may not see."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from evaluation.core.evidence import ImageFile, Result
from evaluation.core.limits import MAX_ATTEMPT_IMAGE_BYTES
from evaluation.stats.failures import find_cause
from evaluation.stats.outcomes import Outcome, task_weights
from leaderboard.attempts.selectors.attempts import Cell
from leaderboard.attempts.selectors.network import read_capture
from leaderboard.attempts.selectors.replays import read_evidence, read_transcript
from leaderboard.models import Artifact, Attempt, Standing
from leaderboard.storage.blobs import read_blob
from leaderboard.suites.selectors.versions import read_facets
from leaderboard.visibility import Access

ATTEMPT_COLUMNS = (
    *("suite", "version", "scorer", "submission", "team", "agent", "task_id", "trial", "status", "score", "weight"),
    *("cause", "asked", "claimed_success", "overridden", "ending", "blocked", "steps", "duration_s"),
    *("input_tokens", "output_tokens", "cost_usd", "url"),
)


def list_attempt_rows(standing: Standing, access: Access, site: str) -> list[dict[str, Any]]:
    """One for each task and trial, missing ones included. The mean of `score` by `weight` is the entry's score."""
    submission, version = standing.submission, standing.submission.version
    family, facets, outcomes = (
        version.suite.family,
        read_facets(version),
        [*map(access.hide_outcome, standing.read_outcomes())],
    )
    weights = dict(zip(facets, task_weights(outcomes), strict=True))
    asked = {(outcome.task_id, outcome.trial) for outcome in submission.drop_unasked(outcomes)}
    ids = {(key, trial): pk for key, trial, pk in submission.attempts.values_list("task__key", "trial", "pk")}
    shared = {
        "suite": version.suite.slug,
        "version": version.number,
        "family": family.name,
        "scorer": standing.scorer.name,
        "submission": submission.pk,
        "team": submission.team.name,
        "agent": submission.agent,
    }

    def describe(outcome: Outcome) -> dict[str, Any]:
        place, cause = (outcome.task_id, outcome.trial), find_cause(outcome, family.metrics.assumed_step_limit)
        path = Cell(outcome, ids.get(place)).url
        own = {"weight": weights[outcome.task_id], "cause": cause and cause.key, "asked": place in asked}
        return shared | outcome._asdict() | own | {"facets": facets[outcome.task_id], "url": path and site + path}

    return [*map(describe, outcomes)]


def list_attempt_files(attempt: Attempt, access: Access) -> Iterator[tuple[str, bytes]]:
    """As its family reads them back."""
    return attempt.submission.version.suite.family.write_attempt(read_result(attempt, access))


def read_result(attempt: Attempt, access: Access) -> Result:
    evidence = read_evidence(attempt, access)
    artifacts = access.list_files(attempt, evidence)
    pictures = [artifact for artifact in artifacts if artifact.kind == Artifact.Kind.IMAGE]
    totals = accumulate(
        artifact.size_bytes for artifact in pictures
    )  # only an attempt made of cases can pass the limit
    images = {
        artifact.name: ImageFile(read_blob(artifact.sha256), artifact.media_type)
        for artifact, total in zip(pictures, totals, strict=True)
        if total <= MAX_ATTEMPT_IMAGE_BYTES
    }
    task, transcript = (
        attempt.task.to_library(),
        read_transcript(attempt, access),
    )
    return Result(
        task=task if access.references else task.without_reference(),
        trial=attempt.trial,
        path="",
        digest="",
        evidence=evidence.model_copy(update={"capture": read_capture(attempt, access)}),
        transcript=transcript if transcript.calls or transcript.logs else None,
        images=images,
        files={each.sha256: read_blob(each.sha256) for each in artifacts if each.kind == Artifact.Kind.FILE},
        withheld=access.withheld,
    )
