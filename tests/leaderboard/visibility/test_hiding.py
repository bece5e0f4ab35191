"""What a suite hides is hidden on every page, in the API, in exports and at file addresses."""

import pytest
from django.urls import reverse

from leaderboard.models import Suite
from leaderboard.submissions.services import lifecycle
from leaderboard.suites.services import drafts, versions
from leaderboard.visibility import Requester, find_submission_access


@pytest.fixture
def entry(make_suite, submit):
    make_suite()
    submission = submit("A", "P", "L", publish=True)
    lifecycle.approve_submission(submission)
    return submission


def read_everything(client, submission):
    paths = ["suites/shop/", "suites/shop/tasks/", f"submissions/{submission.pk}/"]
    for attempt in submission.attempts.all():
        paths += [f"attempts/{attempt.pk}/{rest}" for rest in ("", "logs/", "steps/1/messages/")]
        paths.append(f"suites/shop/tasks/{attempt.task.key}/")
    pages = ["", "suites/shop/leaderboard.csv", "suites/shop/tasks.jsonl", "suites/shop/changes/", *paths]
    api = ["submissions/", "suites/shop/leaderboard/", f"submissions/{submission.pk}/attempts/", *paths]
    responses = [client.get(f"/{url}") for url in pages + [f"api/v1/{path}" for path in api]]
    assert {response.status_code for response in responses} == {200}
    return "".join(response.text for response in responses)


@pytest.mark.parametrize(
    ("setting", "traces"),
    [
        ("references", ["Reference 0", "Judged a"]),
        ("verdicts", ["Judged a", '"status":"passed"', '"false_claim":true', ": failed", "1/1", "By site", '"site":{']),
        ("screenshots", ["/images/"]),
    ],
)
def test_hidden_material_leaves_no_trace(cast, entry, setting, traces):
    def seen_by(role):
        text = read_everything(getattr(cast, role), entry)
        return [trace for trace in traces if trace in text]

    assert seen_by("visitor") == traces
    Suite.objects.update(**{f"{setting}_audience": "staff"})
    assert (seen_by("visitor"), seen_by("teammate"), seen_by("staff")) == ([], [], traces)
    if setting != "references":
        Suite.objects.update(**{f"{setting}_audience": "team"})
        assert (seen_by("rival"), seen_by("teammate")) == ([], traces)


def test_hidden_screenshots_are_refused_at_their_addresses_even_once_cached(cast, entry):
    attempt = entry.attempts.first()
    urls = [
        reverse(name, args=[attempt.pk, attempt.artifacts.get(kind="image").sha256, 1])
        for name in ("frame", "thumbnail")
    ]
    assert {cast.visitor.get(url).status_code for url in urls} == {200}
    Suite.objects.update(screenshots_audience="team")
    assert {cast.rival.get(url).status_code for url in urls} == {404}
    assert {cast.teammate.get(url).status_code for url in urls} == {200}


def test_hidden_verdicts_cannot_be_found_by_filtering(cast, entry):
    Suite.objects.update(verdicts_audience="staff")
    get = cast.teammate.get
    for url in ("/suites/shop/", "/suites/shop/leaderboard.csv", "/api/v1/suites/shop/leaderboard/"):
        assert get(f"{url}?site=Shop").status_code == 400
    for show in ("failures", "false-claims"):
        assert get(f"/api/v1/submissions/{entry.pk}/attempts/?show={show}").json()["count"] == 0
    assert "it scores" not in get(f"{entry.get_absolute_url()}?site=Shop").text
    assert "100.0%" not in get("/suites/shop/tasks/").text
    assert get("/api/v1/suites/shop/tasks/webvoyager--Shop--0/").json()["results"][0]["score"] is None
    assert get("/api/v1/suites/shop/leaderboard/").json()["results"][0]["score"] == 0.5


def test_change_list_names_a_changed_reference_without_quoting_it(cast, entry):
    draft = drafts.open_draft(entry.version.suite)
    draft.tasks.update(reference={"answer": "Newer"})
    versions.publish_version(draft)
    assert "Newer" in cast.visitor.get("/suites/shop/changes/").text
    Suite.objects.update(references_audience="staff")
    page = cast.visitor.get("/suites/shop/changes/").text
    assert "Reference answer: changed" in page
    assert "Newer" not in page
    assert "Reference 0" not in page


def test_network_captures_have_their_own_audience(entry):
    attempt = entry.attempts.first()
    attempt.artifacts.create(kind="network", name="network", sha256="0" * 64, size_bytes=1)
    entry.version.suite.network_audience = "staff"
    kinds = set(find_submission_access(Requester(), entry).documents(attempt).values_list("kind", flat=True))
    assert kinds == {"transcript"}
