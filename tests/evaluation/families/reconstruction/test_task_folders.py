"""Harbor task folders: their cases, their hash, and downloading them."""

import json

import pytest
from click.testing import CliRunner

from evaluation.core.errors import InputError
from evaluation.curation.exports import export_tasks
from evaluation.families.reconstruction import RECONSTRUCTION
from evaluation.families.reconstruction.hashing import hash_files, list_hashed
from evaluation.files.folders import Folder, open_folder
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_suites, detect_tasks
from tests.support.harbor import task_files
from tests.support.hub import serve_hub
from tests.support.results import write_folder, write_tar, write_zip
from webbench_site.cli import main


def read(path):
    with open_folder(path) as folder:
        return detect_suites(folder)[1][0].tasks


def test_the_sample_task_gives_its_hash_and_the_four_real_cases_load(shared_data):
    folder = shared_data / "websitebench"
    done = CliRunner().invoke(main, ["harbor", "hash", str(folder / "sample-task"), "--json"])
    assert json.loads(done.stdout) == json.loads((folder / "sample-task.hash.json").read_text())
    assert "cases are not known" in read(folder / "sample-task")[0].unscorable_reason
    (task,) = read(folder / "medium-excerpt")
    assert (task.id, task.sizes) == ("medium", {"cases": 4, "T1": 1, "T3": 1, "L1": 1, "L2": 1})
    outlines = RECONSTRUCTION.describe_task(task, None, "harbor")
    assert ([len(each.steps) for each in outlines], outlines[3].regions[0].rect.height) == ([2, 1, 3, 16], 4200)


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_a_suite_is_the_same_from_an_archive_and_after_an_export(tmp_path, file_format):
    files = task_files("books") | task_files("33")
    tasks = read(write_folder(tmp_path / "tasks", files))
    wrapped = {f"outer/{name}": content for name, content in files.items()} | {"__MACOSX/33/task.toml": b"\0"}
    assert read(write_zip(tmp_path / "tasks.zip", wrapped)) == tasks
    assert detect_tasks(TextFile(f"t.{file_format}", export_tasks(RECONSTRUCTION, tasks, file_format)))[1] == tasks
    hidden = export_tasks(RECONSTRUCTION, [tasks[0].without_reference()], file_format)
    assert (b"secret-route" in hidden, detect_tasks(TextFile("t", hidden))[1][0].sizes) == (False, tasks[0].sizes)


def test_what_the_hash_leaves_out(tmp_path):
    names = ["task.toml", "notes.txt", "tests/a.pyc", "tests/big/x", "environment/big/x"]
    folder = write_folder(tmp_path / "t", dict.fromkeys(names, b"") | {"tests/.harborignore": b"big/\r\n"})
    assert list_hashed(Folder(folder)) == ["environment/big/x", "task.toml"]
    (folder / ".gitignore").write_text("environment/\n")
    assert list_hashed(Folder(folder)) == ["task.toml", "tests/a.pyc"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (".gitignore", b"!\n", ".gitignore: has a pattern that cannot be used"),
        ("task.toml", b"[task\n", "task.toml:1: is not valid TOML"),
        ("tests/fixtures/task-suite.json", b'{"tasks": []}', "gives books-request the entry task"),
        ("tests/fixtures/visual-suite.json", b'{"checkpoints": [{"id": "shot"}]}', "viewport.* is missing"),
    ],
)
def test_a_bad_task_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write_folder(tmp_path / "t", task_files("books") | {f"books/{name}": content}))


def test_a_download_is_checked_unpacked_and_made_executable(tmp_path):
    files, packed = task_files("books") | {"books/tests/test.sh": b"true"}, {"site/a.html": b"A"}
    whole = Folder(write_folder(tmp_path / "whole", files | {"books/solution/site/a.html": b"A"}) / "books")
    files["books/solution/site.tar"] = write_tar(tmp_path / "site.tar", packed, "w").read_bytes()
    listed = {"content_hash": hash_files(whole, list_hashed(whole)), "executables": ["tests/test.sh"]}
    release = {
        "hf_dataset": "a/b",
        "hf_revision": "r",
        "tasks": {"books": listed | {"hf_packed_dirs": ["solution/site"]}},
    }
    (index := tmp_path / "index.json").write_text(json.dumps(release))

    def download(output):
        return CliRunner().invoke(
            main, ["harbor", "download", str(index), "--output", str(output), "--mirror", hub.url]
        )

    with serve_hub("a/b", "r", {f"tasks/{name}": content for name, content in files.items()}) as hub:
        good = tmp_path / "good"
        assert download(good).exit_code == 0
        hub.files["tasks/books/tests/test.sh"] = b"changed"
        assert (download(good).exit_code, "where the release lists" in download(tmp_path / "bad").stderr) == (0, True)
    modes = [(good / "books" / name).stat().st_mode & 0o777 for name in ("tests/test.sh", "solution/site/a.html")]
    assert (modes, list((tmp_path / "bad").iterdir())) == ([0o755, 0o644], [])
    (good / "websitebench-v1.json").write_text(json.dumps(release))
    assert read(good)[0].details["content_hash"] == listed["content_hash"]
    (good / "books/tests/extra").write_text("")
    with pytest.raises(InputError, match="where the release lists"):
        read(good)
