import json

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from evaluation.core.errors import InputError
from evaluation.files.tables import TextFile
from leaderboard.boards.selectors.boards import build_board
from leaderboard.models import Label, Verdict
from leaderboard.reviews.selectors import list_queue, read_scorecard
from leaderboard.reviews.services import import_labels, label_attempt

REVIEW = "/suites/shop/review/"


@pytest.fixture
def entry(cast, make_suite, submit):
    """Passed, a false claim, the judge unsure, and a crash."""
    make_suite(tasks=4)
    return submit("Web Agent", "P", "L", "U", "C", publish=True)


def soup(response):
    return BeautifulSoup(response.content, "html.parser")


def test_the_verdict_is_hidden_until_staff_have_answered_and_an_override_is_a_new_public_verdict(
    entry, cast, open_page
):
    attempt = list_queue(entry.version, "disputed").first()
    reason, blind = (
        attempt.verdicts.get().reason,
        soup(cast.staff.get(f"{REVIEW}?queue=disputed&answered={attempt.pk}")),
    )
    assert (blind.select(".status"), reason in blind.text, "Web Agent" in blind.text) == ([], False, False)

    shown = soup(
        cast.staff.post(
            blind.select_one("form.verdict-bar")["action"], {"queue": "disputed", "answer": "passed"}, follow=True
        )
    )
    assert ([status.text for status in shown.select(".verdict-bar .status")], reason in shown.text) == (
        ["passed", "failed"],
        True,
    )
    assert build_board(entry.version).rows[0].summary["score"] == 0.25

    cast.staff.post(reverse("override", args=[attempt.pk]), {"answer": "passed", "reason": "It <b>is</b> there."})
    summary = build_board(entry.version).rows[0].summary
    assert (summary["score"], summary["overrides"], Verdict.objects.filter(attempt=attempt).count()) == (0.5, 1, 2)
    history = [item.text for item in open_page(attempt.get_absolute_url()).select(".history li")]
    assert (history[0].split()[0], "by staff" in history[1], "It <b>is</b> there." in history[1]) == (
        "failed",
        True,
        True,
    )


def test_the_disputed_queue_has_false_claims_unknowns_and_first_what_a_team_contests(entry, cast):
    passed, lied, unsure, crashed = entry.attempts.order_by("task__position")
    assert list(list_queue(entry.version, "disputed")) == [lied, unsure]
    for attempt, reason in ((passed, " "), (crashed, "Why"), (passed, "It was luck.")):
        cast.teammate.post(reverse("contest", args=[attempt.pk]), {"reason": reason})
    assert list(list_queue(entry.version, "disputed")) == [passed, lied, unsure]
    assert (
        "It was luck"
        not in cast.visitor.get(passed.get_absolute_url()).text + cast.staff.get(f"{REVIEW}?queue=disputed").text
    )
    assert "1</b> contested" in cast.staff.get("/admin/").text
    label_attempt(passed, "disputed", True, cast.staff.user)
    assert list(list_queue(entry.version, "disputed")) == [lied, unsure, passed]


def test_only_the_sample_or_a_whole_set_measures_the_scorer(entry, cast):
    scorer, user = entry.version.scorer, cast.staff.user
    label_attempt(list_queue(entry.version, "disputed").first(), "disputed", True, user)
    assert read_scorecard(scorer).overall.labels == 0
    with pytest.raises(InputError, match="no longer next"):
        label_attempt(list_queue(entry.version, "sample").last(), "sample", True, user)
    for labelled in (1, 2, 3):
        label_attempt(list_queue(entry.version, "sample").first(), "sample", True, user)
        assert read_scorecard(scorer).overall.labels >= labelled
    assert (read_scorecard(scorer).overall.recall, list_queue(entry.version, "sample").count()) == (1 / 3, 0)
    cast.teammate.post(reverse("withdraw", args=[entry.pk]))
    assert read_scorecard(scorer).overall.labels == 0


def test_imported_labels_give_a_public_scorecard_and_a_corrected_score(add, cast, open_page, client):
    submission = add("Browser Use", *["P"] * 40, *["F"] * 40)
    keys = list(submission.version.tasks.values_list("key", flat=True))
    rows = [f"{key},{int(n < 15 or n >= 78)}" for n, key in enumerate(keys) if n < 20 or n >= 60]
    table = TextFile("labels.csv", "\n".join(["task_id,label", *rows, "elsewhere,1"]).encode())
    done = import_labels(submission.version, table, "A lab", sampled=False, agent="browser use")
    assert (done.count, "elsewhere" in str(done.warnings[0]), build_board(submission.version).rows[0].corrected) == (
        40,
        True,
        None,
    )

    import_labels(submission.version, table, "A lab", sampled=True, agent="browser use")
    again = TextFile("few.csv", f"task_id,label\n{rows[17]}".encode())
    import_labels(submission.version, again, "A lab", sampled=False, agent="browser use")  # and it stays in the sample
    (row,) = client.get("/api/v1/suites/shop/leaderboard/").json()["results"]
    assert (row["score"], row["corrected"]["score"], Label.objects.count()) == (0.5, (30 + 4) / 80, 40)
    assert "corrected 42.5% (" in open_page("/suites/shop/").text
    page = open_page(submission.version.scorer.get_absolute_url())
    assert [cell.text for cell in page.select(".confusion td.number")] == ["15", "5", "2", "18"]
    assert ("82.5%" in page.text, "0.650" in page.text, "Labels by A lab" in page.text) == (True,) * 3

    whole = [
        {"task_id": key, "Browser_Use_human_label": "12"[n % 2], "Other_human_label": "0"} for n, key in enumerate(keys)
    ]
    upload = SimpleUploadedFile("human_label.json", json.dumps(whole).encode())
    assert (
        "Imported 80 labels"
        in cast.staff.post(f"{REVIEW}labels/", {"file": upload, "credit": "Its authors"}, follow=True).text
    )
    assert build_board(submission.version).rows[0].corrected == {"score": 0.5, "low": 0.5, "high": 0.5, "labels": 80}


def test_a_bad_label_file_stores_nothing(entry):
    key = entry.attempts.first().task.key
    with pytest.raises(InputError, match=r"l\.csv:3"):
        import_labels(
            entry.version,
            TextFile("l.csv", f"task_id,label\n{key},1\nb,7".encode()),
            "X",
            sampled=True,
            agent="Web Agent",
        )
    assert not Label.objects.exists()
