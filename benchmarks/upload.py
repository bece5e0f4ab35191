"""Sends a small and a large upload to a real site, killing the client halfway, and compares their memory.

python -m benchmarks.upload RESULTS.zip [GIGABYTES]
"""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import psutil

MOST_GROWTH = 1.25
_WEBBENCH = [sys.executable, "-m", "webbench_site"]
_MAKE_TOKEN = """
from webbench_site.installation import start_django; start_django()
from django.contrib.auth.models import User
from leaderboard.accounts import services as teams
user = User.objects.create_user("bench")
print(teams.create_token(teams.create_team(user, "Bench"), user, "bench"))
"""


def pad(results: Path, padded: Path, size_bytes: int) -> None:
    """Copy the results' zip, and pad it to this size with files that do not compress."""
    shutil.copyfile(results, padded)
    noise = os.urandom(10**7)
    with zipfile.ZipFile(padded, "a") as archive:
        for number in range((size_bytes - results.stat().st_size) // len(noise)):
            archive.writestr(f"videos/{number}.mp4", noise)


def count(data_dir: Path, rows: str) -> int:
    with closing(sqlite3.connect(data_dir / "webbench.sqlite3", timeout=20)) as database:
        return int(database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def watch(command: list[str], server: psutil.Process, peaks: Counter[str], stop: Callable[[], bool]) -> int:
    """Run the client until it ends or `stop` says so, noting each kind of process's peak memory in MB."""
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as client:
        while client.poll() is None:
            with suppress(psutil.Error):
                for process in (client, *server.children(recursive=True)):
                    kind = "client" if process is client else "site" if "gunicorn" in process.cmdline() else "worker"
                    peaks[kind] = max(peaks[kind], process.memory_info().rss // 10**6)
            if stop():
                client.kill()
            time.sleep(0.02)
    return int(client.returncode)


def measure(results: Path, size_bytes: int, folder: Path) -> tuple[Counter[str], int]:
    """Upload in two tries. Return each kind of process's peak memory, and the number of submissions made."""
    data_dir = folder / "data"
    archive = folder / "padded.zip"
    os.environ["WEBBENCH_DATA_DIR"] = str(data_dir)
    pad(results, archive, size_bytes)
    subprocess.run([*_WEBBENCH, "import", results, "--suite", "bench", "--agent", "A"], check=True, capture_output=True)
    os.environ["WEBBENCH_TOKEN"] = subprocess.check_output([sys.executable, "-c", _MAKE_TOKEN], text=True).strip()
    peaks: Counter[str] = Counter()
    with psutil.Popen([*_WEBBENCH, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            submit = [*_WEBBENCH, "submit", str(archive), "--server", url, "--suite", "bench", "--wait"]
            half = size_bytes // 2**23 // 2
            watch(submit, server, peaks, lambda: count(data_dir, "leaderboard_uploadpart") >= half)
            if count(data_dir, "leaderboard_submission") != 1 or watch(submit, server, peaks, lambda: False):
                sys.exit("The first try was not cut off, or the second failed.")
        finally:
            server.terminate()
    return peaks, count(data_dir, "leaderboard_submission WHERE agent = 'padded'")


def main(results: Path, gigabytes: float) -> int:
    runs = []
    for size_bytes in (int(gigabytes * 10**8), int(gigabytes * 10**9)):
        with tempfile.TemporaryDirectory() as folder:
            peaks, submissions = measure(results, size_bytes, Path(folder))
        runs.append((peaks, submissions))
        memory = ", ".join(f"{kind} {peak} MB" for kind, peak in sorted(peaks.items()))
        print(f"{size_bytes / 1e9:.1f} GB, cut off halfway: {submissions} submission; {memory}")
    growth = max(runs[1][0][kind] / peak for kind, peak in runs[0][0].items())
    print(f"ten times the size takes at most {growth:.2f} times the memory (target: {MOST_GROWTH})")
    return int(growth > MOST_GROWTH or any(submissions != 1 for _, submissions in runs))


if __name__ == "__main__":
    if len(sys.argv) < 2 or not zipfile.is_zipfile(sys.argv[1]):
        sys.exit("Name a zip of operator results: make bench RESULTS=path/to/BrowserUse.zip")
    sys.exit(main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 2))
