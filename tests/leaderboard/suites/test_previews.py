"""What is published is what was previewed, and no override or label is lost between versions."""

import json

import pytest
from django.contrib.messages import get_messages
from django.urls import reverse

from evaluation.core.errors import InputError
from evaluation.files.tables import TextFile
from leaderboard.errors import ConflictError
from leaderboard.models import Contest, Label, Verdict
from leaderboard.reviews import services as review_services
from leaderboard.reviews.selectors import list_queue, read_scorecard
from leaderboard.reviews.services import import_labels
from leaderboard.scoring.services import rescoring
from leaderboard.submissions.services import lifecycle
from leaderboard.suites.selectors.versions import find_version, read_all_tasks
from leaderboard.suites.services import drafts
from tests.support.cast import work
from tests.support.forms import text_of


@pytest.fixture
def entry(add):
    add("B", "P", "P", "F", "F")
    return add("A", "P", "L", "U", "F")


@pytest.fixture
def draft(entry):
    draft = drafts.open_draft(entry.version.suite)
    tasks = [task.model_copy(update={"tags": ["new"]}) for task in read_all_tasks(draft)]
    drafts.set_tasks(draft, tasks, drafts.Cause("Edited"))
    return draft


class PublishPage:
    def __init__(self, client, draft):
        self.client, self.url = client, reverse("admin:suite-publish", args=[draft.suite_id])
        self.load()

    def load(self):
        self.shown = self.client.get(self.url)
        return self.shown.text

    def press(self, **button):
        """Gives the warnings."""
        context = self.shown.context
        sent = {"reviewed": context["difference"].stamp, "previewed": context.get("previewed", "")} | button
        response = self.client.post(self.url, sent)
        work()
        return [str(message) for message in get_messages(response.wsgi_request) if message.level_tag == "warning"]


@pytest.fixture
def page(cast, draft):
    page = PublishPage(cast.staff, draft)
    page.press(preview="1")
    page.load()
    return page


def read_scores():
    return {each.agent: each.standing.score for each in find_version("shop").submissions.all()}


def test_a_preview_takes_no_override_label_or_contest(page, draft, cast):
    attempt = draft.submissions.get(agent="A").attempts.get(task__position=1)
    before = list(Verdict.objects.values())
    cast.staff.post(reverse("override", args=[attempt.pk]), {"answer": "passed", "reason": "It is there."})
    for act in (
        lambda: review_services.override_verdict(attempt, True, "It is there.", cast.staff.user),
        lambda: review_services.label_attempt(attempt, "disputed", True, cast.staff.user),
        lambda: review_services.contest_verdict(attempt, "It is there."),
    ):
        with pytest.raises(ConflictError, match="This is a preview"):
            act()
    assert (list(Verdict.objects.values()), Label.objects.count(), Contest.objects.count()) == (before, 0, 0)
    assert 'name="reason"' not in cast.staff.get(attempt.get_absolute_url()).text


def test_an_unchanged_preview_is_published_with_no_warning(page):
    assert ("out of date" in page.shown.text, page.press()) == (False, [])
    assert (find_version("shop").number, read_scores()) == (2, {"A": 0.25, "B": 0.5})


def test_an_override_on_the_board_since_the_preview_is_kept_and_named(page, entry, cast):
    review_services.override_verdict(entry.attempts.get(task__position=1), True, "It is there.", cast.staff.user)
    assert "This preview is out of date for A." in cast.staff.get(page.url).text
    (warning,) = page.press()
    assert (warning.startswith("Since the preview, A changed"), read_scores()) == (True, {"A": 0.5, "B": 0.5})


def test_an_entry_that_arrived_since_the_preview_is_named(page, add):
    add("C", "P", "P", "P", "P")
    (warning,) = page.press()
    assert ("C changed" in warning, read_scores()["C"]) == (True, 1)


def test_an_entry_that_left_since_the_preview_is_mentioned(page, entry):
    lifecycle.withdraw_submission(entry)
    (warning,) = page.press()
    assert "Since the preview" in warning


def test_a_preview_that_is_brought_up_to_date_needs_no_warning(page, entry, cast):
    review_services.override_verdict(entry.attempts.get(task__position=1), True, "It is there.", cast.staff.user)
    page.press(preview="1")
    assert ("out of date" in page.load(), page.press()) == (False, [])


def test_an_earlier_version_takes_no_label_that_would_not_count(entry, draft, cast):
    waiting = list_queue(entry.version, "sample").first()
    rescoring.request_publication(draft)
    work()
    shown = cast.staff.get("/suites/shop/review/?version=1")
    assert ("This is an earlier version" in shown.text, "verdict-bar" in shown.text) == (True, False)
    with pytest.raises(ConflictError, match="has moved on"):
        review_services.label_attempt(waiting, "sample", True, cast.staff.user)
    row = {"agent": "A", "task_id": waiting.task.key, "trial": 0, "label": "passed"}
    with pytest.raises(InputError, match="moved on to a later version"):
        import_labels(entry.version, TextFile("labels.jsonl", json.dumps(row).encode()), "Someone", sampled=True)

    latest = find_version("shop")
    review_services.label_attempt(list_queue(latest, "sample").first(), "sample", True, cast.staff.user)
    assert (Label.objects.count(), read_scorecard(latest.scorer).overall.labels) == (1, 1)


def test_a_label_an_override_or_a_contest_sent_twice_is_stored_once(entry, cast):
    first, second = list_queue(entry.version, "sample").first(), entry.attempts.get(task__position=3)
    for _ in range(2):
        review_services.label_attempt(first, "sample", True, cast.staff.user)
        review_services.override_verdict(
            entry.attempts.get(task__position=0), False, "It is not there.", cast.staff.user
        )
        review_services.contest_verdict(second, "It is there.")
    overrides = Verdict.objects.filter(author=cast.staff.user)
    assert (Label.objects.filter(source="sample").count(), overrides.count(), Contest.objects.count()) == (1, 1, 1)


def test_an_empty_board_names_the_entries_that_it_leaves_behind(add, page):
    add("<i>C", "P", "P", "P", "P")
    assert "the entries of 3 agents (B, A" in page.load()
    assert ("&lt;i&gt;C" in page.shown.text, "<i>C" in page.shown.text) == (True, False)


def test_the_form_for_labels_names_those_that_it_would_replace(entry, cast):
    assert "are replaced" not in text_of(cast.staff.get("/suites/shop/review/"))
    row = {"agent": "A", "task_id": entry.attempts.first().task.key, "label": "passed"}
    import_labels(entry.version, TextFile("labels.jsonl", json.dumps(row).encode()), "A study", sampled=False)
    assert "So far: 1 label by A study." in text_of(cast.staff.get("/suites/shop/review/"))
