"""Faults during uploads, runs and rescoring. Every submission must end with the figures of a calm run."""

import itertools
import random
import resource
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx2
import psutil
import pytest

from tests.support import journeys
from tests.support.installation import WEBBENCH, Installation, wait_for
from tests.support.judging import findings
from tests.support.results import files_of, write_zip
from tests.support.sizes import choose_size
from tests.support.workloads import ROWS

KILLS, WORKERS = choose_size((10, 2), (50, 3))
OPEN = "SELECT COUNT(*) FROM leaderboard_job WHERE state IN ('queued', 'running')"
INTERRUPTED = "SELECT COUNT(*) FROM leaderboard_job WHERE tries > 1"
RUNNING = "SELECT 1 FROM leaderboard_job WHERE state = 'running'"


@contextmanager
def small_disk(folder):
    """Gives whether the folder is a disk of its own, which takes the right to mount one."""
    folder.mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], capture_output=True)
    try:
        yield mounted.returncode == 0
    finally:
        if mounted.returncode == 0:
            subprocess.run(["umount", "--lazy", folder], check=True)


class Storm:
    def __init__(self, site, token):
        self.site, self.numbers, self.accepted = site, itertools.count(), 0
        self.client = httpx2.Client(
            base_url=f"{site.url}/api/v1", headers={"Authorization": f"Token {token}"}, timeout=90
        )
        self.results = write_zip(site.folder / "results.zip", files_of(*ROWS)).read_bytes()
        self.workers = [self.start_worker() for _ in range(WORKERS)]

    def start_worker(self):
        # Through a pipe, since a limit on the size of files would also stop a log.
        worker = subprocess.Popen([WEBBENCH, "worker"], env=self.site.environment, stderr=subprocess.PIPE)
        with (self.site.folder / "workers.log").open("a") as log:
            worker.logger = subprocess.Popen(["cat"], stdin=worker.stderr, stdout=log)
        worker.stderr.close()
        return worker

    def stop_worker(self, worker):
        worker.kill()
        worker.wait()
        worker.logger.kill()
        worker.logger.wait()

    def send(self, kind, may_be_refused=False):
        fields, files = {"suite": kind, "agent": f"Agent {next(self.numbers)}", "publish": True}, None
        if kind == "uploads":
            files = {"file": ("results.zip", self.results)}
        else:
            fields["harness"] = {"fetches": "http", "journeys": "reference-route"}[kind]
        response = self.client.post("/submissions/" if files else "/runs/", data=fields, files=files)
        assert response.status_code == 201 or (may_be_refused and "try again" in response.json()["detail"]), (
            response.text
        )
        self.accepted += response.is_success
        return response.is_success

    def kill_at_random(self, chance):
        """A kill may hit an idle worker, so they go on until enough have interrupted a job."""
        kinds = itertools.cycle(["uploads", "fetches", "uploads", "journeys", "uploads"])
        for number in range(3 * KILLS):
            if number >= KILLS and self.site.query(INTERRUPTED)[0][0] >= KILLS / 5:
                return
            if number % 6 == 0:
                self.site.call("rescore")

            def find_victims():
                if self.site.query(OPEN)[0][0] < 3:
                    self.send(next(kinds))
                names = [name for (name,) in self.site.query("SELECT name FROM leaderboard_worker")]
                alive = [worker for worker in self.workers if any(name.endswith(f" {worker.pid}") for name in names)]
                time.sleep(chance.uniform(0, 0.5))
                return self.site.query(RUNNING) and alive

            victim = chance.choice(wait_for(find_victims, 180))
            self.stop_worker(victim)
            self.workers[self.workers.index(victim)] = self.start_worker()

    def during(self, fault):
        """Work is under way when it strikes, and a request meanwhile is taken or plainly refused."""
        self.send("uploads"), self.send("fetches"), self.send("uploads")
        with fault:
            taken = all(self.send("uploads", may_be_refused=True) for _ in range(choose_size(2, 5)))
            time.sleep(4)
        wait_for(lambda: self.send("uploads", may_be_refused=True))
        return taken

    def settle(self):
        for _ in range(4):
            wait_for(lambda: self.site.query(OPEN) == [(0,)], 400)
            if not (errors := self.site.call("retry_all")):
                break
            assert all(errors)
        wait_for(lambda: not self.site.query("SELECT 1 FROM leaderboard_suiteversion WHERE published_at IS NULL"))
        return self.site.call("list_figures")

    @contextmanager
    def full_disk(self, is_own):
        """Without a disk of its own, no process may make a file grow."""
        filler, processes = (
            self.site.data_dir / "filler",
            psutil.Process(self.site.process.pid).children(recursive=True),
        )
        processes += [psutil.Process(worker.pid) for worker in self.workers]

        def limit(size_bytes):
            for process in processes * (not is_own):
                process.rlimit(resource.RLIMIT_FSIZE, (size_bytes, resource.RLIM_INFINITY))

        def keep_full():
            with filler.open("wb", buffering=0) as file:
                while is_own and not over.is_set():
                    try:
                        file.write(bytes(4096))
                    except OSError:
                        full.set()
                        time.sleep(0.001)
            full.set()

        full, over = threading.Event(), threading.Event()
        (thread := threading.Thread(target=keep_full, daemon=True)).start()
        full.wait()
        limit(0)
        yield
        over.set()
        thread.join()
        limit(resource.RLIM_INFINITY)
        filler.unlink()


