"""Each destructive action first names what goes, and acts only once that is confirmed."""

import pytest
from django.contrib.auth.models import Group
from django.urls import reverse

from evaluation.pipeline.detection import detect_tasks
from leaderboard.accounts import services as account_services
from leaderboard.accounts.selectors import open_invitations
from leaderboard.models import Attempt, Contest, Invitation, Job, Judge, Label, Run, Submission, Suite, Task
from leaderboard.reviews import services as review_services
from leaderboard.scoring.services import rescoring
from leaderboard.storage.encryption import seal
from leaderboard.suites.selectors.drafts import find_difference
from leaderboard.suites.services import drafts, versions
from tests.support import journeys
from tests.support.cast import dump_rows, make_staff, work
from tests.support.forms import follow_link, send_form, soup, text_of
from tests.support.judging import findings

ADMIN = "/admin/leaderboard"


def dump_content():
    return {name: rows for name, rows in dump_rows().items() if not name.endswith("Receipt")}


@pytest.fixture
def ask(cast):
    """Open a confirmation, which must change nothing."""

    def ask(url, action=None, *rows, client=cast.staff):
        before, form = dump_content(), {"action": action, "_selected_action": [row.pk for row in rows]}
        page = client.post(url, form) if action else client.get(url)
        assert page.status_code == 200
        assert dump_content() == before
        return page

    return ask


def lines_of(page):
    return [line.text for line in soup(page).select(".loss li")]


def preview(suite, **changes):
    draft = drafts.open_draft(suite)
    drafts.configure_draft(draft, **changes)
    rescoring.start_rescoring(draft)
    work()
    return draft


@pytest.fixture
def judged(cast, endpoint, submit):
    """The maintainers' entry, with three verdicts that a judge was paid for."""
    endpoint.otherwise = findings(requests=[1], steps=[1])
    prices = {"input_price_usd": 1000, "output_price_usd": 1000, "unasked_usd": 1e6}
    Judge.objects.create(name="Main", api_base=endpoint.base, model="m", sealed=seal({"api_key": "k"}), **prices)
    family, tasks = detect_tasks(journeys.task_file(journeys.rows(3)))
    draft = versions.fill_draft(versions.create_suite("shop", family), tasks, drafts.Cause("Made"))
    drafts.configure_draft(draft, scorer_name="naveval")
    versions.publish_version(draft)
    files = journeys.files_of(*["/lamps"] * 3, requests=[{"url": f"{journeys.SITE}/list?c=lamps"}])
    return submit("A", files=files, publish=True, team=account_services.get_maintainers())


def test_deleting_version_1_names_the_current_board_and_counts_what_was_carried_once(cast, judged, ask):
    first, second, _ = judged.attempts.all()
    review_services.override_verdict(first, False, "Wrong.", cast.staff.user)
    Label.objects.create(attempt=first, source="sample", passed=False, author=cast.staff.user)
    Contest.objects.create(attempt=second, reason="No.")
    rescoring.request_publication(preview(judged.version.suite, trials=2))
    work()
    page = ask(f"{ADMIN}/submission/", "delete_own", judged)
    assert lines_of(page) == [
        "The entry on shop v2, the current board, with 3 attempts",
        "The entry on shop v1, an earlier board, with 3 attempts",
        "3 paid verdicts",
        "1 label",
        "1 override",
        "1 contest",
        f"The judge was paid ${Judge.objects.get().spent_usd:.2f} for the verdicts that go.",
        "Only a backup can bring it back.",
    ]
    assert len(soup(ask(f"{ADMIN}/submission/", "delete_own", *judged.lineage)).select(".loss")) == 1
    send_form(cast.staff, page, reason="Wrong folder.")
    assert not Submission.objects.exists()


