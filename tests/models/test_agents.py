import json
from pathlib import Path

import pytest

from tests.support.browsers import TOKEN, gateway, running_browser
from tests.support.installation import Installation
from tests.support.model_servers import GATEWAY_KEY

pytestmark = pytest.mark.models

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "browser_use_agent.py"


def run(folder, *flags, suite="practice-navigation", task="easy-1"):
    user, output = Installation(folder), folder / "out"
    report = json.loads(user.run("run", "--tasks", suite, "--only", task, "--output", output, "--json", *flags).stdout)
    record = json.loads(next(output.glob("*/webbench.json")).read_text())
    assert record["evidence"]["crash"] is None
    return report["metrics"], record


def check_wiring(folder, metrics, record):
    steps, transcript = record["evidence"]["trajectory"]["steps"], record["transcript"]
    assert steps
    assert all(step["input_tokens"] > 100 and step["output_tokens"] > 0 for step in steps)
    assert len(transcript["calls"]) == len(steps)
    assert all(step["actions"] or step["events"] for step in steps)
    imported = Installation(folder).run("import", folder / "out", "--suite", "s", "--agent", "A", "--json")
    assert json.loads(imported.stdout)["metrics"]["input_tokens"] == metrics["input_tokens"]


def test_ui_tars_with_a_real_vision_model_in_a_local_browser(tmp_path, vision_port):
    check_wiring(tmp_path, *run(tmp_path, "--agent", "ui-tars", "--vlm-ports", vision_port, "--max-steps", 2))


def test_ui_tars_with_a_real_vision_model_over_cdp(tmp_path, vision_port):
    with running_browser(tmp_path / "profile") as browser_port, gateway(browser_port) as (port, _):
        flags = ["--cdp-url", f"http://127.0.0.1:{port}/cdp?access_token={TOKEN}", "--max-steps", 1]
        check_wiring(tmp_path, *run(tmp_path, "--agent", "ui-tars", "--vlm-ports", vision_port, *flags))


def test_the_tool_agent_with_a_real_text_model(tmp_path, text_port):
    check_wiring(
        tmp_path, *run(tmp_path, "--agent", "tools", "--no-vision", "--vlm-ports", text_port, "--max-steps", 2)
    )


def test_the_tool_agent_through_a_real_gateway(tmp_path, gateway_base):
    flags = ["--api-base", gateway_base, "--api-key", GATEWAY_KEY, "--model", "text", "--max-steps", 2]
    check_wiring(tmp_path, *run(tmp_path, "--agent", "tools", "--no-vision", *flags))


def test_the_real_browser_use_is_recorded_from_outside(tmp_path, folder, endpoint):
    """Its model is scripted, since no model this small can follow browser-use's prompt."""

    def reply(action):
        return json.dumps({"evaluation_previous_goal": "", "memory": "", "next_goal": "Go on", "action": [action]})

    def find(body, text):
        state = json.dumps(body["messages"][-1]["content"])
        return int(state[: state.rindex(text)].rpartition("]<")[0].rpartition("[")[2])

    endpoint.replies = [
        lambda body: reply({"input": {"index": find(body, "Search the shop"), "text": "sofa"}}),
        reply({"send_keys": {"keys": "Enter"}}),
        lambda body: reply({"click": {"index": find(body, "aria-label=Meadow sofa")}}),
        reply({"done": {"text": "$1,700.00", "success": True}}),
    ]
    flags = ["--command", f"{folder}/browser-use/bin/python {EXAMPLE}", "--api-base", endpoint.base]
    metrics, record = run(tmp_path, *flags, suite="practice-operator", task="medium-1")
    steps = record["evidence"]["trajectory"]["steps"]
    assert [step["actions"][0]["name"] for step in steps] == ["type", "hotkey", "click"]
    assert (metrics["score"], metrics["input_tokens"], all(step["screenshot"] for step in steps)) == (1, 400, True)
    assert {(step["screenshot"]["width"], step["screenshot"]["height"]) for step in steps} == {(1280, 720)}
    assert record["evidence"]["final_url"].endswith("/products/meadow-sofa")
    assert any(
        "q=sofa" in request["url"] and request["step"] == 2 for request in record["evidence"]["capture"]["requests"]
    )
