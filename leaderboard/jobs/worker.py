"""What a Celery worker runs, which is one Celery task that takes jobs, and a thread that recovers dropped ones."""

import logging
import math
import os
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from celery import shared_task, signals
from celery.worker import state
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.utils.module_loading import import_string

from leaderboard.database.changes import merge_stamps
from leaderboard.findings.services import question_jobs
from leaderboard.jobs.services import backfills, dispatch, housekeeping, leases, queue, retries
from leaderboard.models.jobs import QUEUES
from leaderboard.notifications.services import outbox
from leaderboard.scoring.services import rescoring, upgrades
from leaderboard.storage import scratch
from leaderboard.suites.services import download_jobs

logger = logging.getLogger(__name__)

_SWEEP_EVERY_S = 1
_CLEAR_EVERY_S = 3600
_QUESTION_THREADS = 2  # a team holds at most one, so one silent endpoint does not hold up the other teams


@shared_task(name=queue.RUN_JOB)
def run_job(_job_id: int | None = None) -> None:
    """Run every due job on this worker's queues.

    A message says only that there may be work. Messages from older releases also name a job, which is ignored.
    """
    try:
        dispatch.drain(_list_queues())
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database failed, so a job waits for its lease to end: %s", error)


def _list_queues() -> list[str]:
    return [name for name in import_string(settings.CELERY_APP).amqp.queues.consume_from if name in QUEUES]


@signals.worker_ready.connect
def start_sweeper(sender: Any, **_: Any) -> None:
    """Start the sweeper thread. Every worker has one, so recovery needs no scheduler and survives any one worker."""
    arguments = [sender.controller.concurrency, _list_queues()]
    threading.Thread(target=_sweep, args=arguments, name="sweeper", daemon=True).start()
    if "scoring" in _list_queues():  # in a thread of its own, so that a long download never holds up an upload
        threading.Thread(target=_keep_running, args=[download_jobs.run_next], name="downloads", daemon=True).start()
        threading.Thread(target=_keep_running, args=[outbox.send_due], name="mail", daemon=True).start()
        start_backfills()
    for _number in range(_QUESTION_THREADS if "judges" in _list_queues() else 0):
        threading.Thread(target=_keep_running, args=[question_jobs.run_all], name="questions", daemon=True).start()
    if "browsers" in _list_queues():
        threading.Thread(target=_keep_running, args=[dispatch.use_spare_slot], name="spare slot", daemon=True).start()


def start_backfills() -> None:
    """Start the thread that scans and indexes scored submissions."""
    threading.Thread(target=_keep_running, args=[backfills.run_all], name="backfills", daemon=True).start()


@signals.worker_shutting_down.connect
def hand_back_jobs(**_: Any) -> None:
    """Tell the running jobs to return to the queue."""
    leases.stopping.set()


@signals.worker_shutdown.connect
def unregister_worker(**_: Any) -> None:
    """Wait for this worker's own threads, and then remove it from the list of live workers."""
    for thread in threading.enumerate():
        if thread.name == "sweeper":  # or its last heartbeat could list the worker again
            thread.join(_SWEEP_EVERY_S)
        elif thread.name in (
            "spare slot",
            "downloads",
            "backfills",
            "questions",
            "mail",
        ):  # which is handing its job back
            thread.join(settings.LEASE_S)
    housekeeping.report_gone(_name_worker())


def _name_worker() -> str:
    return f"{socket.gethostname()}, process {os.getpid()}"


def _keep_running(work: Callable[[], object]) -> None:
    while not leases.stopping.wait(_SWEEP_EVERY_S):
        try:
            work()
        except Exception as error:
            logger.warning("The thread for %s failed: %s", threading.current_thread().name, error)
            connection.close()


def _sweep(concurrency: int, queues: list[str]) -> None:
    """Until shutdown, send heartbeats, requeue expired jobs, wake workers, publish rescored boards and clean up."""
    reported_at = cleared_at = -math.inf
    while not leases.stopping.is_set():
        now = time.monotonic()
        busy = len(state.active_requests)
        try:
            if now - reported_at > settings.LEASE_S / 4:
                housekeeping.report_alive(_name_worker(), concurrency, busy, queues)
                reported_at = now
            queue.requeue_expired()
            queue.announce_waiting(max(0, concurrency - busy), queues)
            upgrades.upgrade_suites()
            rescoring.switch_ready_boards()
            scratch.remove_abandoned()
            merge_stamps()
            if now - cleared_at > _CLEAR_EVERY_S:
                if cleared_at > -math.inf:  # not at each start of a worker
                    retries.retry_judge_outages()
                cleared_at = now
                housekeeping.clear_expired()
        except Exception as error:
            is_outage = isinstance(error, OperationalError | InterfaceError | OSError)
            logger.warning("A sweep failed: %s", error, exc_info=not is_outage)
            connection.close()
        leases.stopping.wait(min(_SWEEP_EVERY_S, settings.LEASE_S / 4))
