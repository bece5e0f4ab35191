"""Real small models under llama.cpp. They test the wiring: their choices are little better than chance."""

import os
from pathlib import Path

import pytest

from tests.support.model_servers import free_ports, models_serve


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
