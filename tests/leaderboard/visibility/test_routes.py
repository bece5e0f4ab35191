"""Every route, tried on one team's private things by each kind of user."""

import re

import pytest
from allauth.account.models import EmailAddress
from django.contrib import admin
from django.contrib.auth.models import Group
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, reverse

from evaluation.curation.published_figures import Figures
from evaluation.files.folders import Folder
from evaluation.pipeline.detection import detect_suites
from leaderboard.accounts import services as account_services
from leaderboard.figures.services import save_figures
from leaderboard.findings.services.annotations import annotate
from leaderboard.findings.services.questions import ACTIONS as QUESTION_ACTIONS
from leaderboard.models import Branding, Contest, Invitation, Job, Judge, Notification, Question, Submission, Suite
from leaderboard.submissions.services import uploads
from leaderboard.submissions.services.details import Details
from leaderboard.suites.services import drafts
from leaderboard.suites.services.publishers import import_suites
from leaderboard.suites.services.versions import publish_version
from leaderboard.visibility import FULL_ACCESS
from tests.support import harbor, journeys, screenshots
from tests.support.cast import dump_rows
from tests.support.fetching import PNG, as_lines, case, sha256
from tests.support.results import write_folder

ROLES = ("visitor", "rival", "teammate", "staff")

# The status that each of ROLES gets. "in" is a redirect to a sign-in page.
PUBLIC = (200, 200, 200, 200)
PRIVATE = (404, 404, 200, 200)
SIGNED_IN = ("in", 200, 200, 200)
TEAM_POST = ("in", 404, 302, 404)
OWNER_POST = ("in", 404, 403, 404)
STAFF_POST = ("in", 404, 404, 302)
GONE = (302, 302, 302, 302)


def team_api(status):
    return (401, 404, status, 404)


