"""Implements the run job, which makes one attempt within the limit on concurrent attempts at one host or lock."""

import hashlib
import io
import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import cache

from django.conf import settings
from django.db import IntegrityError
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from PIL import Image

from evaluation.core.errors import InputError
from evaluation.core.evidence import SETUP_FAILED
from evaluation.core.redaction import redact_value
from evaluation.core.tasks import Task
from evaluation.core.traffic import split_url
from evaluation.llm.client import Endpoint
from evaluation.llm.silence import Silence
from evaluation.pipeline.attempts import prepare_evidence
from evaluation.running.browser_pool import BrowserPool
from evaluation.running.options import ModelOptions, RunOptions
from evaluation.running.runner import Fault, LiveStep, RunPlan, RunResult
from evaluation.running.web_options import WebOptions
from leaderboard.database.rows import delete_attempts
from leaderboard.errors import OutageError
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.leases import HandBackError, Lease
from leaderboard.models import Attempt, Job, LiveView, Run, Submission
from leaderboard.models.jobs import OPEN_STATES, OUT_OF_CREDIT, WENT_SILENT
from leaderboard.runs.selectors import MAX_LIVE_VIEWS, describe_site, fit_model_name, make_guard
from leaderboard.storage.encryption import seal, unseal
from leaderboard.submissions.services.ingest import add_attempt
from leaderboard.submissions.services.staging import store_evidence
from leaderboard.submissions.services.stopping import end_submission
from leaderboard.suites.selectors.images import read_task_image

logger = logging.getLogger(__name__)

NOTED_AFTER_S = 5  # a shorter silence is not recorded
SILENT_ATTEMPTS = 3  # after this many in a row, the rest of a run is not started
_CONNECTION_TRIES = 3
_FALSE_STARTS = 3
_LIVE_STEPS = 4
_LIVE_FRAME_SIZE = (720, 720)

_pool_lock = threading.Lock()
_start_pool = cache(BrowserPool)


def take_turn(lease: Lease, url: str) -> None:
    """Take one of the slots of the URL's host."""
    _take_slot(lease, split_url(url).hostname or "", settings.HOST_LIMIT)


def _take_slot(lease: Lease, name: str, slots: int) -> None:
    """Take one of the numbered slots of a host or a lock, or hand the job back if none is free.

    A constraint gives each slot to one running job, which holds it until its lease ends.
    """
    digest = hashlib.sha256(name.encode()).hexdigest()[:32]
    for number in range(slots):
        try:
            with lease.holding():
                Job.objects.filter(pk=lease.job.pk).update(slot=f"{digest}-{number}")
        except IntegrityError:
            continue
        return
    raise HandBackError


class SilenceReport:
    """Keeps a job's `silent_since` up to date, and writes only when a silence begins or ends."""

    def __init__(self, lease: Lease) -> None:
        self.silence = Silence()
        self._lease = lease
        self._is_noted = False
        self._last_s = 0.0

    def tick(self) -> None:
        self._lease.check()
        length_s = self.silence.length_s
        if self._is_noted and length_s < self._last_s:
            self._lease.update(silent_since=None)
            self._is_noted = False
        elif not self._is_noted and length_s > NOTED_AFTER_S:
            self._lease.update(silent_since=timezone.now() - timedelta(seconds=length_s))
            self._is_noted = True
        self._last_s = length_s


def stop_if_silent(submission: Submission) -> None:
    """Fail a run's queued jobs if its endpoint was silent for several attempts in a row.

    Call in the transaction that stores an attempt. The team can retry those jobs, as after an outage.
    """
    silent = submission.jobs.filter(task=OuterRef("task"), trial=OuterRef("trial"), silent_since__isnull=False)
    latest = submission.attempts.order_by("-pk").annotate(is_silent=Exists(silent))[:SILENT_ATTEMPTS]
    if sum(latest.values_list("is_silent", flat=True)) == SILENT_ATTEMPTS:
        _stop_queued(submission, WENT_SILENT)


def _stop_queued(submission: Submission, cause: str) -> None:
    submission.jobs.filter(kind=Job.Kind.RUN, state=Job.State.QUEUED).update(state=Job.State.FAILED, error=cause)


