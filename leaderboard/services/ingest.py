"""Storing staged results as a submission's attempts: all of them, or none."""

import shutil
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage

from evaluation.files.sources import open_source
from evaluation.results import Fit, Inventory
from leaderboard.models import Artifact, Attempt, Job, Submission
from leaderboard.selectors.submissions import find_twin
from leaderboard.selectors.suites import read_tasks
from leaderboard.services import queue
from leaderboard.services.leases import Lease
from leaderboard.services.staging import Staged, stage_results
from leaderboard.services.submissions import discard_upload, end_submission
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
    """The ingest job."""
    submission = lease.job.submission
    version = submission.version
    with scratch_folder() as folder:
        archive = _fetch_upload(submission.upload, folder)
        with open_source(archive, settings.LIMITS, submission.source_name) as source:
            inventory = Inventory(version.suite.family, source)
            staged = stage_results(inventory, folder, lease.report)
        fit = inventory.fit(read_tasks(version), version.trials)
        store_blobs(staged, fit)
    with lease.finishing():
        submission.refresh_from_db()
        if twin := find_twin(submission, fit.fingerprint):
            message = f"These results are already stored, as submission {twin.pk}."
            end_submission(submission, Submission.State.DUPLICATE, message)
        else:
            queue.announce(store_attempts(submission, staged, fit))
            discard_upload(submission)


def _fetch_upload(name: str, folder: Path) -> Path:
    """A local copy, so that a store that fails is our fault and is never taken for a damaged archive."""
    path = folder / "upload"
    with default_storage.open(name) as stored, path.open("wb") as copy:
        shutil.copyfileobj(stored, copy)
    return path
