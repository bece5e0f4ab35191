"""Loads a stored attempt as a scorer's input."""

from evaluation.core.evidence import Evidence, ImageFile
from evaluation.core.traffic import Capture
from evaluation.scoring.base import Scorer
from evaluation.scoring.judges.methods import ScoringInput
from evaluation.scoring.judges.records import JudgeSettings
from leaderboard.models import Artifact, Attempt, ScorerRevision
from leaderboard.storage.blobs import read_blob, read_document


def read_input(attempt: Attempt, scorer: Scorer, revision: ScorerRevision) -> ScoringInput:
    """Return a scorer's input for an attempt. It makes no query later, so it can be used from any thread."""
    artifacts = {(artifact.kind, artifact.name): artifact for artifact in attempt.artifacts.all()}
    evidence = read_document(artifacts[Artifact.Kind.EVIDENCE, "evidence"].sha256, Evidence)
    if scorer.reads_capture and (network := artifacts.get((Artifact.Kind.NETWORK, "network"))):
        evidence = evidence.model_copy(update={"capture": read_document(network.sha256, Capture)})

    def read_image(name: str) -> ImageFile:
        image = artifacts[Artifact.Kind.IMAGE, name]
        return ImageFile(read_blob(image.sha256), image.media_type)

    return ScoringInput(
        attempt.task.to_library(), evidence, read_image, JudgeSettings.model_validate(revision.settings)
    )
