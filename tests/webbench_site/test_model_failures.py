"""What the commands do and say when a model's endpoint fails."""

import json

import pytest

from evaluation.core.failures import CommonError, find_commonest
from tests.support import journeys
from tests.support.endpoints import call, refusal
from tests.support.installation import Installation
from tests.support.results import write_folder

pytestmark = pytest.mark.no_database

NO_CREDIT = refusal("Add funds to go on.", 429, code="insufficient_quota")


def test_errors_that_differ_only_in_numbers_are_one_but_statuses_are_not():
    errors = [
        "HTTP 500: No",
        "HTTP 502: No",
        "HTTP 503: No",
        "Traceback:\nToo long by 7 (req_a1)",
        "Too long by 80 (req_b2)",
    ]
    assert find_commonest(errors) == CommonError("Too long by 7 (req_a1)", 2)


@pytest.mark.slow
def test_overflow_is_final_no_credit_stops_the_run_and_the_end_names_what_failed(tmp_path, traps, endpoint):
    user, tasks = Installation(tmp_path), tmp_path / "tasks.json"
    rows = journeys.rows(5, rules=[{"kind": "url", "url": "/lamps"}], website=traps.page("Hello"))
    tasks.write_text(json.dumps(rows))
    command = ["run", "--tasks", tasks, "--agent", "tools", "--api-base", endpoint.base, "--output", tmp_path / "out"]
    overflows = [refusal(f"prompt is too long: {size} tokens") for size in (9000, 9500)]
    endpoint.replies, endpoint.otherwise = [overflows[0], call("press", key="a"), overflows[1]], NO_CREDIT
    stopped = user.run(*command, exit_code=1)
    assert "Add funds to go on. Run the same command again to do the 3 attempts left" in stopped.stderr
    assert len(endpoint.bodies) == 4

    endpoint.otherwise = call("finished", answer="", success=True)
    assert user.run(*command).stdout.splitlines()[-3:] == [
        "Failed: t2, t3, t4",
        "Crashed: t0, t1",
        "The commonest error, in 2 attempts: The model's endpoint answered HTTP 400: prompt is too long: 9000 tokens",
    ]
    printed = json.loads(user.run(*command, "--json").stdout)
    assert (printed["crashed"], printed["commonest_error"]["attempts"], printed["ran"]) == (["t0", "t1"], 2, 0)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (NO_CREDIT, ["Add funds to go on"]),
        (refusal("The prompt is too long by far"), ["too long by far", "--max-tokens-filter"]),
    ],
)
def test_naveval_shows_the_providers_words(tmp_path, endpoint, reply, said):
    out = write_folder(tmp_path / "run", journeys.files_of("/lamps", "/chairs")) / "out"
    endpoint.otherwise = reply
    command = ["naveval", "--test-dir", out, "--save-dir", tmp_path / "verdicts", "--api-base", endpoint.base]
    printed = Installation(tmp_path).run(*command, exit_code=1).stderr
    assert [words for words in said if words not in printed] == []
