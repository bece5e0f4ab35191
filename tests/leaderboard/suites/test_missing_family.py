"""These tests open a site on which one suite's family is no longer installed."""

from click.testing import CliRunner

from leaderboard.models import Submission, Suite
from tests.support.cast import work
from tests.support.crawling import list_addresses
from tests.support.families import add_pair
from webbench_site.cli import main
from webbench_site.doctor import run_checks

MESSAGE = "needs the family “gone”"


def remove_family(slug):
    Suite.objects.filter(slug=slug).update(family_name="gone")


def test_its_pages_say_so_and_the_rest_of_the_site_works(add, cast, tmp_path):
    first, second = add_pair("navigation", add, tmp_path)
    other, _ = add_pair("fetch", add, tmp_path)
    urls = list(list_addresses(first, second))
    remove_family("navigation")

    for url in urls:
        response = cast.staff.get(url)
        assert response.status_code in (200, 400, 404) or MESSAGE in str(
            response.json() if "/api/" in url else response.text
        )
    assert MESSAGE in cast.visitor.get("/suites/navigation/").text

    lists = ["/", "/judges/", "/teams/", f"/teams/{other.team.slug}/", f"/agents/{other.team.slug}/", "/admin/"]
    lists += [f"/api/v1/{name}/" for name in ("suites", "submissions", "judges")]
    lists += [f"/admin/leaderboard/{name}/" for name in ("suite", "submission", "task", "job")]
    lists += ["/suites/fetch/", other.get_absolute_url(), "/metrics"]
    assert [url for url in lists if cast.staff.get(url, follow=True).status_code >= 500] == []


def test_an_upload_in_flight_waits_for_the_family_to_return(make_suite, submit):
    make_suite()
    submission = submit("A", "P", "P", worked=False)
    remove_family("shop")
    work()
    submission.refresh_from_db()
    assert submission.state not in (Submission.State.INVALID, Submission.State.DONE)
    assert submission.jobs.get().tries == 0

    Suite.objects.filter(slug="shop").update(family_name="operator")
    work()
    submission.refresh_from_db()
    assert submission.state == Submission.State.DONE


def test_commands_and_the_doctor_name_the_family(make_suite, tmp_path):
    make_suite()
    remove_family("shop")
    result = CliRunner().invoke(main, ["suite", "export", "shop"], catch_exceptions=False)
    assert MESSAGE in result.output
    (finding,) = (each for each in run_checks(deep=False) if each.check == "plugins")
    assert finding.detail == "The suite shop needs the family gone, which is not installed"
