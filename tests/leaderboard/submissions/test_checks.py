"""Uploads that are checked first, and what a team can do after a mistake."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from leaderboard.jobs.services.housekeeping import clear_expired
from leaderboard.models import Submission, Suite, Team, UploadPart
from leaderboard.submissions.selectors.quotas import find_allowance
from tests.support.cast import work
from tests.support.forms import follow_link, read_fields, send_form, soup, text_of
from tests.support.results import files_of, write_zip

FORM = "/suites/shop/submit/"


@pytest.fixture(autouse=True)
def version(make_suite):
    return make_suite(tasks=3)


@pytest.fixture
def send(cast, tmp_path):
    def send(*rows, content=None, **typed):
        file = SimpleUploadedFile("r.zip", content or write_zip(tmp_path / "r.zip", files_of(*rows)).read_bytes())
        fields = read_fields(cast.owner.get(FORM), **{"agent": "Finder"} | typed)
        url = cast.owner.post(FORM, fields | {"file": file}).url
        work()
        return cast.owner.get(url)

    return send


def confirm(cast, page):
    url = soup(page).find("button", string="Submit these results").parent["action"]
    location = cast.owner.post(url).url
    work()
    return cast.owner.get(location)


def count_used(cast, version):
    return 10 - find_allowance(cast.team, version).left_today


def test_the_form_asks_before_it_scores_results_that_lack_tasks(cast, send, version):
    page = send("P")
    assert "Not submitted yet" in text_of(page)
    assert "Missing, and scored 0: 2 attempts" in soup(page).select_one(".warnings").text
    assert (count_used(cast, version), Submission.objects.get().attempts.count()) == (0, 0)
    assert "33.3%" in text_of(confirm(cast, page))
    assert (count_used(cast, version), UploadPart.objects.count()) == (1, 0)


def test_the_form_asks_about_the_same_results_under_another_name_and_a_script_is_warned(cast, send, submit, version):
    assert "100.0%" in text_of(send("P", "P", "P"))
    assert "already stored under another name, as Finder" in text_of(send("P", "P", "P", agent="Other"))
    assert count_used(cast, version) == 1
    scripted = submit("Third", "P", "P", "P")
    assert (scripted.state, "under another name" in scripted.warnings[0]) == ("done", True)


def test_a_check_is_submitted_without_a_second_upload_and_can_then_be_checked_again(cast, send, version):
    page = send("P", "F", "P", dry_run="on", model="m-1")
    assert "66.7%" in text_of(confirm(cast, page))
    assert Submission.objects.values_list("model", "dry_run", "uses_quota").get() == ("m-1", False, True)
    again = text_of(send("P", "F", "P", dry_run="on"))
    assert ("already stored" in again, "Submit these results" in again) == (True, False)


def test_a_check_cannot_be_submitted_past_the_quota_and_is_kept(cast, send):
    page = send("P", dry_run="on")
    Suite.objects.update(daily_quota=0)
    page = text_of(confirm(cast, page))
    assert ("is not taking submissions" in page, "Submit these results" in page) == (True, True)


def test_checked_uploads_are_kept_for_the_form_alone_and_not_for_long(cast, send, submit):
    submit("Script", "P", dry_run=True)
    assert not UploadPart.objects.exists()
    for number in range(4):
        send("P", agent=f"A{number}")
    assert UploadPart.objects.count() == 3
    Submission.objects.update(created_at=timezone.now() - timedelta(hours=25))
    clear_expired()
    assert not UploadPart.objects.exists()
    assert cast.with_token().post(reverse("api:confirm", args=[Submission.objects.first().pk])).status_code == 409


def test_back_to_the_form_has_all_that_was_typed_and_nobody_elses(cast, send):
    cast.rival_team.memberships.create(user=cast.owner.user)
    typed = {"team": "red", "agent": "Finder", "model": "m", "notes": "A note", "links": "https://a.example/"}
    typed |= {"input_price_usd": "1.5", "output_price_usd": "2.5", "columns": "verdict=Good"}
    form = follow_link(cast.owner, send(content=b"%PDF-1.7", **typed), "Back to the form")
    assert {name: read_fields(form)[name] for name in typed} == {name: [value] for name, value in typed.items()}
    assert "A note" not in cast.teammate.get(form.wsgi_request.get_full_path()).text


def test_an_agent_is_renamed_for_good_unless_that_name_has_its_results(cast, submit):
    entry, twin = submit("results (3)", "P", "F", "P"), submit("Twin", "P", "F", "P")
    edit = reverse("edit", args=[entry.pk])
    assert f"under that name, as {twin}" in text_of(send_form(cast.owner, cast.owner.get(edit), agent="Twin"))
    send_form(cast.owner, cast.owner.get(edit), agent="Finder")
    submit("results (3)", "P", "F", "P")
    entry.refresh_from_db()
    assert entry.agent == "Finder"


def test_a_published_entry_says_how_to_edit_it_and_publishing_again_is_no_error(cast, submit):
    entry = submit("Finder", "P", "F", "P", publish=True)
    page = cast.teammate.post(reverse("publish", args=[entry.pk]), follow=True)
    assert "To edit its details, withdraw it first" in text_of(page)
    assert not soup(page).select(".notice.bad")
    assert "cannot change" in text_of(cast.owner.get(reverse("edit", args=[entry.pk])))


def test_unscored_attempts_come_with_their_reason(cast, submit):
    entry = submit("Finder", "P", "N", "P")
    assert (
        "The results carry no verdict"
        in soup(cast.owner.get(entry.get_absolute_url())).select_one(".warning.banner").text
    )


def test_a_private_page_and_an_absent_one_offer_the_same_sign_in(cast, submit):
    private = submit("Finder", "P").get_absolute_url()
    pages = [cast.visitor.get(url).text.replace(url, "URL") for url in (private, "/submissions/999/")]
    assert pages[0] == pages[1]
    assert 'href="/accounts/login/?next=URL"' in pages[0]


@pytest.mark.parametrize(
    ("action", "referer", "back"),
    [
        ("/submissions/7/publish/", "", "/submissions/7/"),
        ("/submissions/7/publish/", "https://elsewhere.example/", "/submissions/7/"),
        ("/teams/new/", "http://testserver/suites/shop/run/?from=3", "/suites/shop/run/%3Ffrom%3D3"),
        ("/attempts/3/label/undo/", "", "/attempts/3/"),
        (FORM, "", FORM),
    ],
)
def test_a_form_sent_after_its_session_leads_back_to_its_page(action, referer, back):
    assert Client().post(action, headers={"Referer": referer}).url == f"/accounts/login/?next={back}"
    refused = Client(enforce_csrf_checks=True).post(action, headers={"Referer": referer})
    assert (refused.status_code, "CSRF" in refused.text) == (403, False)
    assert f'href="/accounts/login/?next={back}"' in refused.text


def test_checks_and_refusals_are_listed_apart_and_cleared(cast, send, submit):
    submit("Scored", "P", "P", "P")
    send("P", agent="Checked", dry_run="on")
    send(content=b"junk", agent="Refused")
    page = soup(cast.owner.get("/teams/blue/"))
    assert [each.text for each in page.select("[aria-label=Submissions] a")] == ["Scored"]
    assert [each.text for each in page.select(".unused li a")] == ["Refused", "Checked"]
    cleared = text_of(cast.teammate.post("/teams/blue/clear/", follow=True))
    assert ("Scored" in cleared, "Refused" in cleared, UploadPart.objects.count()) == (True, False, 0)


def test_a_renamed_team_keeps_its_url_and_its_board_follows(cast, submit):
    submit("Finder", "P", publish=True)
    cast.visitor.get("/suites/shop/")
    assert "already a team called red" in text_of(cast.owner.post("/teams/blue/rename/", {"name": "red"}, follow=True))
    assert cast.owner.post("/teams/blue/rename/", {"name": "Navy"}).url == "/teams/blue/"
    assert "Navy" in text_of(cast.visitor.get("/suites/shop/"))


def test_closing_deletes_an_unused_team_and_keeps_one_that_has_entries(cast, submit):
    token = cast.with_token()
    waiting = submit("Finder", "P", publish=True, worked=False)
    assert "Work is under way" in text_of(cast.owner.post("/teams/blue/close/", follow=True))
    submit("Check", "P", team=cast.rival_team, dry_run=True)
    cast.owner.post("/teams/blue/close/")
    cast.rival.post("/teams/red/close/")
    assert list(Team.objects.filter(is_maintainers=False).values_list("slug", "memberships")) == [("blue", None)]
    assert cast.visitor.get(waiting.get_absolute_url()).status_code == 200
    assert token.get("/api/v1/submissions/").status_code == 401


def test_closing_a_team_whose_quota_was_used_frees_no_place(cast, submit, monkeypatch):
    monkeypatch.setattr("leaderboard.accounts.services.MAX_TEAMS_OWNED", 1)
    Submission.objects.filter(pk=submit("Finder", "P").pk).update(submitted_by=cast.owner.user)
    cast.owner.post("/teams/blue/close/")
    cast.rival.post("/teams/red/close/")
    assert "counting closed ones" in text_of(cast.owner.post("/teams/new/", {"name": "Again"}, follow=True))
    assert cast.rival.post("/teams/new/", {"name": "Again"}).url == "/teams/again/"