def test_a_preview_names_only_the_verdicts_that_were_paid_for_it(cast, judged, ask):
    suite = judged.version.suite
    discard = reverse("admin:suite-discard", args=[suite.pk])
    preview(suite, trials=2)
    assert lines_of(ask(discard))[:3] == [
        "The change of trials from 1 to 2",
        "shop v1, as it was published.",
        "1 submission rescored on the draft",
    ]
    assert "paid" not in text_of(ask(discard))
    other = Judge.objects.get()
    other.pk, other.name, other.model = None, "Other", "m-2"
    other.save()
    draft = preview(suite, judge=other)
    rescoring.resume_rescoring(draft, find_difference(draft).stamp)
    work()
    task = draft.tasks.first()
    for page in (
        ask(discard),
        ask(f"{ADMIN}/task/{task.pk}/change/"),
        ask(f"{ADMIN}/task/{task.pk}/delete/"),
        ask(reverse("admin:suite-scoring", args=[suite.pk])),
        ask(f"{reverse('retire', args=['shop'])}?task={task.key}"),
        *(ask(f"{ADMIN}/task/", action, task) for action in ("tag", "set_facet", "retire", "restore")),
    ):
        assert "3 paid verdicts" in lines_of(page), page.wsgi_request.path


def test_what_changed_after_the_page_was_shown_is_asked_about_again(cast, add, ask):
    entry = add("A", "P")
    page = ask(f"{ADMIN}/submission/", "delete_own", entry)
    review_services.override_verdict(entry.attempts.get(), False, "Wrong.", cast.staff.user)
    again = send_form(cast.staff, page, reason="Mistake.")
    assert "1 override" in lines_of(again)
    send_form(cast.staff, again)
    assert not Submission.objects.exists()


@pytest.mark.parametrize(("action", "listing"), [("reject", "rejected"), ("remove", "removed")])
def test_taking_down_names_the_row_and_the_quota(cast, make_suite, submit, ask, action, listing):
    make_suite()
    submit("A", "F", "F", publish=True)
    entry = submit("A", "P", "F", publish=True)
    page = ask(f"{ADMIN}/submission/", action, entry)
    assert "Its row on shop v1, the current board (another entry of this agent takes the row)" in lines_of(page)
    assert "It still counts against the team's quota." in lines_of(page)
    send_form(cast.staff, page, reason="No.")
    assert Submission.objects.get(pk=entry.pk).listing == listing


@pytest.mark.parametrize("action", ["delete_own", "reject", "remove"])
def test_what_would_be_refused_says_so_and_has_no_button(make_suite, submit, ask, action):
    make_suite()
    page = ask(f"{ADMIN}/submission/", action, submit("A", "P"))
    assert "so it cannot be" in text_of(page)
    assert not soup(page).select("#content [type=submit]")


def test_withdrawing_asks_first(cast, make_suite, submit):
    make_suite()
    entry = submit("A", "P", publish=True)
    page = follow_link(cast.owner, cast.owner.get(entry.get_absolute_url()), "Withdraw")
    assert "Its row on shop v1, the current board" in lines_of(page)
    assert Submission.objects.get().listed
    send_form(cast.owner, page)
    assert Submission.objects.get().listing == "withdrawn"


@pytest.fixture
def run(cast, make_suite):
    """A published run, with one attempt finished and two to come."""
    version = make_suite(tasks=3)
    run = Submission.objects.create(
        version=version, team=cast.team, agent="A", state="running", uses_quota=True, listing="published"
    )
    Submission.objects.update(submitted_by=cast.teammate.user)
    Run.objects.create(submission=run, harness="ui-tars", sealed=seal({"api_key": "k"}))
    first, *others = version.tasks.all()
    run.attempts.create(task=first, trial=0, state="finished", cost_usd=1.25)
    for task in others:
        run.jobs.create(kind="run", task=task, trial=0)
    return run


@pytest.mark.parametrize("way", ["page", "operations", "removal"])
def test_every_way_to_stop_a_run_names_its_attempts_cost_and_quota(cast, run, ask, way):
    if way == "page":
        page = follow_link(cast.owner, cast.owner.get(run.get_absolute_url()), "Cancel")
    else:
        chosen = ("job", "cancel", *run.jobs.all()) if way == "operations" else ("submission", "remove", run)
        page = ask(f"{ADMIN}/{chosen[0]}/", *chosen[1:])
    assert set(lines_of(page)) >= {
        "1 finished attempt",
        "2 attempts still to be run",
        "The agent's calls so far cost $1.25.",
        "Its quota is not refunded, since an attempt has finished.",
    }
    run.attempts.create(task=run.jobs.first().task, trial=0, state="finished")  # which must not make it ask again
    send_form(page.client, page, reason="No.")
    run.refresh_from_db()
    assert (run.state, run.uses_quota, run.attempts.count()) == ("cancelled", True, 0)


