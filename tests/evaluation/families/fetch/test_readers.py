import base64
import json

import pytest

from evaluation.core.errors import InputError
from evaluation.curation.exports import export_tasks
from evaluation.families.fetch import FETCH
from evaluation.files.sources import open_source
from evaluation.files.tables import TextFile
from evaluation.kinds.fetch import FETCH_KIND
from evaluation.pipeline.detection import detect_results, detect_tasks
from evaluation.pipeline.reading import ResultsReader
from evaluation.pipeline.scoring import score_results
from tests.support.fetching import CASES, FERRY, PNG, as_lines, case, contract, tasks_of
from tests.support.results import write_folder

TASKS = tasks_of(*CASES)
ENCODED = base64.b64encode(PNG).decode()
LINES = [
    {"task_id": "tides", "response": "Tide table 潮汐"},
    {"task_id": "ferry", "response": FERRY},
    {"task_id": "chart", "files": [{"name": "chart.png", "base64": ENCODED}]},
]
FOLDERS = {
    "tides/response.md": "Tide table 潮汐".encode(),
    "ferry/response.html": FERRY.encode(),
    "chart/files/chart.png": PNG,
}
FORMS = {
    "lines": {"responses.jsonl": as_lines(*LINES)},
    "lines from Windows": {
        "run/r.JSONL": as_lines(*LINES)
        .decode()
        .replace("\n", "\r\n\r\n")
        .replace("task_id", "Task ID")
        .encode("utf-16")
    },
    "lines beside files": {
        "r.jsonl": as_lines(
            LINES[0], {"id": "ferry", "response_file": "x/response.md"}, {"id": "chart", "files": ["x\\Chart.png"]}
        ),
        "x/response.md": b"\xef\xbb\xbf" + FERRY.encode(),
        "x/Chart.png": PNG,
    },
    "folders": FOLDERS,
    "wrapped folders": {f"run/{path}": content for path, content in FOLDERS.items()}
    | {"__MACOSX/tides/response.md": b"x"},
    "loose files": {"TIDES.md": "Tide table 潮汐".encode("utf-16"), "ferry.txt": FERRY.encode(), "chart.png": PNG},
}


def read(tmp_path, files):
    with open_source(write_folder(tmp_path / "results", files)) as source:
        return list(ResultsReader(FETCH, source).read())


@pytest.mark.parametrize("files", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_verdicts(tmp_path, files):
    with open_source(write_folder(tmp_path / "results", files)) as source:
        assert detect_results(source, TextFile("t.jsonl", as_lines(*CASES))) is FETCH
        report = score_results(FETCH, source, tasks=TASKS)
    assert ([outcome.score for outcome in report.outcomes], report.warnings) == ([1, 1, 1], [])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"r.jsonl": as_lines(LINES[0]) + b"{oops\n"}, "r.jsonl:2: is not valid JSON"),
        ({"r.jsonl": as_lines(LINES[0], {"task_id": "ferry", "answer": "x"})}, 'r.jsonl:2: "response" is missing'),
        ({"r.jsonl": as_lines(LINES[0], LINES[0])}, "r.jsonl:2: .*repeats trial 0 of tides"),
        (
            {"r.jsonl": as_lines({"id": "a", "response_file": "../../etc/passwd"})},
            "not among the results; give the folder",
        ),
        ({"r.jsonl": as_lines({"id": "a", "files": [{"base64": "A"}]})}, 'r.jsonl:1: "files.0'),
        ({"r.jsonl": as_lines({"id": "a", "response": "", "metadata": [1]})}, '"metadata"'),
        ({"r.jsonl": as_lines({"id": "a", "response": "", "duration_s": -1})}, '"duration_s"'),
        ({"a/response.md": b"x", "a/response.html": b"y"}, "keep the one that is the response"),
        ({"a/response.md": b"x", "a/metadata.json": b"[]"}, "a/metadata.json: should be a JSON object"),
        ({"a/fetch.json": b'{"format": 2, "response": ""}'}, '"format"'),
    ],
)
def test_bad_results_are_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)


