"""Builds the commands that start vLLM and llama.cpp."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluation.core.errors import InputError

FIRST_PORT = 8100
_PROGRAMS = {"vllm": "vllm", "llama.cpp": "llama-server"}


@dataclass(frozen=True)
class Server:
    """Holds the command and the extra environment variables that start one model server."""

    port: int
    command: list[str]
    environment: dict[str, str]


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
        start = [path, "serve", model, *(["--served-model-name", name] if name else [])]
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
