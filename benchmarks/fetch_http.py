"""Times the HTTP provider against a bare concurrent client, on one local server in another process.

python -m benchmarks.fetch_http
"""

import asyncio
import multiprocessing
import socket
import sys
import time
from statistics import median

import httpx2

from evaluation.core.tasks import Task
from evaluation.families.fetch.runner import FetchOptions, FetchRunner
from evaluation.kinds.fetch import FETCH_KIND
from evaluation.network.guard import Guard
from evaluation.running.batch import Batch, PlannedAttempt, RunFolder
from evaluation.running.runner import RunPlan, RunResult

MOST_TIMES_THE_BARE = 1.5
_AT_ONCE = 8
_REQUESTS = 400
_ROUNDS = 7
_PAGE = b"<p>The ferry leaves the north pier every twenty minutes.</p>\n" * 1700  # 100 KB
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: %d\r\n\r\n" % len(_PAGE)


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answer each request after as many milliseconds as its path says, and keep the connection alive."""
    try:
        while request := await reader.readuntil(b"\r\n\r\n"):
            await asyncio.sleep(int(request.split()[1][1:]) / 1000)
            writer.write(_HEAD + _PAGE)
            await writer.drain()
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def _serve(listener: socket.socket) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(_answer, sock=listener)).serve_forever()

    asyncio.run(serve())


async def _fetch_bare(client: httpx2.AsyncClient, url: str) -> list[int]:
    async def work() -> list[int]:
        return [len((await client.get(url)).text) for _ in range(_REQUESTS // _AT_ONCE)]

    return [size for sizes in await asyncio.gather(*(work() for _ in range(_AT_ONCE))) for size in sizes]


async def _fetch_ours(url: str, port: int) -> list[int]:
    sizes = []

    class Sizes(RunFolder):
        def save(self, attempt: PlannedAttempt, result: RunResult) -> None:
            retrieval = FETCH_KIND.read(result.evidence)
            sizes.append(len(retrieval.last.text) if retrieval else 0)

    guard = Guard(frozenset([("127.0.0.1", port)]))
    plan = RunPlan(FetchRunner(), FetchOptions(harness="http"), guard=guard, host_limit=_AT_ONCE)
    attempts = [PlannedAttempt(Task(id=str(n), instruction="A", start_url=url)) for n in range(_REQUESTS)]
    await Batch(plan, Sizes(), attempts).run_async(_AT_ONCE)
    return sizes


async def _compare(port: int, wait_ms: int) -> float:
    url = f"http://127.0.0.1:{port}/{wait_ms}"
    bare = list[float]()
    ours = list[float]()
    async with httpx2.AsyncClient(trust_env=False) as client:
        for _ in range(_ROUNDS):
            for times, fetch in ((bare, _fetch_bare(client, url)), (ours, _fetch_ours(url, port))):
                began = time.perf_counter()
                assert await fetch == [len(_PAGE)] * _REQUESTS
                times.append(time.perf_counter() - began)
    ratio = median(ours) / median(bare)
    print(f"A server that waits {wait_ms} ms: the bare client takes {median(bare):.2f} s")
    print(f"  The provider takes {ratio:.2f} times that (target {MOST_TIMES_THE_BARE})")
    return ratio


def main() -> int:
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        server = multiprocessing.Process(target=_serve, args=[listener], daemon=True)
        server.start()
        try:
            ratios = [asyncio.run(_compare(listener.getsockname()[1], wait_ms)) for wait_ms in (0, 20)]
        finally:
            server.terminate()
    return int(max(ratios) > MOST_TIMES_THE_BARE)


if __name__ == "__main__":
    sys.exit(main())
