"""A maintainer's local import. It takes the same steps as the ingest job, and can also make the suite."""

import uuid
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from evaluation.curation.changes import compare_tasks
from evaluation.families.registry import detect_results, read_task_file
from evaluation.files.packing import pack_source
from evaluation.files.sources import Source, open_source
from evaluation.problems import InputError, Problem, count_of
from evaluation.results import Fit, Inventory, Progress, find_own_suite, ignore_progress
from evaluation.scorers import REPORTED
from evaluation.tasks import Task, drop_retired, hash_tasks
from leaderboard.models import Job, Submission, Suite, SuiteVersion, Upload
from leaderboard.selectors.submissions import find_twin
from leaderboard.selectors.suites import find_version, read_tasks
from leaderboard.services import ingest, listings, parts, queue, suites
from leaderboard.services.amendments import update_details
from leaderboard.services.details import Details
from leaderboard.services.drafts import Cause, configure_draft
from leaderboard.services.retries import retry_submission
from leaderboard.services.staging import stage_results, store_task_images
from leaderboard.services.teams import get_maintainers
from leaderboard.storage.scratch import scratch_folder


@dataclass(frozen=True)
class Target:
    """The suite to import into, and what it holds if it is new."""

    slug: str
    task_file: Path | None = None
    trials: int | None = None


@dataclass(frozen=True)
class Imported:
    submission: Submission
    created: bool
    warnings: list[Problem]


def import_results(path: Path, target: Target, details: Details, progress: Progress = ignore_progress) -> Imported:
    """Read and store in this process. The scoring job is left queued, for the caller or a worker."""
    with open_source(path, settings.LIMITS) as source, scratch_folder() as folder:
        plan = _Plan(source, target)
        staged = stage_results(plan.inventory, folder, progress)
        fit = plan.fit()
        ingest.store_blobs(staged, fit)
    with transaction.atomic():
        imported = plan.open_submission(details, fit)
        if imported.created:
            ingest.store_attempts(imported.submission, staged, fit)
    return imported


def queue_results(path: Path, target: Target, details: Details, progress: Progress = ignore_progress) -> Imported:
    """Check here, so that bad input is refused at once, and leave storing and scoring to a worker."""
    with open_source(path, settings.LIMITS) as source, scratch_folder() as folder:
        plan = _Plan(source, target)
        plan.inventory.check(progress)
        fit = plan.fit()
        pack_source(source, folder / "upload")
        size_bytes, stored = (folder / "upload").stat().st_size, parts.move_to_store(folder / "upload")
    with transaction.atomic():
        imported = plan.open_submission(details, fit)
        if imported.created:
            _attach_upload(imported.submission, details, stored, size_bytes)
            queue.announce(imported.submission.jobs.create(kind=Job.Kind.INGEST))
    if not imported.created:
        default_storage.delete(stored)
    return imported


def _attach_upload(submission: Submission, details: Details, stored: str, size_bytes: int) -> None:
    upload = Upload.objects.create(
        submission=submission,
        team=submission.team,
        version=submission.version,
        identity=uuid.uuid4().hex,
        name=submission.source_name,
        size_bytes=size_bytes,
        part_bytes=size_bytes,
        details=details.model_dump(),
    )
    upload.parts.create(number=0, file_name=stored)


