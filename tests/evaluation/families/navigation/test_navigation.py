import json

import pytest

from evaluation.core.errors import InputError
from evaluation.curation.exports import export_tasks
from evaluation.files.sources import open_source
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_tasks
from evaluation.pipeline.reading import ResultsReader
from evaluation.pipeline.scoring import score_results
from evaluation.practice.suites.catalogue import SUITES
from evaluation.registry import FAMILIES
from tests.support import journeys
from tests.support.results import write_folder

NAVIGATION = FAMILIES["navigation"]


@pytest.fixture
def read(tmp_path):
    def read(files):
        with open_source(write_folder(tmp_path / str(len(list(tmp_path.iterdir()))), files)) as source:
            return list(ResultsReader(NAVIGATION, source).read())

    return read


def test_upstreams_example_tasks(real_data):
    family, tasks = detect_tasks(TextFile.read(real_data.parent / "webretriever" / "example_tasks.json"))
    assert (family, [task.index for task in tasks], tasks[2].protocol) == (NAVIGATION, [0, 1, 2], "I")
    assert "树莓派" in tasks[2].instruction


def test_older_keys_and_hints_inside_the_task():
    row = {
        "task_index": 0,
        "confirmed_task": "Go.\n### key points\nhush",
        "website": "Shop.example/A",
        "keytra": "Left",
    }
    (task,) = detect_tasks(journeys.task_file([row]))[1]
    assert (task.id, task.instruction, task.start_url) == ("0", "Go.", "https://Shop.example/A")
    assert (task.reference.key_points, task.manual, task.without_reference().manual) == ("hush", "Left", "")
    (second,) = detect_tasks(journeys.task_file([row], "protocol2.json"))[1]
    assert second.without_reference().manual == "Left"


def test_a_bad_rule_names_its_line_and_field():
    lines = "\n".join(map(json.dumps, [*journeys.rows(1), {**journeys.rows(2)[1], "rules": [{"kind": "url"}]}]))
    with pytest.raises(InputError, match=r'tasks.jsonl:2: "rules.0.url.url" is missing'):
        detect_tasks(TextFile("tasks.jsonl", lines.encode()))


@pytest.mark.parametrize("slug", SUITES)
@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_practice_suites_have_three_levels_and_export_without_loss(slug, file_format):
    family, tasks = detect_tasks(SUITES[slug].write_file("http://127.0.0.1:1"))
    if family.tasks.step_limit:
        assert (len(tasks) >= 20, len({task.facets["level"] for task in tasks})) == (True, 3)
    assert detect_tasks(TextFile(f"t.{file_format}", export_tasks(family, tasks, file_format))) == (family, tasks)


def test_every_status_is_in_the_denominator_and_success_is_only_a_claim(tmp_path):
    statuses = ["SUCCESS", "FAIL_SCROLLDOWN", "", "FAIL_CALL_USER", "FAIL", "FAIL_MAX_OP", "FAIL_SAVE_SCREENSHOT_ERROR"]
    files = journeys.files_of("/chairs", ids=["t7"])
    for n, status in enumerate(statuses):
        files |= journeys.files_of("/lamps", ids=[f"t{n}"], status=status)
    with open_source(write_folder(tmp_path / "results", files)) as source:
        report = score_results(NAVIGATION, source, tasks=journeys.read_tasks(9))
    assert [outcome.status for outcome in report.outcomes] == [
        *["passed"] * 4,
        "failed",
        "failed",
        "crashed",
        "failed",
        "missing",
    ]
    assert (report.summary["score"], report.summary["mismatches"], report.summary["cut_off"]) == (4 / 9, 1, 2)


@pytest.mark.parametrize(
    ("action", "size", "declared"),
    [
        ("click(start_box='(160,270)')", (640, 360), {}),
        ("click(x=0.25, y=0.75)", (640, 360), {}),
        ("click(point='<point>250 750</point>')", (640, 360), {}),
        ("click(250, 750)", (1920, 1080), {"coordinate_space": "thousandths"}),
        ("click(start_box='(320,540)')", (1280, 720), {}),
        ("click(start_box='(150,260,170,280)')", (1280, 720), {"device_scale_factor": 2}),
    ],
)
def test_a_mark_lands_on_the_same_spot_however_it_was_written(read, action, size, declared):
    (result,) = read(journeys.files_of("/a", size=size, actions=[action], **declared))
    assert result.evidence.trajectory.steps[0].actions[0].mark.at == pytest.approx((0.25, 0.75))


def test_free_form_actions_bare_captures_and_missing_screenshots_are_tolerated(read):
    files = journeys.files_of("/a", actions=["<button> -> CLICK", {"go": 1}, "finished(content='3')"], thoughts=None)
    files["out/0_t0/capture.json"] = json.dumps(
        [{"url": "https://a.example", "headers": {"X-Mine": "dummy"}, "json_data": {"a": 0}}]
    ).encode()
    del files["out/0_t0/trajectory/1.png"]
    evidence = read(files)[0].evidence
    assert [(step.unparsed, bool(step.screenshot)) for step in evidence.trajectory.steps] == [
        ("<button> -> CLICK", True),
        ('{"go":1}', False),
        ("", True),
    ]
    assert (evidence.answer, evidence.capture.requests[0].body, evidence.capture.requests[0].headers) == (
        "3",
        '{"a":0}',
        {"x-mine": "[redacted]"},
    )


def test_an_upload_cannot_blame_the_site_or_name_files_that_it_lacks(read):
    step = {"screenshot": {"file": "../../secret", "width": 9, "height": 9}}
    record = {
        "format": 1,
        "family": "navigation",
        "trial": 0,
        "agent": "a",
        "evidence": {"outage": "x", "trajectory": {"steps": [step]}},
    }
    evidence = read(journeys.files_of("/a") | {"out/0_t0/webbench.json": json.dumps(record).encode()})[0].evidence
    assert (evidence.outage, evidence.trajectory.steps[0].screenshot.file) == (None, "0.png")
    with pytest.raises(InputError, match=r'webbench.json: "format" should be 1'):
        read(journeys.files_of("/a") | {"out/0_t0/webbench.json": json.dumps(record | {"format": 2}).encode()})
