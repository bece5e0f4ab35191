"""A large download is built once, under a bound, and is never stale or another reader's."""

import io
import os
import random
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from leaderboard.models import Suite, Team
from leaderboard.storage import blobs, downloads
from leaderboard.storage.downloads import QUICK_BUILDS, SLOW_BUILDS, BusyError, Download, open_download
from leaderboard.submissions.services.details import Details, update_details
from leaderboard.suites.services import drafts, versions
from tests.support.families import add_pair

OF_ATTEMPTS = ("bundle", "rows.csv", "rows.jsonl", "board.csv", "board.jsonl")
KINDS = (*OF_ATTEMPTS, "tasks", "attempt", "har")


@pytest.fixture(autouse=True)
def kept(settings, tmp_path):
    settings.DOWNLOAD_CACHE_DIR = tmp_path / "downloads"
    return lambda: {path.name: path.stat().st_ino for path in settings.DOWNLOAD_CACHE_DIR.glob("*.d*")}


@pytest.fixture
def entry(add, tmp_path):
    return add_pair("navigation", add, tmp_path)[0]


def list_urls(entry):
    own, suite = entry.get_absolute_url(), entry.version.suite.get_absolute_url()
    attempt = entry.attempts.first().get_absolute_url()
    return {
        "bundle": f"{own}bundle.zip",
        **{f"rows.{ending}": f"{own}attempts.{ending}" for ending in ("csv", "jsonl")},
        **{f"board.{ending}": f"{suite}attempts.{ending}" for ending in ("csv", "jsonl")},
        "tasks": f"{suite}tasks.jsonl",
        "attempt": f"{attempt}trajectory.zip",
        "har": f"{attempt}network.har",
    }


