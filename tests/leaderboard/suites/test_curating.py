import json

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile

from leaderboard.models import Suite, SuiteVersion, Task
from leaderboard.suites.services import drafts
from tests.support.cast import work
from tests.support.forms import send_form, text_of
from tests.support.results import task_row

TASKS = "/admin/leaderboard/task/"


@pytest.fixture
def admin(cast):
    return cast.staff


@pytest.fixture
def draft(make_suite):
    return drafts.open_draft(make_suite(tasks=3).suite)


def step_url(name):
    return f"/admin/leaderboard/suite/{Suite.objects.get().pk}/{name}"


def field_of(response, name):
    return BeautifulSoup(response.content, "html.parser").select_one(f"[name={name}]")["value"]


def preview(admin, content, mode="replace", name="tasks.txt"):
    return admin.post(step_url("import/"), {"file": SimpleUploadedFile(name, content), "mode": mode})


def import_file(admin, *arguments, **options):
    return admin.post(step_url("import/"), {"ticket": field_of(preview(admin, *arguments, **options), "ticket")})


def publish(admin, note=""):
    reviewed = field_of(admin.get(step_url("publish/")), "reviewed")
    return admin.post(step_url("publish/"), {"reviewed": reviewed, "note": note}, follow=True)


def act(admin, action, tasks, **answer):
    form = {"action": action, "_selected_action": [task.pk for task in tasks], "answered": "1", **answer}
    return admin.post(TASKS, form, follow=True)


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_new_suite_goes_from_form_to_board(admin, client):
    form = {"name": "Shop", "slug": "shop", "family_name": "operator"}
    form |= {f"{part}_audience": "everyone" for part in ("references", "verdicts", "screenshots", "network")}
    assert admin.post("/admin/leaderboard/suite/add/", form).url == step_url("import/")
    content = "Our tasks\r\n\r\nID;Question\r\na;Find it.\r\n".encode("utf-16")
    assert "Preview: 1 added" in preview(admin, content).text
    assert not Task.objects.exists()
    import_file(admin, content)
    admin.post(step_url("scoring/"), {"trials": 3, "scorer_name": "reported"})
    assert client.get("/suites/shop/").status_code == 404
    publish(admin)
    assert "1 task × 3 trials" in client.get("/suites/shop/").text


def test_bad_file_lists_its_errors_by_line_and_changes_nothing(admin, draft):
    page = BeautifulSoup(preview(admin, lines(task_row(0), {"id": "x"}, task_row(0))).content, "html.parser")
    assert [[cell.text for cell in row.select("td")[1:3]] for row in page.select(".panel tbody tr")] == [
        ["2", "question"],
        ["3", "id"],
    ]
    assert draft.tasks.count() == 3


@pytest.mark.parametrize(("mode", "keys"), [("replace", [5, 0]), ("merge", [0, 1, 2, 5])])
def test_import_replaces_or_merges(admin, draft, mode, keys):
    import_file(admin, lines(task_row(5), task_row(0) | {"question": "Changed."}), mode)
    assert [task.key for task in draft.tasks.all()] == [task_row(key)["id"] for key in keys]
    assert draft.tasks.get(key=task_row(0)["id"]).instruction == "Changed."


def test_task_is_edited_in_proper_fields_with_a_history_across_versions(admin, draft):
    task = draft.tasks.first()
    form = {"key": task.key, "instruction": "Find it.", "reference_answer": "42", "facet_level": "hard", "tags": "b, a"}
    assert admin.post(f"{TASKS}{task.pk}/change/", form).status_code == 302
    task.refresh_from_db()
    assert (task.reference, task.facets, task.tags) == ({"answer": "42"}, {"level": "hard"}, ["a", "b"])
    history = admin.get(f"{TASKS}{task.pk}/history/").text
    for text in ("<del>Find item 0.</del> <ins>Find it.</ins>", "<td>staff</td>", "Copied from version 1", "Made"):
        assert text in history


def test_the_editor_keeps_every_key_of_a_rule(admin, draft):
    rules = [
        {"kind": "request", "url": "/**", "method": ["POST", "PUT"], "ignore": ["/login"], "forbid": True},
        {"kind": "url", "type": "regex", "url": r"^/a/\d+$", "params": {"q": {"contains": "lamp"}}},
        {"kind": "script", "script": "a\n.b", "equals": 1},
        {"kind": "script", "script": "c", "equals": None},
    ]
    task = draft.tasks.first()
    url = f"{TASKS}{task.pk}/change/"
    assert send_form(admin, admin.get(url), reference_rules=json.dumps(rules)).status_code == 302
    assert send_form(admin, admin.get(url), instruction="Find another.").status_code == 302
    task.refresh_from_db()
    assert json.dumps(task.reference["rules"], sort_keys=True) == json.dumps(rules, sort_keys=True)