def test_results_alone_cannot_be_scored(tmp_path):
    with open_source(write_folder(tmp_path / "results", FOLDERS)) as source, pytest.raises(InputError, match="--tasks"):
        score_results(FETCH, source)


def test_an_upload_cannot_describe_a_file_or_give_its_verdict(tmp_path):
    claimed = {
        "name": "a.png",
        "base64": base64.b64encode(b"%PDF" * 20).decode(),
        "signature": "image/png",
        "mime": "image/png",
    }
    row = {"task_id": "chart", "files": [claimed], "passed": True, "metadata": {"file_evaluation": {"pass": True}}}
    (result,) = read(tmp_path, {"r.jsonl": as_lines(row)})
    assert FETCH.scorers[0].score(TASKS[2], result.evidence).status == "failed"


def test_what_is_written_reads_back_whole(tmp_path):
    calls = {
        "earlier": [{"error": "Timed out", "duration_ms": 1500}, LINES[2]],
        "before": {"response": "\ufeffx"},
        "after": LINES[2],
    }
    row = (
        LINES[0]
        | calls
        | {"trial": 2, "provider": "mine", "policy": {"retries": 2}, "metadata": {"links": []}, "title": "T"}
    )
    (result,) = read(tmp_path / "a", {"r.jsonl": as_lines(row)})
    (again,) = read(tmp_path / "b", {f"x/{path}": content for path, content in FETCH.write_attempt(result)})
    assert (again.evidence, again.files, again.trial, again.digest) == (result.evidence, result.files, 2, result.digest)
    assert [(call.ok, call.duration_s) for call in FETCH_KIND.read(again.evidence).calls] == [
        (False, 1.5),
        (True, None),
        (True, None),
    ]


def test_lines_of_errors_alone_are_ours_unless_they_have_other_keys(tmp_path):
    row = {"task_id": "a", "error": "Timed out"}
    assert [result.evidence.crash for result in read(tmp_path, {"r.jsonl": as_lines(row)})] == ["Timed out"]
    with open_source(write_folder(tmp_path / "other", {"r.jsonl": as_lines(row | {"steps": []})})) as source:
        assert FETCH.own_layouts[0].find_results(source) == []


def test_a_page_keeps_what_only_looks_like_a_secret(tmp_path):
    key = "Bearer YOUR_ACCESS_TOKEN_HERE sk-" + "a1" * 15
    metadata = {
        "links": [{"href": "/a?token=abc", "text": key}],
        "extras": {"cookie": "c=1"},
        "request": "GET /?api_key=abc",
    }
    (result,) = read(
        tmp_path, {"r.jsonl": as_lines({"id": "a", "response": f"password=hunter2 {key}", "metadata": metadata})}
    )
    call = FETCH_KIND.read(result.evidence).last
    assert call.text == f"password=hunter2 {key}"
    assert call.metadata == metadata | {"extras": {"cookie": "[redacted]"}, "request": "GET /?api_key=[redacted]"}


RICH = [
    *CASES,
    case(
        "list",
        task_prompt="[1] 提取",
        expected_any=["a, b", "=c"],
        content_score_applicable=False,
        **contract("review", 2),
    ),
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"schema_version": 1, "id": "x", "cases": RICH}).encode(),
        json.dumps({"id": "x", "cases": RICH}, indent=2).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(RICH, indent=1).encode(),
        export_tasks(FETCH, tasks_of(*RICH), "jsonl"),
        export_tasks(FETCH, tasks_of(*RICH), "csv"),
    ],
    ids=["dataset", "dataset from Windows", "array", "exported lines", "exported CSV"],
)
def test_task_files_in_every_form(content):
    assert detect_tasks(TextFile("tasks", content)) == (FETCH, tasks_of(*RICH))


def test_a_bad_task_is_named_by_its_line():
    document = json.dumps({"id": "x", "cases": [case("a"), case("b", url="ftp://x")]}, indent=1)
    with pytest.raises(InputError, match=r'tasks\.json:11: "url" should be a whole address'):
        FETCH.tasks.read(TextFile("tasks.json", document.encode()))
