import json

import pytest
from click import ClickException
from click.testing import CliRunner
from django.urls import reverse

from evaluation.core.tasks import Reference
from leaderboard.errors import ConflictError
from leaderboard.jobs.services import dispatch
from leaderboard.models import Artifact, Contest, Job, Judge, Label, Submission, Verdict
from leaderboard.reviews import services as review_services
from leaderboard.reviews.selectors import read_scorecard
from leaderboard.scoring.selectors.rescoring import find_rescoring, preview_effect
from leaderboard.scoring.services import rescoring
from leaderboard.submissions.services import lifecycle
from leaderboard.suites.selectors.versions import find_version, read_all_tasks
from leaderboard.suites.services import drafts
from tests.support.cast import work
from tests.support.families import FAMILIES, add_pair
from tests.support.judging import findings
from webbench_site.cli import main
from webbench_site.cli.publishing import PublishOptions, finish_draft

CAUSE = drafts.Cause("Edited")


def edit(version, change=lambda tasks: tasks, **configured):
    draft = drafts.open_draft(version.suite)
    drafts.set_tasks(draft, change(read_all_tasks(draft)), CAUSE)
    drafts.configure_draft(draft, **configured)
    return draft


def changing(place, **fields):
    return lambda tasks: [task.model_copy(update=fields) if at == place else task for at, task in enumerate(tasks)]


def publish(draft):
    rescoring.request_publication(draft)
    work()
    draft.refresh_from_db()
    return draft


def board(client, query=""):
    rows = client.get(f"/api/v1/suites/shop/leaderboard/{query}").json()["results"]
    return [(row["agent"], round(row["score"], 3)) for row in rows]


def test_readers_see_the_whole_old_board_after_every_job_and_then_the_whole_new_one(add, client):
    first = add("A", "P", "P", "F")
    add("B", "F", "P", "P")
    old, stored = board(client), (list(Verdict.objects.values()), set(Artifact.objects.values_list("sha256")))
    rescoring.request_publication(edit(first.version, changing(0, retired_reason="Gone")))
    jobs = 0
    while job := Job.objects.filter(state="queued").first():
        rescoring.switch_ready_boards()
        assert (board(client), client.get("/api/v1/submissions/").json()["count"]) == (old, 2)
        assert client.get(job.submission.get_absolute_url()).status_code == 404
        jobs += dispatch.run_job(job.pk)
    rescoring.switch_ready_boards()
    assert (jobs, board(client), board(client, "?version=1")) == (4, [("B", 1), ("A", 0.5)], old)
    assert (list(Verdict.objects.values())[:6], set(Artifact.objects.values_list("sha256"))) == stored


def test_the_preview_names_who_moves_and_what_flips_and_publishes_nothing(make_suite, add, cast):
    version = make_suite(scorer="exact-answer")
    add("Early", "P", "P", agent_answer="Reference 0")
    add("Late", "P", "P", agent_answer="Oak")
    draft = edit(version, changing(0, reference=Reference(answer="Oak")))
    url = reverse("admin:suite-publish", args=[version.suite_id])
    cast.staff.post(url, {"preview": "1", "reviewed": cast.staff.get(url).context["difference"].stamp})
    assert "0 of 2 submissions rescored" in cast.staff.get(url).text
    work()
    effect = preview_effect(version, draft)
    assert [(move.before.submission.agent, move.before.rank, move.after.rank) for move in effect.moves] == [
        ("Early", 1, 2),
        ("Late", 2, 1),
    ]
    assert [(flip.agent, flip.after.outcome.status) for flip in effect.flips] == [
        ("Early", "failed"),
        ("Late", "passed"),
    ]
    assert ("2 verdicts would change" in cast.staff.get(url).text, find_version("shop")) == (True, version)
    for address in (effect.flips[0].after.url, effect.moves[0].after.submission.get_absolute_url()):
        assert (cast.staff.get(address).status_code, cast.visitor.get(address).status_code) == (200, 404)


