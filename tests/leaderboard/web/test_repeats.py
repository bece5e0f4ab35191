"""A form that is sent twice acts once."""

import copy
import io
import re
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import pytest
from bs4 import BeautifulSoup
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import OperationalError, connection
from django.db.models import F
from django.test import Client
from django.urls import reverse

from evaluation.pipeline.detection import detect_tasks
from leaderboard.accounts import services as account_services
from leaderboard.accounts import views as team_views
from leaderboard.jobs.services import housekeeping
from leaderboard.models import Invitation, Judge, Receipt, Submission, TeamToken
from leaderboard.submissions.services import upload_parts
from leaderboard.submissions.services.stopping import cancel_submission
from leaderboard.suites.admin.task_filters import VERSION_PARAMETER
from leaderboard.suites.services import drafts, versions
from leaderboard.web import receipts, repeats
from leaderboard.web.admin.base import PagedAdmin
from tests.leaderboard.visibility.test_routes import list_routes
from tests.support import journeys
from tests.support.cast import dump_rows, make_staff, sign_in
from tests.support.races import at_once
from tests.support.results import files_of, write_zip

PASSWORD = "a long password"
AUDIENCES = {f"{part}_audience": "everyone" for part in ("references", "verdicts", "screenshots", "network")}


@dataclass
class Form:
    role: str
    url: str
    makes: str  # a model's label
    fields: dict = field(default_factory=dict)


RUN = {"agent": "Mine", "team": "blue", "harness": "ui-tars", "coordinates": "pixels", "api_base": "http://127.0.0.1:9"}
JUDGE = {"name": "Main", "api_base": "http://127.0.0.1:9", "model": "m", "input_price_usd": 1, "output_price_usd": 1}
NO_MEMBERS = {"memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}
ACCOUNT = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}
FORMS = {
    "run": Form("owner", "/suites/walks/run/", "leaderboard.Submission", RUN),
    "token": Form("owner", "/teams/blue/tokens/", "leaderboard.TeamToken", {"name": "CI"}),
    "invitation": Form("owner", "/teams/blue/invitations/", "leaderboard.Invitation", {"role": "member"}),
    "team": Form("owner", "/teams/new/", "leaderboard.Team", {"name": "Green"}),
    "admin invitation": Form(
        "staff", "/admin/leaderboard/invitation/add/", "leaderboard.Invitation", {"role": "member"}
    ),
    "admin team": Form(
        "staff", "/admin/leaderboard/team/add/", "leaderboard.Team", {"name": "G", "slug": "g"} | NO_MEMBERS
    ),
    "admin user": Form("staff", "/admin/auth/user/add/", "auth.User", ACCOUNT),
    "admin group": Form("staff", "/admin/auth/group/add/", "auth.Group", {"name": "Helpers"}),
    "admin suite": Form(
        "staff",
        "/admin/leaderboard/suite/add/",
        "leaderboard.Suite",
        {"name": "New", "slug": "new", "family_name": "operator"} | AUDIENCES,
    ),
}
TOKEN = FORMS["token"]


@pytest.fixture
def walks(cast, settings):
    """A suite that takes runs. No worker starts them."""
    settings.ALLOWED_ADDRESSES = frozenset([("127.0.0.1", 9)])
    family, tasks = detect_tasks(journeys.task_file(journeys.rows(2, rules=[{"kind": "url", "url": "/lamps"}])))
    return versions.publish_version(
        versions.fill_draft(versions.create_suite("walks", family), tasks, drafts.Cause("Made"))
    )


def load(client, page="/teams/"):
    """The hidden field of a form that has just been loaded."""
    found = BeautifulSoup(client.get(page).content, "html.parser").find("input", {"name": "csrfmiddlewaretoken"})
    return {"csrfmiddlewaretoken": found["value"]}


def use_cookie(client):
    load(client)
    return {"csrfmiddlewaretoken": client.cookies["csrftoken"].value}


SENDERS = {"page": load, "cookie's token": use_cookie, "no token": lambda client: {}}


def find_secret(response):
    secret = BeautifulSoup(response.content, "html.parser").select_one(".secret")
    return secret and secret.text


def answer_of(response):
    return response.status_code, response.get("Location"), find_secret(response)


def count(label):
    return len(dump_rows()[label])


