"""Two requests that both pass their checks before either writes, unless a lock stops one.

These run inside an installation on PostgreSQL. Each race gives what it left behind.
"""

import re
import threading
from functools import partial

from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test import Client

from evaluation.families.operator import OPERATOR
from leaderboard.accounts import services as account_services
from leaderboard.accounts.selectors import open_invitations
from leaderboard.models import Invitation, Judge, Membership, ScorerRevision, Suite, Team
from leaderboard.scoring.services.revisions import register_scorer
from leaderboard.suites.services import drafts, versions
from tests.support.cast import sign_in
from tests.support.forms import read_fields
from tests.support.installation import wait_for
from tests.support.races import at_once

_WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!leaderboard_receipt|django_session)')
_WAITING = """SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid
    WHERE NOT granted AND datname = current_database()"""
_PASSWORDS = dict.fromkeys(("password1", "password2"), "a long password")


def race(first, second):
    """`first` stops before its first write, until `second` has ended or waits for a lock."""
    stopped, ended = threading.Event(), threading.Event()

    def stop_once(execute, sql, *rest):
        if _WRITE.match(sql) and not stopped.is_set():
            stopped.set()
            wait_for(lambda: ended.is_set() or connection.connection.execute(_WAITING).fetchone()[0], 30)
        return execute(sql, *rest)

    def lead():
        with connection.execute_wrapper(stop_once):
            return first()

    def follow():
        assert stopped.wait(30), "the first wrote nothing"
        try:
            return second()
        finally:
            ended.set()

    return at_once(lead, follow)


def post(user, url, **fields):
    return partial((sign_in(user) if user else Client()).post, url, fields)


def make_team(name):
    """With two owners."""
    ann, bob = (User.objects.create_user(f"{name}-{person}") for person in ("ann", "bob"))
    team = account_services.create_team(ann, name)
    team.memberships.create(user=bob, role="owner")
    return team, ann, bob


def remove(team, user):
    return partial(account_services.remove_member, team.memberships.get(user=user))


def set_role(team, user, role):
    return post(user, f"/teams/{team.slug}/members/{team.memberships.get(user=user).pk}/role/", role=role)


def find_admin():
    return User.objects.get_or_create(username="root", is_staff=True, is_superuser=True)[0]


def both_owners_step_down():
    team, ann, bob = make_team("down")
    race(set_role(team, ann, "member"), set_role(team, bob, "member"))
    return team.memberships.filter(role="owner").count()


def a_role_changes_as_its_member_is_removed():
    team, _, bob = make_team("role")
    race(remove(team, bob), set_role(team, bob, "owner"))
    return team.memberships.filter(user=bob).count()


def a_token_is_made_as_its_maker_is_removed():
    left = []
    for name, order in (("token-first", 1), ("token-second", -1)):
        team, _, bob = make_team(name)
        race(*(post(bob, f"/teams/{name}/tokens/", name="CI"), remove(team, bob))[::order])
        left.append(team.tokens.count())
    return left


def an_owner_invites_as_they_are_removed():
    left = []
    for name, order in (("invite-first", 1), ("invite-second", -1)):
        team, _, bob = make_team(name)
        race(*(post(bob, f"/teams/{name}/invitations/", role="owner"), remove(team, bob))[::order])
        left.append(open_invitations().filter(team=team).count())
    return left


def two_take_the_last_token():
    team, ann, bob = make_team("tokens")
    for _ in range(account_services.MAX_TOKENS - 1):
        account_services.create_token(team, ann, "CI")
    race(*(post(user, "/teams/tokens/tokens/", name="Last") for user in (ann, bob)))
    return team.tokens.count()


def the_days_last_invitation_goes_to_two_teams():
    team, ann, _ = make_team("day")
    account_services.create_team(ann, "night")
    for _ in range(account_services.MAX_A_DAY - 1):
        account_services.send_invitation(Invitation(team=team), ann, "")
    race(*(post(ann, f"/teams/{slug}/invitations/", role="member") for slug in ("day", "night")))
    return Invitation.objects.filter(invited_by=ann).count()


def one_person_makes_their_last_team_twice():
    user = User.objects.create_user("founder")
    for number in range(account_services.MAX_TEAMS_OWNED - 1):
        account_services.create_team(user, f"Founded {number}")
    race(*(post(user, "/teams/new/", name=name) for name in ("Last", "Later")))
    return user.memberships.count()


def the_site_and_the_admin_take_one_team_name():
    form = {"name": "twin", "slug": "twin", "memberships-TOTAL_FORMS": 0, "memberships-INITIAL_FORMS": 0}
    on_site = post(User.objects.create_user("twin"), "/teams/new/", name="Twin")
    race(on_site, post(find_admin(), "/admin/leaderboard/team/add/", **form))
    return Team.objects.filter(name__iexact="twin").count()


def two_people_accept_one_invitation():
    team, ann, _ = make_team("accept")
    link = account_services.send_invitation(Invitation(team=team), ann, "").link
    race(*(post(User.objects.create_user(name), f"{link}accept/") for name in ("guest", "other-guest")))
    return team.memberships.filter(role="member").count()


