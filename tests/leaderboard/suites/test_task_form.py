"""The task form, imports that update, and what the admin says of a draft."""

import pytest
from django import forms
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from evaluation.curation.exports import export_tasks
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_tasks
from leaderboard.models import Job, Judge, Notification, Task
from leaderboard.scoring.selectors.rescoring import find_rescoring
from leaderboard.submissions.services import lifecycle
from leaderboard.suites.admin.rule_rows import CHOICES, RulesField, read_row, write_row
from leaderboard.suites.selectors.versions import read_all_tasks
from leaderboard.suites.services import drafts, versions
from tests.support import journeys
from tests.support.cast import work
from tests.support.forms import read_fields, send_form, soup, text_of

RULES = [
    {"kind": "url", "url": "/a", "params": {"c": ["1", "2"], "q": {"contains": "red lamp"}, "x": "a = b"}},
    {"kind": "request", "type": "regex", "url": "^/b$", "method": ["POST", "PUT"], "ignore": ["/c"], "forbid": True},
    {"kind": "page_text", "text": "Two\nlines"},
    {"kind": "answer", "type": "set", "value": ["one"]},
    {"kind": "answer", "type": "number", "value": "12"},
    {"kind": "script", "script": "cart.length", "at_least": 1, "at_most": 2.5},
    {"kind": "script", "script": "cart", "equals": {"a": [1, None]}},
]


@pytest.fixture
def draft(cast):
    family, tasks = detect_tasks(journeys.task_file(journeys.rows(2, level="hard")))
    first = versions.fill_draft(versions.create_suite("shop", family), tasks, drafts.Cause("Made"))
    return drafts.open_draft(versions.publish_version(first).suite)


def open_task(cast, draft):
    return cast.staff.get(reverse("admin:leaderboard_task_change", args=[draft.tasks.first().pk]))


def save(cast, draft, **typed):
    return send_form(cast.staff, open_task(cast, draft), follow=True, **typed)


def step_url(draft, name):
    return reverse(f"admin:suite-{name}", args=[draft.suite_id])


def import_file(cast, draft, content, mode):
    page = cast.staff.post(step_url(draft, "import"), {"file": SimpleUploadedFile("t.csv", content), "mode": mode})
    if soup(page).select("[name=ticket]"):
        send_form(cast.staff, page)
    return text_of(page)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("start_url", "", "is missing"),
        ("start_url", "htp:/shop example", "whole address"),
        ("start_url", "htp:/shop", "whole address"),
        ("start_url", "ftp://shop.example/", "whole address"),
        ("facet_protocol", "IV", "'I', 'II' or 'III'"),
        ("extra_manual", "Click Lamps.", "only under Protocol II"),
        ("reference_route", '[{"do": "fly"}]', "Item 1, “do” should be"),
        ("extra_max_steps", "0", "greater than or equal to 1"),
    ],
)
def test_a_bad_value_is_refused_at_its_field(cast, draft, field, value, cause):
    before = read_all_tasks(draft)
    assert cause in soup(save(cast, draft, **{field: value})).select_one(f".field-{field} .errorlist").text
    assert read_all_tasks(draft) == before


def test_a_typed_task_is_stored_as_its_own_export_would_be(cast, draft):
    save(cast, draft, start_url="shop.example/lamps", facet_protocol="", extra_manual="Click.", facet_level="HARD")
    first, _ = tasks = read_all_tasks(draft)
    assert (first.start_url, first.facets) == ("https://shop.example/lamps", {"level": "hard", "protocol": "II"})
    assert first.without_reference().manual == "Click."
    assert detect_tasks(TextFile("t.csv", export_tasks(draft.suite.family, tasks, "csv")))[1] == tasks


def test_the_bulk_action_checks_a_facet_too(cast, draft):
    def set_facet(facet, value):
        form = {"action": "set_facet", "_selected_action": [draft.tasks.first().pk], "answered": "1"}
        return text_of_all(
            cast.staff.post("/admin/leaderboard/task/", form | {"facet": facet, "value": value}, follow=True)
        )

    assert "Nothing was changed" in set_facet("protocol", "IV")
    assert "have no track" in set_facet("track", "web")
    set_facet("protocol", "2")
    set_facet("level", "Hard")
    assert draft.tasks.first().facets == {"level": "hard", "protocol": "II"}


def text_of_all(response):
    return " ".join(soup(response).get_text(" ").split())


