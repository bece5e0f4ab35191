import json
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluation.core.evidence import Evidence
from evaluation.pipeline.attempts import PreparedAttempt
from evaluation.stats.crashes import name_error
from leaderboard.jobs.services import backfills, dispatch
from leaderboard.models import Artifact, Job, Passage, Suite
from leaderboard.reviews.services import override_verdict
from leaderboard.search import services
from leaderboard.search.selectors import hits, matches
from leaderboard.storage import blobs
from leaderboard.submissions.services.ingest import add_attempt
from leaderboard.submissions.services.staging import store_evidence
from tests.leaderboard.scoring.test_rescoring import changing, edit, publish
from tests.support.families import add_pair
from tests.support.results import RECORDING, RESULT, TRACEBACK, browser_use_reply, result, step

ANSWERS = [
    "Accepted the Cookies. Two policies, while navigating.",
    "Un CAFÉ à Zürich, Große Straße, Łódź, İstanbul",
    "我想去北京大学看看iPhone15的价格。東京タワーへ行く",
    "See https://shop.example/find?street=Mill%20Lane&city=%E4%B8%8A%E6%B5%B7&next=%252Fbasket",
    "lane mill; NOT near(x) 100%accurate C++ o'brien snake_case <b>bold</b> HTTP 4290",
    "Waited 429s. Привет, мир. 서울에서 สวัสดีครับ हिन्दी " + "filler " * 4000 + "last words",
]
FOUND = {
    **{query: [0] for query in ("cookie", "COOKIES", "policy", "navigate", '"the cookies"', "“the cookies", "cookie*")},
    **{query: [1] for query in ("cafe", "ZURICH", "zu\u0308rich", "strasse", "lodz", "istanbul")},
    **{query: [2] for query in ("京", "看", "北京", "京大学", "价格", "タワー", "看iphone", "iphone 15", "行く", "く")},
    **{query: [3] for query in ('"mill lane"', "Mill%20Lane", "mill+lane", "上海", "basket", "shop.example/find?str")},
    **{query: [4] for query in ("NOT", "NEAR(x)", "accurate", "c++", "o'brien", "snake_case", "<b>bold", "-near")},
    **{query: [5] for query in ("429", "ПРИВЕТ", "서울", "สวัสดี", "हिन्दी", '"last words"', "waited last")},
    **{query: [] for query in ('"cookie"', "ookie", "北大", "格東", "cookie OR cafe", "co", "*", '"', "%", "_", "\\")},
    **{query: [] for query in ("keys:cookie", "' OR 1=1 --", "a" * 900, '"navigating find"', "reference", "😀")},
    "mill lane": [3, 4],
    "cookie & !item | judged:*": [0],  # in the answer, the task and the verdict
}


def files_with(*documents):
    files = {}
    for number, changes in enumerate(documents):
        folder = f"Agent/1700000000/task {number}/0"
        files[f"{folder}/{RESULT}"] = json.dumps(result(number, **changes)).encode()
        files[f"{folder}/summary.webp"] = RECORDING
    return files


def search(client, submission=None, **query):
    url = f"/api/v1/submissions/{submission.pk}/attempts/" if submission else "/api/v1/search/"
    response = client.get(url, query)
    assert response.status_code == 200, response.content
    return response.json()


def find(client, submission=None, **query):
    """The numbers of the tasks that match."""
    return sorted(int(hit["task_id"][-1]) for hit in search(client, submission, **query)["results"])


@pytest.fixture
def entry(add):
    banner = [step(), step(browser_use_reply("Close the cookie banner.", {"input_text": {"text": "walnut"}}))]
    return add(
        "A",
        files=files_with(
            {"steps": banner},
            {"code": "F", "steps": banner},
            {"code": "C"},
            {"code": "U", "steps": [step(), step(), step(url="https://elsewhere.example/lamps")]},
        ),
    )


def test_queries_find_the_same_attempts_in_a_submission_and_on_the_site(add, client, monkeypatch):
    entry = add("A", files=files_with(*({"agent_answer": answer} for answer in ANSWERS)))
    assert {query: find(client, entry, q=query) for query in FOUND} == FOUND
    monkeypatch.setattr(matches, "_FEW_SUBMISSIONS", 0)
    assert {query: find(client, q=query) for query in FOUND} == FOUND


