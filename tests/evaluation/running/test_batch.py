"""These tests check when the batch loop that every command shares goes on, and when it stops."""

import asyncio
import signal

import pytest

from evaluation.browser.errors import BrowserLostError
from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Task
from evaluation.running.batch import Batch, PlannedAttempt, RunFolder
from evaluation.running.options import RunOptions
from evaluation.running.runner import Fault, Runner, RunPlan, RunResult


class ScriptedRunner(Runner):
    """Does what each task's instruction says."""

    options = RunOptions

    async def run(self, task, options, resources):
        if task.instruction == "interrupt":
            signal.raise_signal(signal.SIGINT)
            await asyncio.Event().wait()
        if task.instruction == "no_browser":
            raise BrowserLostError("There is no browser.")
        if task.instruction == "ok":
            return RunResult(Evidence())
        return RunResult(Evidence(crash=f"Failed at {task.id}."), fault=Fault(task.instruction))


class ListFolder(RunFolder):
    def __init__(self, *saved):
        self.saved = list(saved)

    def is_finished(self, attempt):
        return attempt.task.id in self.saved

    def save(self, attempt, result):
        self.saved.append(attempt.task.id)


def run(script, folder):
    attempts = [PlannedAttempt(Task(id=str(number), instruction=word)) for number, word in enumerate(script.split())]
    batch = Batch(RunPlan(ScriptedRunner(), RunOptions(harness="script")), folder, attempts)
    batch.run(1)
    return batch


@pytest.mark.parametrize(
    ("script", "left", "cause"),
    [
        ("false_start false_start false_start ok ok", 2, "Failed at 2."),
        ("ok false_start false_start false_start ok", 0, "Failed at 3."),
        ("ok model model model ok", 1, "Failed at 3."),
        ("model model ok model model ok", 0, "Failed at 4."),
        ("start_page start_page start_page ok", 0, "Failed at 2."),
        ("ok no_credit ok ok", 2, "Failed at 1."),
        ("ok no_browser ok", 2, "There is no browser."),
        ("ok interrupt ok", 2, "The run was stopped."),
    ],
)
def test_a_batch_stops_only_when_going_on_is_useless_and_keeps_what_ran(script, left, cause):
    batch = run(script, folder := ListFolder())
    assert (batch.left, batch.last_failure) == (left, cause)
    assert len(folder.saved) == len(script.split()) - left


def test_a_resumed_batch_runs_only_what_the_folder_lacks():
    batch = run("no_browser ok ok", folder := ListFolder("0", "2"))
    assert (batch.ran, batch.left, folder.saved) == (1, 0, ["0", "2", "1"])


@pytest.mark.parametrize(
    ("setting", "script"),
    [("stops_on_false_starts", "false_start " * 3 + "ok"), ("stops_when_model_fails", "ok model model model ok")],
)
def test_a_folder_can_have_its_batch_go_on_after_failures(setting, script):
    folder = ListFolder()
    setattr(folder, setting, False)
    assert (run(script, ListFolder()).left, run(script, folder).left) == (1, 0)
