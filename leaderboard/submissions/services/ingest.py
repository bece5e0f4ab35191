"""Stores staged results as a submission's attempts. Either all of them are stored, or none."""

from collections.abc import Iterable, Iterator

from django.conf import settings

from evaluation.core.errors import InputError, Problem
from evaluation.files.sources import open_source
from evaluation.layouts.base import OwnSuite
from evaluation.pipeline.reading import ResultsReader, TaskMatch
from leaderboard.database.rows import delete_attempts, delete_rows, insert_rows
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.leases import HandBackError, Lease
from leaderboard.models import Artifact, Attempt, Job, Submission, SuiteVersion, Task
from leaderboard.models.submissions import CAN_CONFIRM
from leaderboard.search.services import mark_unindexed
from leaderboard.storage import blobs
from leaderboard.storage.scratch import scratch_folder
from leaderboard.submissions.selectors.quotas import find_allowance
from leaderboard.submissions.selectors.submissions import find_duplicate, find_under_other_name
from leaderboard.submissions.services import upload_parts
from leaderboard.submissions.services.details import Details, apply_request
from leaderboard.submissions.services.pricing import price_attempt
from leaderboard.submissions.services.staging import Staged, StagedAttempt, stage_results
from leaderboard.submissions.services.stopping import discard_checked, end_submission, record_findings
from leaderboard.submissions.services.upload_tables import detach_table
from leaderboard.suites.selectors.versions import find_version, read_tasks
from leaderboard.visibility import Requester, visible_submissions

_BATCH_ROWS = 1000  # in one transaction, which then takes well under a tenth of a second
_BATCH_ATTEMPTS = 200
_KEPT_CHECKS = 3  # of one team, whose uploads can still be submitted
_LOWER_THE_SCORE = ("missing", "unjudged")  # kinds of warning
_ARTIFACT_COLUMNS = ("kind", "name", "media_type", "sha256", "size_bytes")


def store_blobs(staged: Staged, task_match: TaskMatch) -> None:
    """Move staged blobs into the store, which also repairs damaged copies. Call this before `store_attempts`."""
    blobs.promote(staged.folder, (file["sha256"] for _, each in staged.read(task_match) for file in each.artifacts))


def store_attempts(lease: Lease, staged: Staged, task_match: TaskMatch) -> None:
    """Write the attempts' rows in short transactions. Nobody sees them until `start_scoring`."""
    submission = lease.job.submission
    task_pks = dict(submission.version.tasks.values_list("key", "pk"))
    for batch in _split(staged.read(task_match)):
        lease.check()
        attempts = [Attempt(submission=submission, task_id=task_pks[key], **each.columns) for key, each in batch]
        with lease.batch():
            submission.refresh_from_db(fields=["model", "input_price_usd", "output_price_usd"])  # they can be edited
            for attempt in attempts:
                price_attempt(attempt, submission)
            Attempt.objects.bulk_create(attempts)
            files = (
                (attempt.pk, *(file[name] for name in _ARTIFACT_COLUMNS))
                for attempt, (_, each) in zip(attempts, batch, strict=True)
                for file in each.artifacts
            )
            insert_rows(Artifact(), ("attempt_id", *_ARTIFACT_COLUMNS), files)


def _split(attempts: Iterable[tuple[str, StagedAttempt]]) -> Iterator[list[tuple[str, StagedAttempt]]]:
    batch = []
    rows = 0
    for key, attempt in attempts:
        batch.append((key, attempt))
        rows += len(attempt.artifacts)
        if rows >= _BATCH_ROWS or len(batch) == _BATCH_ATTEMPTS:
            yield batch
            batch = []
            rows = 0
    if batch:
        yield batch


def discard_attempts(lease: Lease) -> None:
    """Delete the attempts that a job stored before it was interrupted."""
    attempts = lease.job.submission.attempts
    while pks := list(attempts.values_list("pk", flat=True)[:_BATCH_ATTEMPTS]):
        with lease.batch():
            delete_attempts(attempts.filter(pk__in=pks))


def discard_import(lease: Lease) -> None:
    """Delete everything that an unfinished import stored. Its version is a draft only if it created that suite."""
    submission = lease.job.submission
    version = submission.version
    discard_attempts(lease)
    made_suite = SuiteVersion.objects.filter(pk=version.pk, published_at=None).exists()
    while made_suite and (pks := list(version.tasks.values_list("pk", flat=True)[:_BATCH_ROWS])):
        with lease.batch():
            delete_rows(Task.history.filter(id__in=pks))
            delete_rows(version.tasks.filter(pk__in=pks))
    with lease.holding():
        submission.delete()
        if made_suite:
            version.suite.delete()


def start_scoring(submission: Submission, task_match: TaskMatch) -> Job:
    """Make all the attempts visible at once, and create the score job. Call in a transaction, once all are stored."""
    submission.state = Submission.State.SCORING
    submission.fingerprint = task_match.fingerprint
    submission.warnings = [str(warning) for warning in task_match.warnings]
    submission.save()
    return submission.jobs.create(kind=Job.Kind.SCORE)


