"""The test call that the Run form makes before a run starts."""

import pytest

from evaluation.pipeline.detection import detect_tasks
from leaderboard.models import Submission
from leaderboard.suites.services import drafts, versions
from tests.support import journeys
from tests.support.endpoints import refusal
from tests.support.forms import read_fields, send_form, soup, text_of

KEY = "dummy-model-key-93"


@pytest.fixture
def start(cast, endpoint, closed_port, settings):
    settings.ALLOWED_ADDRESSES = frozenset(("127.0.0.1", port) for port in (endpoint.port, closed_port))
    family, tasks = detect_tasks(journeys.task_file(journeys.rows(2)))
    versions.publish_version(versions.fill_draft(versions.create_suite("shop", family), tasks, drafts.Cause("Made")))
    usual = {"agent": "Finder", "harness": "tools", "api_base": endpoint.base, "api_key": KEY, "notes": "A note"}
    return lambda **typed: send_form(cast.owner, cast.owner.get("/suites/shop/run/"), **usual | typed)


def test_a_wrong_key_is_shown_at_its_field_and_all_else_is_kept(start, endpoint):
    endpoint.otherwise = refusal(f"Incorrect API key provided: {KEY}", 401)
    page = start()
    assert "HTTP 401: Incorrect API key" in soup(page).select_one("#id_api_key_error").text
    assert (read_fields(page)["api_base"], read_fields(page)["notes"]) == ([endpoint.base], ["A note"])
    assert (KEY in page.text, Submission.objects.count()) == (False, 0)


@pytest.mark.parametrize("field", ["api_base", "cdp_url"])
def test_a_closed_port_is_called_that(start, closed_port, field):
    page = start(**{field: f"http://127.0.0.1:{closed_port}/v1"})
    assert "nothing is listening on that port" in soup(page).select_one(f"#id_{field}_error").text


def test_a_blank_model_is_recorded_as_the_one_that_was_called(start, endpoint):
    endpoint.models = ["text-embedding-3", "chatty"]
    start()
    assert (Submission.objects.get().model, [body["model"] for body in endpoint.bodies]) == ("chatty", ["chatty"])


def test_an_endpoint_that_is_only_busy_passes_and_one_without_credit_does_not(start, endpoint):
    endpoint.replies = [refusal("You exceeded your current quota", 429), refusal("Slow down", 429)]
    assert "exceeded your current quota" in text_of(start())
    assert start().status_code == 302


def test_test_calls_are_limited(start, endpoint, settings):
    settings.ACCOUNT_RATE_LIMITS = {"test_endpoint": "1/m/user"}
    endpoint.otherwise = refusal("No", 401)
    assert [start().status_code, start().status_code, len(endpoint.bodies)] == [400, 429, 1]


def test_a_model_that_is_loading_passes_and_an_unknown_one_is_shown_at_its_field(start, endpoint):
    endpoint.replies = [refusal("The model `gtp-4o` does not exist.", 404), refusal("Loading model", 503)]
    assert "does not exist" in soup(start(model="gtp-4o")).select_one("#id_model_error").text
    assert start(model="gpt-4o").status_code == 302
