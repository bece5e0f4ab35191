"""Real small models under llama.cpp. They test the wiring: their choices are little better than chance."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.installation import wait_for
from tests.support.model_servers import GATEWAY_KEY, free_ports, models_serve
from webbench_site.supervisor import is_responding

# LiteLLM downloads each of these unless it is told to use its own copy.
_BUNDLED = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")


@pytest.fixture(scope="session")
def folder():
    if not os.environ.get("TEST_MODELS"):
        pytest.skip("run by make test-models")
    return Path(os.environ["TEST_MODELS"])


@pytest.fixture(scope="session")
def vision_port(folder, tmp_path_factory):
    (port,) = free_ports(1)
    extra = ["--mmproj", folder / "mmproj-projector.gguf", "--ctx-size", 8192, "--parallel", 1]
    flags = ["--ports", port, "--program", folder / "llama-server", "--", *extra]
    with models_serve(tmp_path_factory.mktemp("vision"), folder / "vision.gguf", *flags):
        yield port


@pytest.fixture(scope="session")
def text_port(folder, tmp_path_factory):
    (port,) = free_ports(1)
    flags = [
        "--ports",
        port,
        "--program",
        folder / "llama-server",
        "--",
        "--ctx-size",
        8192,
        "--parallel",
        1,
        "--predict",
        120,
    ]
    with models_serve(tmp_path_factory.mktemp("text"), folder / "text.gguf", *flags):
        yield port


@pytest.fixture(scope="session")
def gateway_base(folder, text_port, vision_port, tmp_path_factory):
    """LiteLLM's proxy in front of both servers. It takes `reasoning` for gpt-5, and refuses what that model would."""
    home, (port,) = tmp_path_factory.mktemp("gateway"), free_ports(1)
    served = {"text": ("text", text_port), "vision": ("vision", vision_port), "reasoning": ("gpt-5", vision_port)}
    models = [
        {
            "model_name": name,
            "litellm_params": {"model": f"openai/{model}", "api_base": f"http://127.0.0.1:{at}/v1", "api_key": "none"},
        }
        for name, (model, at) in served.items()
    ]
    settings = {"litellm_settings": {"telemetry": False}, "general_settings": {"master_key": GATEWAY_KEY}}
    (config := home / "config.yaml").write_text(json.dumps({"model_list": models, **settings}))
    environment = {"HOME": str(home), "LITELLM_MODE": "PRODUCTION", "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
    environment |= {f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED}
    command = [folder / "litellm/bin/litellm", "--config", config, "--host", "127.0.0.1", "--port", str(port)]
    with (log := home / "gateway.log").open("w") as file:
        process = subprocess.Popen(command, env=environment, cwd=home, stdout=file, stderr=file)
    try:
        wait_for(lambda: process.poll() is not None or is_responding(port, "/health/liveliness"), 300)
        assert process.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()  # it would otherwise wait for a call that a failed test left behind
        process.wait()
