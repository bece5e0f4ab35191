"""Serving files, cleaning them away, and what the site tells those who run it."""

import json
import logging
import os
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from evaluation.core.errors import InputError
from leaderboard.jobs.services.housekeeping import clean_files
from leaderboard.models import Artifact, Orphan, Suite
from leaderboard.storage import blobs
from leaderboard.submissions.services import lifecycle
from tests.support.families import add_pair
from tests.support.results import RECORDING
from webbench_site import backends, logs
from webbench_site.doctor import run_checks

DAY = timedelta(days=1)


@pytest.fixture
def image_url(add):
    image = add("A", "P").attempts.get().artifacts.get(kind="image")
    return f"/attempts/{image.attempt_id}/images/{image.sha256}/"


@pytest.mark.parametrize(
    ("asked", "status", "part"),
    [
        ("bytes=4-9", 206, slice(4, 10)),
        ("bytes=10-", 206, slice(10, None)),
        ("bytes=-5", 206, slice(-5, None)),
        ("bytes=-999999", 206, slice(None)),
        ("bytes=3-999999", 206, slice(3, None)),
        ("bytes=999999-", 416, slice(0)),
        ("bytes=0-1,5-6", 200, slice(None)),
        ("nonsense", 200, slice(None)),
    ],
)
def test_a_file_is_served_in_ranges(image_url, client, asked, status, part):
    response = client.get(image_url, headers={"Range": asked})
    assert (response.status_code, response.getvalue()) == (status, RECORDING[part])
    assert status == 200 or response["Content-Range"].endswith(f"/{len(RECORDING)}")


def test_a_file_is_immutable_and_its_tag_is_no_way_round_its_permission(image_url, client):
    first = client.get(image_url)
    known = {"If-None-Match": first["ETag"]}
    assert (first.getvalue(), "immutable" in first["Cache-Control"]) == (RECORDING, True)
    assert client.get(image_url, headers=known).status_code == 304
    assert client.get(image_url, headers={"Range": "bytes=0-1", "If-Range": '"other"'}).getvalue() == RECORDING
    Suite.objects.update(screenshots_audience="staff")
    assert client.get(image_url, headers=known).status_code == 404


@pytest.mark.parametrize(
    "path", ["/", "/suites/shop/", "/suites/shop/leaderboard.csv", "/api/v1/suites/shop/leaderboard/"]
)
def test_a_public_page_answers_304_until_it_changes(add, client, path):
    add("A", "P")
    known = {"If-None-Match": client.get(path)["ETag"]}
    assert client.get(path, headers=known).status_code == 304
    add("B", "F")
    assert client.get(path, headers=known).status_code == 200


def test_only_a_blob_that_stays_unnamed_through_its_grace_is_removed(add, tmp_path):
    add_pair("visual", add, tmp_path)
    kept = set(blobs.list_blobs())
    assert kept > set(Artifact.objects.values_list("sha256", flat=True))  # a task's screenshot
    for agent, row in (("Gone", "P"), ("Back", "F")):
        lifecycle.delete_submission(add(agent, row))
    everything = set(blobs.list_blobs())
    assert (clean_files(DAY).waiting, set(blobs.list_blobs())) == (len(everything - kept), everything)

    Orphan.objects.update(found_at=timezone.now() - 2 * DAY)
    lifecycle.delete_submission(add("Back", "F"))  # as an import would that has stored its blobs, and not yet its rows
    assert (clean_files(DAY, dry_run=True).removed, set(blobs.list_blobs())) == (1, everything)
    assert (clean_files(DAY).removed, len(set(blobs.list_blobs()))) == (1, len(everything) - 1)
    clean_files(timedelta(0))
    assert set(blobs.list_blobs()) == kept