def test_a_hit_names_its_field_and_step(entry, client):
    places = {
        "banner": ("Thought", 2),
        "walnut": ("Action", 2),
        "lamps": ("URL", 3),
        "timeout": ("Error", None),
        '"answer 3.0"': ("Answer", None),
        "unknown": ("Verdict", None),
        '"find item 3"': ("Task", None),
    }
    first = {query: search(client, entry, q=query)["results"][0] for query in places}
    assert {query: (hit["snippets"][0]["field"], hit["step"]) for query, hit in first.items()} == places


@pytest.mark.parametrize("path", ["/submissions/{}/", "/suites/shop/search/", "/search/"])
def test_a_page_marks_the_match_and_opens_at_its_step(entry, open_page, path):
    page = open_page(path.format(entry.pk) + "?q=cookie&show=failures&site=Town+News")
    (hit,) = page.select(".hits > li")
    link = urlsplit(hit.select_one("h3 a")["href"])
    assert [mark.text for mark in hit.select("mark")] == ["cookie"]
    assert link.path == entry.attempts.get(task__key__endswith="1").get_absolute_url()
    assert parse_qs(link.query) == {"step": ["2"], "site": ["Town News"]}
    kept = page.select("form[role=search] :is([type=hidden], [type=search], [checked])")
    assert {each["name"]: each["value"] for each in kept} == {"q": "cookie", "show": "failures", "site": "Town News"}


def test_an_agents_markup_stays_text(add, open_page):
    add("A", "P", agent_answer="<script>alert(1)</script>")
    assert open_page("/search/?q=alert").select_one(".hits dd").text == "<script>alert(1)</script>"


def test_the_filters_combine(entry, cast):
    attempt = entry.attempts.get(task__key__endswith="1")
    cast.owner.post(f"/attempts/{attempt.pk}/annotations/", {"tag": "odd", "team": cast.team.slug})
    backfills.run_all()
    expected = [
        ({"q": "cookie"}, [0, 1]),
        ({"q": "cookie", "status": "passed"}, [0]),
        ({"q": "cookie", "site": "Shop"}, [0]),
        ({"q": "cookie", "site": "Nowhere"}, []),
        ({"q": "cookie", "tag": "odd"}, [1]),
        ({"q": "cookie", "cause": "judge-unsure"}, []),
        ({"q": "answer", "finding": "left-site"}, [3]),
        ({"q": "cookie", "finding": "left-site"}, []),
        ({"q": "360", "show": "crashes"}, [2]),
        ({"cause": "judge-unsure", "show": "unconfirmed-claims"}, [3]),
        ({"error": name_error(TRACEBACK)}, [2]),
        ({"error": "other"}, []),
    ]
    for where in (entry, None):
        assert [(query, find(cast.owner, where, **query)) for query, _ in expected] == expected
        assert find(cast.rival, where, tag="odd") == []


@pytest.mark.parametrize(
    "query", ["cause=bad", "status=hidden", "show=bad", "q=a%00", "site=%00", "q=" + "a" * 1001], ids=range(6)
)
def test_a_bad_filter_is_refused(add, client, query):
    pk = add("A", "P").pk
    paths = (f"/submissions/{pk}/", f"/api/v1/submissions/{pk}/attempts/", "/search/", "/api/v1/search/")
    assert {client.get(f"{path}?{query}").status_code for path in paths} == {400}


def test_a_missing_attempt_is_found_by_its_task(add, client):
    entry = add("A", "PP", "P-")
    (hit,) = search(client, entry, q="town", cause="missing")["results"]
    assert (hit["id"], hit["snippets"][0]["field"]) == (None, "Task id")


def test_a_fetch_and_a_visual_reply_are_found(add, client, tmp_path):
    add_pair("fetch", add, tmp_path)
    add_pair("visual", add, tmp_path)
    assert [(hit["agent"], hit["snippets"][0]["field"]) for hit in search(client, q="ash")["results"]] == [
        ("B", "Response")
    ]
    replies = search(client, q="b", suite=Suite.objects.get(family_name="visual").slug)["results"]
    assert {hit["agent"] for hit in replies if "Answer" in str(hit["snippets"])} == {"A"}


