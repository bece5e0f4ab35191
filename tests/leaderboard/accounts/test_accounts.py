import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from leaderboard.accounts import services as account_services
from leaderboard.models import Invitation, Team

PASSWORD = "a long password"


def sign_up(client, name, **more):
    form = {"username": name, "email": f"{name}@example.org", "password1": PASSWORD, "password2": PASSWORD}
    client.post("/accounts/signup/", form | more)
    return User.objects.filter(username=name).exists()


def find_secret(response):
    return re.search(r'class="secret">(.*?)<', response.text)[1]


def invite(cast, **form):
    return find_secret(cast.owner.post("/teams/blue/invitations/", {"role": "member", **form}))


@pytest.mark.parametrize(
    ("mode", "stranger", "invited"), [("open", True, True), ("invite", False, True), ("closed", False, False)]
)
def test_sign_up_follows_the_setting(cast, settings, mode, stranger, invited):
    settings.SIGNUP = mode
    guest = Client()
    guest.get(link := invite(cast).removeprefix("http://testserver"))
    assert (sign_up(Client(), "stranger"), sign_up(guest, "guest", next=link)) == (stranger, invited)
    assert cast.team.memberships.filter(user__username="guest").exists() == invited


def test_having_opened_an_invitation_does_not_join_its_team(cast):
    guest = Client()
    guest.get(link := invite(cast))
    assert "accepts the invitation" not in guest.get("/accounts/signup/").text
    assert sign_up(guest, "guest")
    assert not cast.team.memberships.filter(user__username="guest").exists()
    assert "Accept as guest" in guest.get(link).text


@pytest.mark.parametrize(("who", "role"), [("teammate", "owner"), ("owner", "member")])
def test_an_invitation_promotes_a_member_and_demotes_no_owner(cast, who, role):
    client = getattr(cast, who)
    client.post(f"{invite(cast, role=role)}accept/")
    assert cast.team.memberships.get(user=client.user).role == "owner"


def test_a_dead_invitation_says_what_became_of_it(cast):
    revoked, expired = invite(cast), invite(cast, role="owner")
    account_services.revoke_invitation(Invitation.objects.order_by("pk").first())
    Invitation.objects.filter(is_revoked=False).update(expires_at=timezone.now())
    assert "It was revoked" in cast.rival.post(f"{revoked}accept/").text
    assert "It expired on" in cast.visitor.get(expired).text


def test_an_invitation_admits_one_person(cast, settings):
    settings.SIGNUP = "invite"
    link, first, second = invite(cast), Client(), Client()
    first.get(link)
    second.get(link)
    assert (sign_up(first, "first"), sign_up(second, "second")) == (True, False)
    assert first.get(link).url == "/teams/blue/"
    assert cast.rival.post(f"{link}accept/").status_code == 404


def test_expired_and_revoked_invitations_do_not_work(cast):
    expired = invite(cast)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    revoked = invite(cast)
    cast.owner.post(f"/teams/blue/invitations/{Invitation.objects.latest('pk').pk}/revoke/")
    assert {cast.rival.post(f"{link}accept/").status_code for link in (expired, revoked)} == {404}


def test_invitation_is_mailed_only_where_mail_works(cast, settings, mailoutbox):
    invite(cast, email="new@example.org")
    assert not mailoutbox
    settings.CAN_SEND_MAIL = True
    link = invite(cast, email="new@example.org", role="owner")
    assert link in mailoutbox[0].body
    cast.rival.post(f"{link}accept/")
    assert cast.team.memberships.get(user=cast.rival.user).role == "owner"


def test_staff_can_invite_to_the_site_alone(cast, settings):
    settings.SIGNUP = "invite"
    guest = Client()
    guest.get(find_secret(cast.staff.post("/admin/leaderboard/invitation/add/", {"role": "member"})))
    assert sign_up(guest, "guest")


@pytest.mark.parametrize(("url", "field"), [("/accounts/login/", "login"), ("/admin/login/", "username")])
def test_guessing_passwords_is_rate_limited(cast, url, field):
    def log_in(password):
        return Client().post(url, {field: "staff", "password": password})

    assert log_in(PASSWORD).status_code == 302
    for _ in range(5):
        assert log_in("wrong").status_code == 200
    assert "Too many failed login attempts" in log_in(PASSWORD).text


