"""What a resumed output folder accepts, and how it is scored."""

import json

import pytest

from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ScriptValue, Trajectory
from evaluation.core.tasks import Task
from evaluation.files.sources import open_source
from evaluation.pipeline.scoring import score_results
from evaluation.registry import FAMILIES
from evaluation.running.batch import PlannedAttempt
from evaluation.running.output_folder import Author, OutputFolder
from evaluation.running.runner import RunResult

SCRIPT = {"rules": [{"kind": "script", "script": "done"}]}


def make_task(port=8001, **fields):
    return Task(id="t", instruction="Look", start_url=f"http://127.0.0.1:{port}/", **fields)


def save(root, task, **evidence):
    folder = OutputFolder(root, 1, Author("navigation", "any", ""))
    folder.save(PlannedAttempt(task), RunResult(Evidence(trajectory=Trajectory(), **evidence)))
    return folder


def score(root, task):
    with open_source(root) as source:
        return score_results(FAMILIES["navigation"], source, tasks=[task])


@pytest.mark.parametrize(
    "change", [{"max_steps": 3}, {"storage_state": "a.json"}, {"reference": {"ends_when": "1"}}, {"reference": SCRIPT}]
)
def test_a_change_that_shapes_the_attempt_is_refused(tmp_path, change):
    folder = save(tmp_path, make_task())
    assert folder.is_finished(PlannedAttempt(make_task(8002)))
    with pytest.raises(InputError, match="has since changed"):
        folder.is_finished(PlannedAttempt(make_task(**change)))


def test_a_folder_with_the_older_digest_resumes(tmp_path):
    folder = save(tmp_path, make_task())
    record = tmp_path / "0_t" / "webbench.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"task_digest": "a2ffe856257955f6"}))
    assert folder.is_finished(PlannedAttempt(make_task()))


@pytest.mark.parametrize(("ended_on", "expected"), [(8001, 1), (8002, 0)])
def test_an_attempt_is_scored_at_the_port_that_it_ran_on(tmp_path, ended_on, expected):
    save(tmp_path, make_task(8001), final_url=f"http://127.0.0.1:{ended_on}/cart")
    task = make_task(8002, reference={"rules": [{"kind": "url", "url": "/cart"}]})
    assert score(tmp_path, task).summary["score"] == expected


def test_scoring_warns_of_a_script_that_failed(tmp_path):
    task = make_task(reference=SCRIPT)
    save(tmp_path, task, script_values=dict.fromkeys(task.reference.scripts, ScriptValue(error="ReferenceError")))
    (warning,) = score(tmp_path, task).warnings
    assert str(warning) == "A script of the task gave no value: 1 attempt (t). The first: ReferenceError"