def add_attempt(job: Job, staged: StagedAttempt) -> None:
    """Store one job's attempt, replacing any placeholder that an outage left. Call in a transaction."""
    submission = job.submission
    assert job.task_id
    attempt = Attempt(submission=submission, task_id=job.task_id, **staged.columns)
    submission.attempts.filter(task=attempt.task_id, trial=attempt.trial).delete()
    price_attempt(attempt, submission)
    attempt.save()
    Artifact.objects.bulk_create(Artifact(attempt=attempt, **file) for file in staged.artifacts)
    mark_unindexed(submission)


def ingest_upload(lease: Lease) -> None:
    """Run the ingest job, which reads an upload and stores its attempts. A dry run does all but the storing."""
    submission = lease.job.submission
    version = submission.version
    tasks = read_tasks(version)
    details = Details.model_validate(submission.upload.details)
    lease.report(0, 0)
    discard_attempts(lease)
    with scratch_folder() as folder:
        upload_parts.join_parts(submission.upload, folder / "upload")
        table = detach_table(details, folder / "upload")
        with open_source(folder / "upload", settings.LIMITS, submission.source_name) as source:
            results = ResultsReader(
                version.suite.family,
                source,
                _name_scorer(version),
                trusts_outages=False,
                table=table,
                known_tasks=tasks,
            )
            try:
                staged = stage_results(results, folder, lease.report)
                task_match = results.fit(tasks, version.trials)
                own = results.layout.read_suite(source)
                _check_bundle_owner(submission, own)
            except InputError as error:
                others = results.list_findings(tasks, version.trials) if results.complete else []
                raise InputError.of(error.problems + others) from None
        is_duplicate = find_duplicate(submission, task_match.fingerprint) is not None
        twin = None if is_duplicate else find_under_other_name(submission, task_match.fingerprint)
        is_doubtful = twin is not None or any(each.kind in _LOWER_THE_SCORE for each in task_match.warnings)
        is_check = submission.dry_run or (details.ask_first and is_doubtful and not is_duplicate)
        if not is_check:
            store_blobs(staged, task_match)
        if is_stored := not (is_check or is_duplicate):
            store_attempts(lease, staged, task_match)
    findings = results.list_findings(tasks, version.trials)
    with lease.finishing():
        submission.refresh_from_db()
        submission.is_ceiling = bool(own and own.is_ceiling)
        existing = submission.duplicate_of = find_duplicate(submission, task_match.fingerprint)
        submission.save()
        if twin:
            task_match.warnings.append(Problem(f"These results are already stored under another name, as {twin}"))
        record_findings(submission, findings, task_match.warnings + (_predict_refusals(submission) if is_check else []))
        if is_check:
            _end_check(submission, keeps_upload=details.ask_first and not existing)
        elif existing:
            delete_attempts(submission.attempts.all())  # there are some if it arrived while they were being stored
            end_submission(submission, Submission.State.DUPLICATE, _apply_to_original(existing, submission))
        elif is_stored:
            queue.announce(start_scoring(submission, task_match))
            upload_parts.discard_parts(submission)
        else:
            raise HandBackError  # the submission that it duplicated has been deleted meanwhile


def _end_check(submission: Submission, *, keeps_upload: bool) -> None:
    """End a submission as checked. One that was meant for real becomes a dry run, until its team confirms it."""
    end_submission(submission, Submission.State.CHECKED, keeps_upload=keeps_upload)
    Submission.objects.filter(pk=submission.pk).update(dry_run=True, listing=Submission.Listing.PRIVATE, reason="")
    kept = submission.team.submissions.filter(CAN_CONFIRM).distinct()
    for older in kept[_KEPT_CHECKS:]:
        discard_checked(older)


def _name_scorer(version: SuiteVersion) -> str:
    """Return the name of the scorer that will read the results.

    If a version's own scorer is gone, its results move on to the current version.
    """
    current = None if version.find_latest_scorer() else find_version(version.suite.slug)
    return (current or version).scorer.name


def _check_bundle_owner(submission: Submission, own: OwnSuite | None) -> None:
    """Refuse a bundle of another team's public entry. Anybody may download one, but not submit it as their own."""
    if own is None or submission.team.is_maintainers:
        return
    rivals = (
        visible_submissions(Requester()).filter(version__suite=submission.version.suite).exclude(team=submission.team)
    )
    if rival := rivals.filter(team__name=own.maker[0], agent=own.maker[1]).first():
        raise InputError(f"is the bundle of {rival}, by {rival.team}", file=submission.source_name)


def _predict_refusals(dry_run: Submission) -> list[Problem]:
    if dry_run.duplicate_of:
        return [Problem(f"These results are already stored, as {dry_run.duplicate_of}")]
    refusal = find_allowance(dry_run.team, dry_run.version).refusal
    return [Problem(f"A submission would be refused now: {refusal}")] if refusal else []


def _apply_to_original(existing: Submission, duplicate: Submission) -> str:
    """Apply what a duplicate's upload asked for to the original. Return the reason if that is refused, or else ""."""
    try:
        apply_request(existing, Details.model_validate(duplicate.upload.details))
    except InputError as error:
        return str(error)
    return ""
