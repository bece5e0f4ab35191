"""Measures an import of 15,500 attempts beside other writers, and writes to two suites at once.

python -m benchmarks.large_import [embedded | services]
"""

import io
import json
import re
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.workers import Ports, install
from tests.support import journeys, services

TASKS = 1550
TRIALS = 10
SCREENSHOTS = 15
LONGEST_WAIT_S = 0.5
MOST_MEMORY_FOR_TENFOLD = 1.5
MOST_TIME_FOR_TWO_SUITES = 1.25


def draw(number: int) -> bytes:
    Image.new("RGB", (64, 36), number).save(output := io.BytesIO(), "PNG")
    return output.getvalue()


def write_results(path: Path, tasks: int) -> None:
    """Write a zip in WebRetriever's layout. A task's trials see the same pages, so they share their screenshots."""
    steps = {
        "actions": ["click(start_box='(160,90)')"] * (SCREENSHOTS - 1) + ["finished()"],
        "urls": [f"{journeys.SITE}/lamps"] * SCREENSHOTS,
    }
    with zipfile.ZipFile(path, "w") as archive:
        for task in range(tasks):
            pictures = [draw(task * SCREENSHOTS + step) for step in range(SCREENSHOTS)]
            for trial in range(TRIALS):
                folder = f"out/trial-{trial}/{task}_t{task}"
                result = {"task_idx": task, "task_id": f"t{task}", "task": f"List lamps {task}", "status": "SUCCESS"}
                result |= {"website": journeys.SITE, "thoughts": [f"Trial {trial}"] * SCREENSHOTS, **steps}
                archive.writestr(f"{folder}/result.json", json.dumps(result))
                for step, picture in enumerate(pictures):
                    archive.writestr(f"{folder}/trajectory/{step}.png", picture)


def call(site: Any, expression: str) -> Any:
    code = f"import json; from tests.support import contention; print(json.dumps(contention.{expression}))"
    return json.loads(site.manage(code, timeout_s=None))


def run_import(ports: Ports, tasks: int) -> tuple[float, float, list[float]]:
    """Run an import. Return its seconds, its peak memory in MB, and the seconds of each write made beside it."""
    with install(ports) as site, ThreadPoolExecutor(1) as pool:
        results, task_file, stop = (site.folder / name for name in ("results.zip", "tasks.json", "stop"))
        write_results(results, tasks)
        task_file.write_bytes(journeys.task_file(journeys.rows(tasks)).content)
        call(site, f"prepare({str(site.folder)!r})")
        waits = pool.submit(call, site, f"probe_until({str(stop)!r})")
        began = time.perf_counter()
        peak_kb = 0
        try:
            with site.start("import", results, "--suite", "large", "--tasks", task_file, "--agent", "A") as process:
                while process.poll() is None:
                    if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                        peak_kb = int(found[1])
                    time.sleep(0.05)
        finally:
            stop.touch()
        assert process.returncode == 0, (site.folder / "background.log").read_text()
        assert site.query("SELECT SUM(screenshot_count) FROM leaderboard_attempt WHERE step_count = 15") == [
            (tasks * TRIALS * SCREENSHOTS,)
        ]
        return time.perf_counter() - began, peak_kb / 1000, waits.result()


def measure_import(ports: Ports) -> bool:
    (seconds, memory, _), (more_seconds, more_memory, waits) = (run_import(ports, n) for n in (TASKS // 10, TASKS))
    print(f"  {TASKS * TRIALS // 10:,} attempts: {seconds:.0f} s and {memory:.0f} MB")
    print(f"  {TASKS * TRIALS:,}: {more_seconds / seconds:.1f} times the time, {more_memory / memory:.2f} the memory")
    print(f"  The slowest of {len(waits):,} writes beside it: {max(waits):.2f} s")
    return max(waits) <= LONGEST_WAIT_S and more_memory / memory <= MOST_MEMORY_FOR_TENFOLD


def measure_suites(ports: Ports) -> bool:
    with install(ports) as site:
        call(site, f"prepare({str(site.folder)!r})")
        alone, apart, same = (call(site, f"time_writers({slugs})") for slugs in (["one"], ["one", "two"], ["one"] * 2))
    print(f"  Two writers take {apart / alone:.2f} times one's time on two suites, and {same / alone:.2f} on one suite")
    return bool(apart / alone <= MOST_TIME_FOR_TWO_SUITES)


def main(stacks: list[str]) -> int:
    met = []
    if "embedded" in stacks:
        print("Embedded", flush=True)
        met.append(measure_import(None))
    if "services" in stacks:
        print("PostgreSQL, Redis and S3", flush=True)
        with services.run_all() as (ports, _):
            met += [measure_suites(ports), measure_import(ports)]
    return 0 if met and all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["embedded", "services"]))
