"""Runs started on the site, worked through by the real job in real Chromium."""

import io
import json
import logging
import zipfile

import pytest
import zstandard
from django.urls import reverse

from evaluation.core.errors import InputError
from evaluation.pipeline.detection import detect_tasks
from leaderboard.accounts.services import get_maintainers
from leaderboard.boards.selectors.boards import build_board
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.jobs.services import dispatch, queue, retries
from leaderboard.jobs.services.leases import Lease
from leaderboard.jobs.services.turns import claim_next
from leaderboard.models import Artifact, Job, LiveView, Run, Submission, Suite
from leaderboard.runs.services.start import start_run
from leaderboard.storage.blobs import read_blob
from leaderboard.storage.encryption import unseal
from leaderboard.submissions.services import lifecycle
from leaderboard.submissions.services.details import Details, amend_submission
from leaderboard.submissions.services.stopping import cancel_submission
from leaderboard.submissions.services.uploads import Sender
from leaderboard.suites.services import drafts, versions
from tests.support import journeys
from tests.support.browsers import TOKEN, gateway, running_browser
from tests.support.cast import work
from tests.support.endpoints import call
from tests.support.traps import BIG, serve_traps

pytestmark = pytest.mark.slow

KEY = "dummy-model-key-93"
CLICK = "Action: click(start_box='(50,50)')"


@pytest.fixture
def version(cast, traps, endpoint, settings):
    settings.ALLOWED_ADDRESSES = frozenset(("127.0.0.1", port) for port in (traps.port, endpoint.port))
    traps.page(f"<a {BIG} href=/lamps>Lamps</a>")
    route = [{"do": "click", "on": "Lamps"}]
    rows = journeys.rows(2, website=traps.address, rules=[{"kind": "url", "url": "/lamps"}], route=route)
    family, tasks = detect_tasks(journeys.task_file(rows))
    return versions.publish_version(
        versions.fill_draft(versions.create_suite("shop", family), tasks, drafts.Cause("Made"))
    )


@pytest.fixture
def start(cast, version, endpoint):
    def start(harness="ui-tars", team=None, **setup):
        setup = {"api_base": endpoint.base, "api_key": KEY} | setup
        details = Details(agent=harness, publish=True, input_price_usd=1, output_price_usd=2)
        return start_run(Sender(team or cast.team, version), details, dict(harness=harness, **setup))

    return start


def finish(submission):
    while submission.jobs.filter(state="queued").update(run_after=submission.created_at):
        work()
    return Submission.objects.get(pk=submission.pk)


def test_a_run_from_the_form_ranks_as_run_here_and_its_key_is_sealed_then_erased(cast, version, endpoint):
    form = {"agent": "Mine", "team": "blue", "harness": "ui-tars", "coordinates": "pixels"}
    response = cast.teammate.post(reverse("run", args=["shop"]), form | {"api_base": endpoint.base, "api_key": KEY})
    run = Run.objects.get()
    assert (response.url, KEY in run.sealed, len(run.sealed) > 100) == (run.submission.get_absolute_url(), False, True)
    assert {job.queue for job in run.submission.jobs.all()} == {"browsers"}

    endpoint.replies = [CLICK]
    cast.teammate.post(reverse("publish", args=[finish(run.submission).pk]))
    (row,) = build_board(version).rows
    assert (row.rank, row.summary["score"], row.standing.provenance, row.summary["input_tokens"]) == (
        1,
        0.5,
        "run_here",
        300,
    )
    assert (endpoint.headers[0]["Authorization"], Run.objects.get().sealed) == (f"Bearer {KEY}", "")
    assert not LiveView.objects.exists()


def test_a_run_is_stored_with_the_keys_of_earlier_releases(start, endpoint):
    run = start(coordinates="pixels").run
    assert run.options == {"vision": True, "coordinates": "pixels"}
    assert unseal(run.sealed) == {"format": 1, "api_base": endpoint.base, "api_key": KEY, "cdp_url": "", "template": ""}


def test_a_teams_own_browser_is_scored_here(start, settings, tmp_path):
    with running_browser(tmp_path) as browser_port, gateway(browser_port) as (port, _):
        settings.ALLOWED_ADDRESSES |= {("127.0.0.1", port)}
        standing = finish(start("keywords", cdp_url=f"http://127.0.0.1:{port}/cdp?access_token={TOKEN}")).standing
    assert (standing.score, standing.provenance) == (1, "scored_here")


