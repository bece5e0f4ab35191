"""Storing staged results as a submission's attempts: all of them, or none."""

from django.conf import settings

from evaluation.families.registry import detect_results
from evaluation.files.sources import open_source
from evaluation.problems import InputError
from evaluation.results import Fit, Inventory
from leaderboard.models import Artifact, Attempt, Job, Submission
from leaderboard.selectors.submissions import find_twin
from leaderboard.selectors.suites import read_tasks
from leaderboard.services import parts, queue
from leaderboard.services.leases import Lease
from leaderboard.services.staging import Staged, stage_results
from leaderboard.services.submissions import end_submission, record_findings
from leaderboard.storage import blobs
from leaderboard.storage.scratch import scratch_folder


def store_blobs(staged: Staged, fit: Fit) -> None:
    """Call before `store_attempts`, outside its transaction. Storing a blob twice is harmless."""
    for sha256 in {file["sha256"] for path in fit.task_ids for file in staged.attempts[path].artifacts}:
        blobs.promote(staged.folder, sha256)


def store_attempts(submission: Submission, staged: Staged, fit: Fit) -> Job:
    """Call in a transaction. Gives the job that will score the attempts."""
    submission.state = Submission.State.SCORING
    submission.fingerprint = fit.fingerprint
    submission.warnings = [str(warning) for warning in fit.warnings]
    submission.save()

    task_pks, prices = dict(submission.version.tasks.values_list("key", "pk")), submission.prices
    attempts = {
        path: Attempt(submission=submission, task_id=task_pks[task_id], **staged.attempts[path].columns)
        for path, task_id in fit.task_ids.items()
    }
    for attempt in attempts.values():
        attempt.cost_usd = prices.cost_usd(attempt.input_tokens, attempt.output_tokens) if prices else None
    Attempt.objects.bulk_create(attempts.values())
    Artifact.objects.bulk_create(
        Artifact(attempt=attempt, **file)
        for path, attempt in attempts.items()
        for file in staged.attempts[path].artifacts
    )
    return submission.jobs.create(kind=Job.Kind.SCORE)


def ingest_upload(lease: Lease) -> None:
    """The ingest job. A dry run takes the same path, and stops short of storing."""
    submission = lease.job.submission
    version, tasks = submission.version, read_tasks(submission.version)
    lease.report(0, 0)
    with scratch_folder() as folder:
        parts.join_parts(submission.upload, folder / "upload")
        with open_source(folder / "upload", settings.LIMITS, submission.source_name) as source:
            detect_results(source)
            inventory = Inventory(version.suite.family, source)
            try:
                staged = stage_results(inventory, folder, lease.report)
                fit = inventory.fit(tasks, version.trials)
            except InputError as error:
                others = inventory.list_findings(tasks, version.trials) if inventory.complete else []
                raise InputError.of(error.problems + others) from None
        if not submission.dry_run:
            store_blobs(staged, fit)
    with lease.finishing():
        submission.refresh_from_db()
        record_findings(submission, inventory.list_findings(tasks, version.trials), fit.warnings)
        submission.duplicate_of = find_twin(submission, fit.fingerprint)
        submission.save()
        if submission.dry_run:
            end_submission(submission, Submission.State.CHECKED)
        elif submission.duplicate_of:
            end_submission(submission, Submission.State.DUPLICATE)
        else:
            queue.announce(store_attempts(submission, staged, fit))
            parts.discard_parts(submission)