def test_cancelling_says_when_the_quota_comes_back(cast, make_suite, submit, ask):
    make_suite()
    page = ask(reverse("cancel", args=[submit("A", "P", worked=False).pk]), client=cast.owner)
    assert "The uploaded files" in lines_of(page)
    assert "Its quota is refunded" in text_of(page)
    send_form(cast.owner, page)
    assert not Submission.objects.get().uses_quota


def test_the_api_still_acts_at_once(cast, run):
    assert cast.with_token().post(reverse("api:cancel", args=[run.pk])).json()["state"] == "cancelled"


@pytest.mark.parametrize("way", ["owner", "teammate", "staff"])
def test_removing_a_member_names_their_tokens_invitations_and_runs(cast, run, ask, way):
    user, client = cast.teammate.user, getattr(cast, way)
    account_services.change_role(user.memberships.get(), "owner")
    account_services.create_token(cast.team, user, "Nightly")
    account_services.create_token(cast.team, cast.owner.user, "Kept")
    account_services.send_invitation(Invitation(team=cast.team), user, "")
    route = ("admin:team-remove-member", cast.team.pk) if way == "staff" else ("remove-member", "blue")
    page = ask(reverse(route[0], args=[route[1], user.memberships.get().pk]), client=client)
    assert lines_of(page)[1:3] == ["The API token Nightly, never used", "1 unused invitation"]
    assert f"Work under way goes on, with any key given for it: {run}." in lines_of(page)
    send_form(client, page)
    assert (user.memberships.count(), [str(token) for token in cast.team.tokens.all()]) == (0, ["Kept"])
    assert Job.objects.filter(state="queued").count() == 2


def test_the_teams_page_posts_nothing_destructive_and_each_link_asks(cast, ask):
    account_services.change_role(cast.teammate.user.memberships.get(), "owner")
    cast.with_token()
    account_services.send_invitation(Invitation(team=cast.team), cast.owner.user, "")
    team_page = soup(cast.owner.get("/teams/blue/"))
    assert [button.text for button in team_page.select("main button")] == ["Invite", "Make token", "Rename"]
    links = [link["href"] for link in team_page.select(".columns a.button")]
    assert len(links) == 6
    assert all(lines_of(ask(url, client=cast.owner)) for url in links)
    for url in links[-2:]:
        send_form(cast.owner, ask(url, client=cast.owner))
    assert (open_invitations().count(), cast.team.tokens.count()) == (0, 0)


def test_the_last_owner_is_told_before_confirming(cast, ask):
    for route in ("remove-member", "change-role"):
        page = ask(reverse(route, args=["blue", cast.owner.user.memberships.get().pk]), client=cast.owner)
        assert "A team needs an owner" in text_of(page)
        assert not soup(page).select("main button")


def test_demoting_names_the_invitations_that_go(cast, ask):
    membership = cast.teammate.user.memberships.get()
    account_services.change_role(membership, "owner")
    account_services.send_invitation(Invitation(team=cast.team), membership.user, "")
    page = ask(reverse("change-role", args=["blue", membership.pk]), client=cast.owner)
    assert "1 unused invitation" in lines_of(page)
    send_form(cast.owner, page)
    assert cast.teammate.user.memberships.get().role == "member"


