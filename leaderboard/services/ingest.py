"""Storing staged results as a submission's attempts: all of them, or none."""

from itertools import islice

from django.conf import settings

from evaluation.files.sources import open_source
from evaluation.layouts.base import OwnSuite
from evaluation.outcomes import Prices
from evaluation.problems import InputError, Problem
from evaluation.results import Fit, Inventory
from leaderboard.models import Artifact, Attempt, Job, Submission
from leaderboard.selectors.quotas import find_allowance
from leaderboard.selectors.submissions import find_twin
from leaderboard.selectors.suites import read_tasks
from leaderboard.selectors.visibility import Reader, visible_submissions
from leaderboard.services import parts, queue
from leaderboard.services.amendments import apply_request
from leaderboard.services.details import Details
from leaderboard.services.leases import Lease
from leaderboard.services.staging import Staged, StagedAttempt, stage_results
from leaderboard.services.submissions import end_submission, record_findings
from leaderboard.storage import blobs
from leaderboard.storage.scratch import scratch_folder

_BATCH_SIZE = 500


def store_blobs(staged: Staged, fit: Fit) -> None:
    """Call before `store_attempts`, outside its transaction."""
    blobs.promote(staged.folder, {file["sha256"] for path in fit.task_ids for file in staged.attempts[path].artifacts})


def _price(attempt: Attempt, prices: Prices | None) -> None:
    if prices and not attempt.cost_is_reported:
        attempt.cost_usd = prices.cost_usd(attempt.input_tokens, attempt.output_tokens)


def store_attempts(submission: Submission, staged: Staged, fit: Fit) -> Job:
    """Call in a transaction. Gives the job that will score the attempts."""
    submission.state = Submission.State.SCORING
    submission.fingerprint = fit.fingerprint
    submission.warnings = [str(warning) for warning in fit.warnings]
    submission.save()

    task_pks, prices = dict(submission.version.tasks.values_list("key", "pk")), submission.prices
    waiting = ((staged.attempts[path], task_pks[task_id]) for path, task_id in fit.task_ids.items())
    while batch := list(islice(waiting, _BATCH_SIZE)):
        attempts = [Attempt(submission=submission, task_id=task_pk, **each.columns) for each, task_pk in batch]
        for attempt in attempts:
            _price(attempt, prices)
        Attempt.objects.bulk_create(attempts)
        Artifact.objects.bulk_create(
            Artifact(attempt=attempt, **file)
            for attempt, (each, _) in zip(attempts, batch, strict=True)
            for file in each.artifacts
        )
    return submission.jobs.create(kind=Job.Kind.SCORE)


def add_attempt(job: Job, staged: StagedAttempt) -> None:
    """Call in a transaction. It takes the place of the note that an outage left."""
    submission, prices = job.submission, job.submission.prices
    assert job.task_id
    attempt = Attempt(submission=submission, task_id=job.task_id, **staged.columns)
    submission.attempts.filter(task=attempt.task_id, trial=attempt.trial).delete()
    _price(attempt, prices)
    attempt.save()
    Artifact.objects.bulk_create(Artifact(attempt=attempt, **file) for file in staged.artifacts)


def ingest_upload(lease: Lease) -> None:
    """The ingest job. A dry run takes the same path, and stops short of storing."""
    submission = lease.job.submission
    version, tasks = submission.version, read_tasks(submission.version)
    lease.report(0, 0)
    with scratch_folder() as folder:
        parts.join_parts(submission.upload, folder / "upload")
        with open_source(folder / "upload", settings.LIMITS, submission.source_name) as source:
            inventory = Inventory(version.suite.family, source, version.scorer.name)
            try:
                staged = stage_results(inventory, folder, lease.report)
                fit, own = inventory.fit(tasks, version.trials), inventory.layout.read_suite(source)
                _check_maker(submission, own)
            except InputError as error:
                others = inventory.list_findings(tasks, version.trials) if inventory.complete else []
                raise InputError.of(error.problems + others) from None
        if not submission.dry_run:
            store_blobs(staged, fit)
    findings = inventory.list_findings(tasks, version.trials)
    with lease.finishing():
        submission.refresh_from_db()
        submission.is_ceiling = bool(own and own.is_ceiling)
        twin = submission.duplicate_of = find_twin(submission, fit.fingerprint)
        submission.save()
        warnings = fit.warnings + (_foresee_refusals(submission) if submission.dry_run else [])
        record_findings(submission, findings, warnings)
        if submission.dry_run:
            end_submission(submission, Submission.State.CHECKED)
        elif twin:
            end_submission(submission, Submission.State.DUPLICATE, _hand_request_to(twin, submission))
        else:
            queue.announce(store_attempts(submission, staged, fit))
            parts.discard_parts(submission)


def _check_maker(submission: Submission, own: OwnSuite | None) -> None:
    """A public entry's bundle is anybody's to download, but not to enter as their own."""
    if own is None or submission.team.is_maintainers:
        return
    rivals = visible_submissions(Reader()).filter(version__suite=submission.version.suite).exclude(team=submission.team)
    if rival := rivals.filter(team__name=own.maker[0], agent=own.maker[1]).first():
        raise InputError(f"is the bundle of {rival}, by {rival.team}", file=submission.source_name)


def _foresee_refusals(dry_run: Submission) -> list[Problem]:
    if dry_run.duplicate_of:
        return [Problem(f"These results are already stored, as {dry_run.duplicate_of}")]
    refusal = find_allowance(dry_run.team, dry_run.version).refusal
    return [Problem(f"A submission would be refused now: {refusal}")] if refusal else []


def _hand_request_to(twin: Submission, duplicate: Submission) -> str:
    """Gives the reason if what the duplicate's upload asked for cannot be done to the original."""
    try:
        apply_request(twin, Details.model_validate(duplicate.upload.details))
    except InputError as error:
        return str(error)
    return ""