def test_the_wrong_database_cleans_nothing(add):
    lifecycle.delete_submission(add("A", "P"))
    default_storage.save("owner.txt", ContentFile(b"postgresql elsewhere site"))
    with pytest.raises(InputError, match="another database"):
        clean_files(timedelta(0))
    default_storage.delete("owner.txt")
    Suite.objects.all().delete()
    with pytest.raises(InputError, match="no suite"):
        clean_files(timedelta(0))
    assert any(blobs.list_blobs())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE", "mysql://dummy@host/site"),
        ("DATABASE", "postgresql://site:dummy/word@host/site"),
        ("DATABASE", "postgresql://site:dummy@host/site?pgbouncer=true"),
        ("REDIS", "redis://:dummy@host/abc"),
        ("STORAGE", "s3://key:dummy@bucket?endpoint=host:9000"),
    ],
)
def test_a_wrong_address_is_named_without_its_password(name, value, monkeypatch, tmp_path):
    monkeypatch.setenv(f"WEBBENCH_{name}_URL", value)
    configure = {
        "DATABASE": backends.configure_database,
        "REDIS": backends.configure_broker,
        "STORAGE": backends.configure_store,
    }
    with pytest.raises(InputError, match=f"WEBBENCH_{name}_URL") as raised:
        configure[name](tmp_path)
    assert "dummy" not in str(raised.value)


def test_an_expired_frame_is_cut_again(image_url, client, settings):
    content = client.get(f"{image_url}1.jpg").getvalue()
    for path in settings.FRAME_CACHE_DIR.rglob("*"):
        os.utime(path, (0, 0))
    assert (clean_files(DAY).cached, client.get(f"{image_url}1.jpg").getvalue()) == (8, content)


def test_a_lost_blob_is_named_as_such_to_readers_and_by_the_doctor(add, client):
    attempt = add("A", "P").attempts.get()
    assert [each.check for each in run_checks(deep=True) if each.level == "failed"] == []
    default_storage.delete(blobs.locate(attempt.artifacts.get(kind="evidence").sha256))
    assert "is not in the site's store" in client.get(f"/api/v1{attempt.get_absolute_url()}").json()["detail"]
    assert [each.check for each in run_checks(deep=True) if each.level == "failed"] == ["evidence"]


def test_metrics_need_their_token_and_count_jobs_and_requests(make_suite, submit, client, settings):
    settings.METRICS_TOKEN = "dummy"
    make_suite()
    submit("A", "P", worked=False)
    client.get("/suites/shop/")
    assert client.get("/metrics", headers={"Authorization": "Bearer other"}).status_code == 401
    text = client.get("/metrics", headers={"Authorization": "Bearer dummy"}).text
    assert 'webbench_jobs{queue="scoring",state="queued"} 1.0' in text
    assert 'webbench_request_seconds_count{route="board",status="2xx"}' in text


@pytest.mark.parametrize("formatter", [logs.JsonFormatter(), logs.PlainFormatter()])
def test_a_log_line_holds_no_secret(formatter, monkeypatch, settings):
    monkeypatch.setenv("WEBBENCH_DATABASE_URL", "postgresql://site:dummy%2Fword9@db/site")
    logs._make_scrubber.cache_clear()
    error = OSError(f"dummy/word9 and {settings.SECRET_KEY} failed\nAuthorization: Token dummy4token")
    message = "At /invitations/dummy-link/ with redis://:dummy8pass@cache/0"
    line = formatter.format(
        logging.makeLogRecord({"msg": message, "levelname": "ERROR", "exc_info": (OSError, error, None), "job": 7})
    )
    assert ("dummy" in line, settings.SECRET_KEY in line, "OSError" in line) == (False, False, True)
    assert isinstance(formatter, logs.PlainFormatter) or json.loads(line)["job"] == 7


def test_a_json_body_is_bounded(cast):
    for body, status in (("[" * 100_000, 400), (" " * 2_000_000, 413), ('{"suite": "\\u0000"}', 400)):
        assert cast.with_token().post("/api/v1/uploads/", body, "application/json").status_code == status
