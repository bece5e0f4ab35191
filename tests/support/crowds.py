"""Many readers at once."""

import itertools
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2

from tests.support.results import files_of, write_zip

READERS = 50
PATHS = [
    "/",
    "/suites/shop/",
    "/submissions/1/",
    "/attempts/1/",
    "/compare/?a=1&b=1",
    "/api/v1/suites/shop/leaderboard/",
]


def read_during_import(site, tasks):
    """Gives the count of each status, and each request's seconds."""
    first, second = (write_zip(site.folder / f"{row}.zip", files_of(*[row * 2] * tasks)) for row in ("PPFC", "PLFU"))
    site.run("import", first, "--suite", "shop", "--agent", "First")
    with site.serve(command="web"), site.start("import", second, "--suite", "shop", "--agent", "Second") as importing:

        def read(number):
            seen = []
            for path in itertools.islice(itertools.cycle(PATHS), number, None):
                began = time.perf_counter()
                seen.append((client.get(path).status_code, time.perf_counter() - began))
                if importing.poll() is not None and len(seen) > 1:
                    break
            return seen

        limits = httpx2.Limits(max_keepalive_connections=0)
        with (
            httpx2.Client(base_url=site.url, timeout=120, limits=limits) as client,
            ThreadPoolExecutor(READERS) as pool,
        ):
            answers = [answer for seen in pool.map(read, range(READERS)) for answer in seen]
        assert importing.returncode == 0
    return Counter(status for status, _ in answers), [seconds for _, seconds in answers]
