"""What visitors are served from the cache, and what never is."""

import gzip
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection
from django.http import HttpResponse
from django.test import Client, RequestFactory

from leaderboard.database.changes import merge_stamps, read_stamps
from leaderboard.models import Submission, Suite, TableStamp, Team, Worker
from leaderboard.web.page_cache import PageCache
from leaderboard.web.queries import list_parameters
from tests.support.forms import soup

ROOT = Path(__file__).resolve().parents[3]
BOARD = "/suites/shop/"


def is_hit(response):
    return response.get("Cache-Status") == "webbench; hit"


@pytest.fixture
def entry(add):
    return add("First", "PP", "PF")


@pytest.fixture
def paths(entry):
    pages = ["/", BOARD, f"{BOARD}?site=Shop", entry.get_absolute_url(), entry.attempts.first().get_absolute_url()]
    return [*pages, "/api/v1/suites/shop/leaderboard/", f"/api/v1/submissions/{entry.pk}/attempts/"]


def test_a_repeat_takes_one_query_and_gives_the_same_page(paths, client, django_assert_num_queries):
    for path in paths:
        first = client.get(path)
        with django_assert_num_queries(3):
            again = client.get(path)
            packed = client.get(path, headers={"Accept-Encoding": "br, gzip"})
            unchanged = client.get(path, headers={"If-None-Match": packed["ETag"]})
        assert (is_hit(first), is_hit(again), unchanged.status_code) == (False, True, 304)
        assert first.content == again.content == gzip.decompress(packed.content)
        assert again["Cache-Control"] == "public, max-age=0, s-maxage=30"
        assert {"Accept-Encoding", "Authorization", "Cookie"} <= set(again["Vary"].split(", "))
        assert (again["X-Frame-Options"], "default-src 'none'" in again["Content-Security-Policy"]) == ("DENY", True)
    assert "Content-Encoding" not in client.get(BOARD, headers={"Accept-Encoding": "gzip;q=0"})


def test_a_write_to_a_table_that_a_page_read_renews_it_and_no_other_write_does(entry, client):
    path = entry.get_absolute_url()
    client.get(path)
    User.objects.create_user("someone")
    Worker.objects.create(name="w", concurrency=1, busy=0)
    Team.objects.filter(pk=0).update(name="No row")
    merge_stamps()
    assert is_hit(client.get(path))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE leaderboard_submission SET agent = 'Renamed'")
    assert "Renamed" in client.get(path).text


def test_each_kind_of_write_changes_a_stamp_and_merging_does_not(db):
    stamps = [read_stamps().get("leaderboard_team")]
    teams = Team.objects.filter(slug="t")
    for write in (lambda: Team.objects.create(name="T", slug="t"), lambda: teams.update(name="U"), teams.delete):
        write()
        stamps.append(read_stamps()["leaderboard_team"])
    merge_stamps()
    assert (len(set(stamps)), read_stamps()["leaderboard_team"]) == (4, stamps[-1])
    assert TableStamp.objects.filter(name="leaderboard_team").count() == 1


def test_nothing_signed_in_is_cached_for_visitors_or_answered_from_their_cache(entry, cast, client):
    from leaderboard.accounts.services import create_token

    Submission.objects.update(team=cast.team, listing="private", listed=False)
    token = {"Authorization": f"Token {create_token(cast.team, cast.owner.user, 'CI')}"}
    page, api = entry.get_absolute_url(), f"/api/v1/submissions/{entry.pk}/"
    assert "Sign in" in client.get("/").text
    client.force_login(cast.owner.user)  # the same client, so the same process's cache
    own = [client.get(path, headers={"Accept-Encoding": "gzip"}) for path in ("/", page, api)]
    assert b"Your teams" in gzip.decompress(own[0].content)
    client.logout()
    own.append(client.get(api, headers=token))
    assert {(each.status_code, each["Cache-Control"], is_hit(each)) for each in own} == {
        (200, "private, no-cache", False)
    }
    hidden = [client.get(path) for path in (page, api)]
    assert {(each.status_code, each["Cache-Control"]) for each in hidden} == {(404, "private, no-cache")}


