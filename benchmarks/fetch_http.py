"""Times the HTTP provider against a bare concurrent client, on one local server in another process.

python -m benchmarks.fetch_http
"""

import asyncio
import multiprocessing
import socket
import sys
import time
from collections.abc import Awaitable
from statistics import median

import httpx2

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.tasks import Task
from evaluation.families.fetch.runner import FetchOptions, FetchRunner
from evaluation.kinds.fetch import FETCH_KIND
from evaluation.network.guard import Guard
from evaluation.running.batch import Batch, PlannedAttempt, RunFolder
from evaluation.running.execution import Execution
from evaluation.running.runner import RunPlan, RunResult

MOST_TIMES_THE_BARE = 1.5
_AT_ONCE = 8
_REQUESTS = 400
_ROUNDS = 11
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


def _measure_text(result: RunResult) -> int:
    retrieval = FETCH_KIND.read(result.evidence)
    return len(retrieval.last.text) if retrieval else 0


async def _fetch_by_provider(plan: RunPlan, task: Task) -> list[int]:
    browser = BrowserHost(BrowserSettings(guard=plan.guard))  # which is never started
    async with Execution(plan) as execution:

        async def work() -> list[int]:
            return [_measure_text(await execution.run(browser, task, 0)) for _ in range(_REQUESTS // _AT_ONCE)]

        return [size for sizes in await asyncio.gather(*(work() for _ in range(_AT_ONCE))) for size in sizes]


async def _fetch_by_batch(plan: RunPlan, task: Task) -> list[int]:
    """Also queue the attempts by host, and hand each to the thread that would save it."""
    sizes = []

    class Sizes(RunFolder):
        def save(self, attempt: PlannedAttempt, result: RunResult) -> None:
            sizes.append(_measure_text(result))

    await Batch(plan, Sizes(), [PlannedAttempt(task, trial) for trial in range(_REQUESTS)]).run_async(_AT_ONCE)
    return sizes


async def _time(fetch: Awaitable[list[int]]) -> float:
    began = time.perf_counter()
    assert await fetch == [len(_PAGE)] * _REQUESTS
    return time.perf_counter() - began


async def _compare(port: int, wait_ms: int) -> float:
    url = f"http://127.0.0.1:{port}/{wait_ms}"
    task = Task(id="ferry", instruction="A", start_url=url)
    guard = Guard(frozenset([("127.0.0.1", port)]))
    plan = RunPlan(FetchRunner(), FetchOptions(harness="http"), guard=guard, host_limit=_AT_ONCE)
    bare, provider, batch = list[float](), list[float](), list[float]()
    async with httpx2.AsyncClient(trust_env=False) as client:
        for _ in range(_ROUNDS):
            bare.append(await _time(_fetch_bare(client, url)))
            provider.append(await _time(_fetch_by_provider(plan, task)) / bare[-1])
            batch.append(await _time(_fetch_by_batch(plan, task)) / bare[-1])
    print(f"A server that waits {wait_ms} ms: the bare client takes {median(bare):.2f} s")
    print(f"  The provider takes {median(provider):.2f} times that (target {MOST_TIMES_THE_BARE})")
    print(f"  With no target, a whole batch takes {median(batch):.2f} times that")
    return median(provider)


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
