"""Each write needs its own permission, and no permission leads to a superuser's rights."""

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.urls import reverse

from leaderboard import permissions
from leaderboard.accounts import services as account_services
from leaderboard.models import Invitation, Submission, TeamToken
from leaderboard.reviews.selectors import list_queue
from leaderboard.suites.services import drafts
from tests.support.cast import dump_rows, make_staff, sign_in

ADMIN = "/admin/leaderboard"
USERS = "/admin/auth/user/"


def act(action, row, **answer):
    return {"action": action, "_selected_action": row.pk, "answered": "1", "reason": "Why.", **answer}


def does_write(client, url, form):
    before = dump_rows()
    with transaction.atomic():
        assert client.post(url, form).status_code < 500
        after = dump_rows()
        transaction.set_rollback(True)
    return after != before


@pytest.fixture
def writes(cast, add, submit):
    """name: (URL, form, the permissions that it needs)"""
    own, waiting = add("A", "P", "F"), submit("B", "P", "F", worked=False)
    suite, attempt = own.version.suite, list_queue(own.version, "sample").first()  # its order is random
    task = drafts.open_draft(suite).tasks.first()
    cast.with_token()
    entries = f"{ADMIN}/submission/"
    return {
        "label": (reverse("label", args=[attempt.pk]), {"queue": "sample", "answer": "failed"}, ["add_label"]),
        "override": (reverse("override", args=[attempt.pk]), {"answer": "failed", "reason": "No."}, ["add_verdict"]),
        "withdraw": (reverse("withdraw", args=[own.pk]), {}, ["act_for_maintainers"]),
        "remove": (entries, act("remove", own), ["change_submission"]),
        "delete": (entries, act("delete_own", own), ["delete_submission"]),
        "cancel": (f"{ADMIN}/job/", act("cancel", waiting.jobs.get()), ["change_job", "change_submission"]),
        "retire": (f"{ADMIN}/task/", act("retire", task), ["change_task"]),
        "discard": (f"{ADMIN}/suite/{suite.pk}/discard/", {}, ["change_suite", "change_task"]),
        "revoke": (f"{ADMIN}/teamtoken/", act("revoke", TeamToken.objects.get()), ["delete_teamtoken"]),
        "invite": (
            f"{ADMIN}/invitation/add/",
            {"team": cast.team.pk, "role": "owner"},
            ["add_invitation", "add_membership"],
        ),
    }


def test_each_write_needs_its_own_permissions_and_no_others(cast, writes):
    everything = Permission.objects.all()
    viewing, staff = everything.filter(codename__startswith="view_"), make_staff("helper")
    for name, (url, form, needed) in writes.items():
        staff.user.user_permissions.set(viewing | everything.filter(codename__in=needed))
        assert does_write(staff, url, form), name
        for lacking in needed:
            staff.user.user_permissions.set(everything.exclude(codename=lacking))
            assert not does_write(staff, url, form), (name, lacking)


def test_each_ready_group_can_do_its_work_and_no_more(writes):
    permissions.create_groups("default")  # a test that commits leaves the tables empty
    allowed = {}
    for group in permissions.GROUPS:
        staff = make_staff(group, group=group)
        assert staff.get(f"{ADMIN}/submission/").status_code == 200
        assert staff.get(USERS).status_code == 403
        allowed[group] = {name for name, (url, form, _) in writes.items() if does_write(staff, url, form)}
    assert allowed == {"viewer": set(), "reviewer": {"label", "override"}, "curator": {*writes} - {"revoke", "invite"}}


def test_migrating_keeps_an_operators_changes_to_a_ready_group(db):
    permissions.create_groups("default")
    Group.objects.get(name="curator").permissions.clear()
    permissions.create_groups("default")
    assert not Group.objects.get(name="curator").permissions.exists()


def test_permissions_count_only_for_staff(cast, add):
    entry = add("A", "P")
    cast.rival.user.user_permissions.set(Permission.objects.all())
    cast.rival.post(reverse("withdraw", args=[entry.pk]))
    assert Submission.objects.get().listing == "published"


@pytest.fixture
def manager(cast):
    """Staff who hold every permission, and are no superuser."""
    return make_staff("manager", *Permission.objects.values_list("codename", flat=True))


