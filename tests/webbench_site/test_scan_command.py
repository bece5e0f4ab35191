import json
import re
import tomllib

import pytest

from tests.support.installation import ROOT, Installation
from tests.support.results import files_of, step, write_folder

pytestmark = pytest.mark.no_database

YES = '{"reasoning": "It did.", "answer": "yes", "steps": [2]}'


@pytest.fixture
def user(tmp_path):
    return Installation(tmp_path)


@pytest.fixture
def results(tmp_path):
    """Tasks 0 to 2 click one element three times. Tasks 3 and 4 go to a sign-in page, and task 5 crashes."""
    moving = [step(), step(url="https://shop.example/login")]
    return write_folder(tmp_path / "results", files_of(*"PFF") | files_of(*"---PP", steps=moving) | files_of(*"-----C"))


def summarise(report, name):
    row = next(row for row in report["scanners"] if row["name"] == name)
    return [row[key] for key in ("found", "absent", "unknown", "pass_rate_with", "pass_rate_without")]


def find_marks(report, task, name):
    return next(each for each in report["attempts"] if each["task_id"].endswith(f"--{task}"))["findings"][name]["marks"]


def test_scan_prints_counts_pass_rates_and_steps(user, results):
    printed = user.run("scan", results).stdout
    assert re.search(r"Repeated itself +3 +2 +1 +33.3% +100.0%", printed)
    assert "webvoyager--Shop--0, trial 0 (passed), steps 1, 2, 3:" in printed
    assert "Unknown for 1: The results record no actions." in printed
    assert not user.data_dir.exists()


def test_the_documented_scanner_runs_from_its_own_package(user, results):
    guide = (ROOT / "docs" / "guides" / "extend.md").read_text()
    blocks = dict(re.findall(r"\.(\w+) <<'END'\n(.*?)END", guide, re.DOTALL))
    [(group, points)] = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    package = {
        "sign_in.py": blocks["py"],
        "sign_in-1.dist-info/METADATA": "Name: sign-in\nVersion: 1\n",
        "sign_in-1.dist-info/entry_points.txt": f"[{group}]\nsign-in = {points['sign-in']}\n",
    }
    assert "sign-in is not installed" in user.run("scan", results, "--scanner", "sign-in", exit_code=1).stderr
    folder = write_folder(user.folder / "packages", {name: text.encode() for name, text in package.items()})
    user.environment["PYTHONPATH"] = f"{folder}:{ROOT}"
    report = json.loads(user.run("scan", results, "--json").stdout)
    assert summarise(report, "sign-in") == [2, 3, 1, 1, 1 / 3]
    assert find_marks(report, 4, "sign-in") == [{"step": 2, "quote": "https://shop.example/login"}]


def test_a_question_is_estimated_stops_at_its_cap_and_resumes_from_the_cache(user, results, endpoint):
    command = ["scan", results, "--question", "Did it guess?", "--api-base", endpoint.base, "--model", "m", "--json"]
    # Only replies cost anything. A call can cost $0.10, and does cost $0.01, so three fit under $0.125.
    command += ["--judge-input-price", 0, "--judge-output-price", 1000, "--max-tokens-llm", 100]
    endpoint.otherwise = YES
    assert "up to 5 calls" in user.run(*command, "--estimate").stdout
    assert endpoint.bodies == []

    capped = user.run(*command, "--max-cost", 0.125, exit_code=1)
    assert "no answer to 2 calls" in capped.stderr
    assert summarise(json.loads(capped.stdout), "question-1")[:3] == [3, 0, 3]

    report = json.loads(user.run(*command).stdout)
    assert len(endpoint.bodies) == 5
    assert summarise(report, "question-1") == [5, 0, 1, 3 / 5, None]
    assert find_marks(report, 0, "question-1") == [{"step": 2, "quote": ""}]
