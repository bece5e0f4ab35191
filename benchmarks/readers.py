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
import time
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


def _write(layout: str, folders: list[Path], attempts: int) -> None:
    for folder in folders:
        folder.mkdir()
        import_module(f"{samples.__name__}.{layout}").write(folder, attempts)


def _score(folders: list[Path], attempts: int, warm_up: Path) -> tuple[float, float]:
    """Return the processor's mean seconds for a folder, and the peak memory in MB."""
    from evaluation.files.sources import open_source
    from evaluation.pipeline.detection import detect_results
    from evaluation.pipeline.scoring import score_results

    def score(path: Path) -> int:
        with open_source(path) as source:
            return len(score_results(detect_results(source), source).verdicts)

    score(warm_up)  # so that imports are not timed
    gc.freeze()  # nor the collector's passes over what they made
    started, rounds = time.process_time(), 0
    while rounds < len(folders) or time.process_time() < started + LEAST_SECONDS:
        assert score(folders[rounds % len(folders)]) == attempts
        rounds += 1
    unit = 1 if sys.platform == "darwin" else 1024
    return (time.process_time() - started) / rounds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _keep_to(core: int) -> None:
    if sys.platform == "linux":
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[core]])


def measure(layout: str, free_cores: SimpleQueue[int]) -> list[tuple[float, float, float]]:
    """Score ten folders of made-up results of the usual size, while another process scores one ten times as large.

    They share one core and read as many files, so the core's speed and the disk's cache affect both alike. Return the
    size in MB, the seconds and the peak memory in MB of a folder of each size.
    """
    core = free_cores.get()
    pool = multiprocessing.get_context("spawn").Pool(2, _keep_to, [core], maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as root, pool, ExitStack() as stack:
        stack.callback(free_cores.put, core)
        warm_up, large, *usual = (Path(root, str(number)) for number in range(2 + FACTOR))
        jobs = [(usual, USUAL_ATTEMPTS), ([large], FACTOR * USUAL_ATTEMPTS)]
        pool.starmap(partial(_write, layout), [*jobs, ([warm_up], 2)])
        found = pool.starmap(partial(_score, warm_up=warm_up), jobs)
        sizes = [sum(path.stat().st_size for path in each.rglob("*") if path.is_file()) for each in (usual[0], large)]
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
