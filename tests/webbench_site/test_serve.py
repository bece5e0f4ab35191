import signal

import httpx2
import psutil
import pytest

from tests.support.installation import Installation, wait_for
from tests.support.results import files_of, write_zip


def test_first_start_makes_an_admin_once_and_stops_cleanly(tmp_path):
    site = Installation(tmp_path, migrates=True)
    with site.serve(), httpx2.Client(base_url=site.url) as client:
        password = site.admin_password
        client.get("/admin/login/")
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        client.post("/admin/login/", data=form)
        assert client.get("/admin/").status_code == 200
        assert client.get("/static/css/base.css").status_code == 200
        assert "DEBUG" not in client.get("/nowhere").text
        assert "--port" in site.run("serve", "--port", site.url.rpartition(":")[2], exit_code=1).stderr
        children, key = psutil.Process(site.process.pid).children(recursive=True), site.data_dir / "secret-key"
    assert site.process.returncode == 0
    assert not psutil.wait_procs(children, timeout=5)[1]
    assert key.stat().st_mode & 0o077 == 0

    first_key = key.read_text()
    with site.serve(command="web"):
        assert "Password" not in site.log.read_text()
    assert key.read_text() == first_key


@pytest.mark.slow
def test_killed_worker_is_replaced_and_every_attempt_is_stored_once(tmp_path):
    results = write_zip(tmp_path / "results.zip", files_of(*["PPPFCLUP"] * 200))
    site = Installation(tmp_path, WEBBENCH_LEASE_SECONDS="2")
    with site.serve():
        site.run("import", results, "--suite", "shop", "--agent", "A", "--queue")
        for kind in ("ingest", "score"):
            started = f"SELECT 1 FROM leaderboard_job WHERE kind = '{kind}' AND state = 'running' AND done < total"
            wait_for(lambda started=started: site.query(started))
            site.find_worker().send_signal(signal.SIGKILL)
        wait_for(lambda: site.query("SELECT 1 FROM leaderboard_submission WHERE state = 'done'"))
        (row,) = httpx2.get(f"{site.url}/api/v1/suites/shop/leaderboard/").json()["results"]

    assert site.query("SELECT kind, tries FROM leaderboard_job ORDER BY id") == [("ingest", 2), ("score", 2)]
    assert (row["score"], row["metrics"]["missing"]) == (0.5, 0)
    for table in ("attempt", "verdict"):
        assert site.query(f"SELECT count(*) FROM leaderboard_{table}") == [(1600,)]
    assert not [*(site.data_dir / "scratch").iterdir(), *site.data_dir.glob("files/uploads/*")]
