"""Measures ingest and rescoring at ten times the usual size, four workers against one, and readers during an import.

python -m benchmarks.workers
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tests.support import journeys, services
from tests.support.crowds import READERS, read_during_import
from tests.support.endpoints import ScriptedModel
from tests.support.installation import Installation, wait_for
from tests.support.judging import findings
from tests.support.results import files_of, write_zip

TASKS, TRIALS = 30, 8
MOST_TIME_FOR_TENFOLD = 12
MOST_MEMORY_FOR_TENFOLD = 1.25
JUDGED_ATTEMPTS = 48
JUDGE_S = 2
LEAST_SPEED_UP = 3.5
Ports = dict[str, int] | None

_INGEST = """done = imports.import_results(Path({path!r}), imports.Target("shop"), Details(agent="A"))
dispatch.finish_here(done.submission)"""
_RESCORE = """draft = drafts.open_draft(Suite.objects.get()); drafts.configure_draft(draft, scorer_name="exact-answer")
rescoring.request_publication(draft); dispatch.work_here(Job.objects.all()); assert rescoring.switch_board(draft)"""
_TIMED = """import re, time
from pathlib import Path
from leaderboard.models import Job, Suite
from leaderboard.jobs.services import dispatch
from leaderboard.scoring.services import rescoring
from leaderboard.submissions.services import imports
from leaderboard.suites.services import drafts
from leaderboard.submissions.services.details import Details
from leaderboard.storage.blobs import has_blob
has_blob("0" * 64)
began = time.perf_counter()
{work}
peak_kb = int(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
print([time.perf_counter() - began, peak_kb / 1000])"""


@contextmanager
def install(ports: Ports) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder:
        yield Installation(Path(folder), ports)


def measure_growth(ports: Ports) -> bool:
    measurements = []
    met = True
    for times in (1, 10):
        with install(ports) as site:
            path = write_zip(site.folder / "results.zip", files_of(*["PPPFCLUP"[:TRIALS]] * TASKS * times))
            site.manage("")  # migrates
            works = (_INGEST.format(path=str(path)), _RESCORE)
            measurements.append([json.loads(site.manage(_TIMED.format(work=work))) for work in works])
    for name, (seconds, memory), (more_seconds, more_memory) in zip(("Ingest", "Rescore"), *measurements, strict=True):
        print(
            f"  {name}: {seconds:.1f} s and {memory:.0f} MB for {TASKS * TRIALS} attempts; "
            f"{more_seconds / seconds:.1f} and {more_memory / memory:.2f} times for ten times as many"
        )
        met &= more_seconds / seconds <= MOST_TIME_FOR_TENFOLD and more_memory / memory <= MOST_MEMORY_FOR_TENFOLD
    return met


def time_judging(ports: Ports, workers: int) -> float:
    """Return the seconds from the judge's first call to the standing, with each worker taking one job at a time."""
    calls = []

    def answer(_body: Any) -> Any:
        calls.append(time.perf_counter())
        time.sleep(JUDGE_S)
        return findings()

    with install(ports) as site, ScriptedModel().serve() as judge, ExitStack() as running:
        judge.otherwise = answer
        site.call("prepare_judging", judge.base, JUDGED_ATTEMPTS)
        for _ in range(workers):
            running.enter_context(site.start("worker", "--concurrency", "1"))
        wait_for(lambda: len(site.query("SELECT 1 FROM leaderboard_worker")) == workers)
        results = write_zip(site.folder / "results.zip", journeys.files_of(*["/lamps"] * JUDGED_ATTEMPTS))
        site.run("import", results, "--suite", "judged", "--agent", "A", "--queue")
        while not site.query("SELECT 1 FROM leaderboard_standing WHERE score = 1"):
            time.sleep(0.2)
        assert len(calls) == JUDGED_ATTEMPTS
        return time.perf_counter() - calls[0]


def measure_workers(ports: Ports) -> bool:
    one, four = time_judging(ports, 1), time_judging(ports, 4)
    print(f"  Judging: one worker takes {one:.0f} s, and four are {one / four:.2f} times as fast")
    return one / four >= LEAST_SPEED_UP


def measure_readers(ports: Ports) -> bool:
    with install(ports) as site:
        statuses, seconds = read_during_import(site, TASKS * 10)
    errors = statuses.total() - statuses[200]
    median = statistics.median(seconds)
    print(f"  {READERS} readers: {errors} errors in {statuses.total():,} requests, median {median:.1f} s")
    return bool(errors == 0)


def main() -> int:
    met = []
    with services.run_all() as (started, _):
        for name, ports in (("Embedded", None), ("PostgreSQL, Redis and S3", started)):
            print(name, flush=True)
            met += [measure(ports) for measure in (measure_growth, measure_workers, measure_readers)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