def reset_with(link):
    client = Client()
    form = {"password1": "a new long password", "password2": "a new long password"}
    client.post(client.get(link).url, form)
    return Client().login(username="owner", password="a new long password")


def test_password_reset_without_mail_goes_through_a_maintainer(cast):
    assert "Ask one of its maintainers" in cast.visitor.get("/accounts/password/reset/").text
    chosen = {"action": "make_reset_links", "_selected_action": cast.owner.user.pk}
    link = find_secret(cast.staff.post("/admin/auth/user/", chosen))
    assert reset_with(link)
    assert "Bad Token" in Client().get(link).text


def test_password_reset_by_mail(cast, settings, mailoutbox):
    settings.CAN_SEND_MAIL = True
    assert 'name="email"' in cast.visitor.get("/accounts/password/reset/").text
    cast.visitor.post("/accounts/password/reset/", {"email": "owner@example.org"})
    assert reset_with(re.search(r"http://\S+", mailoutbox[0].body)[0])


@pytest.mark.parametrize("name", ["blue", " Maintainers ", ""])
def test_a_team_cannot_take_anothers_name(cast, name):
    cast.rival.post("/teams/new/", {"name": name})
    assert Team.objects.count() == 3


@pytest.mark.parametrize("name", ["蓝队", "New", "Blue!"])
def test_any_other_name_gets_a_working_page(cast, name):
    assert name in cast.rival.post("/teams/new/", {"name": name}, follow=True).text


def test_a_team_keeps_an_owner(cast):
    owner, teammate = (f"/teams/blue/members/{membership.pk}" for membership in cast.team.memberships.all())
    assert "A team needs an owner" in cast.owner.post(f"{owner}/remove/", follow=True).text
    cast.owner.post(f"{teammate}/role/", {"role": "owner"})
    cast.owner.post(f"{owner}/remove/")
    assert list(cast.team.memberships.values_list("user__username", "role")) == [("teammate", "owner")]


def test_token_is_shown_once_kept_hashed_and_can_be_revoked(cast):
    response = cast.teammate.post("/teams/blue/tokens/", {"name": "Nightly"})
    secret = find_secret(response)
    robot = Client(headers={"Authorization": f"Token {secret}"})
    assert "no-store" in response["Cache-Control"]
    assert secret not in cast.teammate.get("/teams/blue/").text + repr(
        [list(model.objects.values()) for model in apps.get_models()]
    )
    assert robot.get("/api/v1/submissions/").status_code == 200
    cast.teammate.post(f"/teams/blue/tokens/{cast.team.tokens.get().pk}/revoke/")
    assert robot.get("/api/v1/submissions/").status_code == 401


def test_token_stops_when_its_maker_leaves(cast):
    robot = cast.with_token()
    cast.team.memberships.get(user=cast.teammate.user).delete()
    assert robot.get("/api/v1/submissions/").status_code == 401


def test_token_acts_for_one_team_and_has_no_staff_rights(cast, make_suite, submit):
    make_suite()
    private = submit("A", "P")
    for team in (cast.team, cast.rival_team):
        team.memberships.create(user=cast.staff.user)
    assert (
        cast.with_token(cast.rival_team, cast.staff.user).get(f"/api/v1/submissions/{private.pk}/").status_code == 404
    )


def test_token_also_works_as_a_bearer_token(cast):
    secret = find_secret(cast.teammate.post("/teams/blue/tokens/", {"name": "CI"}))
    for token, status in ((secret, 200), ("wrong", 401), ("é", 401)):
        assert Client().get("/api/v1/suites/", headers={"Authorization": f"Bearer {token}"}).status_code == status


def test_user_with_a_token_can_be_deleted(cast):
    cast.with_token()
    cast.staff.post(f"/admin/auth/user/{cast.teammate.user.pk}/delete/", {"post": "yes"})
    assert not User.objects.filter(username="teammate").exists()


@pytest.mark.django_db(transaction=True)
def test_the_admin_mails_an_invitation_outside_its_transaction(cast, settings, monkeypatch):
    settings.CAN_SEND_MAIL, in_transaction = True, []
    monkeypatch.setattr(account_services, "send_mail", lambda *_: in_transaction.append(connection.in_atomic_block))
    page = cast.staff.post("/admin/leaderboard/invitation/add/", {"role": "member", "email": "new@example.org"})
    assert (in_transaction, "also mailed" in page.text) == ([False], True)