# name: (method, arguments, statuses)
TABLE = {
    "home": ("get", "", PUBLIC),
    "health": ("get", "", PUBLIC),
    "metrics": ("get", "", (404,) * 4),  # until it has a token
    "rules": ("get", "", PUBLIC),
    "submit-script": ("get", "", PUBLIC),
    "signing-keys": ("get", "", PUBLIC),
    **dict.fromkeys(("board", "board-csv", "tasks", "task-file", "changes"), ("get", "suite", PUBLIC)),
    **dict.fromkeys(("board-markdown", "board-latex", "embed", "feed"), ("get", "suite", PUBLIC)),
    "chart-svg": ("get", "suite suite", (404,) * 4),
    "logo": ("get", "suite", (404,) * 4),
    **dict.fromkeys(("badge", "score-preview"), ("get", "submission", PRIVATE)),
    "task": ("get", "suite task", PUBLIC),
    **dict.fromkeys(("search", "api:search"), ("get", "", PUBLIC)),
    "suite-search": ("get", "suite", PUBLIC),
    **dict.fromkeys(("charts", "matrix", "task-health", "api:task-health"), ("get", "suite", PUBLIC)),
    **dict.fromkeys(("board-attempts-csv", "board-attempts-jsonl"), ("get", "suite", PUBLIC)),
    **dict.fromkeys(("bundle", "submission-attempts-csv", "submission-attempts-jsonl"), ("get", "submission", PRIVATE)),
    **dict.fromkeys(("submission-steps-csv", "submission-steps-jsonl"), ("get", "submission", PRIVATE)),
    **dict.fromkeys(("compare", "api:compare"), ("get", "", PRIVATE)),
    "beside": ("get", "attempt attempt", PRIVATE),
    "agents": ("get", "team", (404,) * 4),  # it has published nothing
    "retire": ("post", "suite", STAFF_POST),
    **dict.fromkeys(("submit", "run"), ("get", "suite", SIGNED_IN)),
    "submission": ("get", "submission", PRIVATE),
    **dict.fromkeys(("confirm", "publish", "withdraw", "cancel", "retry"), ("post", "submission", TEAM_POST)),
    "edit": ("get", "submission", ("in", 404, 200, 404)),
    "attempt": ("get", "attempt", PRIVATE),
    "messages": ("get", "attempt one", PRIVATE),
    **dict.fromkeys(("logs", "replay-file"), ("get", "attempt", PRIVATE)),
    **dict.fromkeys(("network", "har", "api:requests"), ("get", "journey", PRIVATE)),
    **dict.fromkeys(("request", "step-network"), ("get", "journey one", PRIVATE)),
    "image": ("get", "attempt image", PRIVATE),
    "export": ("get", "attempt", PRIVATE),
    **dict.fromkeys(("case", "heatmap"), ("get", "rebuilt case", PRIVATE)),
    "api:cases": ("get", "rebuilt", PRIVATE),
    "mistakes": ("get", "seen", PRIVATE),
    "task-image": ("get", "question screenshot", PUBLIC),
    "response": ("get", "fetched one", PRIVATE),
    "attempt-file": ("get", "fetched file", PRIVATE),
    "delivered": ("get", "fetched one file", PRIVATE),
    **dict.fromkeys(("judgement", "api:judgement"), ("get", "attempt", (404,) * 4)),  # test_judging has one that exists
    **dict.fromkeys(("judges", "api:judges"), ("get", "", PUBLIC)),
    "judge": ("get", "scorer", PUBLIC),
    "review": ("get", "suite", ("in", 404, 404, 200)),
    "upload-labels": ("post", "suite", STAFF_POST),
    **dict.fromkeys(("label", "undo-label", "override"), ("post", "attempt", STAFF_POST)),
    "contest": ("post", "attempt", TEAM_POST),
    "reply": ("post", "attempt", ("in", 404, 302, 302)),
    **dict.fromkeys(("contests", "inbox"), ("get", "", SIGNED_IN)),
    **dict.fromkeys(("mark-read", "choose-mail"), ("post", "", ("in", 302, 302, 302))),
    "open-notification": ("post", "notification", TEAM_POST),
    **dict.fromkeys(("rename-team", "close-team"), ("post", "team", OWNER_POST)),
    "clear-unused": ("post", "team", TEAM_POST),
    "annotate": ("get", "attempt", ("in", 404, 200, 200)),
    "edit-annotation": ("get", "attempt annotation", ("in", 404, 200, 404)),
    "remove-annotation": ("post", "attempt annotation", TEAM_POST),
    "api:annotations": ("get", "attempt", PRIVATE),
    "api:annotation": ("get", "attempt annotation", (404, 404, 200, 404)),
    "api:tags": ("get", "submission", PRIVATE),
    "api:findings": ("get", "submission", PRIVATE),
    "api:attempt-findings": ("get", "attempt", PRIVATE),
    "ask": ("get", "submission", ("in", 404, 200, 200)),
    "api:ask": ("post", "submission", (401, 404, 400, 400)),
    **dict.fromkeys(("question", "api:question"), ("get", "asked", (404, 404, 200, 404))),
    **{f"{action}-question": ("post", "asked", TEAM_POST) for action in QUESTION_ACTIONS},
    **{f"api:{action}-question": ("post", "asked", team_api(200)) for action in ("stop", "publish", "unpublish")},
    "api:start-question": ("post", "asked", team_api(400)),
    "api:delete-question": ("post", "asked", team_api(204)),
    "frame": ("get", "attempt image one", PRIVATE),
    "thumbnail": ("get", "attempt image one", PRIVATE),
    "teams": ("get", "", SIGNED_IN),
    "create-team": ("post", "", ("in", 302, 302, 302)),
    "team": ("get", "team", ("in", 404, 200, 200)),
    "change-role": ("post", "team membership", OWNER_POST),
    "remove-member": ("post", "team membership", OWNER_POST),
    "create-token": ("post", "team", ("in", 404, 200, 404)),
    "revoke-token": ("post", "team token", OWNER_POST),
    "invite": ("post", "team", OWNER_POST),
    "revoke-invitation": ("post", "team invitation", OWNER_POST),
    "invitation": ("get", "secret", PUBLIC),
    "accept-invitation": ("post", "secret", ("in", 302, 302, 302)),
    "api:root": ("get", "", GONE),
    **{f"api:{name}": ("get", "", PUBLIC) for name in ("docs", "schema", "suites", "submissions")},
    **{f"api:{name}": ("get", "suite", PUBLIC) for name in ("suite", "leaderboard", "tasks")},
    "api:task": ("get", "suite task", PUBLIC),
    "api:submission": ("get", "submission", PRIVATE),
    "api:attempts": ("get", "submission", PRIVATE),
    "api:attempt": ("get", "attempt", PRIVATE),
    "api:messages": ("get", "attempt one", PRIVATE),
    "api:logs": ("get", "attempt", PRIVATE),
    "api:publish": ("post", "submission", team_api(200)),
    **{f"api:{name}": ("post", "submission", team_api(409)) for name in ("confirm", "withdraw", "cancel", "retry")},
    "api:uploads": ("post", "", (401, 400, 200, 400)),
    "api:runs": ("post", "", (401, 400, 400, 400)),
    "api:part": ("put", "upload zero", team_api(204)),
    "api:finish": ("post", "upload", team_api(409)),
    **{f"account_{name}": ("get", "", (200, 302, 302, 302)) for name in ("login", "signup")},
    "account_logout": ("get", "", (302, 200, 200, 200)),
    **{f"account_{name}": ("get", "", SIGNED_IN) for name in ("reauthenticate", "email", "change_password")},
    **{f"account_{verb}_reauthentication_code": ("get", "", ("in", 302, 302, 302)) for verb in ("request", "confirm")},
    "account_set_password": ("get", "", ("in", 302, 302, 302)),
    **{
        f"account_{name}": ("get", "", PUBLIC)
        for name in (
            *("inactive", "email_verification_sent", "reset_password"),
            *("reset_password_done", "reset_password_from_key_done"),
        )
    },
    "account_confirm_login_code": ("get", "", ("in", 302, 302, 302)),
    "account_confirm_email": ("get", "one", PUBLIC),
    "account_reset_password_from_key": ("get", "one one", PUBLIC),
}


