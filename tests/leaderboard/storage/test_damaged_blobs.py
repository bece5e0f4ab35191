"""A blob's name is never trusted: damage is found, explained and repaired."""

import os
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.urls import reverse

from leaderboard.errors import DamagedBlobError
from leaderboard.jobs.services import dispatch, retries
from leaderboard.models import Artifact, Job, Task
from leaderboard.storage import blobs
from leaderboard.storage.scratch import scratch_folder
from tests.support import services
from tests.support.damage import DAMAGES, damage
from tests.support.families import add_pair
from webbench_site.doctor import run_checks

each_damage = pytest.mark.parametrize("how", DAMAGES)


def store(*contents):
    with scratch_folder() as folder:
        blobs.promote(folder, (blobs.stage(folder, content) for content in contents))


def find_blob(kind):
    return Artifact.objects.filter(kind=kind).earliest("pk").sha256


def assert_explains(response):
    assert (response.status_code, response["Cache-Control"]) == (503, "no-store")
    assert "Sending the same results again repairs it" in response.text


@each_damage
@pytest.mark.parametrize("agent", ["A", "Another name"])
def test_importing_the_same_results_repairs_their_blobs(add, how, agent):
    add("A", "P")
    sound = {sha256: damage(sha256, how) for sha256 in list(blobs.list_blobs())}
    assert add(agent, "P").state == "done"
    assert {sha256: blobs.read_blob(sha256) for sha256 in sound} == sound


def test_an_upload_repairs_its_blobs(make_suite, submit):
    make_suite()
    submit("A", "P")
    content = damage(sha256 := find_blob("evidence"))
    assert submit("B", "P").state == "done"
    assert blobs.read_blob(sha256) == content


@each_damage
def test_pages_and_the_api_explain_damaged_evidence(add, client, how):
    url = add("A", "P").attempts.get().get_absolute_url()
    damage(find_blob("evidence"), how)
    assert_explains(page := client.get(url))
    assert f"A stored file is {'missing' if how == 'missing' else 'damaged'}" in page.text
    assert_explains(answer := client.get(f"/api/v1{url}"))
    assert answer.json()["code"] == "damaged_file"


@each_damage
def test_no_byte_of_a_damaged_image_is_served(add, client, how):
    url = f"{add('A', 'P').attempts.get().get_absolute_url()}images/{find_blob('image')}/"
    content = damage(find_blob("image"), how)
    assert_explains(client.get(url))
    assert_explains(client.get(url, headers={"Range": "bytes=0-3"}))
    assert_explains(client.get(f"{url}1.jpg"))
    store(content)
    assert client.get(url).getvalue() == content
    assert client.get(f"{url}1.jpg").status_code == 200


def test_a_cached_frame_that_was_cut_short_is_cut_again(add, client, settings):
    url = f"{add('A', 'P').attempts.get().get_absolute_url()}images/{find_blob('image')}/1.jpg"
    content = client.get(url).getvalue()
    next(settings.FRAME_CACHE_DIR.rglob("1.jpg")).write_bytes(content[:100])
    assert client.get(url).getvalue() == content


def test_a_task_screenshot_is_checked_by_its_route_and_by_the_doctor(add, client, tmp_path):
    add_pair("visual", add, tmp_path)
    task = Task.objects.earliest("pk")
    damage(task.image_sha256)
    assert_explains(client.get(reverse("task-image", args=[task.pk, task.image_sha256])))
    (failed,) = [each for each in run_checks(deep=True) if each.level == "failed"]
    assert task.image_sha256 in failed.detail


def test_a_job_fails_once_on_a_damaged_blob_and_goes_on_after_the_repair(make_suite, submit):
    make_suite()
    submission = submit("A", "P", worked=False)
    dispatch.run_job(submission.jobs.get().pk)
    content = damage(sha256 := find_blob("evidence"), "empty")
    dispatch.run_job(submission.jobs.get(kind="score").pk)
    submission.refresh_from_db()
    assert Job.objects.values_list("state", "tries").get(kind="score") == ("failed", 1)
    assert f"The file {sha256[:12]} is damaged" in submission.error

    store(content)
    retries.retry_submission(submission)
    dispatch.finish_here(submission)
    assert submission.standing.score == 0.5


def test_promoting_takes_a_generator_with_repeats_a_batch_at_a_time(db, monkeypatch):
    monkeypatch.setattr(blobs, "_BATCH_SIZE", 3)
    with scratch_folder() as folder:
        hashes = [blobs.stage(folder, bytes([number])) for number in range(4)]

        def name_all():
            yield from (hashes[0], hashes[0], hashes[1])
            assert blobs.has_blob(hashes[1])
            yield from hashes

        blobs.promote(folder, name_all())
    assert [*map(blobs.read_blob, hashes)] == [bytes([number]) for number in range(4)]


def test_a_missing_blob_is_still_a_file_not_found_error(db):
    with pytest.raises(FileNotFoundError) as raised:
        blobs.read_blob("0" * 64)
    assert isinstance(raised.value, DamagedBlobError)


@pytest.mark.skipif(bool(services.SHARED), reason="S3 answers a write once it is durable")
def test_blobs_and_their_folders_are_synced_before_a_row_names_them(add, monkeypatch):
    synced, fsync, seen = set(), os.fsync, []

    def record(descriptor):
        fsync(descriptor)
        synced.add(os.fstat(descriptor).st_ino)

    def watch(execute, sql, *rest):
        if sql.startswith('INSERT INTO "leaderboard_artifact"'):
            seen.append(set(synced))
        return execute(sql, *rest)

    monkeypatch.setattr(os, "fsync", record)
    with connection.execute_wrapper(watch):
        add("A", "P")
    paths = [Path(default_storage.path(blobs.locate(sha256))) for sha256 in blobs.list_blobs()]
    assert len(paths) > 1
    assert {each.stat().st_ino for path in paths for each in (path, *path.parents[:3])} <= seen[0]
