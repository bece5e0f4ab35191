"""Reading results into scratch space: checked, redacted and compressed, but not yet stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evaluation.evidence import Evidence, Result
from evaluation.redaction import redact
from evaluation.results import Inventory, Progress
from leaderboard.models import Artifact, Attempt
from leaderboard.models.attempts import EXCERPT_LENGTH
from leaderboard.storage import blobs


@dataclass(frozen=True)
class StagedAttempt:
    columns: dict[str, Any]  # of its Attempt
    artifacts: list[dict[str, Any]]  # the columns of each Artifact


@dataclass(frozen=True)
class Staged:
    folder: Path
    attempts: dict[str, StagedAttempt]  # by the result's path


def stage_results(inventory: Inventory, folder: Path, progress: Progress) -> Staged:
    return Staged(folder, {result.path: _stage(result, folder) for result in inventory.read(progress)})


def _stage(result: Result, folder: Path) -> StagedAttempt:
    evidence = redact(result.evidence)
    files = [(Artifact.Kind.EVIDENCE, "evidence", blobs.DOCUMENT_TYPE, blobs.pack(evidence))]
    if result.transcript:
        transcript = blobs.pack(redact(result.transcript))
        files.append((Artifact.Kind.TRANSCRIPT, "transcript", blobs.DOCUMENT_TYPE, transcript))
    files += [(Artifact.Kind.IMAGE, name, image.media_type, image.content) for name, image in result.images.items()]
    artifacts = [
        {
            "kind": kind,
            "name": name,
            "media_type": media_type,
            "sha256": blobs.stage(folder, content),
            "size_bytes": len(content),
        }
        for kind, name, media_type, content in files
    ]
    return StagedAttempt({"trial": result.trial, **_describe(evidence)}, artifacts)


def _describe(evidence: Evidence) -> dict[str, Any]:
    last_line_of_crash = (evidence.crash or "").strip().rpartition("\n")[2]
    return {
        "state": Attempt.State.FINISHED if evidence.crash is None else Attempt.State.CRASHED,
        "stop_reason": _excerpt(last_line_of_crash),
        "answer_excerpt": _excerpt(evidence.answer),
        "claimed_success": evidence.claimed_success,
        "step_count": evidence.step_count,
        "screenshot_count": len(evidence.trajectory.screenshots) if evidence.trajectory else 0,
        "duration_s": evidence.duration_s,
        "input_tokens": evidence.input_tokens,
        "output_tokens": evidence.output_tokens,
    }


def _excerpt(text: str) -> str:
    text = " ".join(text[: 4 * EXCERPT_LENGTH].split())
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1] + "…"