def describe(user, **changes):
    joined = {"date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
    return {"username": user.username, "email": "new@example.org", "is_active": "on", **joined, **changes}


def list_account_writes(user):
    password = dict.fromkeys(("password1", "password2"), "another long password")
    return [
        (USERS, act("make_reset_links", user)),
        (f"{USERS}{user.pk}/change/", describe(user)),
        (f"{USERS}{user.pk}/password/", password | {"usable_password": "true"}),
        (f"{USERS}{user.pk}/delete/", {"post": "yes"}),
        (USERS, act("delete_selected", user, post="yes")),
    ]


def test_only_a_superuser_manages_an_account_that_has_rights(cast, manager):
    account_services.get_maintainers().memberships.create(user=cast.rival.user)
    dormant = User.objects.create(username="dormant", is_superuser=True)
    for user in (cast.staff.user, dormant, cast.viewer.user, manager.user, cast.rival.user):
        for url, form in list_account_writes(user):
            assert manager.post(url, form).status_code == 403, (user, url)
    for client, user in ((manager, cast.teammate.user), (cast.staff, manager.user)):
        for url, form in list_account_writes(user):
            assert does_write(sign_in(client.user), url, form), (user, url)


def test_only_a_superuser_gives_rights(cast, manager):
    user, group = cast.teammate.user, Group.objects.create(name="Helpers")
    rights = {
        "is_staff": "on",
        "is_superuser": "on",
        "groups": group.pk,
        "user_permissions": Permission.objects.first().pk,
    }
    for name, value in rights.items():
        url, form = f"{USERS}{user.pk}/change/", describe(user, **{name: value})
        assert manager.post(url, form).status_code == 403, name
        assert does_write(cast.staff, url, form), name


def test_only_a_superuser_writes_groups_addresses_and_the_maintainers_team(cast, manager):
    group, maintainers = Group.objects.create(name="Helpers"), account_services.get_maintainers()
    address = EmailAddress.objects.create(user=cast.staff.user, email="staff@example.org")
    membership = maintainers.memberships.create(user=manager.user, role="owner")
    joining = {"name": "Maintainers", "slug": "maintainers", "memberships-0-user": cast.rival.user.pk}
    joining |= {"memberships-TOTAL_FORMS": 1, "memberships-INITIAL_FORMS": 0, "memberships-0-role": "member"}
    for url, form in [
        ("/admin/auth/group/add/", {"name": "Mine"}),
        (f"/admin/auth/group/{group.pk}/change/", {"name": "Mine"}),
        (f"/admin/auth/group/{group.pk}/delete/", {"post": "yes"}),
        ("/admin/account/emailaddress/add/", {"user": cast.staff.user.pk, "email": "mine@example.org"}),
        (f"/admin/account/emailaddress/{address.pk}/change/", {"user": cast.staff.user.pk, "email": "m@example.org"}),
        ("/admin/account/emailaddress/", act("make_verified", address)),
        (f"{ADMIN}/team/{maintainers.pk}/change/", joining),
        (f"{ADMIN}/team/{maintainers.pk}/delete/", {"post": "yes"}),
        (f"{ADMIN}/invitation/add/", {"team": maintainers.pk, "role": "member"}),
        ("/teams/maintainers/invitations/", {"role": "member"}),
        (f"/teams/maintainers/members/{membership.pk}/role/", {"role": "member"}),
    ]:
        assert manager.post(url, form).status_code == 403, url
        assert does_write(cast.staff, url, form), url


def test_inviting_to_the_site_alone_needs_no_permission_on_teams(cast):
    make_staff("greeter", "add_invitation").post(f"{ADMIN}/invitation/add/", {"role": "member"})
    assert Invitation.objects.get().team is None


def test_a_curators_token_for_the_maintainers_stops_with_the_permission(cast):
    user = make_staff("helper", "act_for_maintainers").user
    robot = cast.with_token(account_services.get_maintainers(), user)
    assert robot.get("/api/v1/submissions/").status_code == 200
    user.user_permissions.clear()
    assert robot.get("/api/v1/submissions/").status_code == 401
    assert sign_in(user).post("/teams/maintainers/tokens/", {"name": "CI"}).status_code == 404
