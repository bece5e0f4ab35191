"""A stored attempt as a result again, less whatever the reader may not see."""

from evaluation.evidence import Evidence, ImageFile, Result
from leaderboard.models import Artifact, Attempt
from leaderboard.selectors.network import read_capture
from leaderboard.selectors.replays import read_transcript
from leaderboard.selectors.visibility import Access
from leaderboard.storage.blobs import read_blob, read_document


def read_result(attempt: Attempt, access: Access) -> Result:
    artifacts = list(access.artifacts(attempt))
    stored = next(artifact for artifact in artifacts if artifact.kind == Artifact.Kind.EVIDENCE)
    evidence = access.screen_evidence(read_document(stored.sha256, Evidence))
    images = {
        artifact.name: ImageFile(read_blob(artifact.sha256), artifact.media_type)
        for artifact in artifacts
        if artifact.kind == Artifact.Kind.IMAGE
    }
    task, transcript = (
        attempt.task.to_library(attempt.submission.version.suite.family),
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
    )
