"""Compares importing a zip of results with merely reading, hashing and parsing it.

python -m benchmarks.import_results RESULTS.zip
"""

import hashlib
import json
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

ROUNDS = 15
MOST_TIMES_THE_BASELINE = 3.5
MOST_MEMORY_MB = 300


def read_hash_and_parse(archive_path: Path) -> float:
    started = time.perf_counter()
    with zipfile.ZipFile(archive_path) as archive:
        for member in archive.infolist():
            content = archive.read(member)
            hashlib.sha256(content).digest()
            if member.filename.endswith(".json"):
                json.loads(content)
    return time.perf_counter() - started


def prepare_installation(_archive_path: Path) -> float:
    from webbench_site.installation import start_django

    start_django()
    return 0


def import_and_score(archive_path: Path) -> float:
    """Time everything that `webbench import` does once Python and Django have started."""
    prepare_installation(archive_path)
    from leaderboard.jobs.services import dispatch
    from leaderboard.submissions.services import imports
    from leaderboard.submissions.services.details import Details

    started = time.perf_counter()
    imported = imports.import_results(archive_path, imports.Target("bench"), Details(agent="Agent"))
    dispatch.finish_here(imported.submission)
    return time.perf_counter() - started


def index_for_search(archive_path: Path) -> float:
    """Time the indexing that follows an import, in a worker or else in the first search."""
    prepare_installation(archive_path)
    from leaderboard.models import Submission
    from leaderboard.search.services import index_on_demand

    started = time.perf_counter()
    while index_on_demand(Submission.objects.all()):
        pass
    return time.perf_counter() - started


def _run_and_measure_memory(work: Callable[[Path], float], archive_path: Path) -> tuple[float, float]:
    seconds = work(archive_path)
    unit = 1 if sys.platform == "darwin" else 1024
    # Added to this process's peak is that of its largest fork, although they share most of their pages.
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, peak * unit / 1e6


def measure(work: Callable[[Path], float], archive_path: Path) -> tuple[float, float, float]:
    """Run the work in a new process. Return its seconds, the whole process's seconds, and the peak memory in MB."""
    started = time.perf_counter()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        seconds, memory_mb = pool.apply(_run_and_measure_memory, (work, archive_path))
    return seconds, time.perf_counter() - started, memory_mb


def main(archive_path: Path) -> int:
    baselines = []
    imports = []
    indexings = []
    with tempfile.TemporaryDirectory() as migrated:
        os.environ["WEBBENCH_DATA_DIR"] = migrated
        measure(prepare_installation, archive_path)
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as data_dir:
                os.environ["WEBBENCH_DATA_DIR"] = shutil.copytree(migrated, data_dir, dirs_exist_ok=True)
                baselines.append(measure(read_hash_and_parse, archive_path))
                imports.append(measure(import_and_score, archive_path))
                indexings.append(measure(index_for_search, archive_path)[0])
    # A shared core switches between two speeds. A median could give the baseline one, and the import the other.
    (base_s, base_process_s, _), (import_s, process_s, _) = (
        [mean(column) for column in zip(*runs, strict=True)] for runs in (baselines, imports)
    )
    ratio = import_s / base_s
    memory_mb = max(run[2] for run in imports)
    print(f"{archive_path.name}, mean of {ROUNDS} rounds on {os.cpu_count()} cores")
    print(f"read, hash and parse   {base_s:5.2f} s")
    print(f"import and score       {import_s:5.2f} s   {ratio:.1f} times (target: {MOST_TIMES_THE_BASELINE})")
    singles = [each[0] / baseline[0] for each, baseline in zip(imports, baselines, strict=True)]
    print(f"single rounds                    {min(singles):.1f} to {max(singles):.1f} times")
    print(f"with start-up          {process_s:5.2f} s   {process_s / base_process_s:.1f} times the baseline's process")
    print(f"indexing, afterwards   {mean(indexings):5.2f} s   {mean(indexings) / base_s:.1f} times (no target)")
    print(f"peak memory            {memory_mb:5.0f} MB  (target: {MOST_MEMORY_MB})")
    return int(ratio > MOST_TIMES_THE_BASELINE or memory_mb > MOST_MEMORY_MB)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not zipfile.is_zipfile(sys.argv[1]):
        sys.exit("Name a zip of operator results: make bench RESULTS=path/to/BrowserUse.zip")
    sys.exit(main(Path(sys.argv[1])))
