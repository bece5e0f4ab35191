"""A real server keeps answering while clients stall, and holds no more for them than its limits allow."""

import io
import random
import re
import select
import shutil
import socket
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
from PIL import Image

from evaluation.core.limits import MIB
from tests.support.installation import Installation, wait_for
from tests.support.results import files_of, write_zip

BUNDLE = "/submissions/1/bundle.zip"
PAGES = ("/suites/shop/", "/healthz")
MOST_CONNECTIONS = 120


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its bundle is larger than a socket's buffers, so a reader who stops does stall it."""
    limits = {"WEBBENCH_MAX_CONNECTIONS": str(MOST_CONNECTIONS), "WEBBENCH_MAX_BUFFERED_MB": "24"}
    site = Installation(tmp_path_factory.mktemp("site"), WEBBENCH_MAX_UPLOAD_MB="100", **limits)
    title, frame = (Image.frombytes("RGB", (2000, 1000), random.Random(seed).randbytes(6_000_000)) for seed in (1, 2))
    title.save(recording := io.BytesIO(), "PNG", save_all=True, append_images=[frame], compress_level=0)
    files = files_of("PF") | {"Agent/1700000000/task 0/0/summary.webp": recording.getvalue()}
    site.run("import", write_zip(site.folder / "r.zip", files), "--suite", "shop", "--agent", "A")
    site.token = site.manage("""
        from django.contrib.auth.models import User
        from leaderboard.accounts import services as teams
        user = User.objects.create_user("owner")
        print(teams.create_token(teams.create_team(user, "Blue"), user, "CI"))
    """)
    ((attempt, sha256),) = site.query("SELECT attempt_id, sha256 FROM leaderboard_artifact WHERE size_bytes > 10000000")
    site.image = f"/attempts/{attempt}/images/{sha256}/"
    with site.serve("--processes", "1", command="web"):
        site.bundle = httpx2.get(site.url + BUNDLE, timeout=60).content
        assert len(site.bundle) > 12_000_000
        yield site


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def connect(site, sent=b""):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * 1024)
            client.settimeout(20)
            client.connect(("127.0.0.1", urlsplit(site.url).port))
            client.sendall(sent)
            return client

        yield connect


def head(method, path, *headers):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def start_upload(site, size_bytes, *headers):
    form = "Content-Type: multipart/form-data; boundary=b"
    signed = f"Authorization: Token {site.token}"
    return head("POST", "/api/v1/submissions/", signed, form, f"Content-Length: {size_bytes}", *headers)


def read_status(client):
    return int(client.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)[9:])


def read_to_end(client):
    received = bytearray()
    with suppress(ConnectionResetError):
        while chunk := client.recv(MIB):
            received += chunk
    return bytes(received)


def is_closed(client):
    """For a client that has been sent nothing."""
    return bool(select.select([client], [], [], 0)[0]) and not read_to_end(client)


def assert_pages_answer(site):
    assert [httpx2.get(site.url + path, timeout=20).status_code for path in PAGES] == [200, 200]


def test_serve_answers_beside_32_stalled_bundle_downloads_and_stops_cleanly(site, connect, tmp_path):
    served = Installation(tmp_path, ports=None)
    served.environment = site.environment
    with served.serve():
        readers = [connect(served, head("GET", BUNDLE, "Connection: close")) for _ in range(32)]
        assert [read_status(reader) for reader in readers] == [200] * 32
        assert_pages_answer(served)
        assert read_to_end(readers[0]).partition(b"\r\n\r\n")[2] == site.bundle
        processes = psutil.Process(served.process.pid).children(recursive=True)
    assert served.process.returncode == 0
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes))


def test_32_first_requests_for_a_bundle_get_it_or_the_time_to_wait(site, connect):
    shutil.rmtree(site.data_dir / "cache" / "downloads")
    readers = [connect(site, head("GET", BUNDLE, "Connection: close")) for _ in range(32)]
    assert_pages_answer(site)
    answers = [read_to_end(reader).partition(b"\r\n\r\n") for reader in readers]
    refusals = [headers for headers, _, body in answers if body != site.bundle]
    assert len(refusals) < 32
    assert all(headers.startswith(b"HTTP/1.1 503") and b"Retry-After: 5" in headers for headers in refusals)


def test_pages_answer_beside_stalled_readers_of_an_image(site, connect):
    readers = [connect(site, head("GET", site.image)) for _ in range(12)]
    assert [read_status(reader) for reader in readers] == [200] * 12
    assert_pages_answer(site)


def test_pages_answer_beside_readers_who_ask_for_many_files_at_once(site, connect):
    readers = [connect(site, head("GET", BUNDLE) * 20) for _ in range(12)]
    assert [read_status(reader) for reader in readers] == [200] * 12
    assert_pages_answer(site)
    assert read_to_end(readers[0]).partition(b"\r\n\r\n")[2] == site.bundle


