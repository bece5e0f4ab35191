"""Setups, saved logins and proxies in runs that the site's workers make."""

import io
import json
import zipfile

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.urls import reverse

import webbench
from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ScriptValue
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.files.tables import TextFile
from evaluation.pipeline.bundle_check import check_bundle
from evaluation.pipeline.detection import detect_tasks, list_sources
from evaluation.running.batch import PlannedAttempt
from evaluation.running.output_folder import Author, OutputFolder
from evaluation.running.runner import RunResult
from leaderboard.accounts.services import get_maintainers
from leaderboard.jobs.services import dispatch
from leaderboard.jobs.services.leases import Lease
from leaderboard.models import Job, Run, Submission, Suite
from leaderboard.runs.services import execute
from leaderboard.runs.services.start import start_run
from leaderboard.scoring.services.copying import TaskMapping
from leaderboard.submissions.services import imports
from leaderboard.submissions.services.details import Details
from leaderboard.submissions.services.uploads import Sender
from leaderboard.suites.services import drafts, previews, versions
from leaderboard.visibility import Access
from tests.support import proxies
from tests.support.cast import dump_rows, work
from tests.support.help_desk import LOGIN, SESSION, serve_help_desk
from tests.support.results import files_of, write_folder

RESET = {"method": "POST", "url": "/reset"}


@pytest.fixture
def desk(cast, settings):
    with serve_help_desk() as desk:
        settings.ALLOWED_ADDRESSES = frozenset({("127.0.0.1", desk.port)})
        yield desk


def write(*rows):
    return TextFile("tasks.json", json.dumps(rows).encode())


def publish(*rows, trials=1, **terms):
    family, tasks = detect_tasks(write(*rows))
    suite = Suite.objects.first() or versions.create_suite("desk", family, **terms)
    return versions.publish_version(versions.fill_draft(suite, tasks, drafts.Cause("Made"), trials))


def start(version, team=None, harness="keywords", **options):
    details = Details(agent="Mine", publish=True)
    return start_run(Sender(team or get_maintainers(), version), details, {"harness": harness, **options})


def finish(submission):
    while submission.jobs.filter(state="queued").update(run_after=submission.created_at):
        work()
    return Submission.objects.get(pk=submission.pk)


@pytest.mark.slow
def test_a_login_and_a_proxy_sent_to_the_api_are_used_and_kept_nowhere(cast, desk, settings, caplog):
    publish(desk.task(setup=RESET, storage_state="admin.json"), trials=2)
    with proxies.serve_proxy() as proxy:
        settings.ALLOWED_ADDRESSES |= {("127.0.0.1", proxy.port)}
        sent = {"suite": "desk", "agent": "Mine", "harness": "keywords", "storage_state": LOGIN, "proxy": proxy.url()}
        reply = cast.with_token().post("/api/v1/runs/", sent, content_type="application/json")
        stored = str(dump_rows())
        submission = finish(Submission.objects.get())
    assert (submission.standing.score, submission.standing.provenance) == (1, "scored_here")
    assert (desk.log, set(proxy.asked)) == (["reset", "close"] * 2, {("127.0.0.1", desk.port)})
    assert Run.objects.get().sealed == ""
    bundle = zipfile.ZipFile(io.BytesIO(cast.staff.get(reverse("bundle", args=[submission.pk])).getvalue()))
    kept = " ".join([reply.text, stored, caplog.text, *(str(bundle.read(name)) for name in bundle.namelist())])
    assert "Signed in as [redacted]" in kept
    assert not any(secret in kept for secret in (SESSION, "phrase-31"))


@pytest.mark.slow
def test_a_failed_setup_leaves_the_attempt_unscored_and_is_quoted_only_in_the_log(cast, desk, caplog):
    submission = finish(start(publish(desk.task(setup={"url": "/hidden-reset"})), cast.team))
    assert (submission.standing.summary["unscored"], submission.standing.summary["crashed"]) == (1, 0)
    assert "hidden-reset" not in str(list(Job.objects.values()))
    assert "GET /hidden-reset was answered with HTTP 404" in caplog.text


