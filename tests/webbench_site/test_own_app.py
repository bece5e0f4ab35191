"""Running agents and fetch providers on an app of one's own, as a user does."""

import json
import stat
import subprocess

import pytest

import webbench
from evaluation.files.sources import open_source
from evaluation.pipeline.reading import ResultsReader
from evaluation.registry import FAMILIES
from tests.support.browsers import running_browser
from tests.support.help_desk import LOGIN, PASSWORD, SESSION, serve_help_desk
from tests.support.installation import WEBBENCH, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "login.json").write_text(json.dumps(LOGIN))
    return tmp_path


@pytest.fixture
def desk():
    with serve_help_desk() as desk:
        yield desk


def run(folder, row, *flags, command=("run", "--agent", "reference-route")):
    (folder / "tasks.jsonl").write_text(json.dumps(row))
    arguments = [*command, "--tasks", folder / "tasks.jsonl", "--output", folder / "out", "--json", *flags]
    return subprocess.run([WEBBENCH, *map(str, arguments)], capture_output=True, text=True, check=False)


def holds(folder, secret):
    return any(secret.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_correct_agent_closes_the_ticket_in_both_trials_even_with_two_workers(folder, desk):
    row = desk.task(setup={"method": "POST", "url": "/reset"}, storage_state="login.json", max_step=3)
    done = run(folder, row, "--trials", 2, "--workers", 2)
    assert json.loads(done.stdout)["metrics"]["score"] == 1
    assert desk.log == ["reset", "close", "reset", "close"]
    assert not holds(folder / "out", SESSION)
    assert '"max_step" is not a field of these tasks, and has no effect. Is it "max_steps"?' in done.stderr


def test_a_failed_setup_gives_no_score(folder, desk):
    done = run(folder, desk.task(setup={"url": "/reset"}), "--storage-state", folder / "login.json")
    assert (done.returncode, json.loads(done.stdout)["metrics"]) == (1, None)
    assert "GET /reset was answered with HTTP 405" in done.stderr
    with pytest.warns(UserWarning, match="Unscored: 1 attempt"):
        metrics = webbench.load(folder / "out", folder / "tasks.jsonl").metrics
    assert (metrics["unscored"], metrics["crashed"]) == (1, 0)
    with open_source(folder / "out") as source:
        (uploaded,) = ResultsReader(FAMILIES["navigation"], source, trusts_outages=False).read()
    assert (uploaded.evidence.outage, uploaded.evidence.crash) == (None, "The task's setup failed.")


def test_a_run_prints_the_scorers_warnings(folder, desk):
    done = run(folder, desk.task(rules=[{"kind": "script", "script": "nope()"}], route=[]))
    assert "A script of the task gave no value: 1 attempt (close). The first: ReferenceError" in done.stderr


def test_a_fetch_run_starts_signed_in(folder, desk):
    row = {"id": "t", "url": desk.address, "expected_any": ["Close ticket"]}
    done = run(folder, row, "--storage-state", folder / "login.json", command=("fetch", "run", "--provider", "http"))
    assert json.loads(done.stdout)["metrics"]["score"] == 1
    assert not holds(folder / "out", SESSION)


def test_login_saves_what_the_user_signed_in_to(folder, traps):
    script = f"document.cookie = 'desk={PASSWORD}'; localStorage.theme = 'dark'; fetch('/signed-in')"
    output = folder / "saved.json"
    with running_browser(folder / "profile") as port:
        arguments = [
            traps.page(f"<script>{script}</script>"),
            "--output",
            output,
            "--cdp-url",
            f"http://127.0.0.1:{port}",
        ]
        with subprocess.Popen([WEBBENCH, "login", *arguments], stdin=subprocess.PIPE) as process:
            wait_for(lambda: "/signed-in" in traps.asked)
            process.communicate(b"\n", timeout=60)
    saved = json.loads(output.read_text())
    assert [cookie["value"] for cookie in saved["cookies"]] == [PASSWORD]
    assert saved["origins"][0]["localStorage"] == [{"name": "theme", "value": "dark"}]
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
