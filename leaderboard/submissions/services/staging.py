"""Reads results into scratch space, where they are checked, redacted and compressed before they are stored."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from evaluation.core.disk import check_room
from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ImageFile, Result, Trajectory
from evaluation.core.forks import count_cores, map_in_forks
from evaluation.core.progress import Progress
from evaluation.core.traffic import Capture
from evaluation.kinds.payloads import explain_refusal, make_excerpt
from evaluation.pipeline.attempts import PreparedAttempt, describe_attempt, prepare_evidence
from evaluation.pipeline.reading import ResultsReader, TaskMatch
from leaderboard.models import Artifact, Attempt
from leaderboard.models.attempts import EXCERPT_LENGTH, OUTCOME_COLUMNS
from leaderboard.storage import blobs
from leaderboard.storage.folders import syncing_early
from leaderboard.storage.scratch import scratch_folder
from leaderboard.submissions.services.pricing import describe_usage

_ATTEMPTS = "attempts.jsonl"
_SAMPLE_SHARE = 0.05  # of the attempts, from whose size that of the rest is estimated
_LEAST_SAMPLE = 20
_MOST_PROCESSES = 4  # each holds one attempt in memory
_LEAST_SHARE = 50  # attempts, for which a process is worth starting


@dataclass(frozen=True)
class StagedAttempt:
    columns: dict[str, Any]  # of its Attempt
    artifacts: list[dict[str, Any]]  # the columns of each Artifact


@dataclass(frozen=True)
class Staged:
    """A folder of staged blobs, with a file that has a line for each attempt."""

    folder: Path

    def read(self, task_match: TaskMatch) -> Iterator[tuple[str, StagedAttempt]]:
        """Yield the task id and the staged attempt for each attempt that counts."""
        with (self.folder / _ATTEMPTS).open("rb") as lines:
            for path, columns, artifacts in map(from_json, lines):
                if path in task_match.task_ids:
                    yield task_match.task_ids[path], StagedAttempt(columns, artifacts)


def stage_results(results: ResultsReader, folder: Path, progress: Progress, *, may_fork: bool = False) -> Staged:
    """Stage every attempt. Raise `NoRoomError` as soon as it is clear that the disk cannot hold them all.

    With `may_fork`, other cores share the work. That is safe only while no other thread uses the database.
    """
    processes = min(count_cores(), _MOST_PROCESSES, len(results.paths) // _LEAST_SHARE)
    is_shared = may_fork and processes > 1 and results.can_be_shared
    outcomes = map_in_forks(partial(_read_and_stage, results, folder), results.paths, processes if is_shared else 1)
    staged, staged_bytes = StagedAttempt({}, []), 0

    def check_and_report(done: int, total: int) -> None:
        if done < total:
            is_sampled = done >= max(_LEAST_SAMPLE, _SAMPLE_SHARE * total)
            check_room(folder, staged_bytes * (total - done) // done if is_sampled else 0, "store these results")
        progress(done, total)

    def take_next(_path: str) -> Result:
        nonlocal staged
        if isinstance(outcome := next(outcomes), InputError):
            raise outcome
        result, staged = outcome
        return result

    with closing(outcomes), (folder / _ATTEMPTS).open("wb") as lines, syncing_early(folder) as note_written:
        for result in results.read(check_and_report, take_next):
            staged_bytes += sum(file["size_bytes"] for file in staged.artifacts)
            note_written(staged_bytes)
            lines.write(to_json([result.path, staged.columns, staged.artifacts]) + b"\n")
    return Staged(folder)


def _read_and_stage(results: ResultsReader, folder: Path, path: str) -> tuple[Result, StagedAttempt] | InputError:
    """Stage one attempt, and return its result without the bulk that is now on disk."""
    try:
        result = results.read_one(path)
        if refusal := explain_refusal(result.evidence):
            raise InputError(refusal, file=result.path)
        staged = _stage(folder, result.trial, prepare_evidence(result), result.files)
    except InputError as error:
        return error.with_traceback(None)
    evidence = result.evidence
    emptied = {"trajectory": evidence.trajectory and Trajectory(), "capture": evidence.capture and Capture()}
    return replace(result, evidence=evidence.model_copy(update=emptied), transcript=None, images={}, files={}), staged


def store_task_images(images: Mapping[str, ImageFile]) -> None:
    """Put tasks' images in the store. Tasks refer to them by hash, so they have no Artifact rows."""
    with scratch_folder() as folder:
        blobs.promote(folder, {blobs.stage(folder, image.content) for image in images.values()})