def test_a_trial_waits_while_another_holds_its_lock(desk):
    version = publish(desk.task(setup=RESET), trials=2)
    first, second = start(version).jobs.all()
    execute._take_slot(Lease.claim(first.pk), version.tasks.get().to_library().lock_name, 1)
    dispatch.run_job(second.pk)
    assert (Job.objects.get(pk=second.pk).state, desk.log) == ("queued", [])


@pytest.mark.slow
def test_the_workers_run_miniwob_with_no_address_allowed(cast):
    draft = versions.download_suite(*list_sources()["miniwob"], "miniwob")
    assert (draft.tasks.count(), draft.trials, draft.scorer.name) == (130, 5, "rules")
    kept = [draft.tasks.get(key="click-button").to_library()]
    submission = finish(start(versions.publish_version(versions.fill_draft(draft.suite, kept, drafts.Cause("One"), 2))))
    assert submission.standing.score == 1
    pages = [cast.visitor.get(each.get_absolute_url()).text for each in submission.attempts.order_by("trial")]
    assert "Click on the &quot;okay&quot; button." in pages[0]
    assert "Click on the &quot;Ok&quot; button." in pages[1]
    rows = cast.visitor.get(f"{submission.get_absolute_url()}attempts.jsonl").getvalue().splitlines()
    assert [json.loads(row)["instruction"] for row in rows] == [
        f'Click on the "{name}" button.' for name in ("okay", "Ok")
    ]


def test_the_site_reads_no_path_and_needs_each_login_by_name(desk, tmp_path):
    (path := tmp_path / "admin.json").write_text(json.dumps(LOGIN))
    version = publish(desk.task(storage_state=str(path)), desk.task(task_id="other", storage_state="guest.json"))
    for given in ({}, {"storage_state": LOGIN}, {"storage_state": {str(path): LOGIN}}):
        with pytest.raises(InputError, match=r"is needed, since tasks start signed in as .*guest\.json"):
            start(version, **given)
    assert start(version, storage_state={str(path): LOGIN, "guest.json": LOGIN}).state == "running"


def test_a_login_in_an_uploaded_task_file_is_refused_before_the_file_is_held(desk):
    with pytest.raises(InputError, match="a site stores no secret with its tasks"):
        previews.preview_file(publish(desk.task()).suite, write(desk.task(storage_state=LOGIN)), "replace")


def test_the_form_refuses_a_private_proxy_and_sends_no_secret_back(cast, desk):
    publish(desk.task())
    form = {"agent": "A", "team": "blue", "harness": "keywords", "coordinates": "resized"}
    with proxies.serve_proxy() as proxy:
        form |= {"proxy": proxy.url(), "storage_state": json.dumps(LOGIN)}
        page = cast.teammate.post(reverse("run", args=["desk"]), form).text
    assert ("not a public address" in page, SESSION in page, "phrase-31" in page) == (True, False, False)


@pytest.mark.parametrize("field", ["proxy", "cdp_url"])
def test_a_hidden_setup_is_not_shown_and_never_passes_through_a_teams_proxy_or_browser(cast, desk, field):
    version = publish(desk.task(setup=RESET), references_audience="staff")
    url = version.tasks.get().get_absolute_url()
    assert ("/reset" in cast.staff.get(url).text, "/reset" in cast.teammate.get(url).text) == (True, False)
    with pytest.raises(InputError, match="its hidden setup would pass through it"):
        start(version, cast.team, **{field: desk.address})


@pytest.mark.parametrize("hidden", [("references",), ("verdicts",), ("screenshots", "network")])
def test_script_values_are_hidden_with_what_they_tell(hidden):
    access = Access(**{part: part not in hidden for part in ("references", "verdicts", "screenshots", "network")})
    shown = access.hide_evidence(Evidence(script_values={"key": ScriptValue(value="4217")}))
    assert (shown.lacks_script_values, "4217" in shown.model_dump_json()) == (True, False)


