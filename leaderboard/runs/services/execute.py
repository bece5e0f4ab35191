"""The run job, which makes one attempt, within the limit on attempts at one host."""

import hashlib
import io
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

from evaluation.agents.interface import AgentOptions
from evaluation.browser.errors import BrowserLostError
from evaluation.browser.hosts import BrowserSettings
from evaluation.core.traffic import split_url
from evaluation.llm.client import Endpoint
from evaluation.llm.silence import Silence
from evaluation.pipeline.attempts import prepare_evidence
from evaluation.running.agent_attempt import Fault, Played, RunSettings
from evaluation.running.browser_pool import BrowserPool
from evaluation.running.recorder import LiveStep
from evaluation.running.runner import Runner, RunOptions, RunResult
from leaderboard.database.rows import delete_attempts
from leaderboard.errors import OutageError
from leaderboard.jobs.services import queue
from leaderboard.jobs.services.leases import HandBackError, Lease
from leaderboard.models import Attempt, Job, LiveView, Run, Submission
from leaderboard.models.jobs import OPEN_STATES, WENT_SILENT
from leaderboard.runs.selectors import MOST_SCREENS, list_harnesses, make_guard
from leaderboard.storage.encryption import unseal
from leaderboard.submissions.services.ingest import add_attempt
from leaderboard.submissions.services.staging import store_evidence
from leaderboard.submissions.services.stopping import end_submission
from leaderboard.suites.selectors.images import read_task_image


def take_turn(lease: Lease, url: str) -> None:
    """A host has a few numbered slots, and a constraint gives each to one running job. It ends with the lease."""
    host = hashlib.sha256((split_url(url).hostname or "").encode()).hexdigest()[:32]
    for number in range(settings.HOST_LIMIT):
        try:
            with lease.holding():
                Job.objects.filter(pk=lease.job.pk).update(slot=f"{host}-{number}")
        except IntegrityError:
            continue
        return
    raise HandBackError


NOTED_AFTER_S = 5
SILENT_ATTEMPTS = 3  # in a row, after which the rest of a run is not started


class SilenceReport:
    """Keeps a job's `silent_since` up to date, and writes only when a silence begins or ends."""

    def __init__(self, lease: Lease) -> None:
        self.silence = Silence()
        self._lease, self._is_noted, self._last_s = lease, False, 0.0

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
    """Call in the transaction that stores an attempt. The team can try the rest again, as after an outage."""
    silent = submission.jobs.filter(task=OuterRef("task"), trial=OuterRef("trial"), silent_since__isnull=False)
    latest = submission.attempts.order_by("-pk").annotate(is_silent=Exists(silent))[:SILENT_ATTEMPTS]
    if sum(latest.values_list("is_silent", flat=True)) == SILENT_ATTEMPTS:
        waiting = submission.jobs.filter(kind=Job.Kind.RUN, state=Job.State.QUEUED)
        waiting.update(state=Job.State.FAILED, error=WENT_SILENT)


_CONNECTION_TRIES = 3
_FALSE_STARTS = 3
_LIVE_STEPS = 4
_LIVE_FRAME_SIZE = (720, 720)
_starting = threading.Lock()


_start_station = cache(BrowserPool)


def _find_station() -> BrowserPool:
    with _starting:
        return _start_station()


