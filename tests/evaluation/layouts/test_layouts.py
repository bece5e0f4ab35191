import base64
import io
import json
import zipfile
from pathlib import Path

import jsonschema
import pytest

from evaluation.core.errors import InputError
from evaluation.files.sources import open_source
from evaluation.files.tables import TextFile
from evaluation.layouts.har import write_har
from evaluation.layouts.native import MAIN_FILE, describe_format, write_result
from evaluation.pipeline.detection import detect_results, detect_tasks
from evaluation.pipeline.reading import ResultsReader
from tests.support import journeys
from tests.support.results import files_of, write_folder

PICTURE = journeys.picture()


def as_files(documents):
    return {
        name: content if isinstance(content, bytes) else json.dumps(content).encode()
        for name, content in documents.items()
    }


def entry(url, at, **response):
    request = {
        "method": "POST",
        "url": url,
        "headers": [{"name": "Cookie", "value": "a=dummy"}],
        "postData": {"_file": "b.json"},
    }
    return {
        "startedDateTime": f"1970-01-01T00:01:{at}Z",
        "time": -1,
        "request": request,
        "response": response,
        "timings": {"wait": -1},
    }


HAR = {
    "log": {
        "entries": [
            entry("https://a.example/1", 45, status=200, content={"text": "e30=", "encoding": "base64"}),
            entry("https://a.example/2", 55, status=-1, _failureText="net::X"),
        ]
    }
}
SAMPLES = {
    "mind2web-v2": {
        "a1/result.json": {
            "schema_version": "online-mind2web-v2",
            "task_id": "a1",
            "task": "Go",
            "agent_final_answer": "170",
            "action_history": [
                {
                    "step": 0,
                    "screenshot": "C:\\out\\0000.png",
                    "action": "<input> -> TYPE lamps",
                    "action_status": "FAILED",
                    "thought": None,
                },
                {
                    "step": 1,
                    "screenshot": "0001.png",
                    "url": "https://a.example/end",
                    "action": "TASK_COMPLETE -> ANSWER: 170",
                },
            ],
        },
        **{f"a1/trajectory/000{n}.png": PICTURE for n in (0, 1)},
    },
    "webvoyager": {
        "results/1/taskBBC News--9/interact_messages.json": [
            {"role": "system", "content": "Be an agent."},
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "Your task: Find it.  Please interact with https://a.example/ now"}
                ],
            },
            {"role": "assistant", "content": "Thought: Type.\nAction: Type [3]; red lamp"},
            {"role": "user", "content": "Wrong format"},
            {"role": "assistant", "content": "Oops"},
            {"role": "user", "content": "Next"},
            {"role": "assistant", "content": "Thought: Done.\nAction: ANSWER; [170]"},
        ],
        **{f"results/1/taskBBC News--9/screenshot{n}.png": PICTURE for n in (1, 3)},
    },
    "browser-use": {
        "t7/AgentHistory.json": {
            "history": [
                {
                    "model_output": {"next_goal": "Click", "action": [{"click": {"index": 5}}]},
                    "state": {
                        "screenshot_path": "/tmp/x/screenshots/step_1.png",
                        "interacted_element": [{"bounds": {"x": 150, "y": 80, "width": 20, "height": 20}}],
                    },
                    "metadata": {"step_start_time": 100, "step_end_time": 110},
                    "state_message": "<user_request>\nFind it\n</user_request> 0.0 pages above",
                },
                {
                    "model_output": {"current_state": {"memory": "Old form"}, "action": [{"done": {"text": "170"}}]},
                    "result": [
                        {"is_done": True, "success": True, "extracted_content": "170", "judgement": {"verdict": False}}
                    ],
                    "state": {"url": "https://a.example/end", "screenshot": base64.b64encode(PICTURE).decode()},
                    "metadata": {"step_start_time": 110, "step_end_time": 112, "input_tokens": 9},
                },
            ]
        },
        "t7/screenshots/step_1.png": PICTURE,
        "t7/network.har": HAR,
        "t7/b.json": {"q": 0},
    },
    "webretriever": journeys.files_of("/lamps"),
    "operator": files_of("P"),
}


@pytest.fixture
def read(tmp_path):
    def read(files):
        path = (
            files
            if isinstance(files, Path)
            else write_folder(tmp_path / str(len(list(tmp_path.iterdir()))), as_files(files))
        )
        with open_source(path) as source:
            family = detect_results(source)
            return family.name, *ResultsReader(family, source).read()

    return read


def list_actions(result):
    return [
        [(action.name, *action.arguments.values()) for action in step.actions]
        for step in result.evidence.trajectory.steps
    ]


