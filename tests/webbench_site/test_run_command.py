"""`webbench run`, as a user runs it."""

import json
import os
import signal
import subprocess
from collections import Counter

import pytest

from evaluation.agents.ui_tars.coordinates import smart_resize
from evaluation.core.action_syntax import parse_calls, write_call
from tests.support import journeys
from tests.support.browsers import TOKEN, are_gone, gateway, is_main, list_chromiums, running_browser
from tests.support.installation import WEBBENCH, Installation, wait_for
from tests.support.sizes import choose_size
from tests.support.traps import BIG

KEY = "dummy-model-key-93"


@pytest.fixture
def user(tmp_path):
    return Installation(tmp_path)


def read_results(output):
    return {
        str(path.parent.relative_to(output)): json.loads(path.read_text())
        for path in output.rglob("[0-9]*/result.json")
    }


def write_tasks(user, traps, count):
    traps.page(f"<a {BIG} href=/lamps>Lamps</a>")
    rows = journeys.rows(count, rules=[{"kind": "url", "url": "/lamps"}])
    path = user.folder / "tasks.json"
    path.write_text(json.dumps([row | {"website": f"{traps.address}/?task={row['task_id']}"} for row in rows]))
    return path


def as_ui_tars(result):
    """What a perfect UI-TARS would reply, in its own coordinates, to do what the reference route did."""
    width, height = smart_resize(1280, 720)
    for (call,) in map(parse_calls, result["actions"]):
        if call.start:
            x, y = round(call.start[0] / 1280 * width), round(call.start[1] / 720 * height)
            yield f"Thought: There.\nAction: click(start_box='<|box_start|>({x},{y})<|box_end|>')"
        if call.name != "click":
            arguments = {key: value.replace("[redacted]", "dummy-typed-77") for key, value in call.arguments.items()}
            known = {key: arguments[key] for key in arguments.keys() & {"content", "direction"}}
            yield f"Action: {write_call(call.name, known)}"


@pytest.mark.slow
@pytest.mark.soak
def test_ui_tars_completes_practice_tasks_locally_and_over_cdp_and_the_output_imports_unchanged(user, shop, endpoint):
    tasks = user.folder / "tasks.jsonl"
    tasks.write_text(user.run("practice", "tasks", "practice-navigation", "--port", shop.rpartition(":")[2]).stdout)
    chosen = choose_size(["easy-4", "hard-4"], ["easy-4", "medium-4", "medium-6", "hard-2", "hard-4", "hard-6"])
    common = ["run", "--tasks", tasks, "--json", *(f"--only={name}" for name in chosen)]
    user.run(*common, "--agent", "reference-route", "--output", user.folder / "route")
    scripts = {result["task"]: list(as_ui_tars(result)) for result in read_results(user.folder / "route").values()}
    endpoint.otherwise = lambda body: next(
        replies[sum(message["role"] == "assistant" for message in body["messages"])]
        for task, replies in scripts.items()
        if task in body["messages"][0]["content"]
    )
    common += ["--agent", "ui-tars", "--api-key", KEY]
    local = user.run(*common, "--vlm-ports", endpoint.port, "--workers", 2, "--output", user.folder / "local")
    with running_browser(user.folder / "profile") as browser_port, gateway(browser_port) as (port, passed):
        cdp_url = f"http://127.0.0.1:{port}/cdp?access_token={TOKEN}"
        remote = user.run(*common, "--api-base", endpoint.base, "--cdp-url", cdp_url, "--output", user.folder / "cdp")
    assert [json.loads(done.stdout)["metrics"]["passed"] for done in (local, remote)] == [len(chosen)] * 2
    assert any("/devtools/browser/" in line for line in passed)
    written = b"".join(path.read_bytes() for name in ("local", "cdp") for path in (user.folder / name).rglob("*.*"))
    assert (b"dummy" in written, b"dummy".hex().encode() in written, "dummy" in remote.stderr) == (False, False, False)

    user.run("import", user.folder / "cdp", "--suite", "shop", "--agent", "A", "--tasks", tasks)
    stored = user.manage("""
        import json
        from evaluation.core.evidence import Evidence
        from evaluation.core.traffic import Capture
        from leaderboard.models import Attempt
        from leaderboard.storage.blobs import read_document
        attempt = Attempt.objects.get(task__key="hard-4")
        read = lambda kind, shape: read_document(attempt.artifacts.get(kind=kind).sha256, shape).model_dump(mode="json")
        print(json.dumps(read("evidence", Evidence) | {"capture": read("network", Capture)}))
    """)
    evidence = json.loads(stored)
    for step in evidence["trajectory"]["steps"]:
        step["request_count"] = 0
    record = json.loads(next((user.folder / "cdp").glob("*hard-4/webbench.json")).read_text())
    assert evidence == record["evidence"] | {"answer": ""}
    assert user.query("SELECT CAST(summary ->> 'passed' AS INTEGER) FROM leaderboard_standing") == [(len(chosen),)]


