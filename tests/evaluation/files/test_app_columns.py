"""The columns that prepare an attempt, and warnings about columns that nothing reads."""

import json
import random

import pytest

from evaluation.core.errors import InputError
from evaluation.core.tasks import hash_tasks
from evaluation.curation.changes import list_edits
from evaluation.curation.exports import export_tasks
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_tasks
from evaluation.practice.suites.catalogue import SUITES
from tests.support.help_desk import LOGIN, PASSWORD, SESSION, SIGN_IN

ROWS = {
    "navigation": {"task_id": "t", "task": "Do it", "website": "http://app.test/"},
    "operator": {"id": "t", "question": "Do it", "url": "http://app.test/"},
    "fetch": {"id": "t", "name": "Page", "url": "http://app.test/", "expected_any": ["Tide"]},
    "visual": {"id": "t", "task_type": "heading_ocr", "answer": "Tide"},
    "reconstruction": {"id": "t", "description": "Rebuild it", "case_counts": {"T1": 1}},
}
COLUMNS = {
    "setup": [
        {"method": "post", "url": "/reset", "json": {"seed": "{trial}", "all": True}, "status": 204},
        {"url": "/login", "moves": SIGN_IN},
        {"script": "document.title", "gives_instruction": True},
    ],
    "ends_when": "window.done",
    "max_steps": 7,
    "files": {"a.txt": " =é\r\n", "b.bin": {"base64": "AP8="}, "empty": ""},
    "storage_state": "admin.json",
    "lock": "tickets",
}


def read(family="navigation", folder=None, **columns):
    file = TextFile("tasks.jsonl", json.dumps(ROWS[family] | columns).encode(), folder)
    found, (task,) = detect_tasks(file)
    assert found.name == family
    return found, task, [str(warning) for warning in file.warnings]


@pytest.mark.parametrize("family", ["navigation", "operator"])
@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_the_columns_survive_an_export(family, file_format):
    family, task, warnings = read(family, **COLUMNS)
    assert (warnings, family.tasks.step_limit(task)) == ([], 7)
    assert family.tasks.read(TextFile(f"tasks.{file_format}", export_tasks(family, [task], file_format))) == [task]


@pytest.mark.parametrize("name", COLUMNS)
def test_each_column_shows_in_the_hash_and_in_a_diff(name):
    family, plain, _ = read()
    _, task, _ = read(**{name: COLUMNS[name]})
    assert hash_tasks([task], 1) != hash_tasks([plain], 1)
    assert [edit.secret for edit in list_edits(plain, task)] == [name in ("setup", "ends_when")]
    assert family.has_same_input(plain, task) == (name == "lock")


def test_a_setup_is_hidden_with_the_reference():
    family, task, _ = read(**COLUMNS)
    assert PASSWORD.encode() in family.tasks.write([task])
    assert PASSWORD.encode() not in family.tasks.write([task.without_reference()])


@pytest.mark.parametrize("family", ["navigation", "operator", "fetch"])
@pytest.mark.parametrize("login", [LOGIN, json.dumps(LOGIN)])
def test_a_login_in_the_task_file_is_read_and_never_written(family, login):
    family, task, _ = read(family, storage_state=login)
    assert task.list_secrets() == [SESSION]
    assert SESSION not in family.tasks.write([task]).decode() + task.model_dump_json()