def test_online_mind2webs_real_example_and_tasks(read, shared_data):
    family, result = read(shared_data / "mind2web" / "example")
    trajectory = result.evidence.trajectory
    assert (family, len(trajectory.steps), len(trajectory.screenshots), trajectory.pairing_uncertain) == (
        "navigation",
        4,
        5,
        False,
    )
    assert (list_actions(result)[1], result.evidence.claimed_success) == ([("click", "<button>")], None)
    _, tasks = detect_tasks(TextFile.read(shared_data / "mind2web" / "tasks.json"))
    assert [sum(task.facets["level"] == level for task in tasks) for level in ("easy", "medium", "hard")] == [
        83,
        143,
        74,
    ]


def test_online_mind2web_v2(read):
    _, result = read(SAMPLES["mind2web-v2"])
    assert (list_actions(result)[0], list_actions(result)[1][0][0]) == ([("type", "<input>", "lamps")], "finished")
    assert (result.evidence.answer, len(result.evidence.trajectory.screenshots), result.evidence.final_url) == (
        "170",
        2,
        "https://a.example/end",
    )


def test_webvoyager_whose_screenshot_numbers_can_skip(read):
    family, result = read(SAMPLES["webvoyager"])
    assert (family, result.task.id, result.task.instruction, result.evidence.answer) == (
        "operator",
        "BBC News--9",
        "Find it.",
        "170",
    )
    assert list_actions(result) == [[("type", "3", "red lamp")], [], [("answer", "170")]]
    assert [bool(step.screenshot) for step in result.evidence.trajectory.steps] == [True, False, True]


def test_webvoyagers_roles_are_read_in_any_case_and_an_unknown_one_is_named(read):
    name = next(iter(SAMPLES["webvoyager"]))

    def respell(spell):
        messages = [message | {"role": spell(message["role"])} for message in SAMPLES["webvoyager"][name]]
        return read(SAMPLES["webvoyager"] | {name: messages})[1]

    plain, shouted = respell(str), respell(lambda role: f" {role.upper()}")
    assert (shouted.task, shouted.evidence) == (plain.task, plain.evidence)
    with pytest.raises(InputError, match=r"interact_messages\.json.*role"):
        respell(lambda role: role.replace("assistant", "robot"))


def test_browser_use_in_both_forms_with_a_har_tied_to_its_steps(read):
    _, result = read(SAMPLES["browser-use"])
    evidence = result.evidence
    assert (result.task.id, result.task.instruction, evidence.answer, evidence.duration_s) == (
        "t7",
        "Find it",
        "170",
        12,
    )
    assert (evidence.claimed_success, evidence.reported.status, len(result.images)) == (True, "failed", 2)
    assert evidence.trajectory.steps[0].actions[0].mark.at == (0.25, 0.25)
    assert [
        (r.step, r.status, r.failure, r.body, r.response_body, r.duration_ms) for r in evidence.capture.requests
    ] == [
        (1, 200, "", '{"q": 0}', "{}", None),
        (2, None, "net::X", '{"q": 0}', None, None),
    ]
    assert "dummy" not in evidence.model_dump_json()


@pytest.mark.parametrize("name", ["mind2web-v2", "webvoyager", "operator"])
def test_a_zipped_har_goes_beside_any_layout_and_a_bad_one_is_named(read, name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("har.har", json.dumps(HAR))
        archive.writestr("b.json", "a=1")
    folder = read(SAMPLES[name])[1].path.rpartition("/")[0]
    capture = read(SAMPLES[name] | {f"{folder}/har.zip": packed.getvalue()})[1].evidence.capture
    assert [request.body for request in capture.requests] == ["a=1"] * 2
    again = read(SAMPLES[name] | {f"{folder}/ours.har": write_har(capture)})[1].evidence.capture
    assert [(r.url, r.body, r.status, r.started_at) for r in again.requests] == [
        (r.url, r.body, r.status, r.started_at) for r in capture.requests
    ]
    with pytest.raises(InputError, match=r'x.har: "log" is missing'):
        read(SAMPLES[name] | {f"{folder}/x.har": {}})


@pytest.mark.parametrize("name", SAMPLES)
def test_every_layout_goes_to_ours_and_back_without_loss(read, name):
    family, result = read(SAMPLES[name])
    files = dict(write_result(family, result))
    jsonschema.validate(json.loads(files[MAIN_FILE]), describe_format())
    family_again, again = read(files)
    assert (family_again, again.task, again.trial, again.evidence, again.transcript, again.images) == (
        family,
        result.task,
        result.trial,
        result.evidence,
        result.transcript,
        result.images,
    )


def test_our_layout_refuses_a_screenshot_that_is_not_there(read):
    files = dict(write_result(*read(SAMPLES["webretriever"])))
    del files["images/1.png"]
    with pytest.raises(InputError, match=r"names the screenshot 1\.png"):
        read(files)


def test_the_documented_schema_is_the_real_one():
    assert json.loads((Path(__file__).parents[3] / "docs" / "trajectory.schema.json").read_text()) == describe_format()