def test_the_reference_route_is_the_maintainers_alone_and_never_ranks(start, version):
    with pytest.raises(InputError, match="should be one of"):
        start("reference-route")
    finish(start("reference-route", get_maintainers()))
    assert [(row.rank, row.summary["score"]) for row in build_board(version).rows] == [(None, 1)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"api_base": "http://127.0.0.1:{port}/v1"}, "not a public address"),
        ({"api_base": "ftp://127.0.0.1:{port}/v1"}, "whole address"),
        ({"api_base": ""}, "is needed"),
        ({"cdp_url": "ws://127.0.0.1:{port}/?access_token=" + TOKEN}, "not a public address"),
        ({"harness": "os:system"}, "valid choice"),
    ],
)
def test_a_bad_setup_is_refused_and_no_secret_comes_back(cast, version, endpoint, given, message):
    form = {"agent": "A", "team": "blue", "harness": "tools", "coordinates": "resized", "api_base": endpoint.base}
    with serve_traps() as not_allowed:
        form |= {name: value.format(port=not_allowed.port) for name, value in given.items()}
        page = cast.teammate.post(reverse("run", args=["shop"]), form | {"api_key": KEY}).content.decode()
    assert (message in page, KEY in page, TOKEN in page, Submission.objects.exists()) == (True, False, False, False)


def test_the_api_starts_only_what_the_maintainer_has_configured(cast, version, settings, tmp_path):
    client, body = cast.with_token(), {"suite": "shop", "agent": "A", "harness": "own", "command": "true"}
    assert client.post(reverse("api:runs"), body, "application/json").status_code == 400
    settings.AGENTS_FILE = tmp_path / "agents.toml"
    settings.AGENTS_FILE.write_text('[own]\ncommand = ["echo", "an answer"]')
    made = client.post(reverse("api:runs"), body, "application/json").json()
    assert (made["state"], made["progress"]["total"]) == ("running", 2)
    assert finish(Submission.objects.get()).attempts.first().answer_excerpt == "an answer"


def test_runs_obey_the_suite_and_its_quota(start, version):
    version.suite.daily_quota = 1
    start()
    with pytest.raises(QuotaError):
        start()
    version.suite.accepts_runs = False
    with pytest.raises(ConflictError, match="only uploaded results"):
        start(team=get_maintainers())


def test_an_endpoint_that_fails_in_mid_run_is_a_crash_that_cannot_be_rolled_again(start, endpoint):
    endpoint.replies, endpoint.otherwise = [CLICK, "Action: finished()", CLICK], ("", 402)
    done = finish(start())
    assert (done.standing.summary["crashed"], done.standing.is_ranked, done.uses_quota) == (1, True, True)
    with pytest.raises(ConflictError):
        retries.retry_submission(done)


def test_a_run_that_never_gets_a_reply_costs_no_quota(start, endpoint):
    endpoint.otherwise = (f"Wrong key {KEY}", 401)
    ended = finish(start(api_base=f"{endpoint.base}?api_key=dummy-key-in-a-url"))
    assert (ended.state, ended.uses_quota, ended.attempts.count(), ended.run.sealed) == ("invalid", False, 0, "")
    assert unseal(ended.run.sealed_urls)["api_base"] == f"{endpoint.base}?api_key=[redacted]"
    assert ended.error == "The model's endpoint answered HTTP 401: Wrong key [redacted]"


def test_our_own_outage_is_unscored_and_a_retry_runs_only_that_attempt(
    start, cast, settings, traps, monkeypatch, open_page
):
    monkeypatch.setattr(queue, "MAX_TRIES", 2)
    submission, allowed = start("keywords"), settings.ALLOWED_ADDRESSES
    dispatch.run_job(submission.jobs.first().pk)
    settings.ALLOWED_ADDRESSES = frozenset()  # so the start page will not open
    done = finish(submission)
    assert (done.standing.summary["unscored"], done.standing.summary["missing"], done.standing.is_ranked) == (
        1,
        0,
        False,
    )
    assert "could not run the attempt" in open_page(done.attempts.last().get_absolute_url()).text

    settings.ALLOWED_ADDRESSES, first = allowed, done.attempts.first()
    cast.teammate.post(reverse("retry", args=[done.pk]))
    done = finish(done)
    assert (done.standing.score, done.standing.is_ranked, done.attempts.first(), traps.asked.count("/")) == (
        1,
        True,
        first,
        2,
    )


def test_steps_show_live_and_cancelling_stops_the_attempt(start, cast, endpoint, monkeypatch):
    endpoint.otherwise, pages, check = "Action: wait()", [], Lease.check
    submission = start()

    def look_then_cancel(lease):
        if LiveView.objects.exists():
            pages.append(cast.visitor.get(submission.get_absolute_url()).content.decode())
            cancel_submission(submission)
        check(lease)

    monkeypatch.setattr(Lease, "check", look_then_cancel)
    ended = finish(submission)
    assert ("<code>wait</code>" in pages[0], "data:image/jpeg" in pages[0]) == (True, True)
    assert (ended.state, ended.uses_quota, ended.run.sealed, len(endpoint.bodies)) == ("cancelled", False, "", 1)
    assert set(Job.objects.values_list("state", flat=True)) == {"cancelled"}


