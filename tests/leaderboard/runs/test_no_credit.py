"""A team's account with its model provider that runs out of credit."""

import pytest

from evaluation.files.folders import Folder
from evaluation.pipeline.detection import detect_suites
from leaderboard.jobs.services import retries
from leaderboard.models import Submission
from leaderboard.runs.services.start import start_run
from leaderboard.submissions.services.details import Details
from leaderboard.submissions.services.uploads import Sender
from leaderboard.suites.services import versions
from leaderboard.suites.services.publishers import import_suites
from tests.support.cast import work
from tests.support.endpoints import refusal
from tests.support.results import write_folder
from tests.support.screenshots import task_files


@pytest.fixture
def run(cast, tmp_path, endpoint, settings):
    settings.ALLOWED_ADDRESSES = frozenset({("127.0.0.1", endpoint.port)})
    endpoint.otherwise = refusal("Top up", 429, code="insufficient_quota")
    rows = [{"id": f"h{number}", "task_type": "heading_ocr", "answer": "News"} for number in range(6)]
    (draft,) = import_suites(*detect_suites(Folder(write_folder(tmp_path / "shop", task_files(rows)))))
    sender = Sender(cast.team, versions.publish_version(draft))

    def run():
        start_run(sender, Details(agent="Mine", model="scripted"), {"harness": "model", "api_base": endpoint.base})
        work()
        return Submission.objects.get()

    return run


def test_a_run_with_no_credit_ends_after_one_call_and_costs_no_quota(run, endpoint):
    ended = run()
    assert (ended.state, ended.uses_quota, len(endpoint.bodies)) == ("invalid", False, 1)
    assert ended.error == "The model's endpoint answered HTTP 429: Top up"


def test_a_run_stops_when_the_credit_runs_out_and_only_the_rest_can_be_tried_again(run, endpoint, cast):
    endpoint.replies = ["News"]
    stopped = run()
    assert (len(endpoint.bodies), stopped.standing.is_ranked) == (2, False)
    assert "ran out of credit" in cast.teammate.get(stopped.get_absolute_url()).text

    endpoint.otherwise = "News"
    retries.retry_for_team(stopped)
    work()
    standing = Submission.objects.get().standing
    assert (len(endpoint.bodies), standing.summary["crashed"], standing.is_ranked) == (6, 1, True)
