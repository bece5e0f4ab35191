"""What only PostgreSQL does: writes that overlap, and a pooler in front."""

import httpx2
import pytest

from tests.support import services
from tests.support.installation import Installation
from tests.support.results import files_of, write_zip

pytestmark = pytest.mark.services


def test_a_write_to_one_suite_holds_up_that_suite_alone(servers, tmp_path):
    printed = Installation(tmp_path, servers[0]).manage(f"""
        from leaderboard.models import Standing, Verdict
        from tests.support import contention
        contention.prepare({str(tmp_path)!r})
        contention.write_beside_an_open_write({str(tmp_path)!r})
        print(Verdict.objects.exclude(author=None).count(), *Standing.objects.order_by("score").values_list("score"))
    """)
    assert printed == "3 (0.0,) (0.0,) (1.0,)"


def test_pages_are_served_at_once_after_the_database_has_dropped_its_connections(servers, tmp_path):
    site = Installation(tmp_path, servers[0])
    with site.serve("--processes", "1", command="web"):
        statuses = [httpx2.get(site.url).status_code for _ in range(20)]
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        assert site.query(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        statuses += [httpx2.get(site.url).status_code for _ in range(20)]
    assert set(statuses) == {200}


def test_a_site_works_through_pgbouncer_in_session_mode(servers, tmp_path):
    ports, (port,) = servers[0], services.find_ports(1)
    with services.run_pgbouncer(port, ports["postgres"]):
        site = Installation(tmp_path, ports | {"postgres": port}, migrates=True)
        site.run("import", write_zip(tmp_path / "a.zip", files_of("P", "F")), "--suite", "shop", "--agent", "A")
        with site.serve(command="web"):
            assert "50.0%" in httpx2.get(f"{site.url}/suites/shop/").text
        shown = "from django.db import connection; print(*connection.cursor().execute('SHOW jit').fetchone())"
        assert site.manage(shown) == "off"
