import json

import pytest

from tests.support.installation import Installation
from tests.support.model_servers import GATEWAY_KEY

pytestmark = pytest.mark.models


def test_a_real_vision_model_answers_the_starter_tasks_from_their_screenshots(tmp_path, vision_port):
    flags = [
        "--use-sample-tasks",
        "--max-tasks",
        7,
        "--vlm-ports",
        vision_port,
        "--workers",
        1,
        "--output",
        tmp_path / "out",
    ]
    metrics = json.loads(Installation(tmp_path).run("visual", *flags, "--json").stdout)["metrics"]
    print(metrics["score"], metrics["subtasks"])
    assert (metrics["attempts"], metrics["crashed"]) == (7, 0)
    traces = (json.loads(path.read_text()) for path in (tmp_path / "out" / "traces").iterdir())
    assert any("made to be kept" in trace["prediction"]["answer_text"] for trace in traces)  # no prompt has these words


def test_a_real_gateway_that_refuses_the_temperature_still_gives_answers(tmp_path, gateway_base):
    flags = ["--use-sample-tasks", "--task-types", "heading_ocr", "--max-tasks", 1, "--output", tmp_path / "out"]
    flags += ["--api-base", gateway_base, "--api-key", GATEWAY_KEY, "--model", "reasoning"]
    done = Installation(tmp_path).run("visual", *flags, "--json")
    metrics = json.loads(done.stdout)["metrics"]
    assert (metrics["crashed"], metrics["input_tokens"] > 0, "refused temperature" in done.stderr) == (0, True, True)
