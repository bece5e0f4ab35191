"""Many attempts at once, into a new folder, with no database."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.evidence import Result
from evaluation.core.tasks import Task, name_folder
from evaluation.families.fetch.providers.attempts import Fetcher
from evaluation.families.fetch.writer import write_result
from evaluation.network.guard import locate
from evaluation.running.runner import RunResult

Keep = Callable[[Task, int, RunResult], Awaitable[None]]


async def fetch_all(fetcher: Fetcher, tasks: Sequence[Task], trials: int, concurrency: int, keep: Keep) -> None:
    """An attempt waits for its host before it takes a lane, so that one busy host holds up no other."""
    hosts = [BrowserHost(BrowserSettings(guard=fetcher.guard)) for _ in range(concurrency)]
    lanes: asyncio.LifoQueue[BrowserHost] = asyncio.LifoQueue()  # the last used has its browser open
    for host in hosts:
        lanes.put_nowait(host)
    by_site: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        by_site[locate(task.start_url or "")[0]].append(task)

    async def work(waiting: Iterator[tuple[Task, int]]) -> None:
        for task, trial in waiting:
            host = await lanes.get()
            await keep(task, trial, await fetcher.attempt(host, task))
            lanes.put_nowait(host)

    lines = [iter([(task, trial) for trial in range(trials) for task in group]) for group in by_site.values()]
    workers = [
        asyncio.create_task(work(line)) for _ in range(min(fetcher.policy.host_limit, concurrency)) for line in lines
    ]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        await asyncio.gather(fetcher.aclose(), *(host.close() for host in hosts))


def save_attempt(folder: Path, task: Task, trial: int, made: RunResult) -> None:
    """Under a hidden name until it is whole, so that an interrupted run still reads."""
    name = name_folder(task.id)
    for path, content in write_result(Result(task, trial, "", "", made.evidence, files=made.files)):
        (file := folder / f".{name}" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    (folder / f".{name}").rename(folder / name)