@contextmanager
def stopped(server):
    server.stop()
    yield
    server.start()


@contextmanager
def unusable(folder):
    """A file stands where the folder was."""
    folder.rename(aside := folder.with_name("aside"))
    while not folder.is_file():
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.write_text("")
    yield
    folder.unlink()
    aside.rename(folder)


@contextmanager
def locked(site):
    """The nearest that SQLite has to a restart: it answers no writer for longer than a lease lasts."""
    with site.connect() as database:
        database.execute("BEGIN IMMEDIATE")
        time.sleep(6)
    yield


@pytest.mark.soak
def test_every_submission_ends_as_in_a_calm_run(stack, shop, tmp_path):
    ports, servers = stack
    variables = {"WEBBENCH_LEASE_SECONDS": "4", "WEBBENCH_ALLOWED_ADDRESSES": shop.removeprefix("http://")}
    site = Installation(tmp_path, ports, **variables)
    with ExitStack() as running:
        is_own_disk = running.enter_context(small_disk(site.data_dir))
        token = site.call("prepare_mixture", str(tmp_path), shop)
        storm = Storm(running.enter_context(site.serve(command="web")), token)
        running.callback(lambda: [storm.stop_worker(worker) for worker in storm.workers])
        for kind in ("uploads", "fetches", "journeys"):
            storm.send(kind)
        site.call("rescore")
        calm = {key: endings[0] for key, endings in storm.settle().items()}
        assert all(state == "done" and figures["score"] > 0 for state, _, figures, _ in calm.values())

        storm.kill_at_random(random.Random(10))
        assert site.query(INTERRUPTED)[0][0] >= KILLS / 5
        storm.send("uploads")
        site.call("deliver_twice")
        assert storm.during(stopped(servers["redis"]) if servers else unusable(site.data_dir / "broker"))
        storm.during(stopped(servers["postgres"]) if servers else locked(site))
        assert not storm.during(stopped(servers["s3"]) if servers else unusable(site.data_dir / "files"))
        assert not storm.during(storm.full_disk(is_own_disk))
        found = storm.settle()

        assert {key: [ending for ending in endings if ending != calm[key]] for key, endings in found.items()} == {
            key: [] for key in calm
        }
        assert sum(len(endings) for key, endings in found.items() if "rescored" not in key) == storm.accepted
        assert [worker.poll() for worker in storm.workers] == [None] * WORKERS
        site.run("doctor", "--deep")


@pytest.mark.services
def test_a_job_that_outlasts_the_visibility_timeout_is_done_once(servers, endpoint, tmp_path):
    """Redis's transport looks for overdue messages every ten seconds."""
    endpoint.otherwise = lambda _: (time.sleep(14), findings())[1]
    site = Installation(tmp_path, servers[0], WEBBENCH_VISIBILITY_SECONDS="1", WEBBENCH_LEASE_SECONDS="4")
    site.call("prepare_judging", endpoint.base, 1)
    with site.start("worker"), site.start("worker"):
        results = write_zip(tmp_path / "results.zip", journeys.files_of("/lamps"))
        site.run("import", results, "--suite", "judged", "--agent", "A", "--queue")
        wait_for(lambda: site.query("SELECT 1 FROM leaderboard_standing WHERE score = 1"))
    assert (len(endpoint.bodies), site.query("SELECT tries FROM leaderboard_job WHERE kind = 'judge'")) == (1, [(1,)])
