"""Follows each guide in an empty folder, by running its `sh` blocks in order."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest

from tests.support import services
from tests.support.installation import ROOT, wait_for

pytestmark = pytest.mark.slow

GUIDES = ROOT / "docs" / "guides"
SERVERS = ("webbench serve", "webbench view", "webbench practice serve")  # which run until they are stopped
# What each guide's prose says that its commands print or serve.
PROMISED = {
    "see-results": ["Score: 38.1%", "Met a bot wall", "keywords is better than random", "<strong>38.1%</strong>"],
    "gate-ci": ["The gate failed, with exit code 1", "easy-2"],
    "own-app": ["with 0 warnings", "By the tasks' rules: 100"],
    "host-benchmark": ["66.7%", "Museum questions v2", "Password: "],
    "extend": ["It was sent to a sign-in page", "50.0%"],
}
# Packages go into a folder of the test's own, and not into the environment that runs it.
PRELUDE = """
set -e
uv() { command uv "$@" --quiet --target "$PYTHONPATH"; }
[ ! -f exported.sh ] || . ./exported.sh
trap 'export -p > exported.sh' EXIT
"""


@contextmanager
def serve(script, folder, environment, log):
    with log.open("w") as output:
        options = {"cwd": folder, "env": environment, "stdout": output, "stderr": output, "start_new_session": True}
        process = subprocess.Popen(["sh", "-c", f"{PRELUDE}exec {script}"], **options)

    def find_url():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+/\S*", log.read_text())

    try:
        yield httpx2.get(wait_for(find_url)[0].rstrip(".")).raise_for_status().text + log.read_text()
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(60)


def test_every_guide_is_followed():
    assert {page.stem for page in GUIDES.iterdir()} == set(PROMISED)


@pytest.mark.parametrize("name", PROMISED)
def test_a_guides_commands_do_what_it_says(name, tmp_path):
    venv, (port,), seen = Path(sys.prefix), services.find_ports(1), ""
    environment = os.environ | {
        "PATH": f"{venv / 'bin'}:{os.environ['PATH']}",
        "VIRTUAL_ENV": str(venv),
        "PYTHONPATH": str(tmp_path / "packages"),
        "WEBBENCH_DATA_DIR": str(tmp_path / "unused"),
        "BROWSER": "true",
    }
    del environment["DJANGO_SETTINGS_MODULE"]
    with ExitStack() as stack:
        for number, block in enumerate(re.findall(r"```sh\n(.*?)```", (GUIDES / f"{name}.md").read_text(), re.DOTALL)):
            script = block.strip().replace(":8001", f":{port}")
            if script.startswith(SERVERS):
                script += f" --port {port}" * script.endswith("serve")
                seen += stack.enter_context(serve(script, tmp_path, environment, tmp_path / f"{number}.log"))
                continue
            done = subprocess.run(
                ["sh", "-c", PRELUDE + script],
                cwd=tmp_path,
                env=environment,
                capture_output=True,
                text=True,
                check=False,
            )
            assert done.returncode == 0, script + done.stderr
            seen += done.stdout + done.stderr
    assert [each for each in PROMISED[name] if each not in seen] == []