@pytest.mark.parametrize("stage", ["idle", "headers", "form", "upload"])
def test_pages_answer_beside_32_stalled_senders(site, connect, stage):
    form = ("Content-Type: application/x-www-form-urlencoded", "Content-Length: 900", f"Cookie: csrftoken={'a' * 32}")
    sent = {
        "idle": b"",
        "headers": b"GET / HTTP/1.1\r\nHost: loc",
        "form": head("POST", "/accounts/login/", *form) + b"login=",
        "upload": start_upload(site, 50 * MIB) + b"--b\r\n",
    }
    senders = [connect(site, sent[stage]) for _ in range(32)]
    assert_pages_answer(site)
    assert not any(map(is_closed, senders))


def test_past_the_limit_the_longest_silent_connections_make_room(site, connect):
    idle = [connect(site) for _ in range(MOST_CONNECTIONS + 40)]
    assert_pages_answer(site)
    assert (all(map(is_closed, idle[:40])), any(map(is_closed, idle[-100:]))) == (True, False)


def test_past_the_limit_on_buffers_the_largest_body_is_dropped(site, connect):
    small, large = (connect(site, start_upload(site, 90 * MIB) + bytes(2 * MIB)) for _ in range(2))
    with suppress(ConnectionError):
        large.sendall(bytes(23 * MIB))
    wait_for(lambda: is_closed(large))
    assert not is_closed(small)


def test_a_large_body_is_refused_before_it_is_sent(site, connect):
    large = f"Content-Length: {50 * MIB}"
    requests = [
        head("POST", "/accounts/login/", large),
        head("POST", "/accounts/login/", large, "Cookie: sessionid=unknown", "Expect: 100-continue"),
        head("POST", "/api/v1/submissions/", large),
        head("POST", "/api/v1/submissions/", large, "Authorization: Token unknown"),
        start_upload(site, 102 * MIB),
        start_upload(site, f"{102 * MIB:040}"),
    ]
    answers = [read_to_end(connect(site, request)) for request in requests]
    assert [int(answer[9:12]) for answer in answers] == [413, 413, 401, 401, 413, 413]
    assert b"limit of 100 MiB" in answers[-1]


def test_a_large_body_must_state_its_length(site, connect):
    client = connect(site, head("POST", "/accounts/login/", "Transfer-Encoding: chunked") + b"fffffff\r\n")
    with suppress(ConnectionError):
        client.sendall(bytes(MIB))
    assert read_status(client) == 413


def test_a_team_is_asked_for_its_large_body_and_it_arrives_whole(site, connect):
    assert read_status(connect(site, start_upload(site, 3 * MIB, "Expect: 100-continue"))) == 100
    content = random.Random(0).randbytes(3 * MIB)
    with httpx2.Client(base_url=site.url, headers={"Authorization": f"Token {site.token}"}, timeout=60) as client:
        sent = client.post("/api/v1/submissions/", data={"suite": "shop", "agent": "B"}, files={"file": content})
        assert sent.status_code == 201
        assert client.get(f"/api/v1/submissions/{sent.json()['id']}/").json()["state"] == "reading"


@pytest.mark.parametrize("path", [BUNDLE, "/suites/shop/", "/static/css/base.css"])
def test_head_gives_the_length_and_no_body(site, connect, path):
    headers, _, body = read_to_end(connect(site, head("HEAD", path, "Connection: close"))).partition(b"\r\n\r\n")
    whole = httpx2.get(site.url + path, headers={"Host": "localhost", "Accept-Encoding": "identity"}).content
    assert (int(re.search(rb"Content-Length: (\d+)", headers)[1]), body) == (len(whole), b"")


def test_a_proxy_on_this_machine_is_believed_about_tls(site):
    answer = httpx2.get(f"{site.url}/api/v1/suites/shop/", headers={"X-Forwarded-Proto": "https"})
    assert answer.json()["url"].startswith("https://")


def test_silent_clients_are_closed_and_so_are_headers_that_never_end(site, connect, tmp_path):
    hasty = Installation(tmp_path, ports=None)
    hasty.environment = site.environment | {"WEBBENCH_IDLE_SECONDS": "1"}
    with hasty.serve("--processes", "1", command="web"):
        reader = connect(hasty, head("GET", BUNDLE))
        assert read_status(reader) == 200
        silent = [connect(hasty), connect(hasty, start_upload(site, 50 * MIB))]
        dripping, deadline = connect(hasty, b"GET / HTTP/1.1\r\nX-Slow: "), time.monotonic() + 20
        with suppress(ConnectionError):
            while not select.select([dripping], [], [], 0.1)[0]:
                assert time.monotonic() < deadline
                dripping.sendall(b"a")
        assert [read_to_end(client) for client in (*silent, dripping)] == [b""] * 3
        processes = psutil.Process(hasty.process.pid).children(recursive=True)
        wait_for(lambda: not any(file.path.endswith(".download") for each in processes for file in each.open_files()))
        assert len(read_to_end(reader)) < len(site.bundle)


def test_a_download_under_way_is_finished_when_the_site_stops(site, connect, tmp_path):
    stopping = Installation(tmp_path, ports=None)
    stopping.environment = site.environment
    with stopping.serve("--processes", "1", command="web"):
        reader = connect(stopping, head("GET", BUNDLE))
        assert read_status(reader) == 200
        stopping.process.terminate()
        assert read_to_end(reader).partition(b"\r\n\r\n")[2] == site.bundle
        assert stopping.process.wait(30) == 0