def send_twice(client, url, fields):
    """Gives the first answer, once the second is seen to be the same and to have written nothing."""
    first = client.post(url, fields)
    rows = dump_rows()
    assert answer_of(client.post(url, fields)) == answer_of(first)
    assert dump_rows() == rows
    return first


@pytest.mark.parametrize("sender", SENDERS)
def test_each_form_makes_one_thing_and_answers_alike(cast, walks, sender):
    for name, form in FORMS.items():
        client, before = getattr(cast, form.role), count(form.makes)
        send_twice(client, form.url, form.fields | SENDERS[sender](client))
        assert count(form.makes) == before + 1, name


@pytest.mark.django_db(transaction=True)
def test_forms_that_arrive_at_the_same_moment_make_one_thing(cast, walks):
    for name, form in FORMS.items():
        client, before = getattr(cast, form.role), count(form.makes)
        fields = form.fields | load(client)
        answers = at_once(*(partial(sign_in(client.user).post, form.url, fields) for _ in range(3)))
        assert (len(set(map(answer_of, answers))), count(form.makes)) == (1, before + 1), name


@pytest.mark.parametrize("name", ["run", "token", "invitation", "admin invitation"])
def test_a_form_that_is_loaded_afresh_makes_another(cast, walks, name):
    form = FORMS[name]
    client = getattr(cast, form.role)
    for _ in range(2):
        client.post(form.url, form.fields | load(client))
    assert count(form.makes) == 2


def test_another_user_gets_a_token_of_their_own(cast):
    fields = TOKEN.fields | load(cast.owner)
    assert find_secret(cast.owner.post(TOKEN.url, fields)) != find_secret(cast.teammate.post(TOKEN.url, fields))


def test_a_page_that_is_sent_again_after_its_run_ended_starts_none_and_says_so(cast, walks):
    fields = RUN | load(cast.owner)
    cast.owner.post(FORMS["run"].url, fields)
    cancel_submission(Submission.objects.get())
    assert "already sent" in cast.owner.post(FORMS["run"].url, fields, follow=True).text
    assert Submission.objects.count() == 1


@pytest.mark.parametrize("sender", ["cookie's token", "no token"])
def test_a_script_starts_another_run_once_the_first_has_ended(cast, walks, sender):
    fields = RUN | SENDERS[sender](cast.owner)
    cast.owner.post(FORMS["run"].url, fields)
    cancel_submission(Submission.objects.get())
    send_twice(cast.owner, FORMS["run"].url, fields)
    assert Submission.objects.count() == 2


@pytest.mark.parametrize("sender", SENDERS)
def test_a_script_with_one_csrf_token_replaces_a_token_that_it_revoked(cast, sender):
    hidden = SENDERS[sender](cast.owner)
    first = find_secret(cast.owner.post(TOKEN.url, TOKEN.fields | hidden))
    cast.owner.post(reverse("revoke-token", args=["blue", TeamToken.objects.get().pk]), hidden)
    assert find_secret(send_twice(cast.owner, TOKEN.url, TOKEN.fields | hidden)) != first
    assert TeamToken.objects.count() == 1


@pytest.mark.parametrize("sender", SENDERS)
def test_a_script_with_one_csrf_token_can_do_undo_and_do_again(cast, sender):
    hidden, membership = SENDERS[sender](cast.owner), cast.team.memberships.get(user=cast.teammate.user)
    for role in ("owner", "member", "owner", "member"):
        cast.owner.post(reverse("change-role", args=["blue", membership.pk]), {"role": role} | hidden)
        membership.refresh_from_db()
        assert membership.role == role


def test_a_scripts_request_is_new_after_ten_minutes(cast):
    cast.owner.post(TOKEN.url, TOKEN.fields)
    Receipt.objects.update(created_at=F("created_at") - timedelta(minutes=11))
    cast.owner.post(TOKEN.url, TOKEN.fields)
    assert TeamToken.objects.count() == 2


def test_a_reload_still_shows_a_token_that_is_in_use_and_after_another_form(cast):
    fields = TOKEN.fields | (hidden := load(cast.owner))
    secret = find_secret(cast.owner.post(TOKEN.url, fields))
    assert Client().get("/api/v1/submissions/", headers={"Authorization": f"Token {secret}"}).status_code == 200
    cast.owner.post("/teams/new/", {"name": "Green"} | hidden)
    again = cast.owner.post(TOKEN.url, fields)
    assert (find_secret(again), "no-store" in again["Cache-Control"]) == (secret, True)