def test_files_are_read_from_beside_the_task_file_and_from_nowhere_else(tmp_path):
    (folder := tmp_path / "suite" / "files").mkdir(parents=True)
    (folder / "a.bin").write_bytes(b"\0\xff")
    (tmp_path / "private.txt").write_text("Private")
    (folder / "link.txt").symlink_to(tmp_path / "private.txt")
    assert read(folder=folder.parent, files=["files/a.bin"])[1].files["a.bin"].decode() == b"\0\xff"
    for name in ("../private.txt", str(tmp_path / "private.txt"), "files/link.txt"):
        with pytest.raises(InputError, match="outside the task file's folder"):
            read(folder=folder.parent, files=[name])
    with pytest.raises(InputError, match="which an uploaded task file cannot"):
        read(files=[str(folder / "a.bin")])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"max_steps": 0}, '"max_steps" should be greater than or equal to 1'),
        ({"setup": {"url": "/reset", "mehtod": "POST"}}, '"setup.0.request.mehtod"'),
        ({"setup": {"url": "file:///tmp/a"}}, "should be a path that starts with /"),
        ({"setup": "[Reset it"}, '"setup" is not valid JSON'),
        ({"files": {"../a": "x"}}, "without a folder"),
        ({"files": {"a": {"base64": "?"}}}, "is not valid Base64"),
        ({"files": {"a": "x" * 2**20, "b": "x"}}, "over the limit of 1 MiB"),
        ({"storage_state": {"cookies": [{"name": "a", "value": SESSION}]}}, 'cookies.0.domain" is missing'),
    ],
)
def test_a_bad_column_is_refused_with_its_place(columns, message):
    with pytest.raises(InputError, match=r"^tasks\.jsonl:1: ") as raised:
        read(**columns)
    assert message in str(raised.value)
    assert SESSION not in str(raised.value)


def test_any_json_in_the_columns_is_refused_or_survives_an_export():
    chance = random.Random(18)
    words = [
        "kind",
        "url",
        "/a",
        "script",
        "moves",
        "do",
        "scroll",
        "json",
        "form",
        "status",
        "text",
        "base64",
        "cookies",
    ]

    def make(depth):
        kind = chance.randrange(4 if depth else 2)
        if kind < 2:
            return chance.choice([*words, "", "{", "[", 0, 200, 1.5, True, None])
        items = [make(depth - 1) for _ in range(chance.randrange(3))]
        return items if kind == 2 else {chance.choice(words): item for item in items}

    for _ in range(300):
        try:
            family, task, _ = read(**{chance.choice(list(COLUMNS)): make(3)})
        except InputError:
            continue
        (again,) = family.tasks.read(TextFile("tasks.jsonl", family.tasks.write([task])))
        assert hash_tasks([again], 1) == hash_tasks([task], 1)


@pytest.mark.parametrize("family", ROWS)
def test_every_family_warns_of_a_field_that_it_does_not_read(family):
    assert read(family, blank="")[2] == []
    assert read(family, tag="new")[2] == [
        'tasks.jsonl:1: "tag" is not a field of these tasks, and has no effect. Is it "tags"?'
    ]


def test_the_practice_suites_get_no_warning():
    for suite in SUITES.values():
        detect_tasks(file := suite.write_file("http://127.0.0.1:1"))
        assert file.warnings == []


def test_the_publishers_files_get_no_warning(real_data):
    patterns = ("operator/webvoyager.jsonl", "operator/WebVoyager_data.jsonl", "webretriever/example_tasks.json")
    patterns += ("mind2web/tasks.json", "fetch/samples/*.json", "fetch/examples/task.json", "visualwebbench/*.jsonl")
    for path in (path for pattern in patterns for path in real_data.parent.glob(pattern)):
        detect_tasks(file := TextFile.read(path))
        assert file.warnings == []


@pytest.mark.parametrize("setup", [SIGN_IN, [SIGN_IN], {"route": SIGN_IN}, [{"kind": "route", "route": SIGN_IN}]])
def test_a_route_has_short_forms(setup):
    assert read(setup=setup)[1] == read(setup={"moves": SIGN_IN})[1]


@pytest.mark.parametrize("setup", ["fetch('/reset')", ["/reset"], {"requests": [{"url": "/"}]}, {"kind": ["sql"]}])
def test_a_step_of_no_known_shape_is_told_the_shapes(setup):
    with pytest.raises(InputError, match=r"A step is a request, .* a route, .* or a script"):
        read(setup=setup)
