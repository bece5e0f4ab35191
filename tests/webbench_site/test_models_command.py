"""`webbench models serve`, with a stand-in for vLLM. tests/models has the real llama.cpp."""

import sys

import httpx2
import psutil
import pytest

from tests.support.browsers import are_gone
from tests.support.installation import Installation
from tests.support.model_servers import free_ports, models_serve

pytestmark = pytest.mark.no_database

SERVER = """
import http.server, json, os, sys, time
ready_at = time.time() + 0.5
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if time.time() > ready_at else 503)
        self.end_headers()
        self.wfile.write(json.dumps([os.environ["CUDA_VISIBLE_DEVICES"], *sys.argv[1:]]).encode())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Handler).serve_forever()
"""


def write_program(folder, code):
    program = folder / "vllm"
    program.write_text(f"#!{sys.executable}\n{code}")
    program.chmod(0o755)
    return program


def test_one_server_a_gpu_is_started_awaited_and_stopped(tmp_path):
    ports, program = free_ports(2), write_program(tmp_path, SERVER)
    flags = ["--gpus", "3,5", "--ports", ",".join(map(str, ports)), "--program", program, "--", "--seed", 1]
    tools = ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
    with models_serve(tmp_path, "org/model", *flags) as process:
        assert [httpx2.get(f"http://127.0.0.1:{port}/health").raise_for_status().json() for port in ports] == [
            [gpu, "serve", "org/model", *tools, "--host", "127.0.0.1", "--port", str(port), "--seed", "1"]
            for gpu, port in zip("35", ports, strict=True)
        ]
        servers = psutil.Process(process.pid).children()
    assert (len(servers), are_gone(servers), process.returncode) == (2, True, 0)


def test_a_server_that_dies_or_stays_silent_is_an_error(tmp_path):
    for code, message in (
        ("raise SystemExit(3)", "could not start"),
        ("import time; time.sleep(60)", "No answer on port"),
    ):
        flags = ["--ports", *free_ports(1), "--program", write_program(tmp_path, code), "--timeout", 3]
        assert message in Installation(tmp_path).run("models", "serve", "m", *flags, exit_code=1).stderr
