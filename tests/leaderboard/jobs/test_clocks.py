"""What was stored while the clock was an hour ahead holds nothing up once it is right again."""

import time
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from leaderboard.boards.selectors.boards import build_board
from leaderboard.jobs.selectors import live_workers
from leaderboard.jobs.services import dispatch, housekeeping, queue
from leaderboard.jobs.services.leases import Lease
from leaderboard.jobs.services.turns import claim_next
from leaderboard.models import Job, Judge, Submission, Turn, Worker
from leaderboard.scoring.services.judging import SharedBudget

HOUR = timedelta(hours=1)


@contextmanager
def clock_moved(by):
    now = timezone.now
    with patch("django.utils.timezone.now", lambda: now() + by):
        yield


@pytest.fixture
def waiting(make_suite, submit):
    make_suite()
    submission = submit("A", "P", "F", worked=False)
    Job.objects.update(run_after=timezone.now() + HOUR)
    return submission


def test_a_job_starts_as_soon_as_a_worker_is_free(waiting):
    dispatch.drain(["scoring"])
    assert Submission.objects.get().state == "done"


def test_a_retry_waits_its_own_pause_and_no_longer(waiting):
    job = Lease.claim(waiting.jobs.get().pk).job
    queue.retry_later(job, "Down", pause_s=30)
    assert claim_next(["scoring"]) is None
    with clock_moved(HOUR):
        queue.retry_later(job, "Down", pause_s=30)
    assert claim_next(["scoring"]).job == job


def test_a_dead_workers_lease_and_heartbeat_lapse(waiting, settings):
    with clock_moved(HOUR):
        claim_next(["scoring"])
        housekeeping.report_alive("gone", 1, 1)
    queue.requeue_expired()
    assert (Job.objects.get().state, Turn.objects.get().taken_at <= timezone.now()) == ("running", True)
    with clock_moved(timedelta(seconds=2 * settings.LEASE_S)):
        queue.requeue_expired()
        assert (Job.objects.get().state, Worker.objects.count(), live_workers().count()) == ("queued", 1, 0)


def test_a_judges_next_call_is_not_put_off(db):
    prices = {"input_price_usd": 0, "output_price_usd": 0}
    judge = Judge.objects.create(name="J", model="m", calls_a_minute=60, next_turn=time.time() + 3600, **prices)
    assert SharedBudget(judge.pk, 0)._take_turn(0) < time.time() + 5


def test_the_entry_published_last_is_the_one_on_the_board(add):
    with clock_moved(HOUR):
        add("A", "P", "P")
    latest = add("A", "P", "F")
    assert [row.submission for row in build_board(latest.version).rows] == [latest]