def test_new_and_reworded_tasks_and_new_trials_leave_an_entry_incomplete_through_later_versions(add, client, open_page):
    entry = add("A", "P", "P", "P")

    def grow(tasks):
        return [*changing(0, instruction="Another question")(tasks), tasks[1].model_copy(update={"id": "new"})]

    second = publish(edit(entry.version, grow))
    assert (board(client), "incomplete: lacks 2 tasks" in open_page("/suites/shop/").text) == ([("A", 0.5)], True)
    copy = publish(edit(second, trials=2)).submissions.get()
    assert (copy.origin, "lacks 2 tasks and 1 trial" in open_page("/suites/shop/").text) == (entry, True)
    found = client.get(f"/api/v1/compare/?a={copy.pk}&b={entry.pk}").json()
    assert (found["tasks"], found["difference"]) == (2, 0)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_carries_over_with_its_figures_and_pages(family, add, client, tmp_path):
    entry, _ = add_pair(family, add, tmp_path)
    copy = publish(edit(entry.version, changing(0, tags=["new"]))).submissions.get(agent="A")
    assert (copy.standing.summary, copy.is_incomplete, copy.created_at) == (
        entry.standing.summary,
        False,
        entry.created_at,
    )
    kinds = [
        sorted(Artifact.objects.filter(attempt__submission=each).values_list("kind", "sha256"))
        for each in (entry, copy)
    ]
    assert (kinds[0], client.get(copy.attempts.first().get_absolute_url()).status_code) == (kinds[1], 200)


def test_what_people_said_carries_over_unless_the_reference_changed_and_counts_once(add, cast):
    entry = add("A", "F", "F")
    for attempt in entry.attempts.all():
        review_services.override_verdict(attempt, True, "It was right.", cast.staff.user)
        Label.objects.create(attempt=attempt, source="sample", passed=True, author=cast.staff.user)
    copy = publish(edit(entry.version, changing(0, reference=Reference(answer="Other")))).submissions.get()
    assert (copy.standing.task_scores, [len(each.pairs) for each in read_scorecard(entry.version.scorer).audits]) == (
        [0, 1],
        [1],
    )


def test_changes_to_the_board_during_a_rescoring_are_not_lost(make_suite, submit, cast, client):
    version = make_suite()
    kept, withdrawn = submit("Kept", "F", "F", publish=True), submit("Withdrawn", "P", "P", publish=True)
    draft = edit(version, changing(0, tags=["new"]))
    rescoring.start_rescoring(draft)
    work()
    review_services.override_verdict(kept.attempts.first(), True, "It was right.", cast.staff.user)
    lifecycle.withdraw_submission(withdrawn)
    submit("Meanwhile", "P", "P", publish=True)
    publish(draft)
    assert (draft.published_at is not None, board(client)) == (True, [("Meanwhile", 1), ("Kept", 0.5)])

    lifecycle.remove_submission(draft.submissions.get(agent="Kept"), "Copied")
    assert board(client) == board(client, "?version=1") == [("Meanwhile", 1)]


def test_a_submission_that_is_scored_after_the_switch_follows(make_suite, submit, client):
    version = make_suite()
    late = submit("Late", "P", "F", publish=True, worked=False)
    publish(edit(version, changing(1, retired_reason="Gone")))
    assert (board(client), Submission.objects.get(origin=late).uses_quota) == ([("Late", 1)], False)


def test_an_edit_calls_off_the_publication_and_a_draft_can_still_be_discarded(add):
    entry = add("A", "P", "F")
    rescoring.request_publication(draft := edit(entry.version, changing(0, tags=["new"])))
    dispatch.work_here(Job.objects.all())
    edit(entry.version, lambda tasks: tasks[:1])
    work()
    assert (find_version("shop"), Submission.objects.count()) == (entry.version, 1)
    rescoring.start_rescoring(draft)
    work()
    drafts.discard_draft(draft)
    assert Submission.objects.get().standing.score == 0.5