def play_attempt(lease: Lease) -> None:
    job = lease.job
    run, runner = job.submission.run, job.submission.version.suite.family.runner
    report = SilenceReport(lease)
    if runner:
        made = _make(lease, run, runner, report)
        staged = store_evidence(job.trial or 0, prepare_evidence(made), made.files)
        is_unanswered = made.false_start or (runner.takes_model and report.silence.timed_out)
        false_start = made.evidence.crash if is_unanswered else None
    else:
        played = _play(lease, run, report)
        if played.fault in (Fault.BROWSER, Fault.START_PAGE) and not run.own_browser:
            raise OutageError(played.evidence.crash)
        staged = store_evidence(job.trial or 0, prepare_evidence(played))
        false_start = played.evidence.crash if played.fault else None
    timed_out = report.silence.timed_out
    with lease.finishing(error="", silent_since=timezone.now() if timed_out else None):
        ended = LiveView.objects.filter(job__submission=job.submission, job__state=Job.State.DONE).order_by("-job_id")
        LiveView.objects.filter(pk__in=list(ended.values_list("pk", flat=True)[MOST_SCREENS:])).delete()
        add_attempt(job, staged)
        if false_start and _never_got_going(job.submission, timed_out):
            delete_attempts(job.submission.attempts.all())
            end_submission(job.submission, Submission.State.INVALID, false_start)
            return
        if timed_out:
            stop_if_silent(job.submission)
        queue.conclude(job.submission)


def _read_secrets(run: Run) -> dict[str, str]:
    secrets = unseal(run.sealed)
    if secrets is None:
        raise OutageError("The run's key can no longer be read.")
    return secrets


def _make(lease: Lease, run: Run, runner: Runner, report: SilenceReport) -> RunResult:
    version, secrets = lease.job.submission.version, _read_secrets(run)
    assert lease.job.task
    task = lease.job.task.to_library()
    if not runner.takes_model:
        take_turn(lease, task.start_url or "")
    order = RunOptions(
        *(run.harness, secrets["template"], secrets["api_key"], run.options["check_references"]),
        suite_hash=version.content_hash,
        host_limit=settings.HOST_LIMIT,
        data_folder=settings.DATA_DIR,
        api_base=secrets["api_base"],
        model=lease.job.submission.model,
        image=read_task_image(lease.job.task),
        model_timeout_s=settings.SILENCE_S,
        silence=report.silence,
    )
    try:
        made = _find_station().run(
            BrowserSettings(guard=make_guard()), lambda host: runner.make(host, order, task), report.tick
        )
    except BrowserLostError as error:
        raise OutageError(str(error)) from None
    if made.outage:
        raise OutageError(made.outage)
    return made


def _play(lease: Lease, run: Run, report: SilenceReport) -> Played:
    """A team's own browser is tried again only until the agent has seen a page, so no attempt is rolled twice."""
    job, family = lease.job, lease.job.submission.version.suite.family
    kind, secrets = list_harnesses(with_ceilings=True).get(run.harness), _read_secrets(run)
    if kind is None:
        raise OutageError(f"The agent {run.harness} is no longer set up on this site.")
    assert job.task
    browser = BrowserSettings(secrets["cdp_url"] or None, make_guard())
    base, task = secrets["api_base"], job.task.to_library()
    endpoint = Endpoint((base,), job.submission.model, secrets["api_key"], settings.SILENCE_S) if base else None
    run_settings = RunSettings(family, kind, AgentOptions(**run.options), time_limit_s=settings.ATTEMPT_S)
    for number in range(1, _CONNECTION_TRIES + 1):
        played = _find_station().play(
            browser, endpoint, run_settings, task, job.trial or 0, _show(lease, report), report.silence
        )
        if not run.own_browser or played.fault is not Fault.BROWSER or played.began or number == _CONNECTION_TRIES:
            break
        time.sleep(number)
    return played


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


def _never_got_going(submission: Submission, timed_out: bool) -> bool:
    """A wrong key or address should not cost a team its quota. With no step taken, there is nothing to roll again."""
    attempts = submission.attempts.all()
    running = Submission.objects.filter(pk=submission.pk, state=Submission.State.RUNNING).exists()
    if not running or attempts.filter(Q(step_count__isnull=False) | Q(state=Attempt.State.FINISHED)).exists():
        return False
    if timed_out and not LiveView.objects.filter(job__submission=submission).exists():
        return True  # one is enough, since each would take as long
    return attempts.count() >= _FALSE_STARTS or not submission.jobs.filter(state__in=OPEN_STATES).exists()
