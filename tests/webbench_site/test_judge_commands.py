import json

import pytest

from tests.support import journeys
from tests.support.installation import Installation
from tests.support.judging import findings
from tests.support.results import files_of, write_folder

pytestmark = pytest.mark.no_database


@pytest.fixture
def user(tmp_path):
    return Installation(tmp_path)


def test_naveval_writes_upstreams_files_skips_finished_work_and_counts_every_task(user, endpoint):
    files = journeys.files_of("/lamps", "/chairs", "/stools") | journeys.files_of("/a", ids=["gone"], status="FAIL")
    out, save = write_folder(user.folder / "run", files) / "out", user.folder / "verdicts"
    user.run("naveval", "--mode", "filter", "--test-dir", out)
    assert json.loads((out / "0_t0" / "filtered_requests.json").read_text())[0]["url"].endswith("/list?c=lamps")
    assert (endpoint.bodies, (out / "0_gone" / "filtered_requests.json").exists()) == ([], False)

    command = ["naveval", "--test-dir", out, "--save-dir", save, "--api-base", endpoint.base, "--model", "m"]
    command += ["--api-key", "k", "--max-workers", 1, "--max-retries", 1, "--temperature", 0, "--max-tokens-llm", 500]
    endpoint.replies, endpoint.otherwise = [findings(), ("", 500), findings(False)], findings()
    first = user.run(*command, exit_code=1)
    assert ("1 of 4 (at least 25.0%)" in first.stdout, "Unscored: 1 attempt" in first.stderr) == (True, True)
    assert ("2 of 4 (50.0%)" in user.run(*command).stdout, len(endpoint.bodies)) == (True, 4)
    verdict = json.loads((save / "0_t0.json").read_text())
    assert (verdict["all_passed"], verdict["score"], verdict["details"][0]["action"]) == (True, 0.9, "Open the lamps")

    write_folder(user.folder / "run", journeys.files_of("/run-again"))
    endpoint.otherwise = findings(False)
    assert (json.loads(user.run(*command, "--json").stdout)["score"], len(endpoint.bodies)) == (0.25, 5)
    assert "c=run-again" in json.dumps(endpoint.bodies[-1])


def test_naveval_warns_when_it_keeps_what_other_flags_filtered(user):
    out = write_folder(user.folder / "run", journeys.files_of("/lamps")) / "out"
    command, path = ["naveval", "--mode", "filter", "--test-dir", out], out / "0_t0" / "filtered_requests.json"
    user.run(*command)
    first = path.read_bytes()
    assert "Kept" not in user.run(*command).stderr
    assert "Kept 1 file that other rules or flags filtered" in user.run(*command, "--upstream-filter").stderr
    assert path.read_bytes() == first


def test_score_judges_any_layout_after_an_estimate_and_convert_keeps_its_figures(user, endpoint):
    results = write_folder(user.folder / "results", files_of("P", "F", "C"))
    command = ["score", results, "--scorer", "webvoyager", "--judge-input-price", 1, "--judge-output-price", 1]
    assert "2 attempts to judge: up to 2 calls" in user.run(*command, "--estimate").stdout
    assert "needs a model" in user.run(*command, exit_code=2).stderr
    endpoint.otherwise = '{"reasoning": "Yes.", "verdict": "success"}'
    report = json.loads(user.run(*command, "--api-base", endpoint.base, "--json").stdout)
    assert sorted(attempt["status"] for attempt in report["attempts"]) == ["crashed", "passed", "passed"]

    user.run("convert", results, user.folder / "ours")
    before, after = (user.run("score", folder, "--json").stdout for folder in (results, user.folder / "ours"))
    assert json.loads(before) == json.loads(after)
