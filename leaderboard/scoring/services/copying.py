"""Copies a submission to its suite's next version. The copy shares its blobs, and the original never changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from django.db import models

from evaluation.core.tasks import list_counted
from evaluation.core.verdicts import Status
from leaderboard.attempts.selectors.attempts import find_verdicts
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.leases import Lease
from leaderboard.models import (
    Artifact,
    Attempt,
    Contest,
    ContestReply,
    Job,
    Label,
    Run,
    Standing,
    Submission,
    SuiteVersion,
    Verdict,
)
from leaderboard.scoring.selectors.rescoring import list_copyable
from leaderboard.search.services import mark_unindexed
from leaderboard.suites.selectors.drafts import find_next
from leaderboard.suites.selectors.versions import read_tasks

Stored = TypeVar("Stored", bound=models.Model)
_BATCH_SIZE = 50  # attempts, each of which can have dozens of artifacts
_SCORER_OUTPUTS = (Artifact.Kind.JUDGEMENT, Artifact.Kind.READING, Artifact.Kind.TALLY)


@dataclass(frozen=True)
class TaskMapping:
    """Maps the tasks of one version to those of a later one."""

    old: SuiteVersion
    new: SuiteVersion
    keys: dict[str, str]  # of the tasks that ask the same, from old to new
    same_references: set[str]  # old keys of those whose right answer is the same too

    @classmethod
    def build(cls, old: SuiteVersion, new: SuiteVersion) -> "TaskMapping":
        pairs = new.suite.family.pair_tasks(list_counted(read_tasks(old)), list_counted(read_tasks(new)))
        # A script is evaluated during the run, so an old attempt has no value for a new one.
        pairs = [(was, task) for was, task in pairs if task.reference.scripts.keys() <= was.reference.scripts.keys()]
        same = {was.id for was, task in pairs if (was.reference, was.protocol) == (task.reference, task.protocol)}
        return cls(old, new, {was.id: task.id for was, task in pairs}, same)


class VersionCopier:
    """Finds the earlier versions from which an entry's attempts can be copied into one version.

    A task that was retired for a while is copied from a version that had it.
    """

    def __init__(self, version: SuiteVersion) -> None:
        self.version = version
        self.keys = list(version.live_tasks.values_list("key", flat=True))
        self._find_mapping = cache(lambda old: TaskMapping.build(old, version))

    def list_sources(self, entry: Submission) -> Iterator[tuple[Submission, TaskMapping, dict[str, str]]]:
        """Yield the entry on each earlier version, newest first, with the tasks that are to be copied from it."""
        wanted = set(self.keys)
        earlier = entry.lineage.filter(version__number__lt=self.version.number, version__published_at__isnull=False)
        for source in earlier.order_by("-version__number").select_related("version__suite"):
            if not wanted:
                break
            mapping = self._find_mapping(source.version)
            lacking = set(source.lacking_tasks)
            if keys := {old: new for old, new in mapping.keys.items() if new in wanted and old not in lacking}:
                wanted -= set(keys.values())
                yield source, mapping, keys


def _clone(row: Stored, **changes: Any) -> Stored:
    columns = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    return type(row)(**(columns | {"id": None} if "id" in columns else columns) | changes)


def open_copy(standing: Standing, copier: VersionCopier) -> Job | None:
    """Create a submission's copy and return the job that will fill it. Call in a transaction.

    Return None if the submission has none of the version's tasks.
    """
    source = standing.submission
    version = copier.version
    found = list(copier.list_sources(source))
    if not found:
        return None
    reached = {new for _, _, keys in found for new in keys.values()}
    asked_trials = min(mapping.old.trials - each.lacking_trials for each, mapping, _ in found)
    copy = _clone(
        source,
        version_id=version.pk,
        origin_id=source.origin_id or source.pk,
        carried_as_of=standing.built_at,
        lacking_tasks=[key for key in copier.keys if key not in reached],
        lacking_trials=max(0, version.trials - asked_trials),
        state=Submission.State.SCORING,
        listed=False,
        uses_quota=False,
        estimate={},
        error="",
    )
    if copy.is_incomplete:  # so that the same results can be sent again, and fill it
        copy.fingerprint = ""
    elif copy.fingerprint:
        duplicates = version.submissions.filter(team=source.team_id, agent=source.agent, fingerprint=copy.fingerprint)
        copy.fingerprint = "" if duplicates.exists() else copy.fingerprint
    copy.save()
    for run in Run.objects.filter(submission=source):
        _clone(run, submission_id=copy.pk, sealed="").save()
    return copy.jobs.create(kind=Job.Kind.CARRY)


def copy_to_next_version(submission: Submission) -> None:
    """Copy a submission to the next version, if its own has been replaced.

    Call in the transaction that scores or reinstates it.
    """
    following = find_next(submission.version)
    standing = list_copyable(submission.version).filter(submission=submission).first()
    if following is None or not following.rescored_stamp or standing is None:
        return
    copy = submission.lineage.filter(version=following).first()
    if copy is None and (job := open_copy(standing, VersionCopier(following))):
        queue.announce(job)
    elif copy and copy.state == Submission.State.DONE and copy.standings.filter(provisional=True).exists():
        # A retry has run or judged attempts that were unscored when they were copied.
        scored = Verdict.objects.filter(attempt__submission=copy).exclude(status=Status.UNSCORED)
        copy.attempts.exclude(pk__in=scored.values("attempt")).filter(contest=None).delete()
        copy.jobs.filter(kind=Job.Kind.JUDGE).delete()
        Submission.objects.filter(pk=copy.pk).update(state=Submission.State.SCORING)
        queue.announce(copy.jobs.create(kind=Job.Kind.CARRY))


def copy_attempts(lease: Lease) -> None:
    """Run the job that copies attempts, whose stored kind is "carry". If interrupted, it resumes at its last batch."""
    copy = lease.job.submission
    for source, mapping, keys in VersionCopier(copy.version).list_sources(copy):
        _copy_from(lease, source, mapping, keys)
    with lease.finishing():
        if SuiteVersion.objects.filter(pk=copy.version_id, published_at__isnull=False).exists():
            move_contests(copy)
        queue.announce(copy.jobs.create(kind=Job.Kind.SCORE))


def _copy_from(lease: Lease, source: Submission, mapping: TaskMapping, wanted: dict[str, str]) -> None:
    copy = lease.job.submission
    task_pks = dict(copy.version.tasks.values_list("key", "pk"))
    done = set(copy.attempts.values_list("task__key", "trial"))
    attempts = source.attempts.filter(trial__lt=copy.version.trials - copy.lacking_trials).order_by("pk")
    waiting = [
        (pk, key)
        for pk, key, trial in attempts.values_list("pk", "task__key", "trial")
        if key in wanted and (mapping.keys[key], trial) not in done
    ]
    for start in range(0, len(waiting), _BATCH_SIZE):
        lease.report(start, len(waiting))
        keys = dict(waiting[start : start + _BATCH_SIZE])
        batch = list(attempts.filter(pk__in=keys))
        with lease.batch():
            copies = Attempt.objects.bulk_create(
                _clone(each, submission_id=copy.pk, task_id=task_pks[mapping.keys[keys[each.pk]]]) for each in batch
            )
            new_pks = {old.pk: new.pk for old, new in zip(batch, copies, strict=True)}
            _copy_parts(mapping, new_pks, [pk for pk in new_pks if keys[pk] in mapping.same_references])
            mark_unindexed(copy)


def _copy_parts(mapping: TaskMapping, new_pks: dict[int, int], same_reference: Sequence[int]) -> None:
    """Copy these attempts' artifacts, verdicts and labels.

    Overrides and labels are copied if the reference is the same. A scorer's verdict also needs the same scorer.
    """
    unchanged = same_reference if mapping.old.scorer_id == mapping.new.scorer_id else []
    wanted = ~models.Q(kind__in=_SCORER_OUTPUTS) | models.Q(attempt__in=unchanged)
    artifacts = list(Artifact.objects.filter(wanted, attempt__in=new_pks))
    copies = Artifact.objects.bulk_create(_clone(each, attempt_id=new_pks[each.attempt_id]) for each in artifacts)
    artifact_pks = {old.pk: new.pk for old, new in zip(artifacts, copies, strict=True)}
    standing = models.Q(attempt__in=unchanged) | models.Q(attempt__in=same_reference, scorer=None)
    Verdict.objects.bulk_create(
        _clone(each, attempt_id=new_pks[each.attempt_id], judgement_id=artifact_pks.get(each.judgement_id or 0))
        for each in Verdict.objects.filter(standing).exclude(status=Status.UNSCORED).order_by("pk")
    )
    labels = Label.objects.filter(attempt__in=same_reference)
    Label.objects.bulk_create(_clone(each, attempt_id=new_pks[each.attempt_id]) for each in labels)


def move_contests(copy: Submission) -> None:
    """Move an entry's contests, with their replies, to its copy on a version that is published.

    A contest of a task that the copy lacks stays where it is. One whose override no longer holds is open again.
    """
    match_id = copy.version.suite.family.tasks.match_id
    earlier = copy.lineage.filter(version__number__lt=copy.version.number)
    if not (contests := Contest.objects.filter(attempt__submission__in=earlier).select_related("attempt__task")):
        return
    free = copy.attempts.filter(contest=None).values_list("task__key", "trial", "pk")
    attempts = {(match_id(key), trial): pk for key, trial, pk in free}
    for contest in contests:
        if pk := attempts.pop((match_id(contest.attempt.task.key), contest.attempt.trial), None):
            if contest.outcome == Contest.Outcome.CHANGED and _has_passed(pk) != _has_passed(contest.pk):
                Contest.objects.filter(pk=contest.pk).update(reviewed_at=None, outcome="")
            Contest.objects.filter(pk=contest.pk).update(attempt=pk)
            ContestReply.objects.filter(contest=contest.pk).update(contest=pk)


def _has_passed(attempt_pk: int) -> bool:
    attempts = Attempt.objects.filter(pk=attempt_pk)
    verdict = find_verdicts(attempts, attempts.get().submission.version.scorer).get(attempt_pk)
    return bool(verdict and verdict.status == Status.PASSED)
