from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from leaderboard.models import Contest, Label, Notification, Suite
from leaderboard.reviews.selectors import list_queue
from leaderboard.scoring.services import rescoring
from leaderboard.submissions.services import lifecycle
from leaderboard.suites.services import drafts
from tests.support.cast import make_staff, work
from tests.support.forms import soup, text_of


@pytest.fixture
def attempt(cast, make_suite, submit):
    make_suite(tasks=3)
    attempt = submit("Finder", "F", "P", "L", publish=True).attempts.order_by("task__position").first()
    cast.teammate.post(reverse("contest", args=[attempt.pk]), {"reason": "It is on the screen."})
    return attempt


def reply(client, attempt, text, **fields):
    return client.post(reverse("reply", args=[attempt.pk]), {"text": text, **fields})


def read_thread(client):
    page = soup(client.get("/contests/"))
    return [each.text.strip() for each in page.select(".contest .tag, .replies p")]


def test_a_label_shows_the_reason_and_leaves_the_contest_open(cast, attempt):
    page = cast.staff.post(reverse("label", args=[attempt.pk]), {"queue": "disputed", "answer": "failed"}, follow=True)
    assert "It is on the screen." in text_of(page)
    assert read_thread(cast.owner) == ["open", "It is on the screen."]


def test_both_sides_reply_and_are_told_until_it_is_decided(cast, attempt):
    reply(cast.staff, attempt, "It is another item.", decision="keep")
    assert read_thread(cast.owner) == ["verdict kept", "It is on the screen.", "It is another item."]
    reply(cast.owner, attempt, "See step 2.")
    assert read_thread(cast.staff)[0] == "open"
    reply(cast.staff, attempt, "So it is.", decision="passed")
    assert read_thread(cast.owner)[::4] == ["verdict changed", "So it is."]
    assert attempt.submission.standings.get().score == pytest.approx(2 / 3)
    assert Notification.objects.filter(user=cast.owner.user, text__contains="decided your contest").exists()
    assert Notification.objects.filter(user=cast.staff.user, text__contains="Blue replied").exists()


def test_others_see_no_contest_and_only_staff_decide_one(cast, attempt):
    assert read_thread(cast.rival) == []
    labeller = make_staff("labeller", "add_label")
    refusals = [(cast.rival, "none"), (cast.owner, "keep"), (cast.owner, "passed"), (labeller, "passed")]
    assert [reply(who, attempt, "Text", decision=what).status_code for who, what in refusals] == [404, 403, 403, 403]
    Suite.objects.update(verdicts_audience="staff")
    assert (read_thread(cast.owner), reply(cast.owner, attempt, "Text").status_code) == ([], 404)


@pytest.mark.parametrize(("decision", "outcome"), [("none", ""), ("keep", "kept"), ("passed", "changed")])
def test_a_contest_of_an_earlier_release_gets_its_outcome(cast, attempt, decision, outcome):
    reply(cast.staff, attempt, "Looked at.", decision=decision)
    Contest.objects.update(outcome="")
    import_module("leaderboard.migrations.0024_contest_outcomes").record_outcomes(apps, None)
    assert Contest.objects.get().outcome == outcome


def test_a_reason_that_could_quote_a_hidden_reference_is_not_passed_on(cast, attempt):
    Suite.objects.update(references_audience="staff")
    reply(cast.staff, attempt, "The reference is 42.", decision="passed")
    assert read_thread(cast.owner) == ["verdict changed", "It is on the screen.", "The verdict is now passed."]


@pytest.mark.parametrize(("decision", "outcome"), [("keep", "verdict changed"), ("failed", "verdict kept")])
def test_a_reopened_contests_outcome_compares_with_the_verdict_that_was_contested(cast, attempt, decision, outcome):
    reply(cast.staff, attempt, "So it is.", decision="passed")
    reply(cast.owner, attempt, "Thanks.")
    assert read_thread(cast.owner)[0] == "open"
    reply(cast.staff, attempt, "Looked again.", decision=decision)
    assert read_thread(cast.owner)[0] == outcome


@pytest.mark.parametrize(("reference", "outcome"), [({}, "verdict changed"), ({"answer": "Another"}, "open")])
def test_a_contest_reopens_if_its_override_is_lost_and_its_notification_finds_it(cast, attempt, reference, outcome):
    reply(cast.staff, attempt, "So it is.", decision="passed")
    draft = drafts.open_draft(attempt.submission.version.suite)
    draft.tasks.filter(key=attempt.task.key).update(reference=attempt.task.reference | reference)
    publish_again(draft.suite, trials=2)
    page = soup(cast.owner.get(Notification.objects.get(user=cast.owner.user).path))
    assert page.select_one(".contest .tag").text.strip() == outcome


def publish_again(suite, trials):
    drafts.configure_draft(draft := drafts.open_draft(suite), trials=trials)
    rescoring.request_publication(draft)
    work()


def test_a_decided_contest_follows_its_entry_with_its_replies(cast, attempt):
    reply(cast.staff, attempt, "It is another item.", decision="keep")
    publish_again(attempt.submission.version.suite, trials=2)
    assert Contest.objects.get().attempt.submission.version.number == 2
    assert read_thread(cast.owner) == ["verdict kept", "It is on the screen.", "It is another item."]


def test_a_contest_follows_an_entry_that_is_carried_over_late(cast, attempt):
    entry = attempt.submission
    lifecycle.remove_submission(entry, "In doubt.")
    publish_again(entry.version.suite, trials=2)
    lifecycle.approve_submission(entry)
    work()
    assert Contest.objects.get().attempt.submission.version.number == 2


def test_only_ones_own_latest_label_is_undone_and_it_is_then_next_again(cast, attempt):
    version = attempt.submission.version
    labelled = []
    for _ in range(2):
        labelled.append(list_queue(version, "sample").first())
        cast.staff.post(reverse("label", args=[labelled[-1].pk]), {"queue": "sample", "answer": "passed"})
    other = make_staff("other", group="reviewer")
    for client, chosen in ((other, labelled[1]), (cast.staff, labelled[0])):
        client.post(reverse("undo-label", args=[chosen.pk]), {"queue": "sample"})
    assert Label.objects.count() == 2
    cast.staff.post(reverse("undo-label", args=[labelled[1].pk]), {"queue": "sample"})
    cast.staff.post(reverse("undo-label", args=[labelled[0].pk]), {"queue": "sample"})
    assert (Label.objects.get().attempt, list_queue(version, "sample").first()) == tuple(labelled)