def test_a_reference_answer_that_no_rule_checks_is_warned_of(cast, draft):
    assert "no rule checks its reference answer" in text_of_all(save(cast, draft, reference_answer="Twelve"))
    assert "reference answer is not checked" in text_of(cast.staff.get(step_url(draft, "publish")))


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_is_read_back_from_its_fields(rule):
    assert read_row(write_row(rule)) == rule


@given(st.sampled_from([*CHOICES, "", "x y"]), st.lists(st.text("a1 =/\n[{,*", max_size=8), min_size=8, max_size=8))
def test_whatever_is_typed_into_a_rule_is_checked_and_shown_again(choice, cells):
    names = ("main", "forbid", "method", "params", "ignore", "equals", "at_least", "at_most")
    sent = {f"r-0-{name}": cell for name, cell in zip(names, cells, strict=True)} | {"r-0-choice": choice}
    form = type("Form", (forms.Form,), {"r": RulesField(required=False)})(sent)
    assert all(error.startswith("Rule 1 ") for error in form.errors.get("r", ()))
    assert "r-0-choice" in str(form["r"])


def test_rules_that_were_not_edited_stay_exactly_as_they_were(cast, draft):
    awkward = [*RULES, {"kind": "answer", "value": [" one "]}, {"kind": "url", "url": "/", "params": {"a": ["1"]}}]
    draft.tasks.update(reference={"rules": awkward})
    typed = {"reference_rules-0-choice": "", "reference_rules-9-choice": "page_text", "reference_rules-9-main": "Done"}
    save(cast, draft, **typed)
    assert draft.tasks.first().reference["rules"] == [*awkward[1:], {"kind": "page_text", "text": "Done"}]


def test_a_bad_rule_is_named_by_its_number_and_stays_in_the_form(cast, draft):
    typed = {"reference_rules-0-main": "lamps", "reference_rules-1-params": "no sign"}
    page = save(cast, draft, **typed, **{"reference_rules-2-choice": "answer number", "reference_rules-2-main": "many"})
    assert [each.text[:40] for each in soup(page).select(".field-reference_rules .errorlist li")] == [
        "Rule 1 is not valid: its URL should be a",
        "Rule 2 needs one parameter a line, as “s",
        "Rule 3 needs one number as its value.",
    ]
    assert {name: read_fields(page)[name][0] for name in typed} == typed


def test_rules_are_tried_on_typed_text_and_on_a_stored_attempt_and_nothing_is_saved(cast, draft, submit):
    attempt = submit("Finder", files=journeys.files_of("/lamps")).attempts.get()
    form = open_task(cast, draft)

    def try_rules(**typed):
        page = cast.staff.post(soup(form).select_one("[data-try]")["formaction"], read_fields(form, **typed))
        return [each.text for each in soup(page).select("[data-checks] th")]

    assert try_rules(tried_url=f"{journeys.SITE}/lamps") == ["Holds", "Cannot tell"]
    assert try_rules(tried_attempt=attempt.pk, **{"reference_rules-0-main": "/desks"}) == ["Fails", "Holds"]
    assert draft.tasks.first().reference["rules"][0]["url"] == "/lamps"


def test_the_forms_labels_are_headings_and_an_unknown_one_is_named(cast, draft):
    content = b"Id,Instruction,Start URL,Reference answer,Steps needed,Level,Difficulty\n"
    content += b"a,Count,shop.example,12,3,hard,x\nb,Add,shop.example,13,4,Hard ,y\n"
    assert '"difficulty" is not a field' in import_file(cast, draft, content, "replace")
    found = [(task.reference.answer, task.reference_length, task.facets["level"]) for task in read_all_tasks(draft)]
    assert found == [("12", 3, "hard"), ("13", 4, "hard")]


def test_an_update_needs_only_ids_and_what_changes(cast, draft):
    before = read_all_tasks(draft)
    assert "4 id names t9, which is not among" in import_file(cast, draft, b"id,level\nt0,easy\n\nt9,easy\n", "merge")
    assert "3 protocol should be" in import_file(cast, draft, b"Our edits\nid;protocol\nt0;IV\n", "merge")
    import_file(cast, draft, b"id,level\nT1,easy\n", "merge")
    easy = before[1].model_copy(update={"facets": before[1].facets | {"level": "easy"}})
    assert read_all_tasks(draft) == [before[0], easy]