def test_previewing_and_publishing_warn_of_rules_that_cannot_all_hold(admin, draft):
    content = lines(task_row(0) | {"rules": [{"kind": "url", "url": path} for path in ("/east", "/west")]})
    warning = "no attempt can meet both of these rules: Ends at /east; Ends at /west"
    assert warning in text_of(preview(admin, content))
    import_file(admin, content)
    assert warning in text_of(admin.get(step_url("publish/")))


def test_task_can_be_added_but_not_twice_or_with_a_bad_id(admin, draft):
    url = f"{TASKS}add/?_changelist_filters=version__id__exact%3D{draft.pk}"
    statuses = [admin.post(url, {"key": key, "instruction": "?"}).status_code for key in ("new", "Shop--0", "..")]
    assert statuses == [302, 200, 200]
    assert draft.tasks.last().key == "new"


def test_published_tasks_cannot_be_edited_or_deleted(admin, make_suite):
    task = make_suite().tasks.first()
    for action in ("change", "delete"):
        assert admin.post(f"{TASKS}{task.pk}/{action}/", {"post": "yes"}).status_code == 403
    assert "cannot change" in act(admin, "retire", [task], reason="No.").text
    twin = admin.post(step_url("edit/"), {"task": task.key}).url
    assert twin == f"{TASKS}{Task.objects.get(key=task.key, version__number=2).pk}/change/"


def test_bulk_actions_search_and_filters(admin, draft):
    first, second, third = draft.tasks.all()
    act(admin, "tag", [first, second], add="slow, flaky")
    act(admin, "tag", [second], remove="flaky")
    act(admin, "set_facet", [third], facet="level", value="3")
    act(admin, "retire", [first, second], reason="Site is gone.")
    act(admin, "restore", [first])
    for query, expected in {
        "tag=flaky": first,
        "level=3": third,
        "status=retired": second,
        "site=Town+News": second,
        'q="item 2"': third,
    }.items():
        assert list(admin.get(f"{TASKS}?version__id__exact={draft.pk}&{query}").context["cl"].result_list) == [expected]
    assert [record.history_change_reason for record in first.history.all()][:3] == ["Restored", "Retired", "Tagged"]


def test_publishing_starts_a_new_board_and_keeps_the_old(admin, add, client):
    old = add("A", "P", "F").version
    import_file(admin, lines({"id": "Town News--1", "reason": "Site is gone.", "excluded": True}), "exclusions")
    assert "Since version 1: 1 retired" in admin.get(step_url("publish/")).text
    publish(admin, "One site closed.")
    work()
    new = SuiteVersion.objects.get(number=2)
    assert (new.task_count, len(new.content_hash)) == (1, 64)
    assert new.content_hash != old.content_hash
    assert add("B", "P", "F").standing.score == 1
    for query, agents in (("", "AB"), ("?version=1", "A")):
        rows = client.get(f"/api/v1/suites/shop/leaderboard/{query}").json()["results"]
        assert [row["agent"] for row in rows] == list(agents)
    changes = client.get("/suites/shop/changes/").text
    assert "One site closed." in changes
    assert "Site is gone." in changes


def test_publishing_refuses_what_was_not_reviewed(admin, draft):
    assert "There is nothing to publish" in admin.get(step_url("publish/")).text
    draft.tasks.update(instruction="Book it for 1 May 2020.")
    page = admin.get(step_url("publish/"))
    assert "Warning: duplicates (2)" in page.text
    assert "Warning: dates now past (3)" in page.text
    draft.tasks.update(instruction="Changed again.")
    refused = admin.post(step_url("publish/"), {"reviewed": field_of(page, "reviewed")}, follow=True)
    assert "has changed since" in refused.text
    admin.post(step_url("discard/"))
    assert SuiteVersion.objects.get().number == 1


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_export_imports_again_with_no_change(admin, draft, file_format):
    act(admin, "retire", [draft.tasks.first()], reason="=Gone; -really")
    act(admin, "tag", draft.tasks.all(), add="a, b")
    assert "no change to the tasks" in preview(admin, admin.get(step_url(f"export/2.{file_format}")).content).text


def test_suite_can_be_deleted_only_without_submissions(admin, add):
    entry = add("A", "P")
    admin.post(step_url("delete/"), {"post": "yes"})
    entry.delete()
    assert admin.post(step_url("delete/"), {"post": "yes"}).status_code == 302
    assert not Suite.objects.exists()