def store_evidence(
    trial: int, prepared: PreparedAttempt, delivered: Mapping[str, bytes] | None = None
) -> StagedAttempt:
    """Put one attempt's blobs in the store, and return the columns of the rows that the caller must add."""
    with scratch_folder() as folder:
        staged = _stage(folder, trial, prepared, delivered or {})
        blobs.promote(folder, {file["sha256"] for file in staged.artifacts})
    return staged


def store_document(document: BaseModel) -> dict[str, Any]:
    """Put a scorer's document in the store, and return the columns of the Artifact that the caller must add."""
    content = blobs.pack(document)
    with scratch_folder() as folder:
        blobs.promote(folder, [sha256 := blobs.stage(folder, content)])
    return {"media_type": blobs.DOCUMENT_TYPE, "sha256": sha256, "size_bytes": len(content)}


def _stage(folder: Path, trial: int, prepared: PreparedAttempt, delivered: Mapping[str, bytes]) -> StagedAttempt:
    evidence = prepared.evidence
    documents = {Artifact.Kind.EVIDENCE: _without_capture(evidence), Artifact.Kind.NETWORK: evidence.capture}
    files = [
        (kind, kind.value, blobs.DOCUMENT_TYPE, blobs.pack(document))
        for kind, document in (*documents.items(), (Artifact.Kind.TRANSCRIPT, prepared.redact_transcript()))
        if document
    ]
    pictures = ((Artifact.Kind.IMAGE, name, image.media_type, image.content) for name, image in prepared.images.items())
    files += [
        (Artifact.Kind.FILE, sha256, "application/octet-stream", content) for sha256, content in delivered.items()
    ]
    artifacts = [
        {
            "kind": kind,
            "name": name,
            "media_type": media_type,
            "sha256": blobs.stage(folder, content),
            "size_bytes": len(content),
        }
        for kind, name, media_type, content in chain(files, pictures)
    ]
    return StagedAttempt(_list_columns(trial, evidence), artifacts)


def _without_capture(evidence: Evidence) -> Evidence:
    """Return the evidence without its network capture. Each step keeps its count of requests, for the replay."""
    trajectory = evidence.trajectory
    if evidence.capture and trajectory:
        counts = Counter(request.step for request in evidence.capture.requests)
        steps = [step.model_copy(update={"request_count": counts[n]}) for n, step in enumerate(trajectory.steps, 1)]
        trajectory = trajectory.model_copy(update={"steps": steps})
    return evidence.model_copy(update={"capture": None, "trajectory": trajectory})


def _list_columns(trial: int, evidence: Evidence) -> dict[str, Any]:
    outcome = describe_attempt("", trial, evidence)
    last_line_of_crash = (evidence.crash or "").strip().rpartition("\n")[2]
    return {
        "trial": trial,
        **{column: getattr(outcome, field) for field, column in OUTCOME_COLUMNS.items()},
        "state": Attempt.State.FINISHED if evidence.crash is None else Attempt.State.CRASHED,
        "stop_reason": _excerpt(last_line_of_crash),
        "ending": outcome.ending or "",
        "request_count": len(evidence.capture.requests) if evidence.capture else None,
        "answer_excerpt": _excerpt(make_excerpt(evidence)),
        "screenshot_count": len(evidence.trajectory.screenshots) if evidence.trajectory else 0,
        "cost_is_reported": evidence.cost_usd is not None,
        "usage": describe_usage(evidence),
    }


def _excerpt(text: str) -> str:
    text = " ".join(text[: 4 * EXCERPT_LENGTH].split())
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1] + "…"
