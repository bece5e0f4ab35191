"""Scores stored evidence. A job that is interrupted resumes from its last batch."""

from dataclasses import asdict

from django.db.models import Exists, OuterRef, QuerySet

from evaluation.core.evidence import Evidence
from evaluation.core.verdicts import Status
from evaluation.pipeline.attempts import needs_judge, prepare_evidence, score_attempt
from evaluation.running.runner import RunResult
from evaluation.scoring.base import Scorer
from evaluation.scoring.judges.budget import Estimate
from leaderboard.database.rows import insert_rows
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.leases import Lease
from leaderboard.models import Artifact, Attempt, Job, Run, Submission, Verdict
from leaderboard.notifications.services.events import report_score
from leaderboard.scoring.selectors.inputs import read_inputs
from leaderboard.scoring.services.copying import copy_to_next_version
from leaderboard.scoring.services.standings import compute_standing, store_standing
from leaderboard.scoring.services.upgrades import move_to_next_version
from leaderboard.search.services import mark_unindexed, record_coverage
from leaderboard.submissions.services.ingest import add_attempt
from leaderboard.submissions.services.staging import store_document, store_evidence

_BATCH_SIZE = 200


def score_submission(lease: Lease) -> None:
    """Run the score job. Each attempt that needs a model gets a judge job, and this runs again once those are done."""
    submission = lease.job.submission
    revision = submission.version.scorer
    scorer = submission.version.find_scorer()
    if scorer is None and move_to_next_version(lease):
        return
    had_outages = _note_outages(lease)
    # Without the scorer, what has no verdict stays unscored here, and is scored on the copy in the next version.
    unjudged, estimate = _score_batches(lease, scorer) if scorer else ([], Estimate())
    computed = compute_standing(submission, revision)
    with lease.finishing():
        if not had_outages:
            Run.objects.filter(submission=submission).update(sealed="")
        if unjudged and _queue_judge_jobs(submission, unjudged, estimate):
            return
        submission.state = Submission.State.DONE
        submission.save(update_fields=["state"])
        report_score(store_standing(submission, revision, computed))
        record_coverage(submission)
        copy_to_next_version(submission)


def _list_waiting(submission: Submission) -> QuerySet[Attempt]:
    scored = Verdict.objects.filter(attempt=OuterRef("pk"), scorer=submission.version.scorer).exclude(
        status=Status.UNSCORED
    )
    judged = submission.jobs.filter(kind=Job.Kind.JUDGE, task=OuterRef("task"), trial=OuterRef("trial"))
    return submission.attempts.filter(~Exists(scored), ~Exists(judged))


def _score_batches(lease: Lease, scorer: Scorer) -> tuple[list[tuple[int, int]], Estimate]:
    """Score the attempts that need no model. Return the task and trial of the others, and an estimate for them."""
    submission = lease.job.submission
    revision = submission.version.scorer
    waiting = list(_list_waiting(submission).order_by("pk").values_list("pk", flat=True))
    unjudged = []
    estimate = Estimate()
    for start in range(0, len(waiting), _BATCH_SIZE):
        verdicts = []
        attachments = []
        rows = Attempt.objects.filter(pk__in=waiting[start : start + _BATCH_SIZE])
        batch = list(rows.order_by("pk").only("submission", "task", "trial", "request_count"))
        for done, (attempt, inputs) in enumerate(zip(batch, read_inputs(batch, scorer, revision), strict=True), start):
            lease.report(done, len(waiting))
            if needs_judge(scorer, inputs.evidence):
                unjudged.append((attempt.task_id, attempt.trial))
                estimate.add(scorer, inputs)
            else:
                verdict = score_attempt(scorer, inputs.task, inputs)
                verdicts.append(
                    Verdict(attempt=attempt, scorer=revision, code_revision=scorer.revision, **verdict.model_dump())
                )
                if found := verdict.attachment:
                    stored = store_document(found)
                    attachments.append(Artifact(attempt=attempt, kind=found.stored_as, name=revision.digest, **stored))
        with lease.holding():
            Artifact.objects.bulk_create(attachments)
            Verdict.objects.bulk_create(verdicts)
            mark_unindexed(submission)
    lease.report(len(waiting), len(waiting))
    return unjudged, estimate


def _queue_judge_jobs(submission: Submission, unjudged: list[tuple[int, int]], estimate: Estimate) -> bool:
    """Create the judge jobs. Return False if they are held until a maintainer has seen the estimate."""
    judge = submission.version.scorer.judge
    assert judge
    # A whole board is rescored at once, so its many small estimates are held to be approved as one.
    held = (estimate.cost_usd(judge.prices) or 0) > (judge.unasked_usd if submission.version.published_at else 0)
    earlier = submission.estimate if submission.awaits_go_ahead else {}
    submission.estimate = {name: count + earlier.get(name, 0) for name, count in asdict(estimate).items()}
    submission.save(update_fields=["estimate"])
    job = Job(submission=submission, kind=Job.Kind.JUDGE, state=Job.State.HELD if held else Job.State.QUEUED)
    insert_rows(job, ("task_id", "trial"), unjudged)
    queue.announce(job)
    return not held


def _note_outages(lease: Lease) -> bool:
    """Store a placeholder for each attempt that this site failed to run, and return whether there were any.

    The placeholder is unscored. Without it, the attempt would count as missing, and score 0.
    """
    submission = lease.job.submission
    failed = submission.jobs.filter(kind=Job.Kind.RUN, state=Job.State.FAILED)
    for job in failed.filter(~Exists(submission.attempts.filter(task=OuterRef("task"), trial=OuterRef("trial")))):
        staged = store_evidence(job.trial or 0, prepare_evidence(RunResult(Evidence(outage=job.error))))
        with lease.holding():
            add_attempt(job, staged)
    return failed.exists()