def test_a_new_judge_waits_for_the_go_ahead_and_the_switch_for_its_last_verdict(add, endpoint, tmp_path):
    entry, _ = add_pair("navigation", add, tmp_path)
    Judge.objects.create(
        name="J", api_base=endpoint.base, model="m", input_price_usd=1, output_price_usd=1, unasked_usd=99
    )
    endpoint.replies, endpoint.otherwise = [("", 402)], findings(False)
    draft = publish(edit(entry.version, scorer_name="naveval"))
    assert (draft.published_at, endpoint.bodies, "4 attempts to judge" in find_rescoring(draft).estimate) == (
        None,
        [],
        True,
    )
    for published in (False, True):
        rescoring.resume_rescoring(draft)
        work()
        assert (find_version("navigation") == draft) == published
    assert [each.standing.score for each in draft.submissions.all()] == [0, 0]

    calls = len(endpoint.bodies)
    copy = publish(edit(draft, changing(0, tags=["new"]))).submissions.get(agent="A")
    assert (len(endpoint.bodies), copy.attempts.first().verdicts.get().judgement.attempt.submission) == (calls, copy)


def test_an_empty_board_can_be_asked_for(add, client):
    rescoring.request_publication(edit(add("A", "P").version, trials=2), empty_board=True)
    assert (board(client), board(client, "?version=1")) == ([], [("A", 1)])


def test_a_task_that_is_brought_back_gets_its_attempts_back(add, client):
    second = publish(edit(add("A", "P", "P").version, changing(0, retired_reason="Down for now")))
    third = publish(edit(second, changing(0, retired_reason="")))
    assert (board(client), third.submissions.get().is_incomplete) == ([("A", 1)], False)


def test_a_reinstated_entry_and_an_open_contest_reach_the_current_board(add, cast, client):
    removed, contested = add("Removed", "P", "P"), add("Contested", "F", "F")
    lifecycle.remove_submission(removed, "A mistake")
    review_services.contest_verdict(attempt := contested.attempts.first(), "It was right.")
    version = publish(edit(removed.version, changing(0, tags=["new"])))
    lifecycle.approve_submission(removed)
    work()
    assert (board(client), Contest.objects.get().attempt.submission.version) == (
        [("Removed", 1), ("Contested", 0)],
        version,
    )
    with pytest.raises(ConflictError, match="moved on"):
        review_services.override_verdict(attempt, True, "It was.", cast.staff.user)


def test_a_scorer_that_cannot_score_the_board_does_not_replace_it_unasked(add, tmp_path):
    draft = publish(edit(add_pair("navigation", add, tmp_path)[0].version, scorer_name="reported"))
    assert (draft.published_at, find_rescoring(draft).unscored) == (None, 2)
    with pytest.raises(ClickException, match="not whole"):
        finish_draft(draft, PublishOptions(), publish=True)
    finish_draft(draft, PublishOptions(with_gaps=True), publish=True)
    assert find_version("navigation") == draft


def test_bundles_of_two_versions_compare_as_the_site_does(add, client, tmp_path):
    old = add("A", "P", "P", "P")
    carried = publish(edit(old.version, changing(0, instruction="Another question"))).submissions.get()
    for entry in (old, carried, fresh := add("B", "F", "P", "P")):
        (tmp_path / str(entry.pk)).write_bytes(client.get(f"/submissions/{entry.pk}/bundle.zip").getvalue())
    for a, b in ((carried, old), (fresh, old), (carried, fresh)):
        found = json.loads(
            CliRunner().invoke(main, ["compare", f"{tmp_path}/{a.pk}", f"{tmp_path}/{b.pk}", "--json"]).stdout
        )
        assert (found["tasks"], found["difference"]) == (2, 0)