@pytest.mark.parametrize("name", ["token", "invitation"])
def test_a_reload_neither_shows_nor_replaces_what_was_revoked(cast, name):
    form = FORMS[name]
    fields = form.fields | load(cast.owner)
    cast.owner.post(form.url, fields)
    made = (TeamToken if name == "token" else Invitation).objects.get()
    send_twice(cast.owner, reverse(f"revoke-{name}", args=["blue", made.pk]), load(cast.owner))
    rows = dump_rows()
    assert answer_of(cast.owner.post(form.url, fields)) == (409, None, None)
    assert dump_rows() == rows


def test_a_secret_is_stored_only_under_what_was_sent(cast):
    hidden = load(cast.owner)
    secret = find_secret(cast.owner.post(TOKEN.url, TOKEN.fields | hidden))
    stored = repr(dump_rows()) + repr(dict(cast.owner.session))
    assert (secret in stored, hidden["csrfmiddlewaretoken"] in stored) == (False, False)
    assert receipts.SentForm("another", "form").read(Receipt.objects.get()).page == ""


def test_a_refused_form_leaves_no_receipt_and_can_be_sent_again(cast, walks):
    hidden = load(cast.owner)
    assert cast.owner.post(FORMS["run"].url, RUN | {"agent": ""} | hidden).status_code == 200
    assert cast.owner.post("/teams/red/tokens/", TOKEN.fields | hidden).status_code == 404
    assert "/login/" in cast.owner.post(FORMS["admin group"].url, hidden).url
    cast.owner.post("/teams/new/", {"name": "Red"} | hidden)
    assert not Receipt.objects.exists()
    cast.rival_team.delete()
    cast.owner.post("/teams/new/", {"name": "Red"} | hidden)
    assert cast.owner.user.memberships.filter(team__name="Red").exists()


def fail(*_arguments, **_options):
    raise OperationalError


@pytest.mark.parametrize(("failing", "status"), [("find_own_team", 200), ("render", 409)])
def test_after_an_outage_a_form_acts_only_if_it_had_not(cast, monkeypatch, failing, status):
    fields = TOKEN.fields | load(cast.owner)
    with monkeypatch.context() as patched:
        patched.setattr(team_views, failing, fail)
        assert cast.owner.post(TOKEN.url, fields).status_code == 503
    assert (cast.owner.post(TOKEN.url, fields).status_code, TeamToken.objects.count()) == (status, 1)


def test_an_outage_while_claiming_gets_the_outage_page(cast, monkeypatch):
    monkeypatch.setattr(receipts.SentForm, "find", fail)
    assert cast.owner.post(TOKEN.url, TOKEN.fields).status_code == 503


def test_a_form_whose_process_was_killed_is_not_acted_on_again(cast, monkeypatch):
    fields = TOKEN.fields | load(cast.owner)
    cast.owner.post(TOKEN.url, fields)
    Receipt.objects.update(outcome="")
    monkeypatch.setattr(repeats, "WAIT_S", 0)
    again = cast.owner.post(TOKEN.url, fields)
    assert (again.status_code, "has not finished" in again.text, TeamToken.objects.count()) == (409, True, 1)


@pytest.mark.parametrize(("days", "left"), [(13, 1), (15, 0)])
def test_receipts_expire(cast, days, left):
    cast.owner.post(TOKEN.url, TOKEN.fields)
    Receipt.objects.update(created_at=F("created_at") - timedelta(days=days))
    housekeeping.clear_expired()
    assert Receipt.objects.count() == left


@pytest.mark.django_db(transaction=True)
def test_an_upload_is_known_by_its_bytes_and_is_stored_outside_any_transaction(cast, make_suite, tmp_path, monkeypatch):
    make_suite()
    fields, in_transaction, store = {"agent": "A", "team": "blue"} | load(cast.owner), [], upload_parts.store_file
    monkeypatch.setattr(
        upload_parts, "store_file", lambda *given: (in_transaction.append(connection.in_atomic_block), store(*given))
    )

    def upload(content):
        file = io.BytesIO(content)
        file.name = "results.zip"
        return cast.owner.post("/suites/shop/submit/", fields | {"file": file}).url

    one, other = (write_zip(tmp_path / "results.zip", files_of(*rows)).read_bytes() for rows in ("PF", "FP"))
    assert upload(one) == upload(one) != upload(other)
    assert in_transaction == [False, False]