def list_routes(patterns=None, namespace="", prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            inner = f"{pattern.namespace}:" if pattern.namespace else namespace
            yield from list_routes(pattern.url_patterns, inner, route)
        else:
            yield f"{namespace}{pattern.name}", route


@pytest.fixture
def things(cast, make_suite, submit, add, tmp_path):
    version = make_suite()
    submission = submit("Secret agent", "P", "F", notes="Secret notes")
    attempt, owner = submission.attempts.first(), cast.owner.user
    account_services.create_token(cast.team, owner, "CI")
    link = account_services.send_invitation(Invitation(team=cast.team), owner, "").link
    journey = submit("Secret walker", files=journeys.files_of("/Secret", ids=[attempt.task.key])).attempts.get()
    (tmp_path / "fetch.jsonl").write_bytes(as_lines(case("a")))
    saved = {"a/response.md": b"Secret page", "a/files/a.png": PNG}
    fetched = add("Secret reader", suite="fetch", files=saved, task_file=tmp_path / "fetch.jsonl")
    rebuilt = add("Secret coder", suite="sites", files=harbor.trial_files("books", pair=(harbor.picture(),) * 2))
    (draft,) = import_suites(*detect_suites(Folder(write_folder(tmp_path / "seen", screenshots.task_files()))))
    question = publish_version(draft).tasks.first()
    seen = add("Secret seer", suite="seen", files=screenshots.port_files("Secret"))
    Submission.objects.filter(pk__in=[fetched.pk, rebuilt.pk, seen.pk]).update(
        team=cast.team, listing="private", listed=False
    )
    asked = {"submission": submission, "entry": submission, "team": cast.team, "own_endpoint": True, "reads": ["steps"]}
    Contest.objects.create(attempt=submission.attempts.last(), reason="Secret reason")
    return {
        "notification": Notification.objects.create(user=cast.teammate.user, text="Secret news", path="/").pk,
        "asked": Question.objects.create(text="Secret?", input_price_usd=0, output_price_usd=0, **asked).pk,
        "annotation": annotate(attempt, FULL_ACCESS, cast.team, owner, tag="tag", note="Secret note")[0].pk,
        "seen": seen.pk,
        "question": question.pk,
        "screenshot": question.image_sha256,
        "rebuilt": rebuilt.attempts.get().pk,
        "case": "books-looks",
        "fetched": fetched.attempts.get().pk,
        "file": sha256(PNG),
        "scorer": version.scorer_id,
        "journey": journey.pk,
        "suite": "shop",
        "task": attempt.task.key,
        "submission": submission.pk,
        "attempt": attempt.pk,
        "image": attempt.artifacts.get(kind="image").sha256,
        "team": cast.team.slug,
        "membership": cast.team.memberships.get(user=owner).pk,
        "token": cast.team.tokens.get().pk,
        "invitation": Invitation.objects.get().pk,
        "secret": link.split("/")[-2],
        "upload": uploads.open_upload(uploads.Sender(cast.team, version), Details(agent="B"), "b.zip", 3, "key").pk,
        "zero": 0,
        "one": 1,
    }


def send(client, method, url, watch=False, **fields):
    """The change is undone, so that each role meets the same state. With `watch`, `response.rows` has it."""
    with transaction.atomic():
        if method == "put":
            response = client.put(url, b"abc", "application/octet-stream")
        elif method == "post":
            body = {
                "name": "N",
                "role": "owner",
                "suite": "shop",
                "team": "blue",
                "agent": "A",
                "size_bytes": 1,
                "key": "k",
                **fields,
            }
            response = client.post(url, body, **{"content_type": "application/json"} if "/api/" in url else {})
        else:
            response = client.get(url)
        response.rows = dump_rows() if watch else None
        transaction.set_rollback(True)
    return response


def outcome_of(response):
    return "in" if "/login/" in response.get("Location", "") else response.status_code


def test_every_route_is_in_the_table():
    assert {name for name, _ in list_routes() if not name.startswith("admin:")} == set(TABLE)


def test_each_role_gets_its_answer_and_outsiders_learn_nothing(cast, things):
    found, expected = {}, {}
    for name, (method, arguments, statuses) in TABLE.items():
        url = reverse(name, args=[things[argument] for argument in arguments.split()])
        url += "?a={submission}&b={submission}".format(**things) * name.endswith("compare")
        responses = {role: send(getattr(cast, role), method, url) for role in ROLES}
        found[name], expected[name] = tuple(map(outcome_of, responses.values())), statuses
        for role in ("visitor", "rival"):
            assert b"Secret" not in responses[role].getvalue(), (name, role)
    assert found == expected


@pytest.fixture
def own_ids(cast, things):
    """A row of each model in the admin."""
    suite, user = Suite.objects.get(slug="shop"), cast.owner.user
    return {
        "suite": suite.pk,
        "task": drafts.open_draft(suite).tasks.first().pk,
        "publishedtable": save_figures(suite, Figures(headings=[], rows=[]), "A paper").pk,
        "branding": Branding.objects.create().pk,
        "job": Job.objects.first().pk,
        "judge": Judge.objects.create(name="Main", input_price_usd=0, output_price_usd=0).pk,
        "user": user.pk,
        "group": Group.objects.create(name="Helpers").pk,
        "emailaddress": EmailAddress.objects.create(user=user, email=user.email).pk,
        "team": cast.team.pk,
        "submission": things["submission"],
        "invitation": things["invitation"],
        "teamtoken": things["token"],
    }


@pytest.fixture
def admin_urls(cast, own_ids):
    routes = [route for name, route in list_routes() if name.startswith("admin:") and name != "admin:login"]
    assert len(routes) > 50
    urls = []
    for route in routes:
        pk = next((pk for model, pk in own_ids.items() if f"/{model}/" in route), 1)
        url = route.replace("<int:number>.<slug:file_format>", "1.csv")
        url = url.replace("<int:membership>", str(cast.team.memberships.get(user=cast.teammate.user).pk))
        urls.append("/" + re.sub(r"\(\?P<.*\)|<[^>]+>", str(pk), url).replace("^", "").replace("$", ""))
    return urls


def test_view_only_staff_read_as_staff_and_write_nothing_on_the_site_or_the_api(cast, things):
    # Their team is the one whose things staff could otherwise act on.
    Submission.objects.filter(pk=things["submission"]).update(team=account_services.get_maintainers())
    viewer, found, expected = cast.viewer, {}, {}
    before = dump_rows()
    for name, (method, arguments, statuses) in TABLE.items():
        if name in ("create-team", "accept-invitation"):  # any account may
            continue
        url = reverse(name, args=[things[argument] for argument in arguments.split()])
        url += "?a={submission}&b={submission}".format(**things) * name.endswith("compare")
        fields = {"team": "maintainers", "queue": "sample", "answer": "failed", "reason": "R"}
        response = send(viewer, method, url, watch=method != "get", **fields)
        assert method == "get" or response.rows == before, name
        found[name], expected[name] = outcome_of(response), 403 if statuses == STAFF_POST else statuses[-1]
    assert found == expected | {"review": 403, "reply": 403}


def test_view_only_staff_write_nothing_in_the_admin(cast, own_ids, admin_urls):
    viewer = cast.viewer
    before = dump_rows()
    for url in admin_urls:
        assert send(viewer, "get", url).status_code < 500, url
        if url != "/admin/logout/":
            assert send(viewer, "post", url, watch=True, post="yes", answered="1").rows == before, url
    for model, model_admin in admin.site._registry.items():
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        assert send(viewer, "get", url).status_code == 200, url
        for action in ("delete_selected", *(model_admin.actions or ())):
            form = {"action": action, "_selected_action": own_ids[model._meta.model_name], "reason": "R"}
            response = send(viewer, "post", url, watch=True, post="yes", answered="1", **form)
            assert (response.status_code, response.rows) == (403, before), (url, action)


def test_every_admin_route_is_for_staff_alone_and_works_for_them(cast, admin_urls):
    for url in admin_urls:
        for role in ROLES[:-1]:
            for method in ("get", "post"):
                location = send(getattr(cast, role), method, url).get("Location", "")
                assert location == "/admin/" or "/admin/login/" in location, (url, role)
        assert send(cast.staff, "get", url).status_code < 500, url


def test_no_route_writes_anything_for_a_form_that_is_sent_again(cast, things, admin_urls):
    form = {"name": "N", "role": "owner", "queue": "sample", "answer": "failed", "reason": "R", "agent": "A"}
    form |= {"post": "yes", "answered": "1", "csrfmiddlewaretoken": "t" * 64}
    sent = [(cast.staff, url) for url in admin_urls] + [
        (
            cast.staff if statuses == STAFF_POST else cast.owner,
            reverse(name, args=[*map(things.get, arguments.split())]),
        )
        for name, (method, arguments, statuses) in TABLE.items()
        if method == "post" and not name.startswith("api:")
    ]
    for client, url in sent:
        if url == "/admin/logout/":
            continue
        with transaction.atomic():
            first = client.post(url, form)
            with CaptureQueriesContext(connection) as queries:
                assert client.post(url, form).status_code == first.status_code, url
            writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
            assert [sql for sql in writes if "leaderboard_receipt" not in sql] == [], url
            transaction.set_rollback(True)


def test_stored_files_have_no_address_of_their_own(cast, things):
    name = f"blobs/{things['image'][:2]}/{things['image']}"
    for prefix in ("", "files/", "media/", "static/", "static/../data/files/"):
        assert {getattr(cast, role).get(f"/{prefix}{name}").status_code for role in ROLES} == {404}


def test_an_image_is_served_only_through_an_attempt_that_holds_it(cast, things, add):
    crash = add("Public", "C").attempts.get()
    assert cast.visitor.get(reverse("frame", args=[crash.pk, things["image"], 1])).status_code == 404
