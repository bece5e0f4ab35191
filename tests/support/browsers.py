"""A browser that is already running, behind a gateway that wants a token, as a cloud sandbox's does."""

import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

import psutil

from evaluation.browser.hosts import DISABLE_FEATURES
from evaluation.browser.install import find_browser
from tests.support.installation import wait_for

TOKEN = "dummy-sandbox-token-71"


@contextmanager
def running_browser(profile):
    quiet = ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command = [find_browser(), "--headless", "--no-sandbox", "--remote-debugging-port=0", f"--user-data-dir={profile}"]
    process = subprocess.Popen([*command, *quiet, DISABLE_FEATURES, "about:blank"], stderr=subprocess.DEVNULL)
    try:
        port_file = profile / "DevToolsActivePort"
        yield int(wait_for(lambda: port_file.exists() and port_file.read_text()).split()[0])
    finally:
        process.terminate()
        process.wait(30)


@contextmanager
def gateway(browser_port):
    """Gives its port, and the request lines that it let through."""
    passed = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            head = self.request.recv(65536)
            if f"x-access-token: {TOKEN}".encode() not in head.lower():
                self.request.sendall(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
                return
            passed.append(head.split(b"\r\n")[0].decode())
            with socket.create_connection(("127.0.0.1", browser_port)) as browser, suppress(OSError):
                browser.sendall(head.replace(b"GET /cdp", b"GET ", 1))
                ends = {browser: self.request, self.request: browser}
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while data := (ready := select.select(list(ends), [], [])[0][0]).recv(65536):
                    ends[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.server_address[1], passed
        server.shutdown()


def list_chromiums(pid, wanted=lambda command: True):
    """The browser processes under one that we started."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if "chrom" in child.name().lower() and wanted(" ".join(child.cmdline())):
                found.append(child)
    return found


def is_main(command):
    return "--remote-debugging-pipe" in command and "--type=" not in command


def are_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, processes))
