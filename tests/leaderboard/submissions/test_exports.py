"""These tests read the text in a submission's tables of attempts and steps."""

import csv
import io
import json

from leaderboard.models import Artifact, Submission, Suite
from leaderboard.reviews import services as review_services
from leaderboard.storage import blobs, scratch
from leaderboard.submissions.selectors.exports import DAMAGED
from tests.support.damage import damage


def read(client, path, *columns):
    return [[json.loads(line)[name] for name in columns] for line in client.get(path).getvalue().splitlines()]


def test_a_reason_follows_an_override_and_is_hidden_with_the_references(add, cast):
    entry = add("A", "P", "F")
    review_services.override_verdict(entry.attempts.last(), True, "Seen again.", cast.staff.user)
    path, columns = f"/submissions/{entry.pk}/attempts.jsonl", ("instruction", "answer", "reason")
    whole = [["Find item 0.", "Answer 0.0", "Judged a success."], ["Find item 1.", "Answer 1.0", "Seen again."]]
    assert read(cast.visitor, path, *columns) == whole
    Suite.objects.update(references_audience="staff")
    assert read(cast.visitor, path, *columns) == [[*row[:2], None] for row in whole]
    assert read(cast.staff, path, *columns) == whole


def test_an_oracle_s_answers_and_steps_are_hidden_with_the_references(add, client):
    path = add("A", "P").get_absolute_url()
    assert read(client, f"{path}steps.jsonl", "step", "action") == [[n, "click_element(index='9')"] for n in (1, 2, 3)]
    Submission.objects.update(is_ceiling=True)
    Suite.objects.update(references_audience="staff")
    assert (read(client, f"{path}steps.jsonl"), read(client, f"{path}attempts.jsonl", "answer")) == ([], [[None]])


def test_an_answer_stays_text_in_a_spreadsheet(add, client):
    entry = add("A", "P", agent_answer='=HYPERLINK("x"),\nmore')
    (row,) = csv.DictReader(io.StringIO(client.get(f"/submissions/{entry.pk}/attempts.csv").getvalue().decode()))
    assert row["answer"] == '\'=HYPERLINK("x"),\nmore'


def test_damaged_evidence_costs_only_its_own_text_and_only_until_it_is_repaired(add, client):
    add("A", "P", "F")
    path = "/suites/shop/attempts.jsonl"
    sound = damage(Artifact.objects.filter(kind="evidence").earliest("pk").sha256)
    assert read(client, path, "score", "answer", "error") == [[1, None, DAMAGED], [0, "Answer 1.0", None]]
    with scratch.scratch_folder() as folder:
        blobs.promote(folder, [blobs.stage(folder, sound)])
    assert read(client, path, "answer") == [["Answer 0.0"], ["Answer 1.0"]]
