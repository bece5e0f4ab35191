import socket
import subprocess
from contextlib import ExitStack, contextmanager

from tests.support.installation import WEBBENCH, wait_for

GATEWAY_KEY = "sk-dummy-gateway-key-for-tests-on-loopback"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def models_serve(folder, *arguments):
    """`webbench models serve`, once it says that its servers answer."""
    log = folder / "models.log"
    with log.open("w") as file:
        process = subprocess.Popen([WEBBENCH, "models", "serve", *map(str, arguments)], stdout=file, stderr=file)
    try:
        wait_for(lambda: process.poll() is not None or "Every server answers" in log.read_text(), 300)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        process.wait(30)
