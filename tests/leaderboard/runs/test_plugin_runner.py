"""A runner that Webbench does not know gets its form, its API and its checks from its options alone."""

from dataclasses import replace
from typing import Annotated, Literal

import pytest
from bs4 import BeautifulSoup
from pydantic import Field, HttpUrl, SecretStr

from evaluation.core.evidence import Evidence
from evaluation.files.folders import Folder
from evaluation.kinds.visual import Reply
from evaluation.pipeline.detection import detect_suites
from evaluation.registry import FAMILIES
from evaluation.running.options import Option, RunOptions
from evaluation.running.runner import Runner, RunResult
from leaderboard.models import Attempt, Run
from leaderboard.storage.encryption import unseal
from leaderboard.suites.services import versions
from leaderboard.suites.services.publishers import import_suites
from tests.support.cast import work
from tests.support.results import write_folder
from tests.support.screenshots import task_files

TOKEN = "dummy-plugin-token-5"
ENTRY = {"suite": "shop", "agent": "Mine", "team": "blue", "harness": "echo"}


class EchoOptions(RunOptions):
    repeats: int = Field(default=1, ge=1, le=3, title="Repeats", description="How often it is said.")
    tone: Literal["plain", "loud"] = "plain"
    is_polite: bool = True
    words: list[str] = ["hello"]
    token: SecretStr | None = None
    hook: Annotated[HttpUrl | None, Option(is_advanced=True)] = None


class EchoRunner(Runner):
    options = EchoOptions
    harnesses = {"echo": "Says its options"}

    async def run(self, task, options, resources):
        token = options.token.get_secret_value() if options.token else "nothing"
        answer = f"{options.words * options.repeats} {options.tone} {options.is_polite} {token}"
        return RunResult(Evidence(answer=answer, reply=Reply()))


@pytest.fixture(autouse=True)
def suite(cast, tmp_path, monkeypatch):
    rows = [{"id": "h1", "task_type": "heading_ocr", "answer": "News"}]
    (draft,) = import_suites(*detect_suites(Folder(write_folder(tmp_path / "shop", task_files(rows)))))
    versions.publish_version(draft)
    monkeypatch.setitem(FAMILIES._loaded, "visual", replace(FAMILIES["visual"], runner=EchoRunner()))


@pytest.fixture(params=["form", "api"])
def post(request, cast):
    def post(**options):
        if request.param == "form":
            return cast.teammate.post("/suites/shop/run/", ENTRY | options)
        return cast.with_token().post("/api/v1/runs/", ENTRY | options, "application/json")

    return post


def test_the_form_has_a_fitting_field_for_each_option(cast):
    page = BeautifulSoup(cast.teammate.get("/suites/shop/run/").text, "html.parser")
    fields = {name: page.select_one(f"#id_{name}") for name in EchoOptions.model_fields}
    assert {name: field.get("type", field.name) for name, field in fields.items()} == {
        "harness": "select",
        "repeats": "number",
        "tone": "select",
        "is_polite": "checkbox",
        "words": "textarea",
        "token": "password",
        "hook": "text",
    }
    assert [name for name, field in fields.items() if field.find_parent("details")] == ["hook"]
    assert page.select_one("#id_repeats_helptext").text == "How often it is said."


def test_options_reach_the_runner_and_a_secret_is_sealed_and_scrubbed(post):
    post(repeats=2, tone="loud", is_polite=False, token=TOKEN)
    run = Run.objects.get()
    assert run.options == {"repeats": 2, "tone": "loud", "is_polite": False, "words": ["hello"], "hook": None}
    assert unseal(run.sealed)["token"] == TOKEN
    work()
    assert Attempt.objects.get().answer_excerpt == "['hello', 'hello'] loud False [redacted]"


def test_a_value_that_the_model_refuses_starts_nothing_and_no_secret_comes_back(post):
    response = post(repeats=4, token=TOKEN)
    assert (response.status_code, Run.objects.exists()) == (400, False)
    assert "less than or equal to 3" in response.text
    assert TOKEN not in response.text


def test_the_address_guard_checks_a_url_option(post, traps, settings):
    assert "not a public address" in post(hook=traps.address).text
    settings.ALLOWED_ADDRESSES = frozenset([("127.0.0.1", traps.port)])
    post(hook=traps.address)
    assert Run.objects.get().options["hook"] == f"{traps.address}/"


def test_the_api_refuses_another_runners_key_and_ignores_its_preferences(cast):
    client = cast.with_token()
    refused = client.post("/api/v1/runs/", ENTRY | {"api_key": TOKEN})
    assert "has no use on visual tasks" in refused.text
    assert list(client.post("/api/v1/runs/", ENTRY | {"vision": "maybe"}).json()) == ["vision"]
    assert client.post("/api/v1/runs/", ENTRY | {"vision": "true", "check_references": "no"}).status_code == 201


def test_the_api_schema_lists_the_options(client):
    schema = client.get("/api/v1/schema/", {"format": "json"}).json()["components"]["schemas"]["Run"]
    assert schema["properties"]["repeats"]["description"] == "On visual tasks. How often it is said."
