"""What a Celery worker runs: one task, and a sweeper beside it."""

import logging
import math
import os
import socket
import threading
import time
from typing import Any

from celery import shared_task, signals
from celery.worker import state
from django.conf import settings
from django.db import connection

from leaderboard.models.jobs import QUEUES
from leaderboard.services import housekeeping, leases, queue, rescoring, retries, runner
from leaderboard.storage import scratch

logger = logging.getLogger(__name__)

_SWEEP_EVERY_S = 1
_CLEAR_EVERY_S = 3600


@shared_task(name=queue.RUN_JOB)
def run_job(job_id: int) -> None:
    runner.run_job(job_id)


@signals.worker_ready.connect
def start_sweeper(sender: Any, **_: Any) -> None:
    """Every worker sweeps, so recovery needs no scheduler and survives any one worker."""
    arguments = [sender.controller.concurrency, list(sender.app.amqp.queues.consume_from)]
    threading.Thread(target=_sweep, args=arguments, name="sweeper", daemon=True).start()


@signals.worker_shutting_down.connect
def hand_back_jobs(**_: Any) -> None:
    leases.stopping.set()


@signals.worker_shutdown.connect
def sign_off(**_: Any) -> None:
    for thread in threading.enumerate():
        if thread.name == "sweeper":  # or its last heartbeat could follow the goodbye
            thread.join(_SWEEP_EVERY_S)
    housekeeping.report_gone(_name_worker())


def _name_worker() -> str:
    return f"{socket.gethostname()}, process {os.getpid()}"


def _sweep(concurrency: int, queues: list[str]) -> None:
    kinds = [kind for name in queues for kind in QUEUES.get(name, ())]
    reported_at = cleared_at = -math.inf
    while not leases.stopping.is_set():
        now, busy = time.monotonic(), len(state.active_requests)
        try:
            if now - reported_at > settings.LEASE_S / 4:
                housekeeping.report_alive(_name_worker(), concurrency, busy, queues)
                reported_at = now
            queue.requeue_expired()
            # Only for idle threads, or a long queue would fill the broker with repeats.
            queue.announce_waiting(max(0, concurrency - busy), kinds)
            rescoring.switch_ready_boards()
            scratch.remove_abandoned()
            if now - cleared_at > _CLEAR_EVERY_S:
                if cleared_at > -math.inf:  # not at each start of a worker
                    retries.retry_judge_outages()
                cleared_at = now
                housekeeping.clear_expired()
        except Exception:
            logger.exception("A sweep failed")
            connection.close()
        leases.stopping.wait(min(_SWEEP_EVERY_S, settings.LEASE_S / 4))
