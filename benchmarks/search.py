"""Times searches at 1,000,000 attempts against the same searches, with the same hits, at 10,000.

python -m benchmarks.search [sqlite] [postgresql]
"""

import json
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.scale import time_request
from tests.support import results, services
from tests.support.installation import Installation

STACKS = ("sqlite", "postgresql")
SIZES = (10_000, 1_000_000)  # attempts
TASKS = 100
TRIALS = 5
ROUNDS = 21
MOST_TIMES = 2
# Only the last submission has "walnuts" and the Chinese. Every attempt has "item", and all but the crashes "list".
SEARCHES = {
    "site: a rare word": "/search/?q=walnut",
    "site: a rare and a common word": "/search/?q=item+walnut",
    "site: a phrase": "/search/?q=%22the+walnuts%22",
    "site: Chinese": "/search/?q=核桃",
    "site: no hits": "/search/?q=absent",
    "suite: with a cause and a site": "/suites/shop/search/?q=walnut&cause=false-claim&site=Shop",
    "submission: a common word": "/submissions/7/?q=list",
}
WITHOUT_TARGET = "/search/?q=item"


def make_files(special: str) -> dict[str, bytes]:
    """Return one submission. Its answers draw on 5,000 words by Zipf's law, and those of one trial have `special`."""
    chance = random.Random(special)
    words = ["".join(chance.choices("bcdfgklmnprstv", k=7)) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    files = {}
    for task in range(TASKS):
        for trial, code in enumerate(chance.choices("PFLC", [10, 10, 3, 1], k=TRIALS)):
            document = results.result(task, trial, code)
            document["agent_answer"] += " ".join(["", *chance.choices(words, weights, k=8), "" if trial else special])
            files[f"Agent/1700000000/task {task}/{trial}/{results.RESULT}"] = json.dumps(document).encode()
    return files


def make_installation(folder: Path, postgres_port: int | None) -> Any:
    folder.mkdir()
    variables = {"WEBBENCH_PAGE_CACHE_MB": "0"}  # or a repeated request would do no work
    if postgres_port:
        with services.connect(postgres_port) as database:
            database.execute(f"CREATE DATABASE {folder.name}")
        address = f"127.0.0.1:{postgres_port}/{folder.name}"
        variables["WEBBENCH_DATABASE_URL"] = f"postgresql://webbench:{services.PASSWORD}@{address}"
    return Installation(folder, None, **variables)


def make_site(folder: Path, attempts: int, postgres_port: int | None) -> Any:
    site = make_installation(folder, postgres_port)
    times = attempts // (TASKS * TRIALS) - 1
    site.manage(
        f"""
        from pathlib import Path
        from benchmarks import crowding, search
        from leaderboard.jobs.services import backfills
        from tests.support.families import make_adder
        del backfills.BACKFILLS["findings"]
        add = make_adder(Path({str(folder)!r}))
        add("Crowd", files=search.make_files(""))
        backfills.run_all()
        crowding.multiply({times})
        crowding.multiply_passages({times})
        add("Wanted", files=search.make_files("the walnuts 我买了核桃"))
        backfills.run_all()
        """,
        timeout_s=3600,
    )
    with site.connect() as database:
        for statement in ("VACUUM ANALYZE", "CHECKPOINT") if postgres_port else ():
            database.execute(statement)
    return site


def count_hits(client: httpx2.Client, path: str) -> int:
    """Ask the API for the count of a page's search."""
    path = path.replace("/suites/shop/search/?", "/search/?suite=shop&").replace("/7/", "/7/attempts/")
    found = client.get(f"/api/v1{path}").raise_for_status().json()
    if found["unindexed"]:
        sys.exit(f"{path} did not search every submission")
    return int(found["count"])


def measure(sites: list[Any]) -> bool:
    met = True
    with ExitStack() as stack:
        clients = []
        for site in sites:
            stack.enter_context(site.serve("--processes", "1", command="web"))
            clients.append(stack.enter_context(httpx2.Client(base_url=site.url, timeout=300)))
        for name, path in SEARCHES.items():
            hits = [count_hits(client, path) for client in clients]
            rounds = [[time_request(client, path) for client in clients] for _ in range(ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name:32} {few * 1000:4.0f} ms {many / few:5.2f} times   hits {hits[0]}, {hits[1]}", flush=True)
            met &= many / few <= MOST_TIMES and hits[0] == hits[1]
        few, many = (time_request(client, WITHOUT_TARGET) for client in clients)
        print(f"With no target, a word that every attempt has: {few:.2f} s and {many:.2f} s")
    return met


def run(stack_name: str) -> bool:
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if stack_name == "postgresql":
            stack.enter_context(services.run_postgres(port := services.find_ports(1)[0]))
        began = time.perf_counter()
        sites = [make_site(folder / f"site_{size}", size, port) for size in SIZES]
        counts = " and ".join(f"{site.query('SELECT COUNT(*) FROM leaderboard_attempt')[0][0]:,}" for site in sites)
        print(f"{stack_name}: {counts} attempts, made in {time.perf_counter() - began:.0f} s", flush=True)
        return measure(sites)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(STACKS):
        sys.exit(f"Name any of {', '.join(STACKS)}, or none for both")
    sys.exit(not all([run(name) for name in sys.argv[1:] or STACKS]))  # noqa: C419 (a miss should not stop the rest)