def test_no_secret_is_in_any_page_export_blob_or_log(start, cast, traps, endpoint, caplog):
    caplog.set_level(logging.INFO)
    send = """document.cookie = ['taste', 'dummy-cookie-77'].join('=');
        const [query, body] = ['dummy-query-77', 'dummy-body-77'];
        fetch(`/api?access_token=${query}`, {method: 'POST', body: JSON.stringify({a: {api_key: body}}),
            headers: {'X-Odd': 'dummy-header-77', Authorization: 'Bearer dummy-bearer-77'}})"""
    script = f"<script>{send}</script>"
    traps.page(f"<form method=post action=/in><input type=password name=x {BIG}></form>{script}")
    traps.page(({"token": "dummy-reply-77"}, {"Set-Cookie": "id=dummy-set-77"}), "/api")
    traps.page("Welcome, dummy-typed-77 &amp;co!", "/in")
    typing = "Thought: I know dummy-typed-77 &co\nAction: type(content='dummy-typed-77 &co\\n')"
    endpoint.replies = [CLICK, typing, "Action: finished(content='Used dummy-typed-77 &co')"]
    submission = finish(start())
    attempt = submission.attempts.first()
    assert "/api?access_token=dummy-query-77" in traps.asked

    places = [(name, [attempt.pk]) for name in ("attempt", "logs", "network", "har", "api:attempt", "api:requests")]
    places += [("messages", [attempt.pk, step]) for step in (1, 2, 3)]
    places += [("request", [attempt.pk, number + 1]) for number in range(attempt.request_count)]
    places += [
        (name, [submission.pk]) for name in ("submission", "api:submission", "admin:leaderboard_submission_change")
    ]
    texts = [cast.staff.get(reverse(name, args=arguments)).content.decode() for name, arguments in places]
    texts += [zstandard.decompress(read_blob(blob.sha256)).decode() for blob in Artifact.objects.exclude(kind="image")]
    assert [text[text.index("dummy") - 60 :][:120] for text in (*texts, caplog.text) if "dummy" in text] == []
    posted = [
        entry["request"]["postData"]["text"]
        for entry in json.loads(texts[3])["log"]["entries"]
        if "postData" in entry["request"]
    ]
    assert posted == ['{"a":{"api_key":"[redacted]"}}', "x=[redacted]"]


def test_teams_take_turns_however_much_one_has_queued(start, cast):
    start("keywords"), start("random"), start("keywords", cast.rival_team)
    assert [claim_next(["scoring", "browsers"]).job.submission.team.name for _ in range(4)] == ["Blue", "Red"] * 2


def test_the_model_of_a_run_cannot_be_renamed_and_removal_stops_the_run(start):
    submission = start()
    lifecycle.withdraw_submission(submission)
    amend_submission(submission, Details(agent="ui-tars", model="one that was left blank"))
    with pytest.raises(ConflictError, match="its model stays"):
        amend_submission(submission, Details(agent="ui-tars", model="a smaller one"))
    lifecycle.publish_submission(submission)
    lifecycle.remove_submission(submission, "Spam")
    assert (submission.state, submission.listing, submission.reason) == ("cancelled", "removed", "Spam")
    assert not submission.jobs.filter(state="queued").exists()


def test_hidden_routes_and_pages_stay_hidden_in_a_ceiling_and_in_a_models_messages(start, cast, endpoint, traps):
    endpoint.otherwise = call("finished", answer="", success=True)
    ceiling, tools = (
        finish(run).attempts.first() for run in (start("reference-route", get_maintainers()), start("tools"))
    )
    urls = [reverse(name, args=[ceiling.pk]) for name in ("attempt", "api:attempt")]
    urls.append(reverse("api:messages", args=[tools.pk, 1]))
    assert all("Lamps" in cast.visitor.get(url).text for url in urls)
    Suite.objects.update(references_audience="staff", screenshots_audience="staff", network_audience="staff")
    assert [url for url in urls if "Lamps" in cast.visitor.get(url).text] == []
    for attempt in (ceiling, tools):
        exported = zipfile.ZipFile(io.BytesIO(cast.visitor.get(reverse("export", args=[attempt.pk])).content))
        assert {b"Lamps" in exported.read(name) for name in exported.namelist()} == {False}