def test_a_signed_in_page_is_kept_for_that_session_alone_until_its_rights_change(entry, cast, client):
    Submission.objects.update(team=cast.team, listing="private", listed=False)
    path = entry.attempts.first().get_absolute_url()
    client.force_login(cast.owner.user)
    first, again = client.get(path), client.get(path)
    assert (is_hit(first), is_hit(again), again["Cache-Control"]) == (False, True, "private, no-cache")
    tokens = [{each["value"] for each in soup(page).select("[name=csrfmiddlewaretoken]")} for page in (first, again)]
    assert tokens[0]
    assert tokens[0].isdisjoint(tokens[1])
    client.force_login(cast.rival.user)
    assert client.get(path).status_code == 404
    client.force_login(cast.owner.user)
    assert client.get(path).status_code == 200
    cast.team.memberships.filter(user=cast.owner.user).delete()
    assert client.get(path).status_code == 404


def test_a_kept_page_ends_with_its_session_and_with_staff_rights(entry, admin_client, admin_user):
    Submission.objects.update(listing="private", listed=False)
    path = entry.get_absolute_url()
    assert [is_hit(admin_client.get(path)) for _ in range(2)] == [False, True]
    User.objects.update(is_staff=False, is_superuser=False)
    assert admin_client.get(path).status_code == 404
    User.objects.update(is_staff=True, is_superuser=True)
    assert admin_client.get(path).status_code == 200
    Session.objects.all().delete()
    assert admin_client.get(path).status_code == 404


@pytest.mark.parametrize("path", ["/healthz", "/accounts/login/"])
def test_health_and_forms_are_never_cached(path, db, client):
    client.get(path)
    again = client.get(path)
    assert (again.status_code, is_hit(again), "public" in again.get("Cache-Control", "")) == (200, False, False)


def test_a_screenshot_is_shared_briefly_and_only_when_a_visitor_asks(entry, client, cast, settings):
    url = soup(client.get(entry.attempts.first().get_absolute_url())).select_one("main img")["src"]
    assert client.get(url)["Cache-Control"] == "public, max-age=31536000, immutable, s-maxage=30"
    assert cast.staff.get(url)["Cache-Control"].startswith("private")
    settings.SHARED_CACHE_S = 0
    assert {client.get(path)["Cache-Control"].split(",")[0] for path in (url, BOARD)} == {"private"}
    Suite.objects.update(screenshots_audience="staff")
    assert client.get(url).status_code == 404


def test_unknown_parameters_are_the_same_page_and_made_up_values_push_out_no_plain_one(entry, settings):
    settings.PAGE_CACHE_BYTES = 8 * (2 * len(Client().get(BOARD).content) + 4096)
    client = Client()
    assert "utm_source" not in client.get(f"{BOARD}?utm_source=feed").text
    assert all(is_hit(client.get(BOARD + query)) for query in ("", "?x=1", "?fbclid=2&%FF=&&"))
    client.get(f"{BOARD}?s%69te=0&x=1")
    assert is_hit(client.get(f"{BOARD}?x=2&s%69te=0"))
    for number in range(1, 31):
        assert not is_hit(client.get(f"{BOARD}?site={number}"))
    assert [is_hit(client.get(BOARD + query)) for query in ("", "?site=30", "?s%69te=0")] == [True, True, False]


def test_every_parameter_that_is_read_or_documented_is_listed(db, client):
    routes = client.get("/api/v1/schema/?format=json").json()["paths"].values()
    documented = {
        each["name"] for route in routes for each in route.get("get", {}).get("parameters", ()) if each["in"] == "query"
    }
    sources = [*(ROOT / "leaderboard").rglob("*.py"), *ROOT.glob("[lt]e*/**/*.html")]
    text = "".join(path.read_text() for path in sources if "admin" not in str(path.relative_to(ROOT)))
    read = re.findall(r'(?:GET|query|query_params)\.get(?:list)?\("(\w+)"|request\.GET\.(?!get|lists)(\w+)', text)
    on_forms = {"from", "next"}  # their views are given every parameter
    assert {"sort", "q"} <= (names := documented | set(map("".join, read)))
    assert names - on_forms <= list_parameters()


def test_a_crowd_waits_for_one_rendering(transactional_db):
    rendered, all_asked = [], threading.Barrier(4)

    def render(request):
        rendered.append(Suite.objects.count())
        threading.Event().wait(0.1)
        return HttpResponse("page")

    def ask(_):
        all_asked.wait()
        try:
            return cache(RequestFactory().get("/")).content
        finally:
            connection.close()

    cache = PageCache(render)
    with ThreadPoolExecutor(4) as pool:
        assert (list(pool.map(ask, range(4))), rendered) == ([b"page"] * 4, [0])
