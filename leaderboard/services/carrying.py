"""Carrying a submission to its suite's next version. The copy names the same blobs, and the original never changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import models, transaction

from evaluation.tasks import list_counted
from evaluation.verdicts import Status
from leaderboard.models import Artifact, Attempt, Job, Label, Run, Standing, Submission, SuiteVersion, Verdict
from leaderboard.selectors.drafts import find_previous
from leaderboard.selectors.suites import read_tasks
from leaderboard.selectors.visibility import visible_versions
from leaderboard.services import queue
from leaderboard.services.leases import Lease

Stored = TypeVar("Stored", bound=models.Model)
_BATCH_SIZE = 200
_WORKINGS = (Artifact.Kind.JUDGEMENT, Artifact.Kind.READING, Artifact.Kind.TALLY)
_NOT_CARRIED = (Submission.Listing.REJECTED, Submission.Listing.REMOVED)


@dataclass(frozen=True)
class Bridge:
    """How the tasks of one version lead to those of the next."""

    old: SuiteVersion
    new: SuiteVersion
    keys: dict[str, str]  # of the tasks that ask the same, from old to new
    same_references: set[str]  # old keys of those whose right answer is the same too
    new_keys: list[str]

    @classmethod
    def build(cls, old: SuiteVersion, new: SuiteVersion) -> "Bridge":
        family, tasks = new.suite.family, list_counted(read_tasks(new))
        before = {family.match_id(task.id): task for task in list_counted(read_tasks(old))}
        pairs = [(was, task) for task in tasks if (was := before.get(family.match_id(task.id)))]
        pairs = [pair for pair in pairs if family.asks_alike(*pair)]
        same = {was.id for was, task in pairs if (was.reference, was.protocol) == (task.reference, task.protocol)}
        return cls(old, new, {was.id: task.id for was, task in pairs}, same, [task.id for task in tasks])


def _clone(row: Stored, **changes: Any) -> Stored:
    columns = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    return type(row)(**(columns | {"id": None} if "id" in columns else columns) | changes)


def list_carried(version: SuiteVersion) -> models.QuerySet[Standing]:
    """Of the submissions that go on from this version."""
    standings = Standing.objects.filter(submission__version=version, scorer=version.scorer_id)
    light = standings.select_related("submission").defer("summary", "task_scores", "breakdowns", "outcome_rows")
    return light.exclude(submission__listing__in=_NOT_CARRIED).order_by("submission_id")


def open_copy(standing: Standing, bridge: Bridge) -> Job:
    """Call in a transaction. Gives the job that will fill it."""
    source, reached = (
        standing.submission,
        {new for old, new in bridge.keys.items() if old not in standing.submission.lacking_tasks},
    )
    asked_trials = bridge.old.trials - source.lacking_trials
    copy = _clone(
        source,
        version_id=bridge.new.pk,
        origin_id=source.origin_id or source.pk,
        carried_as_of=standing.built_at,
        lacking_tasks=[key for key in bridge.new_keys if key not in reached],
        lacking_trials=max(0, bridge.new.trials - asked_trials),
        state=Submission.State.SCORING,
        listed=False,
        uses_quota=False,
        estimate={},
        error="",
    )
    if copy.is_incomplete:  # so that the same results can be sent again, and fill it
        copy.fingerprint = ""
    elif copy.fingerprint:
        twins = bridge.new.submissions.filter(team=source.team_id, agent=source.agent, fingerprint=copy.fingerprint)
        copy.fingerprint = "" if twins.exists() else copy.fingerprint
    copy.save()
    for run in Run.objects.filter(submission=source):
        _clone(run, submission_id=copy.pk, sealed="").save()
    return copy.jobs.create(kind=Job.Kind.CARRY)


def carry_onward(submission: Submission) -> None:
    """Call in the transaction that scores a submission, in case its version was replaced meanwhile."""
    later = visible_versions().filter(suite=submission.version.suite, number__gt=submission.version.number)
    following = later.order_by("number").first()
    standing = list_carried(submission.version).filter(submission=submission).first()
    if following is None or not following.rescored_stamp or standing is None:
        return
    copy = submission.lineage.filter(version=following).first()
    if copy is None and (bridge := Bridge.build(submission.version, following)).keys:
        queue.announce(open_copy(standing, bridge))
    elif copy and copy.state == Submission.State.DONE and copy.standings.filter(provisional=True).exists():
        # A retry has made or judged attempts that were gaps when they were copied.
        scored = Verdict.objects.filter(attempt__submission=copy).exclude(status=Status.UNSCORED)
        copy.attempts.exclude(pk__in=scored.values("attempt")).delete()
        copy.jobs.filter(kind=Job.Kind.JUDGE).delete()
        Submission.objects.filter(pk=copy.pk).update(state=Submission.State.SCORING)
        queue.announce(copy.jobs.create(kind=Job.Kind.CARRY))


def carry_attempts(lease: Lease) -> None:
    """The carry job. One that is cut off goes on from its last batch."""
    copy = lease.job.submission
    previous = find_previous(copy.version)
    assert previous
    bridge, source = Bridge.build(previous, copy.version), copy.lineage.get(version=previous)
    task_pks = dict(copy.version.tasks.values_list("key", "pk"))
    done = set(copy.attempts.values_list("task__key", "trial"))
    attempts = source.attempts.filter(trial__lt=copy.version.trials).order_by("pk")
    waiting = [
        (pk, key)
        for pk, key, trial in attempts.values_list("pk", "task__key", "trial")
        if key in bridge.keys and (bridge.keys[key], trial) not in done
    ]
    for start in range(0, len(waiting), _BATCH_SIZE):
        lease.report(start, len(waiting))
        keys = dict(waiting[start : start + _BATCH_SIZE])
        batch = list(attempts.filter(pk__in=keys))
        with lease.holding():
            copies = Attempt.objects.bulk_create(
                _clone(each, submission_id=copy.pk, task_id=task_pks[bridge.keys[keys[each.pk]]]) for each in batch
            )
            new_pks = {old.pk: new.pk for old, new in zip(batch, copies, strict=True)}
            _copy_parts(bridge, new_pks, [pk for pk in new_pks if keys[pk] in bridge.same_references])
    with lease.finishing():
        queue.announce(copy.jobs.create(kind=Job.Kind.SCORE))


@transaction.atomic
def _copy_parts(bridge: Bridge, new_pks: dict[int, int], same_reference: Sequence[int]) -> None:
    """What people said holds while the reference does. A scorer's verdict also needs the same scorer."""
    settled = same_reference if bridge.old.scorer_id == bridge.new.scorer_id else []
    wanted = ~models.Q(kind__in=_WORKINGS) | models.Q(attempt__in=settled)
    artifacts = list(Artifact.objects.filter(wanted, attempt__in=new_pks))
    copies = Artifact.objects.bulk_create(_clone(each, attempt_id=new_pks[each.attempt_id]) for each in artifacts)
    artifact_pks = {old.pk: new.pk for old, new in zip(artifacts, copies, strict=True)}
    standing = models.Q(attempt__in=settled) | models.Q(attempt__in=same_reference, scorer=None)
    Verdict.objects.bulk_create(
        _clone(each, attempt_id=new_pks[each.attempt_id], judgement_id=artifact_pks.get(each.judgement_id or 0))
        for each in Verdict.objects.filter(standing).exclude(status=Status.UNSCORED).order_by("pk")
    )
    labels = Label.objects.filter(attempt__in=same_reference)
    Label.objects.bulk_create(_clone(each, attempt_id=new_pks[each.attempt_id]) for each in labels)
