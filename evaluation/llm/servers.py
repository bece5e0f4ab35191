"""Builds the commands that start vLLM and llama.cpp."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluation.core.errors import InputError

FIRST_PORT = 8100
_PROGRAMS = {"vllm": "vllm", "llama.cpp": "llama-server"}
# vLLM needs to be told how a model writes its tool calls. The first pattern that fits the model's name decides.
_TOOL_PARSERS = {
    r"qwen3-coder|qwen3\.[5-9]": "qwen3_xml",
    r"hermes|qwen|qwq": "hermes",
    r"llama-?4": "llama4_pythonic",
    r"llama-?3": "llama3_json",
    r"mistral|mixtral|ministral|devstral|magistral|pixtral": "mistral",
    r"gpt-oss": "openai",
    r"deepseek-v3\.1": "deepseek_v31",
    r"deepseek-(v3|r1)": "deepseek_v3",
    r"glm-4\.7": "glm47",
    r"glm-4\.[56]": "glm45",
    r"kimi-k2": "kimi_k2",
}
_USUAL_TOOL_PARSER = "hermes"


@dataclass(frozen=True)
class Server:
    """Holds the command and the extra environment variables that start one model server."""

    port: int
    command: list[str]
    environment: dict[str, str]


def _enable_tools(model: str, extra: Sequence[str]) -> list[str]:
    """Return the flags without which vLLM refuses tools, less those that the user gave."""
    given = {argument.partition("=")[0].replace("_", "-") for argument in extra}
    fitting = (parser for pattern, parser in _TOOL_PARSERS.items() if re.search(pattern, model, re.IGNORECASE))
    flags = (
        [] if given & {"--enable-auto-tool-choice", "--no-enable-auto-tool-choice"} else ["--enable-auto-tool-choice"]
    )
    return flags if "--tool-call-parser" in given else [*flags, "--tool-call-parser", next(fitting, _USUAL_TOOL_PARSER)]


def plan_servers(
    model: str,
    *,
    engine: str | None,
    gpus: Sequence[int],
    ports: Sequence[int],
    name: str | None,
    program: str | None,
    extra: Sequence[str],
) -> list[Server]:
    """Return one server for each GPU, or for each port if no GPU is named."""
    engine = engine or ("llama.cpp" if "gguf" in model.lower() else "vllm")
    path = shutil.which(program or _PROGRAMS[engine])
    if path is None:
        raise InputError(f"{program or _PROGRAMS[engine]} was not found. Install {engine}, or name it with --program")
    ports = ports or range(FIRST_PORT, FIRST_PORT + max(len(gpus), 1))
    if (gpus and len(gpus) != len(ports)) or len(set(ports)) < len(ports):
        raise InputError("Give each GPU one port of its own")
    if engine == "vllm":
        start = [path, "serve", model, *(["--served-model-name", name] if name else []), *_enable_tools(model, extra)]
    else:
        is_file = model.lower().endswith(".gguf")
        if is_file and not Path(model).is_file():
            raise InputError("does not exist", file=model)
        start = [path, "--model" if is_file else "--hf-repo", model, "--jinja", *(["--alias", name] if name else [])]
    return [
        Server(
            port,
            [*start, "--host", "127.0.0.1", "--port", str(port), *extra],
            {"CUDA_VISIBLE_DEVICES": str(gpus[place])} if gpus else {},
        )
        for place, port in enumerate(ports)
    ]
