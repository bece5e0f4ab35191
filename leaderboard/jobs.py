"""What a Celery worker runs: one task, and a sweeper beside it."""

import logging
import threading
from typing import Any

from celery import shared_task, signals
from celery.worker import state
from django.db import connection

from leaderboard.services import leases, queue, runner
from leaderboard.storage import scratch

logger = logging.getLogger(__name__)

_SWEEP_EVERY_S = 1


@shared_task(name=queue.RUN_JOB)
def run_job(job_id: int) -> None:
    runner.run_job(job_id)


@signals.worker_ready.connect
def start_sweeper(sender: Any, **_: Any) -> None:
    """Every worker sweeps, so recovery needs no scheduler and survives any one worker."""
    threading.Thread(target=_sweep, args=[sender.controller.concurrency], name="sweeper", daemon=True).start()


@signals.worker_shutting_down.connect
def hand_back_jobs(**_: Any) -> None:
    leases.stopping.set()


def _sweep(concurrency: int) -> None:
    while not leases.stopping.is_set():
        try:
            queue.requeue_expired()
            # Only for idle threads, or a long queue would fill the broker with repeats.
            queue.announce_waiting(most=max(0, concurrency - len(state.active_requests)))
            scratch.remove_abandoned()
        except Exception:
            logger.exception("A sweep failed")
            connection.close()
        leases.stopping.wait(_SWEEP_EVERY_S)
