"""A site that can stream, push and speak WebSocket. Its pages are written by the test that needs them."""

import base64
import hashlib
import queue
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.traps import BIG

_SOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
PAUSE_S = 0.25


@dataclass
class LiveSite:
    address: str = ""
    pages: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)
    news: queue.Queue = field(default_factory=queue.Queue)
    closing: threading.Event = field(default_factory=threading.Event)

    @property
    def other(self):
        """The same server as another site, whose frames get a process of their own."""
        return self.address.replace("127.0.0.1", "localhost")

    def page(self, content, path="/", status=200, **headers):
        kind = "text/javascript" if path.endswith(".js") else "text/html; charset=utf-8"
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        content = content.encode() if isinstance(content, str) else content
        self.pages[path] = (status, {"content-type": kind} | named, content)
        return self.address + path

    def clicks(self, *scripts, before="", path="/", **headers):
        """A page whose button runs the next script at each click."""
        steps = ",".join(f"async () => {{ {script} }}" for script in scripts)
        self.page(f"{before};\nconst steps = [{steps}]; go.onclick = () => steps.shift()()", f"{path}main.js")
        return self.page(f"<body><button id=go {BIG}>Go</button><script src={path}main.js></script>", path, **headers)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        site, url = self.server.site, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.rfile.read(int(self.headers.get("content-length", 0)))
        site.asked.append(url.path)
        site.closing.wait(float(query.get("after", 0)))
        with suppress(OSError):
            if url.path == "/socket":
                self.echo_late()
            elif url.path in ("/chunks", "/news"):
                self.stream(query.get("type", "text/event-stream"), url.path == "/news")
            else:
                if "publish" in query:
                    threading.Timer(PAUSE_S, site.news.put, [query["publish"]]).start()
                waited = (200, {}, self.take_news().encode()) if url.path == "/long-poll" else None
                status, headers, content = waited or site.pages.get(url.path, (200, {}, b"fine"))
                self.begin(status, {"content-length": len(content)} | headers)
                self.wfile.write(content)

    do_GET = do_POST = do_OPTIONS = answer

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def take_news(self):
        while not self.server.site.closing.is_set():
            with suppress(queue.Empty):
                return self.server.site.news.get(timeout=0.05)
        raise OSError

    def stream(self, media_type, is_endless):
        self.begin(200, {"content-type": media_type})
        while is_endless:
            self.wfile.write(f"data: {self.take_news()}\n\n".encode())
        for event in ("data: one", "event: last\ndata: tw\u00f6"):
            self.wfile.write(f"{event}\n\n".encode())
            self.server.site.closing.wait(PAUSE_S)

    def echo_late(self):
        """Answer each short message with itself, after a pause."""
        accept = base64.b64encode(hashlib.sha1((self.headers["sec-websocket-key"] + _SOCKET_GUID).encode()).digest())
        self.protocol_version = "HTTP/1.1"
        self.begin(101, {"upgrade": "websocket", "connection": "upgrade", "sec-websocket-accept": accept.decode()})
        while len(head := self.rfile.read(6)) == 6 and head[0] != 0x88:
            message = bytes(byte ^ head[2 + place % 4] for place, byte in enumerate(self.rfile.read(head[1] & 0x7F)))
            self.server.site.closing.wait(PAUSE_S)
            self.wfile.write(bytes([head[0], len(message)]) + message)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serve_live_site():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.site = site = LiveSite(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield site
        finally:
            site.closing.set()
            server.shutdown()
