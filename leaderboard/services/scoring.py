"""Scoring stored evidence. A job that is cut off goes on from its last batch."""

from django.db.models import Exists, OuterRef

from evaluation.evidence import Evidence
from evaluation.verdicts import Status
from leaderboard.models import Artifact, Submission, Verdict
from leaderboard.services.leases import Lease
from leaderboard.services.standings import rebuild_standing
from leaderboard.storage.blobs import read_document

_BATCH_SIZE = 200


def score_submission(lease: Lease) -> None:
    """The score job."""
    submission = lease.job.submission
    family, revision = submission.version.suite.family, submission.version.scorer
    scorer = family.find_scorer(revision.name)
    scored = Verdict.objects.filter(attempt=OuterRef("attempt"), scorer=revision).exclude(status=Status.UNSCORED)
    evidence = Artifact.objects.filter(attempt__submission=submission, kind=Artifact.Kind.EVIDENCE)
    waiting = list(evidence.filter(~Exists(scored)).order_by("pk").values_list("pk", flat=True))

    for start in range(0, len(waiting), _BATCH_SIZE):
        lease.report(start, len(waiting))
        verdicts = []
        for artifact in Artifact.objects.filter(pk__in=waiting[start : start + _BATCH_SIZE]).select_related(
            "attempt__task"
        ):
            task = artifact.attempt.task.to_library(family)
            verdict = scorer.score(task, read_document(artifact.sha256, Evidence))
            verdicts.append(Verdict(attempt=artifact.attempt, scorer=revision, **verdict.model_dump()))
        with lease.holding():
            Verdict.objects.bulk_create(verdicts)
    lease.report(len(waiting), len(waiting))

    with lease.finishing():
        submission.state = Submission.State.DONE
        submission.save(update_fields=["state"])
        rebuild_standing(submission, revision)
