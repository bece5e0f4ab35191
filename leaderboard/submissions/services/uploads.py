"""Opens and finishes uploads. The form, the API and the commands all submit by opening, sending parts and finishing."""

import hashlib
import json
from dataclasses import dataclass
from typing import IO

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.utils import timezone

from evaluation.core.errors import InputError, name_some, printable
from evaluation.core.limits import format_size
from leaderboard.database.locks import lock_suite, lock_team
from leaderboard.errors import ConflictError, QuotaError, TooLargeError
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.retries import retry_submission
from leaderboard.models import Job, Submission, SuiteVersion, Team, Upload
from leaderboard.scoring.services.revisions import check_takes_results
from leaderboard.submissions.selectors.quotas import DAY, find_allowance
from leaderboard.submissions.services import upload_parts
from leaderboard.submissions.services.details import Details, apply_request
from leaderboard.submissions.services.stopping import cancel_submission
from leaderboard.submissions.services.upload_tables import append_verdicts, check_table
from leaderboard.visibility import visible_versions

MAX_OPEN_UPLOADS = 5
MAX_UPLOADS_A_DAY = 200  # of any outcome: dry runs and bad files cost no quota, but they do cost work

_REUSABLE = (Submission.State.READING, Submission.State.SCORING, Submission.State.DONE, Submission.State.FAILED)


@dataclass(frozen=True)
class Sender:
    team: Team
    version: SuiteVersion
    user: User | None = None


@transaction.atomic
def open_upload(sender: Sender, details: Details, name: str, size_bytes: int, key: str) -> Upload:
    """Open an upload, refusing what can be refused before a byte is sent. The same `key` resumes an earlier upload."""
    team = _lock(sender.team, sender.version)
    version = sender.version
    _check_latest(version)
    check_table(details)
    if size_bytes <= details.verdicts_bytes:
        raise InputError("is empty", file=name)
    if size_bytes > (limit := version.suite.max_upload_bytes):
        message = f"is {format_size(size_bytes)}, over the limit of {format_size(limit)} for {version.suite}"
        raise TooLargeError(message, file=name)

    sent = [team.pk, version.pk, details.agent, details.dry_run, size_bytes, key]
    if details.columns or details.verdicts_bytes:  # the same bytes are other results when they are read otherwise
        sent += [sorted(details.columns), details.verdicts_bytes]
    identity = hashlib.sha256(json.dumps(sent).encode()).hexdigest()
    upload = Upload.objects.filter(identity=identity).select_related("submission").first()
    if upload and upload.submission and upload.submission.can_retry and not upload.submission.fingerprint:
        cancel_submission(upload.submission)  # it was never read, perhaps because our copy is at fault
    if upload and upload.submission and upload.submission.state not in _REUSABLE:
        upload_parts.delete_uploads(Upload.objects.filter(pk=upload.pk))
        upload = None
    if not (upload and upload.submission):
        _check_quota(team, version, details)
    if upload is None:
        # The oldest abandoned uploads are deleted to make room, so that they can never block a team.
        stale = team.uploads.filter(submission=None).order_by("-touched_at")[MAX_OPEN_UPLOADS - 1 :]
        upload_parts.delete_uploads(Upload.objects.filter(pk__in=list(stale.values_list("pk", flat=True))))
        upload = Upload(team=team, version=version, identity=identity, size_bytes=size_bytes)
        upload.part_bytes = settings.UPLOAD_PART_BYTES
    upload.name = printable(name)[:255]
    upload.created_by = sender.user
    upload.details = details.model_dump()
    upload.save()
    upload_parts.check_room_for(upload)
    return upload


@transaction.atomic
def finish_upload(upload: Upload) -> tuple[Submission, bool]:
    """Return the upload's submission, and whether this call created it. Repeated calls return the same one."""
    team = _lock(upload.team, upload.version)
    upload.refresh_from_db(from_queryset=Upload.objects.select_for_update())
    details = Details.model_validate(upload.details)
    submission = upload.submission
    created = submission is None
    if submission is None:
        if missing := upload.missing_parts:
            raise ConflictError(f"The upload still lacks parts {name_some([str(number) for number in missing])}")
        _check_quota(team, upload.version, details)
        submission = Submission(version=upload.version, team=team, submitted_by=upload.created_by)
        submission.source_name = upload.name
        submission.uses_quota = not details.dry_run
        details.apply_to(submission)
        submission.save()
        upload.submission = submission
        upload.save()
        queue.announce(submission.jobs.create(kind=Job.Kind.INGEST))
    elif submission.can_retry:
        retry_submission(submission)
    apply_request(submission, details)
    return submission, created


@transaction.atomic
def confirm_submission(submission: Submission) -> None:
    """Submit results that were only checked, from the upload that was kept."""
    team = _lock(submission.team, submission.version)
    submission.refresh_from_db()
    if not submission.can_confirm:
        cause = "its upload is no longer kept" if submission.dry_run else f"it is {submission.state}"
        raise ConflictError(f"{submission} cannot be submitted from here, as {cause}. Send the results again")
    _check_latest(submission.version)
    if refusal := find_allowance(team, submission.version).refusal:
        raise QuotaError(refusal)
    submission.upload.revise(dry_run=False, ask_first=False)
    submission.dry_run = False
    submission.uses_quota = True
    submission.state = Submission.State.READING
    submission.created_at = timezone.now()  # from which the daily quota counts
    submission.save()
    queue.announce(submission.jobs.create(kind=Job.Kind.INGEST))
    apply_request(submission, Details.model_validate(submission.upload.details))


def submit_file(
    sender: Sender, details: Details, name: str, file: IO[bytes], verdicts: UploadedFile | None = None
) -> tuple[Submission, bool]:
    """Open, store and finish an upload, for a file that is already on this machine. Any verdicts are added to it."""
    if verdicts:
        content = verdicts.read(settings.LIMITS.file_bytes + 1)
        details = append_verdicts(details, file, verdicts.name or details.verdicts_name, content)
        file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    upload = open_upload(sender, details, name, file.seek(0, 2), digest)
    upload_parts.store_file(upload, file)
    return finish_upload(upload)


def admit(sender: Sender, details: Details) -> Team:
    """Lock and return the sender's team, if it may submit. Call in the transaction of a submission with no upload."""
    team = _lock(sender.team, sender.version)
    _check_latest(sender.version)
    _check_quota(team, sender.version, details)
    return team


def _check_latest(version: SuiteVersion) -> None:
    if visible_versions().filter(suite=version.suite, number__gt=version.number, is_automatic=False).exists():
        raise ConflictError(f"{version} has been replaced. Only a suite's latest version takes submissions")
    check_takes_results(version)


def _lock(team: Team, version: SuiteVersion) -> Team:
    """Lock the suite and the team, and return the team, so that quotas hold however many requests arrive at once."""
    lock_suite(version.suite_id)
    lock_team(team.pk)
    return Team.objects.get(pk=team.pk)


def _check_quota(team: Team, version: SuiteVersion, details: Details) -> None:
    if not details.dry_run and (refusal := find_allowance(team, version).refusal):
        raise QuotaError(refusal)
    sent_today = team.submissions.filter(origin=None, created_at__gt=timezone.now() - DAY).count()
    if sent_today >= MAX_UPLOADS_A_DAY and not team.is_maintainers:
        raise QuotaError(f"{team} is at the limit of {MAX_UPLOADS_A_DAY} uploads a day, dry runs included")