class _Plan:
    """Settles which tasks and trials the results are measured against. Nothing is written before the end."""

    def __init__(self, source: Source, target: Target) -> None:
        suites.check_slug(target.slug)
        self.target = target
        self.version = find_version(target.slug)
        if self.version is None and Suite.objects.filter(slug=target.slug).exists():
            raise InputError(f"{target.slug} has only a draft. Publish it first: webbench suite publish {target.slug}")
        task_file = read_task_file(target.task_file, settings.LIMITS) if target.task_file else None
        self.family = self.version.suite.family if self.version else detect_results(source, task_file)
        self.warnings: list[Problem] = []
        self.tasks: list[Task] = []
        self.trials = target.trials or 0
        if task_file:
            self.tasks = self.family.read_tasks(task_file)
        self.own = find_own_suite(self.family, source)
        self.scorer_name: str | None = None  # of a suite that the results bring
        if self.own and not (task_file or self.version):
            self.tasks, scorer = self.family.adopt_suite(self.own)
            self.scorer_name = scorer.name
            store_task_images(self.own.images)
        self.trials = self.trials or (self.own.trials if self.own and not self.version else 0)
        if self.version:
            stored = read_tasks(self.version)
            self._check_agrees(self.version, stored)
            self.tasks, self.trials = stored, self.version.trials
        scorer_name = self.version.scorer.name if self.version else self.scorer_name
        self.inventory = Inventory(self.family, source, scorer_name or self.family.choose_scorer(self.tasks).name)

    def _check_agrees(self, version: SuiteVersion, stored: list[Task]) -> None:
        def identify(tasks: list[Task]) -> set[tuple[str, ...]]:
            return {(self.family.match_id(task.id), *task.instruction.split()) for task in drop_retired(tasks)}

        if (self.tasks and identify(self.tasks) != identify(stored)) or self.trials not in (
            0,
            version.trials,
        ):
            raise InputError(
                f"{version} already exists, with {count_of(len(stored), 'task')} and "
                f"{count_of(version.trials, 'trial')} that differ from those given. "
                "Leave out --tasks and --trials, or name a new suite"
            )
        edits = (edit for change in compare_tasks(self.family, stored, self.tasks) for edit in change.edits)
        if fields := sorted({edit.field for edit in edits if edit.new and edit.field != "id"}):
            self.warnings.append(Problem(f"{version} keeps its own {', '.join(fields)}, which --tasks has otherwise"))

    def fit(self) -> Fit:
        guessed = []
        if not self.tasks:
            self.tasks = self.inventory.list_own_tasks()
            guessed.append(f"{count_of(len(self.tasks), 'task')} (no --tasks)")
        if not self.trials:
            self.trials = self.inventory.trials
            guessed.append(f"{count_of(self.trials, 'trial')} (no --trials)")
        if guessed:
            message = f"The new suite takes its {' and '.join(guessed)} from these results"
            self.warnings.append(Problem(f"{message}, so what they leave out is not counted"))
        return self.inventory.fit(drop_retired(self.tasks), self.trials)

    def open_submission(self, details: Details, fit: Fit) -> Imported:
        """Call in a transaction. Gives the stored submission instead if these results are already here."""
        submission = Submission(
            version=self.version or self._create_suite(),
            team=get_maintainers(),
            source_name=self.inventory.source.name[:255],
            fingerprint=fit.fingerprint,
            listing=Submission.Listing.PUBLISHED,
            published_at=timezone.now(),
            approved_at=timezone.now(),
            is_ceiling=bool(self.own and self.own.is_ceiling),
        )
        details.apply_to(submission)
        if twin := find_twin(submission, fit.fingerprint):
            update_details(twin, details)
            if twin.can_retry:
                retry_submission(twin)
            if not twin.listed and (twin.can_publish or twin.listing == Submission.Listing.PUBLISHED):
                listings.bring_to_front(twin)
            return Imported(twin, False, self.warnings)
        warnings = self.warnings + fit.warnings
        if self.own and self.own.overrides and submission.version.scorer.name != REPORTED.name:
            warnings.append(Problem(f"Scored afresh, without the bundle's {count_of(self.own.overrides, 'override')}"))
        if namesake := submission.version.submissions.filter(fingerprint=fit.fingerprint).first():
            warnings.append(Problem(f"The same results are already stored as {namesake.agent}"))
        submission.save()
        return Imported(submission, True, warnings)

    def _create_suite(self) -> SuiteVersion:
        version = find_version(self.target.slug)  # another import may have made it while we read
        if version is None:
            suite = suites.create_suite(self.target.slug, self.family, **self.own.described if self.own else {})
            draft = suites.fill_draft(suite, self.tasks, Cause("Imported with results"), self.trials)
            configure_draft(draft, scorer_name=self.scorer_name)
            return suites.publish_version(draft)
        if version.content_hash != hash_tasks(self.tasks, self.trials):
            raise InputError(f"{version} was made by another import meanwhile; run this one again")
        return version