def test_an_attempt_is_not_carried_to_a_task_with_a_script_that_it_never_ran(desk):
    rule = {"kind": "script", "script": "reward", "at_least": 1}
    changes = (rule, rule | {"at_least": 0.5}, rule | {"script": "score"})
    first, looser, other = (publish(desk.task(rules=[each])) for each in changes)
    assert (TaskMapping.build(first, looser).keys, TaskMapping.build(first, other).keys) == ({"close": "close"}, {})


def test_evidence_rewords_only_a_task_that_takes_its_instruction_from_the_page(desk):
    giving = desk.task(task_id="gives", setup={"script": "document.title", "gives_instruction": True})
    replay = {"evidence": Evidence(instruction="Do nothing")}
    tasks = publish(desk.task(), giving).tasks.all()
    headings = [render_to_string("attempts/_instruction.html", {"task": task, "replay": replay}) for task in tasks]
    assert ["Do nothing" in heading for heading in headings] == [False, True]


def test_the_editor_saves_the_new_fields_and_refuses_a_logins_content(cast, desk):
    task = drafts.open_draft(publish(desk.task()).suite).tasks.get()
    url = reverse("admin:leaderboard_task_change", args=[task.pk])
    form = {"key": "close", "instruction": "Close it", "reference_setup": json.dumps([RESET]), "extra_max_steps": 4}
    form |= {"extra_files": '{"a.txt": "Text"}'}
    assert "and not its content" in cast.staff.post(url, form | {"extra_storage_state": json.dumps(LOGIN)}).text
    assert cast.staff.post(url, form).status_code == 302
    task.refresh_from_db()
    saved = task.to_library()
    assert (str(saved.reference.setup[0]), saved.max_steps) == ("Sends POST to /reset", 4)
    assert saved.files["a.txt"].decode() == b"Text"
    assert "/reset" in cast.staff.get(url).text


def test_an_import_refuses_a_task_file_that_holds_a_login(desk, tmp_path):
    row = {"id": "t", "question": "Close it", "url": desk.address, "storage_state": LOGIN}
    (tmp_path / "tasks.json").write_text(json.dumps([row]))
    target = imports.Target("own", tmp_path / "tasks.json")
    with pytest.raises(InputError, match="holds a login in t"):
        imports.import_results(write_folder(tmp_path / "r", files_of("P")), target, Details(agent="A"))


@pytest.mark.parametrize(("port_at_end", "score"), [(1, 1), (2, 0)])
def test_results_from_another_local_port_score_alike_on_a_site_and_in_its_bundle(
    cast, desk, tmp_path, port_at_end, score
):
    rules = [{"kind": "url", "url": "/done"}]
    publish(desk.task(rules=rules))
    (task,) = detect_tasks(write(desk.task(rules=rules, website=f"http://127.0.0.1:{desk.port + 1}/")))[1]
    ended = RunResult(Evidence(final_url=f"http://127.0.0.1:{desk.port + port_at_end}/done"))
    OutputFolder(tmp_path / "r", 1, Author("navigation", "A", "")).save(PlannedAttempt(task), ended)
    entry = imports.import_results(tmp_path / "r", imports.Target("desk"), Details(agent="A")).submission
    work()
    (bundle := tmp_path / "bundle.zip").write_bytes(cast.visitor.get(reverse("bundle", args=[entry.pk])).getvalue())
    assert (entry.standings.get().score, webbench.load(bundle).metrics["score"]) == (score, score)
    assert check_bundle(bundle, DEFAULT_LIMITS).problems == []


def test_a_run_with_an_expired_login_is_refused(desk):
    with pytest.raises(InputError, match="have expired: desk"):
        start(publish(desk.task()), storage_state={"cookies": [LOGIN["cookies"][0] | {"expires": 1}]})


@pytest.mark.django_db(transaction=True)
def test_tasks_are_set_in_one_transaction(desk, monkeypatch):
    draft = drafts.open_draft(publish(desk.task()).suite, None)
    seen = []
    monkeypatch.setattr(drafts, "lock_draft", lambda _draft: seen.append(connection.in_atomic_block))
    drafts.set_tasks(draft, [], drafts.Cause("Emptied"))
    assert seen == [True]