def test_an_update_may_note_a_reason_and_is_warned_of_a_manual_that_no_agent_gets(cast, draft):
    assert "only under Protocol II" in import_file(cast, draft, b"id,manual,reason\nt0,Click it,Asked for\n", "merge")
    assert draft.tasks.first().to_library().manual == "Click it"


def test_ids_with_reasons_are_an_exclusion_list_and_a_task_file_is_not(cast, draft):
    assert "(task). Remove them" in import_file(cast, draft, b"id,task,reason\nt0,Go,Why\n", "exclusions")
    assert "is a list of exclusions" in import_file(cast, draft, b"id,reason\nt1,Gone\n", "replace")
    import_file(cast, draft, b"id,reason,\nt1,Gone,\n", "exclusions")
    assert list(draft.tasks.values_list("retired_reason", flat=True)) == ["", "Gone"]


@pytest.fixture
def judge(db):
    return Judge.objects.create(
        name="Main", api_base="http://127.0.0.1:9/v1", model="m", input_price_usd=1, output_price_usd=1
    )


def test_a_judge_that_the_scorer_would_drop_is_refused_and_no_change_is_called_that(cast, draft, judge):
    form = cast.staff.get(step_url(draft, "scoring"))
    assert "calls no model" in text_of(send_form(cast.staff, form, judge=judge.pk))
    assert "Nothing in the draft has changed" in text_of_all(send_form(cast.staff, form, follow=True))


def test_a_draft_that_waits_for_its_judge_claims_nothing_and_is_on_the_front_page(cast, draft, judge, submit):
    submit("Finder", files=journeys.files_of("/lamps", "/lamps"), publish=True)
    drafts.configure_draft(draft, scorer_name="naveval")
    send_form(cast.staff, cast.staff.get(step_url(draft, "publish")), note="A new judge", preview="1")
    work()
    page = cast.staff.get(step_url(draft, "publish"))
    assert read_fields(page)["note"] == ["A new judge"]
    assert ("Not judged yet" in text_of(page), "0.0% ≥" in text_of(page), "would change" in text_of(page)) == (
        True,
        False,
        False,
    )
    send_form(cast.staff, page)
    front = text_of_all(cast.staff.get("/admin/"))
    assert ("1 draft to be judged: shop" in front, Notification.objects.filter(text__contains="go-ahead").count()) == (
        True,
        1,
    )
    assert "Asked to publish version 2" in text_of(
        cast.staff.get(reverse("admin:leaderboard_suite_history", args=[draft.suite_id]))
    )
    send_form(cast.staff, page, resume="1")
    Job.objects.filter(pk=Job.objects.filter(kind="judge").first().pk).update(state="done")
    assert (find_rescoring(draft).judged, find_rescoring(draft).to_judge) == (1, 2)


def test_a_judge_is_free_again_once_its_draft_is_discarded(cast, draft, judge):
    url = reverse("admin:leaderboard_judge_change", args=[judge.pk])
    delete = reverse("admin:leaderboard_judge_delete", args=[judge.pk])
    drafts.configure_draft(draft, scorer_name="naveval")
    assert ("model" in read_fields(cast.staff.get(url)), cast.staff.post(delete, {"post": "yes"}).status_code) == (
        False,
        200,
    )
    drafts.discard_draft(draft)
    assert "greater than or equal to 0" in text_of(send_form(cast.staff, cast.staff.get(url), cap_usd=-5))
    send_form(cast.staff, cast.staff.get(url), model="other")
    assert Judge.objects.get().model == "other"
    cast.staff.post(delete, {"post": "yes"})
    assert not Judge.objects.exists()


def test_operations_counts_every_job_that_it_queues_and_none_of_a_removed_entry(cast, draft, submit):
    entry = submit("Finder", files=journeys.files_of("/lamps", "/lamps"), publish=True)
    failed = {"kind": "judge", "trial": 0, "state": "failed", "error": "The judge's endpoint answered HTTP 500"}
    jobs = [entry.jobs.create(task=task, **failed) for task in Task.objects.filter(version=entry.version)]
    operations = reverse("admin:leaderboard_job_changelist")
    assert "2 failed" in text_of(cast.staff.get(operations))
    lifecycle.remove_submission(entry, "In doubt.")
    assert "0 failed" in text_of(cast.staff.get(operations))
    page = cast.staff.post(operations, {"action": "retry", "_selected_action": [jobs[0].pk]}, follow=True)
    assert "Queued again: 2 jobs" in text_of_all(page)
