"""Times a first request for each of a long board's pages, with entries of WebVoyager's size.

python -m benchmarks.long_board [sqlite] [postgresql]
"""

import json
import random
import re
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.search import STACKS, make_installation
from tests.support import results, services

TASKS, TRIALS, SITES = 643, 8, 15
ORIGINALS = 20  # the other entries are copies of these
SIZES = (200, 2000)
ROUNDS = 5
MOST_TIMES_THE_BOARD = 3
MOST_GROWTH = 12
MOST_MEMORY_MB = 250
FILTER = "&".join(f"site=S{number}" for number in range(1, SITES))  # all but one, the most work
PAGES = {
    "the plain board": "",
    "a filtered board": f"?{FILTER}",
    "the same, sorted": f"?{FILTER}&sort=-published.score",
    "filtered charts": f"charts/?{FILTER}",
    "a filtered matrix": f"matrix/?{FILTER}",
    "filtered health": f"health/?{FILTER}",
}


def make_files(tasks: int) -> dict[str, bytes]:
    """Return one attempt at each task."""
    files = {}
    for number in range(tasks):
        site = f"S{number % SITES}"
        task = results.task_row(number) | {"id": f"webvoyager--{site}--{number}", "website_name": site}
        files[f"Agent/1700000000/{number}/0/{results.RESULT}"] = json.dumps(results.result(task=task)).encode()
    return files


def fill(folder: Path, entries: int) -> None:
    """Run inside an installation. The long board's entries have random standings, and no attempts to match."""
    from benchmarks import crowding
    from evaluation.core.verdicts import Status
    from evaluation.pipeline.summarising import summarise_submission
    from evaluation.stats.columns import pack_outcomes
    from evaluation.stats.outcomes import Outcome, task_means
    from leaderboard.models import PackedOutcomes, Standing, Submission
    from leaderboard.suites.selectors.versions import read_outlines
    from tests.support.families import make_adder

    add = make_adder(folder)
    pk = add("Agent", suite="long", files=make_files(TASKS), trials=TRIALS).pk
    submission, chance = Submission.objects.get(pk=pk), random.Random(0)
    outlines = read_outlines(version := submission.version)
    ease = {each.id: chance.random() for each in outlines}
    for number in range(ORIGINALS):
        outcomes = [
            Outcome(key, trial, Status.PASSED if passes else Status.FAILED, float(passes), chance.random() < 0.8)
            for key in ease
            for trial in range(TRIALS)
            for passes in [chance.random() < ease[key] * (0.5 + number / ORIGINALS)]
        ]
        used: dict[str, Any] = {"steps": 9, "input_tokens": 31_000, "output_tokens": 900}
        outcomes = [
            each._replace(duration_s=chance.uniform(9, 300), cost_usd=chance.random(), **used) for each in outcomes
        ]
        whole = summarise_submission(version.suite.family, outlines, TRIALS, outcomes)
        if number:
            submission.pk, submission.agent, submission.fingerprint = None, f"Agent {number}", str(number)
            submission.save()
        columns = {"score": whole.metrics["score"], "summary": whole.metrics, "breakdowns": whole.breakdowns}
        columns |= {"task_scores": task_means(outcomes), "outcome_rows": outcomes}
        columns |= {"provenance": "reported", "provisional": False}
        standing, _ = Standing.objects.update_or_create(submission=submission, scorer=version.scorer, defaults=columns)
        PackedOutcomes.objects.update_or_create(standing=standing, defaults={"content": pack_outcomes(outcomes)})
    crowding.multiply(entries // ORIGINALS, with_attempts=False)
    for name in "AB":
        add(name, suite="short", files=make_files(2 * SITES), trials=2)


def time_first_request(page: str) -> None:
    """Run in a new process. It first loads its code and templates, by serving a short board."""
    from django.test import Client

    client = Client(headers={"Host": "localhost"})
    for each in PAGES.values():
        client.get(f"/suites/short/{each}")
    began = time.perf_counter()
    assert client.get(f"/suites/long/{page}").status_code == 200
    seconds = time.perf_counter() - began
    [peak_kb] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    print(seconds, int(peak_kb) / 1000)


def measure(sites: list[Any]) -> dict[tuple[int, str], tuple[float, float]]:
    """Return the least seconds and the most MB, by size and page. They take turns, since a machine's speed drifts."""
    found = defaultdict(list)
    for _, (size, site), (name, page) in product(range(ROUNDS), zip(SIZES, sites, strict=True), PAGES.items()):
        code = f"from benchmarks.long_board import time_first_request; time_first_request({page!r})"
        found[size, name].append([*map(float, site.manage(code).split())])
    return {key: (min(each[0] for each in rounds), max(each[1] for each in rounds)) for key, rounds in found.items()}


def run(stack_name: str) -> bool:
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), None
        if stack_name == "postgresql":
            stack.enter_context(services.run_postgres(port := services.find_ports(1)[0]))
        sites = [make_installation(folder / f"site_{size}", port) for size in SIZES]
        for site, size in zip(sites, SIZES, strict=True):
            site.manage(f"from benchmarks.long_board import *; fill(Path({str(site.folder)!r}), {size})", timeout_s=900)
            with site.connect() as database:
                database.execute("ANALYZE" if port else "SELECT 1")
        print(f"{stack_name}, at {SIZES[0]} entries and then at {SIZES[1]:,}")
        met, plain_s, measured = True, 0.0, measure(sites)
        for name in PAGES:
            (seconds, peak_mb), (more_s, _) = (measured[size, name] for size in SIZES)
            plain_s = plain_s or seconds
            times, growth = seconds / plain_s, more_s / seconds
            print(f"{name:18} {seconds:.2f} s, {times:.1f} times the board, {peak_mb:.0f} MB; {growth:.1f} times that")
            met &= times <= MOST_TIMES_THE_BOARD and peak_mb < MOST_MEMORY_MB and growth <= MOST_GROWTH
        return met


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(STACKS):
        sys.exit(f"Name any of {', '.join(STACKS)}, or none for both")
    sys.exit(not all([run(name) for name in sys.argv[1:] or STACKS]))  # noqa: C419 (a miss should not stop the rest)