def test_an_override_replaces_the_reason(entry, client, admin_user):
    attempt = entry.attempts.get(task__key__endswith="3")
    for reason in ("Looks plausible.", "Checked twice."):
        override_verdict(attempt, True, reason, admin_user)
    assert [find(client, entry, q=query) for query in ("unknown", "plausible", "twice")] == [[], [], [3]]


def test_a_new_version_is_searched_with_its_own_tasks_and_verdicts(entry, client, monkeypatch):
    monkeypatch.setattr(services, "ON_DEMAND_S", 0)
    publish(edit(entry.version, changing(0, retired_reason="Gone"), scorer_name="exact-answer"))
    backfills.run_all()
    assert search(client, q="cookie")["unindexed"] == 0
    assert [find(client, q=query) for query in ("cookie", "judged", "reference")] == [[1], [], [1, 3]]
    assert [find(client, q=query, suite="shop", version=1) for query in ("cookie", "reference")] == [[0, 1], []]


def test_an_attempt_that_arrives_after_a_search_is_found_by_the_next(entry, client):
    assert find(client, q="quince") == []
    job = Job(submission=entry, task=entry.attempts.get(task__key__endswith="1").task)
    add_attempt(job, store_evidence(0, PreparedAttempt(Evidence(answer="Quinces"))))
    assert search(client, q="quince")["count"] == 1


def test_attempts_are_indexed_on_demand(entry, client):
    assert not Passage.objects.exists()
    found = search(client, entry, q="cookie judged")
    assert (found["count"], found["unindexed"]) == (2, 0)


def test_a_search_says_what_is_not_indexed_until_a_worker_has_done_it(entry, client, open_page, monkeypatch):
    monkeypatch.setattr(services, "ON_DEMAND_S", 0)
    assert search(client, q="cookie")["unindexed"] == 1
    assert "not searched yet" in open_page(f"/submissions/{entry.pk}/?q=cookie").text
    backfills.run_all()
    found = search(client, q="cookie judged")
    assert (found["count"], found["unindexed"]) == (2, 0)
    assert Passage.objects.count() == Passage.objects.values("attempt", "verdict", "source", "texts").distinct().count()


def test_damaged_evidence_leaves_the_rest_searchable(entry, client):
    blobs.delete_blob(Artifact.objects.get(attempt__task__key__endswith="0", kind="evidence").sha256)
    found = search(client, entry, q="cookie")
    assert (found["count"], found["unindexed"]) == (1, 1)


def test_a_deleted_submission_leaves_the_text_index(entry):
    backfills.run_all()
    entry.delete()
    with connection.cursor() as cursor:
        cursor.execute(matches._LOOK_UP[connection.vendor], ["cookie"])
        assert cursor.fetchall() == []


def test_a_broad_search_says_when_it_stops_early(entry, client, cast, monkeypatch):
    monkeypatch.setattr(hits, "MAX_MATCHES", 2)
    assert [(each["count"], each["cut_short"]) for each in (search(client, q=q) for q in ("shop", "cookie"))] == [
        (2, True),
        (2, False),
    ]
    for attempt in entry.attempts.exclude(task__key__endswith="2"):
        cast.owner.post(f"/attempts/{attempt.pk}/annotations/", {"tag": "odd", "team": cast.team.slug})
    assert find(cast.owner, tag="odd") == [3]


def test_the_number_of_queries_does_not_grow_with_the_hits(add, client):
    def count():
        backfills.run_all()
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/search/?q=find+answer&show=failures").status_code == 200
        return len(queries)

    add("A", "FF", "PP")
    few = count()
    add("B", "FF", "FF")
    assert count() == few


def test_the_real_results_show_why_they_fail(real_data, db, client):
    from leaderboard.submissions.services import imports
    from leaderboard.submissions.services.details import Details

    entry = imports.import_results(real_data / "BrowserUse.zip", imports.Target("real"), Details(agent="A")).submission
    dispatch.finish_here(entry)
    queries = [
        {"q": "TimeoutError 360"},
        {"cause": "time-limit"},
        {"q": "cookie", "show": "failures"},
        {"show": "failures"},
    ]
    assert [search(client, entry, **query)["count"] for query in queries] == [21, 21, 43, 87]
