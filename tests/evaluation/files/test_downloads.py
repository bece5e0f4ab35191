import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from evaluation.core.errors import InputError
from evaluation.files.downloads import RemoteFile, SuiteSource, download
from evaluation.pipeline.detection import list_sources
from tests.support.repositories import make_repository
from tests.support.results import write_folder

CONTENT = b'{"id": "a", "question": "?"}\n'
TASKS = RemoteFile("data/my tasks.jsonl", hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture(params=["git", "hub"])
def source(request, tmp_path, monkeypatch):
    described = partial(SuiteSource, "shop", "Shop", "", "CC0", request.param, tasks=TASKS)
    if request.param == "git":
        revision = make_repository(tmp_path / "repository", {TASKS.path: CONTENT})
        make_repository(tmp_path / "repository", {TASKS.path: b"a later revision"})
        yield described((tmp_path / "repository").as_uri(), revision)
        return
    write_folder(tmp_path, {f"datasets/org/shop/resolve/abc123/{TASKS.path}": CONTENT})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        yield described("org/shop", "abc123")
        hub.shutdown()


def test_pinned_revision_is_fetched(source):
    tasks, exclusions = download(source)
    assert (tasks.name, tasks.content, exclusions) == ("my tasks.jsonl", CONTENT, None)


def test_changed_bytes_are_refused(source):
    with pytest.raises(InputError, match=r"my tasks\.jsonl: has SHA-256 .* where 0+ was expected"):
        download(replace(source, tasks=replace(TASKS, sha256="0" * 64)))


@pytest.mark.parametrize("change", [{"revision": "f" * 40}, {"tasks": RemoteFile("absent.jsonl")}])
def test_absent_revision_or_file_is_named(source, change):
    with pytest.raises(InputError, match="could not be fetched"):
        download(replace(source, **change))


def test_pinned_hashes_are_those_of_the_real_files(real_data):
    for _, source in list_sources().values():
        for file in filter(None, (source.tasks, source.exclusions)):
            assert hashlib.sha256((real_data / file.path.rpartition("/")[2]).read_bytes()).hexdigest() == file.sha256