@pytest.mark.slow
def test_the_toml_configures_a_run_into_webretrievers_layout_and_resume_keeps_honest_failures(user, traps, endpoint):
    tasks, output, config = write_tasks(user, traps, 3), user.folder / "out", user.folder / "run.toml"
    config.write_text(
        '[RunParameters]\nn_jobs = 1\ntries_per_task = 2\n[RunParameters.task_set]\nname = "tasks.json"\nstart = 1\n'
        '[UITars]\nmodel = "m"\nmax_steps = 2\nuse_anchor = false\n'
    )
    click = "Thought: 好\nAction: click(start_box='(50,50)')"
    endpoint.replies = [click, "Action: finished()", click, click, "Action: call_user()", ("", 401)]
    command = ["run", "--config", config, "--api-base", endpoint.base, "--output", output]
    first = user.run(*command, exit_code=1)
    assert ("use_anchor" in first.stderr, "HTTP 401" in first.stderr, "1 attempt left" in first.stderr) == (True,) * 3

    assert "1 ran now" in user.run(*command).stdout
    results = read_results(output)
    assert {name: result["status"] for name, result in results.items()} == {
        "trial-0/1_t1": "SUCCESS",
        "trial-0/2_t2": "FAIL",
        "trial-1/1_t1": "FAIL",
        "trial-1/2_t2": "SUCCESS",
    }
    result, folder = results["trial-0/1_t1"], output / "trial-0" / "1_t1"
    assert (result["actions"], result["thoughts"], result["predict_length"]) == (
        ["click(start_box='(50,49)')", "finished()"],
        ["好", None],
        2,
    )
    assert (result["urls"][1], result["history_resps"][0]) == (f"{traps.address}/lamps", click)
    assert {str(path.relative_to(folder)) for path in folder.rglob("*.*")} == {
        *("result.json", "capture.json", "webbench.json"),
        *(f"{name}/{number}.png" for name in ("trajectory", "trajectory_visual") for number in (0, 1)),
    }
    assert json.loads((output / "logs" / "summary.json").read_text())["completion_rate"] == "100.00%"
    assert (len(list(output.glob("locks/*.lock"))), len(list(output.glob("logs/worker_0_*.log"))) > 0) == (4, True)
    assert not user.data_dir.exists()
    assert json.loads(user.run("score", output, "--tasks", tasks, "--json").stdout)["metrics"]["score"] == 1 / 6
    assert "holds a run of ui-tars" in user.run(*command, "--agent", "random", exit_code=1).stderr

    rows = [row | {"task_idx": row["task_idx"] + 7} for row in json.loads(tasks.read_text())]
    tasks.write_text(json.dumps(rows))
    assert "0 ran now" in user.run(*command).stdout
    tasks.write_text(json.dumps([row | {"task": "Something else"} for row in rows]))
    assert "has since changed" in user.run(*command, exit_code=1).stderr


@pytest.mark.no_database
def test_a_python_agent_runs_on_operator_tasks_and_its_output_is_theirs(user, traps):
    (user.folder / "mine.py").write_text(
        "from evaluation.agents import Finish\n"
        "class Mine:\n    def __init__(self, briefing): pass\n"
        "    def act(self, seen): return Finish(answer=seen.text)\n"
    )
    rules = [{"kind": "answer", "type": "number", "value": 0}]
    tasks = user.folder / "tasks.jsonl"
    tasks.write_text(
        json.dumps({"id": "BBC News/1", "question": "How much?", "url": traps.page("$0.00"), "rules": rules})
    )
    user.environment["PYTHONPATH"] = str(user.folder)
    user.run("run", "--tasks", tasks, "--agent", "mine:Mine", "--output", user.folder / "out")
    report = json.loads(user.run("score", user.folder / "out", "--tasks", tasks, "--json").stdout)
    assert (report["family"], report["scorer"], report["metrics"]["score"]) == ("operator", "rules", 1)


@pytest.mark.no_database
@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--agent", "ui-tars"], 2, "needs a model"),
        (["--agent", "nobody"], 1, "no agent called nobody"),
        (["--agent", "random", "--cdp-url", "9222"], 2, "whole address"),
        (["--agent", "random", "--only", "easy-99"], 1, "easy-99"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_writes_nothing(user, flags, code, message):
    done = user.run("run", "--tasks", "practice-operator", "--output", user.folder / "out", *flags, exit_code=code)
    assert (message in done.stderr, (user.folder / "out").exists()) == (True, False)


def start(user, tasks):
    command = [WEBBENCH, "run", "--tasks", tasks, "--agent", "keywords", "--output", user.folder / "out", "--json"]
    return subprocess.Popen(command, env=user.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def count_starts(traps):
    return Counter(path.rpartition("=")[2] for path in traps.asked if "task=" in path)


@pytest.mark.slow
def test_two_runners_share_a_folder(user, traps):
    tasks = write_tasks(user, traps, 8)
    reports = [json.loads(runner.communicate(timeout=120)[0]) for runner in [start(user, tasks) for _ in range(2)]]
    assert (sum(report["ran"] for report in reports), [report["metrics"]["score"] for report in reports]) == (8, [1, 1])
    assert set(count_starts(traps).values()) == {1}


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["browser", "runner", "politely"])
def test_a_kill_loses_no_finished_attempt_doubles_none_and_leaves_no_chromium(user, traps, victim):
    tasks, output = write_tasks(user, traps, 5), user.folder / "out"
    runner = start(user, tasks)
    wait_for(lambda: len(count_starts(traps)) >= 3)
    finished, chromiums = (
        {path: path.stat().st_ino for path in output.glob("[0-9]*/result.json")},
        list_chromiums(runner.pid),
    )
    (main,) = list_chromiums(runner.pid, is_main)
    os.kill(main.pid if victim == "browser" else runner.pid, signal.SIGTERM if victim == "politely" else signal.SIGKILL)
    runner.communicate(timeout=120)
    assert runner.returncode == {"browser": 0, "runner": -9, "politely": 1}[victim]
    wait_for(lambda: are_gone(chromiums), 30)

    report = json.loads(start(user, tasks).communicate(timeout=120)[0])
    assert (report["metrics"]["passed"], len(read_results(output)), len(finished) >= 2) == (5, 5, True)
    assert {path: path.stat().st_ino for path in finished} == finished