def test_a_double_click_on_sign_up_makes_one_account_and_signs_in(db):
    client = Client(enforce_csrf_checks=True)
    fields = ACCOUNT | load(client, "/accounts/signup/")
    cookies = copy.deepcopy(client.cookies)
    client.post("/accounts/signup/", fields)
    client.cookies = cookies  # the browser drops the first answer
    assert client.post("/accounts/signup/", fields, follow=True).redirect_chain == [("/teams/", 302)]
    assert User.objects.count() == 1


def test_an_invitation_is_accepted_twice_without_an_error(cast):
    link = account_services.send_invitation(Invitation(team=cast.team), cast.owner.user, "").link
    assert send_twice(cast.rival, f"{link}accept/", load(cast.rival)).url == "/teams/blue/"


def test_a_reset_link_is_made_once_and_shown_again_only_to_one_who_may_still_make_it(cast):
    helper = make_staff("helper", "view_user", "change_user")
    fields = {"action": "make_reset_links", "_selected_action": cast.rival.user.pk} | load(helper)
    assert find_secret(send_twice(helper, "/admin/auth/user/", fields))
    helper.user.user_permissions.clear()
    assert answer_of(helper.post("/admin/auth/user/", fields)) == (409, None, None)


def test_a_judge_is_added_once_and_the_repeat_has_the_first_message(cast):
    url = "/admin/leaderboard/judge/add/"
    page = BeautifulSoup(cast.staff.get(url).content, "html.parser")
    fields = {
        each["name"]: each.get("value", "") for each in page.select("#judge_form input:not([type=submit])")
    } | JUDGE
    cast.staff.post(url, fields)
    del cast.staff.cookies["messages"]
    assert re.search("was added successfully.*already sent", cast.staff.post(url, fields, follow=True).text, re.DOTALL)
    assert Judge.objects.count() == 1


def test_a_task_is_added_once(cast, make_suite):
    draft = drafts.open_draft(make_suite().suite)
    fields = {"key": "new", "instruction": "Find it."} | load(cast.staff)
    assert (
        send_twice(cast.staff, f"/admin/leaderboard/task/add/?{VERSION_PARAMETER}={draft.pk}", fields).status_code
        == 302
    )
    assert draft.tasks.count() == 3


def test_an_old_edit_button_opens_no_second_draft(cast, make_suite):
    suite = make_suite().suite
    url, fields = reverse("admin:suite-edit", args=[suite.pk]), load(cast.staff)
    cast.staff.post(url, fields)
    drafts.discard_draft(suite.versions.get(published_at=None))
    cast.staff.post(url, fields)
    assert suite.versions.count() == 1


def test_a_retry_that_fails_again_is_not_paid_for_by_a_reload(cast, make_suite, submit):
    make_suite()
    submission = submit("A", "P", "F", worked=False)
    url, fields = reverse("retry", args=[submission.pk]), load(cast.owner)
    states = []
    for _ in range(2):
        submission.jobs.update(state="failed")
        Submission.objects.update(state="failed")
        cast.owner.post(url, fields)
        states.append(Submission.objects.get().state)
    assert states == ["reading", "failed"]


def test_only_the_api_and_the_forms_that_change_a_session_take_no_receipts():
    exempt = {name for name, route in list_routes() if not (repeats.takes_receipts(name) or route.startswith("api/"))}
    assert exempt == {
        *("admin:login", "admin:logout", "account_login", "account_logout", "account_inactive"),
        *("account_reauthenticate", "account_confirm_login_code"),
        *("account_request_reauthentication_code", "account_confirm_reauthentication_code"),
        *("account_confirm_email", "account_email_verification_sent"),
        *("account_change_password", "account_set_password", "account_reset_password", "account_reset_password_done"),
        *("account_reset_password_from_key", "account_reset_password_from_key_done"),
    }


def test_every_admin_notes_what_it_adds():
    assert [each for each in admin.site._registry.values() if not isinstance(each, PagedAdmin)] == []
