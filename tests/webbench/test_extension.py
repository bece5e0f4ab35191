"""This test installs examples/webbench-tables, a package with a sixth family, and uses it as a maintainer would."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest
from bs4 import BeautifulSoup

from tests.support.installation import ROOT, Installation

EXAMPLE = ROOT / "examples" / "webbench-tables"
RESULTS = EXAMPLE / "sample" / "results"
TASKS = EXAMPLE / "sample" / "tasks.jsonl"


@pytest.fixture
def site(tmp_path):
    """An installation whose commands also see the example's package, which is built and installed beside Webbench."""
    uv = Path(sys.executable).with_name("uv")
    install = [
        uv,
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--python",
        sys.executable,
        "--target",
        "packages",
        EXAMPLE,
    ]
    subprocess.run(install, cwd=tmp_path, check=True)
    return Installation(tmp_path, PYTHONPATH=str(tmp_path / "packages"))


def read_bundle(site, name):
    """Save the entry's bundle, and return its path and all its members' bytes."""
    (path := site.folder / name).write_bytes(httpx2.get(f"{site.url}/submissions/1/bundle.zip").content)
    with zipfile.ZipFile(path) as archive:
        return path, b"".join(map(archive.read, archive.namelist()))


def read_page(site, path):
    return BeautifulSoup(httpx2.get(site.url + path).raise_for_status().text, "html.parser")


@pytest.mark.slow
def test_a_separate_package_adds_a_family_from_scoring_to_bundles(site):
    assert "Warning" not in site.run("suite", "import", TASKS, "--suite", "tables").stderr
    site.run("import", RESULTS, "--suite", "tables", "--agent", "Copier")
    scored = json.loads(site.run("score", RESULTS, "--tasks", TASKS, "--json").stdout)
    assert (scored["family"], scored["scorer"], scored["metrics"]["score"]) == ("tables", "row-f1", 0.5)
    assert "Give them with --tasks" in site.run("score", RESULTS, exit_code=1).stderr
    script = f"import webbench; print(webbench.load('{RESULTS}', '{TASKS}').attempts[0]['answer'])"
    assert site.manage(script) == "2 rows"

    with site.serve(command="web"):
        assert httpx2.get(f"{site.url}/api/v1/submissions/1/").json()["metrics"] == scored["metrics"]
        board = read_page(site, "/suites/tables/")
        assert board.select_one('.board [data-label="Recall"]').text.strip() == "44.4%"
        rows = map(json.loads, httpx2.get(f"{site.url}/submissions/1/attempts.jsonl").content.splitlines())
        attempt = next(row["url"] for row in rows if row["task_id"] == "lamps").removeprefix(site.url)
        page = read_page(site, attempt)
        assert [cell.text for cell in page.select("#copied td")] == ["Floor lamp", "89.00", "Desk lamp", "24.00"]
        assert ("login?password=[redacted]" in page.text, "It gave no answer" in page.text) == (True, False)
        for path in ("/", "/submissions/1/", "/suites/tables/tasks/lamps/", "/suites/tables/matrix/", "/rules/"):
            read_page(site, path)
        whole, content = read_bundle(site, "whole.zip")
        assert (b"Lamps in stock" in content, b"dummy-password" in content) == (True, False)

        site.query("UPDATE leaderboard_suite SET screenshots_audience = 'staff', network_audience = 'staff'")
        hidden, content = read_bundle(site, "hidden.zip")
        downloads = [httpx2.get(site.url + path).content for path in (attempt, f"/api/v1{attempt}")]
        assert [(b"Floor lamp" in each, b"Lamps in stock" in each) for each in (content, *downloads)] == [
            (True, False)
        ] * 3

    assert json.loads(site.run("check", whole, "--json").stdout)["recomputed"] == 2
    site.run("check", hidden)
    site.run("import", whole, "--suite", "copy", "--agent", "Copier")
    assert site.query("SELECT score FROM leaderboard_standing") == [(0.5,), (0.5,)]

    del site.environment["PYTHONPATH"]
    assert "tables" in site.run("check", whole, exit_code=1).stderr
    with site.serve(command="web"):
        assert "not installed" in httpx2.get(f"{site.url}/suites/tables/").text
        read_page(site, "/")
