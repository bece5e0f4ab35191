"""An import is written in many transactions, and still appears whole or not at all."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone

from leaderboard.jobs.services import dispatch, queue
from leaderboard.jobs.services.leases import Lease
from leaderboard.models import Artifact, Attempt, Job, Submission, Suite, Task
from leaderboard.submissions.services import imports, ingest
from leaderboard.submissions.services.details import Details, amend_submission
from tests.support.cast import work
from tests.support.results import files_of, write_folder

ROWS = ("PF", "PP", "FL")


class Killed(BaseException):
    pass


@pytest.fixture
def between_batches(monkeypatch):
    """Takes what to do after each batch is committed."""
    batch = Lease.batch
    monkeypatch.setattr(ingest, "_BATCH_ATTEMPTS", 2)

    def patch(act):
        @contextmanager
        def batch_then_act(lease):
            with batch(lease):
                yield
            monkeypatch.setattr(Lease, "batch", batch)
            if not act():
                monkeypatch.setattr(Lease, "batch", batch_then_act)

        monkeypatch.setattr(Lease, "batch", batch_then_act)

    return patch


def count_rows():
    return [model.objects.count() for model in (Suite, Task, Task.history.model, Submission, Attempt, Artifact, Job)]


@pytest.mark.parametrize("makes_suite", [True, False])
def test_readers_see_nothing_of_an_import_until_it_is_whole(add, client, between_batches, makes_suite):
    if not makes_suite:
        add("First", "FF", "FF", "FF")

    def read():
        paths = ("suites/", "submissions/", "suites/shop/leaderboard/")
        attempts = Attempt.objects.filter(submission__agent="A")
        shown = {client.get(each.get_absolute_url()).status_code for each in attempts} - {404}
        return [client.get(f"/api/v1/{path}").json() for path in paths], shown

    before, stored = read(), []

    def look():
        assert read() == before
        stored.append(Attempt.objects.filter(submission__agent="A").count())

    between_batches(look)
    assert (add("A", *ROWS).standing.score, stored[-3:]) == (0.5, [2, 4, 6])


@pytest.mark.parametrize("makes_suite", [True, False])
@pytest.mark.parametrize("cleans_up", [True, False])
def test_an_import_that_is_cut_off_leaves_nothing(add, between_batches, monkeypatch, makes_suite, cleans_up):
    """It cleans up after an error or Ctrl-C. After `kill -9`, a worker does."""
    if not makes_suite:
        add("First", "FF", "FF", "FF")
    before = count_rows()

    def die():
        if Attempt.objects.filter(submission__agent="A").exists():
            raise Killed

    between_batches(die)
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        if not cleans_up:
            patch.setattr(ingest, "discard_import", lambda _: None)
        add("A", *ROWS)
    if not cleans_up:
        assert count_rows() != before
        Job.objects.filter(state="running").update(lease_ends_at=timezone.now() - timedelta(seconds=1))
        queue.requeue_expired()
        work()
    assert (count_rows(), add("A", *ROWS).standing.score) == (before, 0.5)


def test_the_next_import_clears_away_a_killed_one_that_was_making_its_suite(add, between_batches, monkeypatch):
    def die():
        raise Killed

    between_batches(die)
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(ingest, "discard_import", lambda _: None)
        add("A", *ROWS)
    Job.objects.update(lease_ends_at=timezone.now() - timedelta(seconds=1))
    assert (add("A", *ROWS).standing.score, Submission.objects.count(), Task.objects.count()) == (0.5, 1, 3)


def test_the_same_results_imported_twice_at_once_are_stored_once(add, between_batches, tmp_path):
    add("First", "FF", "FF", "FF")
    path = write_folder(tmp_path / "same", files_of(*ROWS))
    results = []

    def import_them():
        results.append(imports.import_results(path, imports.Target("shop"), Details(agent="A")))
        return True

    between_batches(import_them)
    import_them()
    assert ([each.created for each in results], results[0].submission) == ([True, False], results[1].submission)
    assert Attempt.objects.filter(submission__agent="A").count() == 6


def test_an_upload_whose_worker_died_half_way_is_stored_once(make_suite, submit, between_batches):
    make_suite(tasks=3, trials=2)
    submission = submit("A", *ROWS, worked=False)

    def fail():
        raise OSError("The disk is away")

    between_batches(fail)
    dispatch.run_job(submission.jobs.get().pk)
    assert (submission.attempts.count(), Submission.objects.get().state) == (2, "reading")
    submission.jobs.update(run_after=timezone.now())
    work()
    assert (submission.attempts.count(), Submission.objects.get().standing.score) == (6, 0.5)


def test_prices_changed_during_an_upload_reach_every_attempt(make_suite, submit, between_batches):
    make_suite(tasks=3, trials=2)
    submission = submit("A", *ROWS, worked=False, input_price_usd=1, output_price_usd=1)
    dearer = Details(agent="A", input_price_usd=1000, output_price_usd=0)
    between_batches(lambda: amend_submission(submission, dearer) or True)
    work()
    assert list(submission.attempts.values_list("cost_usd", flat=True)) == pytest.approx([0.3] * 6)
