"""The first start, with real workers and browsers, both of which are killed on the way."""

import json
import signal
import sys

import httpx2
import pytest

from tests.support.browsers import are_gone, is_main, list_chromiums
from tests.support.installation import ROOT, WEBBENCH, Installation, wait_for
from tests.support.recounts import assert_all_agree
from tests.support.sizes import SOAK

if SOAK:
    PROGRAM = [WEBBENCH]
    ATTEMPTS, FETCHES_PASSED, CASES_PASSED = 8 * 21 + 3 * 19 + 3, (14, 10, 9), (32, 27, 19)
else:
    PROGRAM = [sys.executable, ROOT / "tests/support/small_demo.py"]
    ATTEMPTS, FETCHES_PASSED, CASES_PASSED = 2 * 21 + 9 * 2 + 3, (2, 1, 0), (4, 3, 2)


@pytest.mark.slow
@pytest.mark.soak
def test_the_demo_fills_its_boards_through_a_killed_browser_and_a_killed_worker(tmp_path):
    site = Installation(tmp_path, WEBBENCH_LEASE_SECONDS="6")

    def attempts():
        return set(site.query("SELECT id, submission_id, task_id, trial FROM leaderboard_attempt"))

    with site.serve("--demo", program=PROGRAM):
        assert "Running now" in httpx2.get(site.url).text
        wait_for(lambda: len(attempts()) >= 3 and list_chromiums(site.process.pid, is_main))
        before = len(attempts())
        for process in list_chromiums(site.process.pid, is_main):
            process.send_signal(signal.SIGKILL)
        wait_for(lambda: len(attempts()) >= before + 5)
        finished, chromiums = attempts(), list_chromiums(site.process.pid)
        site.find_worker("browsers").send_signal(signal.SIGKILL)
        wait_for(lambda: chromiums and are_gone(chromiums), 30)

        wait_for(lambda: site.query("SELECT COUNT(*) FROM leaderboard_standing") == [(14,)], 900)
        assert (finished < attempts(), len(attempts())) == (True, ATTEMPTS)
        for slug in ("practice-navigation", "practice-operator"):
            rows = httpx2.get(f"{site.url}/api/v1/suites/{slug}/leaderboard/").json()["results"]
            assert [(row["agent"], row["rank"], row["provenance"]) for row in rows] == [
                ("Keyword follower", 1, "run_here"),
                ("Random clicker", 2, "run_here"),
                ("Reference route", None, "run_here"),
            ]
            assert rows[1]["score"] < rows[0]["score"] < rows[2]["score"] == 1
            assert [row["metrics"]["crashed"] for row in rows] == [0, 0, 0]
        rows = httpx2.get(f"{site.url}/api/v1/suites/practice-fetch/leaderboard/").json()["results"]
        assert [(row["agent"], row["metrics"]["passed"], row["provenance"]) for row in rows] == [
            ("Chromium", FETCHES_PASSED[0], "run_here"),
            ("Plain HTTP", FETCHES_PASSED[1], "run_here"),
            ("HTTP with extraction", FETCHES_PASSED[2], "run_here"),
        ]
        rows = httpx2.get(f"{site.url}/api/v1/suites/practice-reconstruction/leaderboard/").json()["results"]
        assert [(row["agent"], row["metrics"]["cases_passed"], row["provenance"]) for row in rows] == [
            ("Faithful copy", CASES_PASSED[0], "run_here"),
            ("Restyled", CASES_PASSED[1], "run_here"),
            ("Keeps no state", CASES_PASSED[2], "run_here"),
        ]
        rows = httpx2.get(f"{site.url}/api/v1/suites/practice-visual/leaderboard/").json()["results"]
        assert [(0 < row["score"] < 0.3, row["metrics"]["crashed"]) for row in rows] == [(True, 0)] * 2
        recounts = json.loads(
            site.manage("""
            import json
            from tests.support.recounts import recount_from_rows
            print(json.dumps({pk: recount_from_rows(pk) for pk in range(1, 15)}))
        """)
        )
        for suite in httpx2.get(f"{site.url}/api/v1/suites/").json()["results"]:
            assert_all_agree(
                lambda path: httpx2.get(site.url + path, timeout=60).content,
                suite["slug"],
                lambda pk: recounts[str(pk)],
                tmp_path,
            )
        chromiums = list_chromiums(site.process.pid)
    wait_for(lambda: are_gone(chromiums), 30)

    # What the reference routes answer is what the shop showed them.
    unseen = site.manage("""
        from evaluation.core.evidence import Evidence
        from evaluation.core.values import contains_phrase
        from leaderboard.models import Artifact
        from leaderboard.storage.blobs import read_document
        for blob in Artifact.objects.filter(kind="evidence", attempt__submission__is_ceiling=True):
            evidence = read_document(blob.sha256, Evidence)
            if not all(contains_phrase(evidence.page_text, part) for part in evidence.answer.split(", ") if part):
                print(blob.attempt.task.key)
    """)
    assert unseen == ""
    with site.serve("--demo", program=PROGRAM):
        assert ("practice shop is at" in site.log.read_text(), len(attempts())) == (True, ATTEMPTS)
        assert site.query("SELECT COUNT(*) FROM leaderboard_submission") == [(14,)]
