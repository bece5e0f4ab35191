import io

from django.core.management import call_command


def test_schema_is_valid_and_complete():
    schema = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)
    assert "/api/v1/suites/{slug}/leaderboard/" in schema.getvalue()


def test_row_links_to_its_submissions_page(add, client):
    submission = add("A", "P")
    (row,) = client.get("/api/v1/suites/shop/leaderboard/").json()["results"]
    assert row["url"] == f"http://testserver{submission.get_absolute_url()}"


def test_attempts_are_paged_in_task_order_with_missing_ones(add, client):
    url, attempts = f"/api/v1/submissions/{add('A', 'PL', '-C').pk}/attempts/?page_size=3", []
    while url:
        page = client.get(url).json()
        url, attempts = page["next"], attempts + page["results"]
    assert [attempt["status"] for attempt in attempts] == ["passed", "failed", "missing", "crashed"]
    assert [attempt["url"] is None for attempt in attempts] == [False, False, True, False]


def test_submissions_can_be_filtered(add, client):
    add("A", "P")
    add("B", "F", suite="town")
    found = client.get("/api/v1/submissions/?suite=town").json()["results"]
    assert [(each["agent"], each["score"], each["provenance"]) for each in found] == [("B", 0, "reported")]


def test_attempt_gives_its_evidence(add, client):
    url = f"/api/v1/attempts/{add('A', 'L', logs={'agent': 'Started.'}).attempts.get().pk}/"
    attempt = client.get(url).json()
    assert (attempt["false_claim"], attempt["verdict"]["reason"]) == (True, "Judged a failure.")
    assert attempt["steps"][0]["actions"] == [{"name": "click_element", "arguments": {"index": 9}, "mark": None}]
    assert client.get(f"{url}steps/3/messages/").json()["results"][0]["sent"][1] == {"role": "user", "text": "Go."}
    assert client.get(f"{url}steps/4/messages/").status_code == 404
    assert client.get(f"{url}logs/").json()["results"] == [{"name": "agent", "text": "Started."}]


def test_results_cannot_be_changed_through_the_api(add, admin_client):
    submission = add("A", "P")
    for url in (f"/api/v1/submissions/{submission.pk}/", "/api/v1/suites/shop/leaderboard/"):
        assert {getattr(admin_client, verb)(url).status_code for verb in ("post", "put", "patch", "delete")} == {405}


def test_facet_filters_apply_to_tasks_and_attempts(add, client):
    submission = add("A", "P", "F", "P")
    for url in (f"/api/v1/submissions/{submission.pk}/attempts/", "/api/v1/suites/shop/tasks/"):
        assert client.get(f"{url}?site=Shop").json()["count"] == 2
