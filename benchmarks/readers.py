"""Measures how the time and memory of scoring each layout grow, from a usual run to one ten times its size.

python -m benchmarks.readers [LAYOUT ...]
"""

import gc
import multiprocessing
import os
import pkgutil
import resource
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

from benchmarks import samples
from evaluation.core.forks import count_cores

USUAL_ATTEMPTS = 300  # Online-Mind2Web's tasks
FACTOR = 10
LEAST_SECONDS = 5  # of scoring at each size
MOST_TIME = 1.15 * FACTOR  # which allows for noise


def _score(folder: Path, warm_up: Path, attempts: int, least_rounds: int) -> tuple[float, float]:
    """Return the processor's mean seconds for a round, and the peak memory in MB.

    The kernel's time is left out, since files that are read ten times come from its cache, and others from the disk.
    """
    from evaluation.files.sources import open_source
    from evaluation.pipeline.detection import detect_results
    from evaluation.pipeline.scoring import score_results

    def score(path: Path) -> int:
        with open_source(path) as source:
            return len(score_results(detect_results(source), source).verdicts)

    score(warm_up)  # so that imports are not timed
    gc.freeze()  # nor the collector's passes over what they made
    started, rounds = os.times().user, 0
    while rounds < least_rounds or os.times().user < started + LEAST_SECONDS:
        assert score(folder) == attempts
        rounds += 1
    unit = 1 if sys.platform == "darwin" else 1024
    return (os.times().user - started) / rounds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _keep_to(core: int) -> None:
    if sys.platform == "linux":
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[core]])


def measure(layout: str, free_cores: SimpleQueue[int]) -> list[tuple[float, float, float]]:
    """Score made-up results of the usual size ten times, while another process scores ten times as many once.

    They share one core, so a drift in its speed affects both alike. Return the size in MB, the seconds and the peak
    memory in MB of each.
    """
    write = import_module(f"{samples.__name__}.{layout}").write
    counts = (2, USUAL_ATTEMPTS, FACTOR * USUAL_ATTEMPTS)
    core = free_cores.get()
    pool = multiprocessing.get_context("spawn").Pool(2, _keep_to, [core], maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as root, pool, ExitStack() as stack:
        stack.callback(free_cores.put, core)
        warm_up, usual, large = folders = [Path(root, str(count)) for count in counts]
        for folder in folders:
            folder.mkdir()
        pool.starmap(write, zip(folders, counts, strict=True))
        found = pool.starmap(_score, [(usual, warm_up, counts[1], FACTOR), (large, warm_up, counts[2], 1)])
        sizes = [sum(path.stat().st_size for path in each.rglob("*") if path.is_file()) for each in (usual, large)]
    return [(size / 1e6, *each) for size, each in zip(sizes, found, strict=True)]


def main(layouts: list[str]) -> int:
    print(f"{USUAL_ATTEMPTS:,} attempts, then {FACTOR * USUAL_ATTEMPTS:,}")
    print(f"{'':20}{'input, MB':>18}{'seconds':>25}{'peak memory, MB':>25}")
    missed = []
    free_cores = SimpleQueue[int]()
    for core in range(cores := count_cores()):
        free_cores.put(core)
    measured = ThreadPoolExecutor(cores).map(partial(measure, free_cores=free_cores), layouts)
    for layout, (small, large) in zip(layouts, measured, strict=True):
        times, memory = large[1] / small[1], large[2] / small[2]
        sizes = f"{small[0]:9.1f}{large[0]:9.1f}"
        print(
            f"{layout:20}{sizes}{small[1]:9.2f}{large[1]:8.2f}{times:7.1f}×{small[2]:9.0f}{large[2]:8.0f}{memory:7.2f}×"
        )
        if times > MOST_TIME or memory > FACTOR:
            missed.append(layout)
    print(f"target: at most {MOST_TIME:g}× the time and {FACTOR}× the memory. Missed: {', '.join(missed) or 'none'}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(
        main(
            sys.argv[1:] or [module.name for module in pkgutil.iter_modules(samples.__path__) if module.name[0] != "_"]
        )
    )