def download(client, url):
    response = client.get(url)
    content = response.getvalue()
    if response.status_code != 200:
        return response.status_code
    assert int(response["Content-Length"]) == len(content)
    if not url.endswith(".zip"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def download_all(client, entry):
    return {kind: download(client, url) for kind, url in list_urls(entry).items()}


def fill_queues(stack):
    for queue in (SLOW_BUILDS, QUICK_BUILDS):
        with pytest.raises(BusyError):  # noqa: PT012
            while True:
                stack.enter_context(queue.admit())


def test_each_download_is_built_once(entry, cast, kept):
    first, files = download_all(cast.visitor, entry), kept()
    assert len(files) == len(KINDS)
    assert download_all(cast.rival, entry) == first
    assert kept() == files


def test_full_queues_refuse_a_build_and_still_send_what_is_kept(entry, client):
    urls = list_urls(entry)
    bundle = download(client, urls["bundle"])
    with ExitStack() as stack:
        fill_queues(stack)
        assert download(client, urls.pop("bundle")) == bundle
        refusals = [client.get(url) for url in urls.values()]
    assert {(each.status_code, each["Retry-After"]) for each in refusals} == {(503, "5")}
    assert {client.get(url).status_code for url in urls.values()} == {200}


def override(entry, cast):
    url = entry.attempts.first().get_absolute_url()
    cast.staff.post(f"{url}override/", {"answer": "failed", "reason": "The wrong page"})


def reword_tasks(entry, _cast):
    draft = drafts.open_draft(entry.version.suite)
    draft.tasks.update(instruction="Find something else")
    versions.publish_version(draft)


def hide(part):
    return lambda *_: Suite.objects.update(**{f"{part}_audience": "staff"})


CHANGES = {
    "override": (override, OF_ATTEMPTS),
    "notes": (lambda entry, _: update_details(entry, Details.read(agent="A", notes="Newer")), ["bundle"]),
    "team": (lambda entry, _: Team.objects.filter(pk=entry.team_id).update(name="Renamed"), OF_ATTEMPTS),
    "licence": (lambda *_: Suite.objects.update(licence="CC0"), ["bundle"]),
    "version": (reword_tasks, ["tasks", "board.csv"]),
    "verdicts": (hide("verdicts"), OF_ATTEMPTS),
    "references": (hide("references"), ["bundle", "tasks", "attempt"]),
    "screenshots": (hide("screenshots"), ["bundle", "attempt"]),
    "network": (hide("network"), ["bundle", "attempt", "har"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change_a_download_is_what_a_new_build_gives(entry, cast, settings, tmp_path, change):
    apply, affected = CHANGES[change]
    before = download_all(cast.visitor, entry)
    apply(entry, cast)
    download_all(cast.staff, entry)
    after = download_all(cast.visitor, entry)
    assert [kind for kind in affected if after[kind] == before[kind]] == []
    settings.DOWNLOAD_CACHE_DIR = tmp_path / "empty"
    assert after == download_all(cast.visitor, entry)


def test_a_kept_bundle_of_a_withdrawn_entry_is_refused(entry, client):
    url = list_urls(entry)["bundle"]
    assert client.get(url).status_code == 200
    type(entry).objects.update(listing="withdrawn", listed=False)
    assert client.get(url).status_code == 404


def test_a_bundle_gains_a_task_screenshot_that_arrives_later(add, tmp_path, client):
    entry = add_pair("visual", add, tmp_path)[0]
    url, sha256 = list_urls(entry)["bundle"], entry.version.tasks.first().image_sha256
    content = blobs.read_blob(sha256)
    blobs.delete_blob(sha256)
    assert f"files/{sha256}" not in download(client, url)
    default_storage.save(blobs.locate(sha256), ContentFile(content))
    assert f"files/{sha256}" in download(client, url)


@pytest.mark.parametrize("kind", ["bundle", "attempt"])
def test_a_damaged_blob_gives_a_page_and_keeps_no_file(entry, client, kept, kind):
    sha256 = entry.attempts.first().artifacts.filter(kind="image").first().sha256
    blobs.delete_blob(sha256)
    default_storage.save(blobs.locate(sha256), ContentFile(b""))
    response = client.get(list_urls(entry)[kind])
    assert (response.status_code, response["Content-Type"][:9], kept()) == (503, "text/html", {})


def read(download):
    with open_download(download) as file:
        return file.read()


def test_readers_who_ask_together_share_one_build():
    builds, arrived = [], threading.Barrier(3, timeout=30)

    def arrive():
        arrived.wait()
        return []

    shared = Download("shared", lambda file: builds.append(file.write(b"whole")), SLOW_BUILDS, arrive)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, [shared] * 3)) == [b"whole"] * 3
    assert len(builds) == 1


def test_a_slow_build_holds_up_only_its_own_queue(monkeypatch):
    monkeypatch.setattr(downloads, "_LONGEST_WAIT_S", 0.2)

    def write(_file):
        assert read(Download("quick", lambda file: file.write(b"quick"))) == b"quick"
        with ThreadPoolExecutor(1) as pool, pytest.raises(BusyError):
            pool.submit(read, Download("second", lambda file: file.write(b"slow"), SLOW_BUILDS)).result()

    read(Download("first", write, SLOW_BUILDS))


def test_the_least_recently_used_files_go_beyond_the_cap(settings):
    settings.DOWNLOAD_CACHE_BYTES = 250

    def keep(name, size_bytes=100):
        read(Download(name, lambda file: file.write(name.encode() * size_bytes)))
        return sorted(path.read_text()[0] for path in settings.DOWNLOAD_CACHE_DIR.glob("*.download"))

    assert [keep(name) for name in "abac"][-1] == ["a", "c"]
    assert keep("d", 300) == ["d"]


def test_a_file_unused_for_a_day_goes(settings, kept):
    read(Download("old", lambda file: file.write(b"old")))
    (old,) = kept()
    os.utime(settings.DOWNLOAD_CACHE_DIR / old, (0, time.time() - downloads.KEEP_UNUSED_S - 1))
    read(Download("new", lambda file: file.write(b"new")))
    assert old not in kept()


def test_a_large_download_is_handed_to_the_server_as_a_file(entry, client):
    noise = random.Random(0).randbytes(2_000_000).hex()
    Suite.objects.update(licence=noise)
    assert client.get(list_urls(entry)["bundle"]).streaming
    assert noise.encode() in download(client, list_urls(entry)["bundle"])["bundle.webbench.json"]