def test_a_confirmation_is_shown_only_to_those_who_may_act(cast, run):
    account_services.create_token(cast.team, cast.owner.user, "CI")
    account_services.send_invitation(Invitation(team=cast.team), cast.owner.user, "")
    owner = cast.owner.user.memberships.get()
    for name, arguments, statuses in [
        *((name, [run.pk], [302, 404, 200, 404]) for name in ("cancel", "withdraw")),
        *((name, [run.pk], [405] * 4) for name in ("publish", "retry")),
        *((name, ["blue", owner.pk], [302, 404, 403, 404]) for name in ("remove-member", "change-role")),
        ("revoke-token", ["blue", cast.team.tokens.get().pk], [302, 404, 403, 404]),
        ("revoke-invitation", ["blue", Invitation.objects.get().pk], [302, 404, 403, 404]),
        ("retire", ["shop"], [302, 404, 404, 403]),
        ("admin:team-remove-member", [cast.team.pk, owner.pk], [302, 302, 302, 403]),
    ]:
        clients = (cast.visitor, cast.rival, cast.teammate, cast.viewer)
        assert [client.get(reverse(name, args=arguments)).status_code for client in clients] == statuses, name


def test_removing_a_member_in_the_admin_needs_both_permissions_and_has_no_other_way(cast):
    membership = cast.teammate.user.memberships.get()
    url = reverse("admin:team-remove-member", args=[cast.team.pk, membership.pk])
    for name in ("change_team", "delete_membership"):
        assert make_staff(name, name).post(url).status_code == 403
    form = cast.staff.get(f"{ADMIN}/team/{cast.team.pk}/change/")
    assert soup(form).find("a", href=url)
    send_form(cast.staff, form, **{"memberships-1-DELETE": "on", "memberships-1-user": cast.rival.user.pk})
    assert cast.teammate.user.memberships.exists()
    make_staff("both", "change_team", "delete_membership").post(url)
    assert not cast.teammate.user.memberships.exists()


@pytest.fixture
def deletable(cast, make_suite):
    """model: (a row, something that goes with it)"""
    suite, group = make_suite().suite, Group.objects.create(name="Helpers")
    cast.rival.user.groups.add(group)
    cast.with_token()
    account_services.send_invitation(Invitation(team=cast.team), cast.owner.user, "")
    judge = Judge.objects.create(name="Main", input_price_usd=0, output_price_usd=0, spent_usd=12)
    return {
        "suite": (suite, "shop v1, with 2 tasks"),
        "task": (drafts.open_draft(suite).tasks.first(), "The task and its reference, from shop v2 (draft)"),
        "team": (cast.team, "2 memberships: owner, teammate"),
        "user": (cast.owner.user, "Blue is left with no owner."),
        "group": (group, "Those who hold them through it lose them: rival."),
        "judge": (judge, "The record that it has spent $12.00"),
        "invitation": (Invitation.objects.get(), "Its link, which will let nobody in"),
        "teamtoken": (cast.team.tokens.get(), "The API token CI, never used"),
    }


@pytest.mark.parametrize("model", ["suite", "task", "team", "user", "group", "judge", "invitation", "teamtoken"])
def test_deleting_in_the_admin_names_what_goes_with_it(cast, deletable, ask, model):
    row, line = deletable[model]
    listing = reverse(f"admin:{row._meta.app_label}_{model}_changelist")
    page = ask(f"{listing}{row.pk}/delete/")
    assert line in lines_of(page)
    if model not in ("suite", "task"):
        page = ask(listing, "delete_selected", row)
        assert line in lines_of(page)
    send_form(cast.staff, page)
    assert not type(row).objects.filter(pk=row.pk).exists()


def test_revoking_in_the_admin_asks_first(cast, ask):
    cast.with_token()
    send_form(cast.staff, ask(f"{ADMIN}/teamtoken/", "revoke", cast.team.tokens.get()))
    assert not cast.team.tokens.exists()


def test_deleting_a_task_discards_the_preview_and_leaves_the_board(cast, add, ask):
    add("A", "P", "F")
    task = preview(Suite.objects.get(), trials=2).tasks.first()
    page = ask(f"{ADMIN}/task/{task.pk}/delete/")
    assert "1 attempt at it will not be carried to the new version." in lines_of(page)
    send_form(cast.staff, page)
    assert (Task.objects.count(), Submission.objects.count(), Attempt.objects.count()) == (3, 1, 2)