def two_sign_up_with_one_invitation():
    link, acts = account_services.send_invitation(Invitation(), find_admin(), "").link, []
    for name in ("invited-1", "invited-2"):
        (client := Client()).get(link)
        acts.append(partial(client.post, "/accounts/signup/", {"username": name} | _PASSWORDS))
    settings.SIGNUP = "invite"
    race(*acts)
    settings.SIGNUP = "open"
    return User.objects.filter(username__startswith="invited-").count()


def two_sign_up_with_one_name_or_email():
    race(*(post(None, "/accounts/signup/", username=name, **_PASSWORDS) for name in ("same", "Same")))
    race(*(post(None, "/accounts/signup/", username=name, email="a@example.org", **_PASSWORDS) for name in "xy"))
    return [
        User.objects.filter(**which).count() for which in ({"username__iexact": "same"}, {"email": "a@example.org"})
    ]


def staff_edit_a_user_who_is_being_promoted():
    helper, user = User.objects.create_user("helper", is_staff=True), User.objects.create_user("rising")
    helper.user_permissions.add(Permission.objects.get(codename="change_user"))
    form = {"username": "rising", "is_active": "on", "date_joined_0": "2020-01-01", "date_joined_1": "00:00"}
    url = f"/admin/auth/user/{user.pk}/change/"
    race(post(helper, url, first_name="Ann", **form), post(find_admin(), url, is_staff="on", **form))
    return User.objects.get(pk=user.pk).is_staff


def the_admin_adds_a_member_who_is_accepting():
    team, ann, _ = make_team("inline")
    link, guest = (
        account_services.send_invitation(Invitation(team=team), ann, "").link,
        User.objects.create_user("both"),
    )
    form = {"name": "inline", "slug": "inline", "memberships-TOTAL_FORMS": 1, "memberships-INITIAL_FORMS": 0}
    form |= {"memberships-0-user": guest.pk, "memberships-0-role": "member"}
    race(post(find_admin(), f"/admin/leaderboard/team/{team.pk}/change/", **form), post(guest, f"{link}accept/"))
    return Membership.objects.filter(user=guest).count()


def two_add_one_suite():
    form = {f"{part}_audience": "everyone" for part in ("references", "verdicts", "screenshots", "network")}
    form |= {"slug": "double", "family_name": "operator"}
    race(*(post(find_admin(), "/admin/leaderboard/suite/add/", name=name, **form) for name in "AB"))
    return Suite.objects.filter(slug="double").count()


def two_add_one_task():
    draft = drafts.open_draft(versions.create_suite("tasks", OPERATOR))
    url = f"/admin/leaderboard/task/add/?version__id__exact={draft.pk}"
    race(*(post(find_admin(), url, key="one", instruction=text) for text in ("Find it.", "Buy it.")))
    return draft.tasks.count()


def two_tabs_save_one_task():
    draft = drafts.open_draft(versions.create_suite("tabs", OPERATOR))
    task = draft.tasks.create(key="one", position=0, instruction="Old.")
    url = f"/admin/leaderboard/task/{task.pk}/change/"
    page = sign_in(find_admin()).get(url)
    race(*(post(find_admin(), url, **read_fields(page, instruction=text)) for text in ("First.", "Second.")))
    return draft.tasks.get().instruction


def two_tabs_save_one_entrys_details():
    team, ann, bob = make_team("details")
    entry = team.submissions.create(version=_publish("details"), agent="A", state="done")
    url = f"/submissions/{entry.pk}/edit/"
    page = sign_in(ann).get(url)
    race(post(ann, url, **read_fields(page, notes="First.")), post(bob, url, **read_fields(page, notes="Second.")))
    return team.submissions.get().notes


def _publish(slug):
    draft = drafts.open_draft(versions.create_suite(slug, OPERATOR))
    draft.tasks.create(key="one", position=0, instruction="Find it.")
    return versions.publish_version(draft)


def a_judge_changes_as_it_is_first_used():
    prices = {"input_price_usd": 1, "output_price_usd": 1}
    judge = Judge.objects.create(name="Main", api_base="http://127.0.0.1:9", model="old", **prices)
    form = {name: value for name, value in Judge.objects.values().get().items() if value is not None} | {"model": "new"}
    scorer = next(scorer for scorer in OPERATOR.scorers if scorer.method)
    change = post(find_admin(), f"/admin/leaderboard/judge/{judge.pk}/change/", **form)
    race(change, partial(register_scorer, scorer, judge))
    return [Judge.objects.get().model, ScorerRevision.objects.get(judge=judge).settings["model"]]


def one_form_is_sent_twice():
    team, ann, _ = make_team("twice")
    at_once(*(post(ann, "/teams/twice/tokens/", name="CI", csrfmiddlewaretoken="t" * 64) for _ in range(4)))
    return team.tokens.count()


def run(names):
    settings.ALLOWED_HOSTS = ["testserver"]
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    account_services.get_maintainers()
    found = {}
    for name in names:
        try:
            found[name] = globals()[name]()
        except Exception as error:
            found[name] = repr(error)
    return found