def run_attempt(lease: Lease) -> None:
    """Run a job's attempt and store it. Raise `OutageError` if this site, and not the team, cut it short."""
    job = lease.job
    assert job.task
    task = job.task.to_library()
    plan = _plan_run(job)
    if plan.runner.limits_hosts:
        take_turn(lease, task.start_url or "")
    elif task.lock_name:
        _take_slot(lease, task.lock_name, 1)
    report = SilenceReport(lease)
    result = _run_in_pool(lease, plan, task, report)
    if result.outage:
        raise OutageError(result.outage)
    if result.fault is Fault.SETUP:
        logger.warning("%s: %s", job, result.evidence.crash)  # this can quote the setup, which the suite may hide
        raise OutageError(f"{SETUP_FAILED} The site's log says why.")
    is_teams_proxy = result.fault is Fault.START_PAGE and isinstance(plan.options, WebOptions) and plan.options.proxy
    if result.fault in (Fault.BROWSER, Fault.START_PAGE) and not (plan.options.own_browser_url or is_teams_proxy):
        raise OutageError(result.evidence.crash)
    staged = store_evidence(job.trial or 0, prepare_evidence(result), result.files)
    timed_out = report.silence.timed_out
    has_no_credit = result.fault is Fault.NO_CREDIT
    false_start = result.evidence.crash if result.fault or (plan.endpoint and timed_out) else None
    with lease.finishing(error="", silent_since=timezone.now() if timed_out else None):
        ended = LiveView.objects.filter(job__submission=job.submission, job__state=Job.State.DONE).order_by("-job_id")
        LiveView.objects.filter(pk__in=list(ended.values_list("pk", flat=True)[MAX_LIVE_VIEWS:])).delete()
        if result.model and not job.submission.model:  # so that every attempt calls the same one
            job.submission.model = fit_model_name(result.model)
            Submission.objects.filter(pk=job.submission_id, model="").update(model=job.submission.model)
        add_attempt(job, staged)
        if false_start and _failed_to_start(job.submission, timed_out or has_no_credit):
            delete_attempts(job.submission.attempts.all())
            end_submission(job.submission, Submission.State.INVALID, false_start)
            Run.objects.filter(submission=job.submission).update(sealed_urls=_seal_urls(plan.options))
            return
        if has_no_credit:
            _stop_queued(job.submission, OUT_OF_CREDIT)
        elif timed_out:
            stop_if_silent(job.submission)
        queue.conclude(job.submission)


def _seal_urls(options: RunOptions) -> str:
    """Seal the options that the form may show again, less any key that was typed into one."""
    described = options.describe()
    shown = {name: value for name, value in options.dump(sealed=True).items() if not described[name].is_secret}
    return seal(redact_value(shown))


def _plan_run(job: Job) -> RunPlan:
    """Combine the options that a run was stored with and this site's settings."""
    run = job.submission.run
    version = job.submission.version
    family = version.suite.family
    if family.runner is None:
        raise OutageError(f"{family.title} tasks can no longer be run on this site.")
    secrets = unseal(run.sealed)
    if secrets is None:
        raise OutageError("The run's key can no longer be read.")
    try:
        options = family.runner.options.read(secrets | run.options | {"harness": run.harness})
    except InputError:
        raise OutageError("The runner no longer accepts the options that this run was started with.") from None
    endpoint = None
    if isinstance(options, ModelOptions) and options.api_base:
        endpoint = Endpoint((options.api_base,), job.submission.model, options.api_key, settings.SILENCE_S)
    assert job.task
    image = read_task_image(job.task)
    return RunPlan(
        family.runner,
        options,
        site=describe_site(is_maintainer=True),  # the team's right to its harness was checked at the start
        guard=make_guard(),
        endpoint=endpoint,
        suite_hash=version.content_hash,
        images={job.task.image_sha256 or "": image} if image else {},
        host_limit=settings.HOST_LIMIT,
        time_limit_s=settings.ATTEMPT_S,
        step_limit=family.tasks.step_limit,
    )


def _run_in_pool(lease: Lease, plan: RunPlan, task: Task, report: SilenceReport) -> RunResult:
    """Run the attempt. A team's own browser is tried again only until the agent has seen a page, so none runs twice."""
    with _pool_lock:
        pool = _start_pool()
    for number in range(1, _CONNECTION_TRIES + 1):
        result = pool.run(plan, task, lease.job.trial or 0, report.silence, _show(lease, report))
        is_unreached = plan.options.own_browser_url and result.fault is Fault.BROWSER and not result.began
        if not is_unreached or number == _CONNECTION_TRIES:
            break
        time.sleep(number)
    return result


def _show(lease: Lease, report: SilenceReport) -> Callable[[list[LiveStep]], None]:
    shown: list[dict[str, object]] = []

    def tick(steps: list[LiveStep]) -> None:
        report.tick()
        if steps:
            shown.extend({"number": step.number, "action": step.action, "url": step.url} for step in steps)
            latest = {"steps": shown[-_LIVE_STEPS:], "frame": _shrink(steps[-1].screenshot)}
            with lease.holding():
                LiveView.objects.update_or_create(job=lease.job, defaults=latest)

    return tick


def _shrink(screenshot: bytes | None) -> bytes:
    if not screenshot:
        return b""
    try:
        image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    except (OSError, SyntaxError, ValueError):  # a team's own browser can send anything
        return b""
    image.thumbnail(_LIVE_FRAME_SIZE)
    image.save(output := io.BytesIO(), "JPEG", quality=80)
    return output.getvalue()


def _failed_to_start(submission: Submission, is_one_enough: bool) -> bool:
    """Return whether a run failed before any attempt took a step.

    A wrong key or URL should not cost a team its quota. With no step taken, a refund gives it no second chance at a
    score.
    """
    attempts = submission.attempts.all()
    running = Submission.objects.filter(pk=submission.pk, state=Submission.State.RUNNING).exists()
    if not running or attempts.filter(Q(step_count__isnull=False) | Q(state=Attempt.State.FINISHED)).exists():
        return False
    if is_one_enough and not LiveView.objects.filter(job__submission=submission).exists():
        return True  # each of the others would wait as long, or be refused alike
    return attempts.count() >= _FALSE_STARTS or not submission.jobs.filter(state__in=OPEN_STATES).exists()
