import json

import pytest

from tests.support.installation import Installation
from tests.support.model_servers import GATEWAY_KEY

pytestmark = pytest.mark.models

SMALL_MODELS_FAULTS = ("cut off", "contradicts", "copied the example")


@pytest.fixture(scope="module")
def results(folder, tmp_path_factory):
    user = Installation(tmp_path_factory.mktemp("judged"))
    user.run(
        "run",
        "--tasks",
        "practice-navigation",
        "--only",
        "easy-2",
        "--agent",
        "keywords",
        "--output",
        user.folder / "out",
    )
    return user.folder / "out"


@pytest.mark.parametrize("scorer", ["naveval", "webvoyager", "webjudge"])
def test_each_judge_gets_a_structured_reply_from_a_real_vision_model(tmp_path, results, vision_port, scorer):
    """So small a model may contradict itself, ramble or parrot, which must leave the attempt unscored."""
    user = Installation(tmp_path)
    flags = ["--scorer", scorer, "--vlm-ports", vision_port, "--max-tokens-llm", 400, "--max-workers", 1, "--json"]
    (attempt,) = json.loads(user.run("score", results, *flags).stdout)["attempts"]
    print(attempt)
    if attempt["status"] == "unscored":
        assert any(cause in attempt["reason"] for cause in SMALL_MODELS_FAULTS)
    else:
        assert attempt["score"] == (attempt["status"] == "passed")
        assert list(user.data_dir.glob("cache/judgements/*.json"))


def test_a_judge_is_asked_again_when_a_real_gateway_refuses_its_temperature(tmp_path, results, gateway_base):
    flags = ["--scorer", "naveval", "--api-base", gateway_base, "--api-key", GATEWAY_KEY, "--model", "reasoning"]
    done = Installation(tmp_path).run("score", results, *flags, "--max-tokens-llm", 60, "--json")
    (attempt,) = json.loads(done.stdout)["attempts"]
    assert "refused temperature" in done.stderr
    assert attempt["status"] != "unscored" or any(cause in attempt["reason"] for cause in SMALL_MODELS_FAULTS)
