"""Scoring stored evidence. A job that is cut off goes on from its last batch."""

from django.db.models import Exists, OuterRef

from evaluation.evidence import Evidence
from evaluation.traffic import Capture
from evaluation.verdicts import Status
from leaderboard.models import Artifact, Job, Run, Submission, Verdict
from leaderboard.services.ingest import add_attempt
from leaderboard.services.leases import Lease
from leaderboard.services.staging import store_evidence
from leaderboard.services.standings import rebuild_standing
from leaderboard.storage.blobs import read_document

_BATCH_SIZE = 200


def score_submission(lease: Lease) -> None:
    """The score job."""
    submission = lease.job.submission
    family, revision = submission.version.suite.family, submission.version.scorer
    scorer = family.find_scorer(revision.name)
    had_outages = _note_outages(lease)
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
            verdict = scorer.score(task, _read_evidence(artifact, with_capture=scorer.reads_capture))
            verdicts.append(Verdict(attempt=artifact.attempt, scorer=revision, **verdict.model_dump()))
        with lease.holding():
            Verdict.objects.bulk_create(verdicts)
    lease.report(len(waiting), len(waiting))

    with lease.finishing():
        submission.state = Submission.State.DONE
        submission.save(update_fields=["state"])
        rebuild_standing(submission, revision)
        if not had_outages:
            Run.objects.filter(submission=submission).update(sealed="")


def _note_outages(lease: Lease) -> bool:
    """An attempt that we could not run is unscored. Left out, it would count as missing, and score 0."""
    failed = lease.job.submission.jobs.filter(kind=Job.Kind.RUN, state=Job.State.FAILED)
    for job in failed:
        staged = store_evidence(job.trial or 0, Evidence(outage=job.error))
        with lease.holding():
            add_attempt(job, staged)
    return bool(failed)


def _read_evidence(artifact: Artifact, *, with_capture: bool) -> Evidence:
    evidence = read_document(artifact.sha256, Evidence)
    network = artifact.attempt.artifacts.filter(kind=Artifact.Kind.NETWORK).first() if with_capture else None
    return evidence.model_copy(update={"capture": read_document(network.sha256, Capture)}) if network else evidence
