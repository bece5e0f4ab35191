"""For each family and each setting, on every route: nothing hidden shows, and nothing false is said in its place."""

import csv
import io
import json
import re
import zipfile
from functools import lru_cache

import lxml.html
import pytest

from evaluation.core.errors import InputError
from evaluation.files.folders import Folder
from evaluation.pipeline.detection import detect_suites
from leaderboard.models import Artifact, Submission, Suite
from leaderboard.reviews import services as review_services
from leaderboard.suites.services.publishers import import_suites
from leaderboard.suites.services.versions import publish_version
from tests.support import harbor, journeys, screenshots
from tests.support.crawling import list_addresses, read_files
from tests.support.families import FAMILIES
from tests.support.fetching import PNG, as_lines, case
from tests.support.results import files_of, write_folder
from tests.support.sizes import choose_size

PARTS = ("references", "verdicts", "screenshots", "network")
SETTINGS = [*choose_size(["verdicts"], [*PARTS, "screenshots network"]), " ".join(PARTS)]
# What only a reader of these parts may find. Text from pages is hidden once both of the last two are.
TRACES = {
    "operator": {"references": ["Reference 0", "Judged a"], "verdicts": ["Judged a"], "text": ["You browse."]},
    "navigation": {"references": ["with c = lamps"], "verdicts": ["decisive"], "network": ["c=sofas"]},
    "fetch": {"references": ["mahogany"], "verdicts": ["requirements failed"], "text": ["A table of"]},
    "reconstruction": {
        "references": ["secret-route", "secret-reason", "reference.png"],
        "verdicts": ["secret-reason", "VALID_RUN", "reward.txt", "heatmap/", "candidate/shot", "looks different"],
    },
    "visual": {"references": ["Old Lisbon", "the answer is"], "verdicts": ["the answer is"]},
}
ABOUT_WHAT_IS_GIVEN = {"withheld", "withheld_payloads", "count", "log_count"}
SAYS_PRIVATE = re.compile("private|hidden|^Totals only|^Reference answer$|^·$")


@pytest.fixture
def entries(family, add, tmp_path):
    """Two entries on two tasks that weigh the same, and differ in facet, subtask, level and time."""
    options = {}
    if family == "operator":
        files = [files_of(*rows, logs="It began") for rows in (("P", "L"), ("L", "P"))]
    elif family == "navigation":
        options["task_file"] = (
            write_folder(tmp_path, {"t.json": journeys.task_file(journeys.rows(2)).content}) / "t.json"
        )
        requests = [{"url": f"{journeys.SITE}/list?c={word}"} for word in ("lamps", "sofas")]
        files = [journeys.files_of("/lamps", end, requests=requests) for end in ("/chairs", "/lamps")]
    elif family == "fetch":
        tasks = as_lines(*(case(key, expected_any=["oak", "mahogany"], category=key) for key in "ab"))
        options["task_file"] = write_folder(tmp_path, {"t.jsonl": tasks}) / "t.jsonl"
        saved = {f"{key}/fetch.json": b'{"duration_s": %d}' % seconds for key, seconds in (("a", 1), ("b", 2))}
        saved |= {"a/files/a.png": PNG, "a/response.md": b"A table of oak"}
        files = [saved | {"b/response.md": b"A table of " + wood} for wood in (b"ash", b"oak")]
    else:
        files, tasks = (_rebuild if family == "reconstruction" else _answer)()
        for draft in import_suites(*detect_suites(Folder(write_folder(tmp_path / family, tasks)))):
            publish_version(draft)
    return [add(name, suite=family, files=each, **options) for name, each in zip("AB", files, strict=True)]


def _rebuild():
    other = harbor.CASES | {"request": ("T3", None)}
    pair = (harbor.picture(), harbor.picture("Boats"))
    books = harbor.trial_files("books", ["request", "looks"], pair=pair)
    books["job/books__Ab3dE7g/verifier/failures/heatmaps/shot.png"] = harbor.picture("Heat")
    books["job/books__Ab3dE7g/verifier/runtime.log"] = b"secret-reason"
    diner = harbor.trial_files("diner", ["script"], other)
    tasks = harbor.task_files("books") | harbor.task_files("diner", other)
    return [books | diner, harbor.trial_files("books") | diner], tasks


def _answer():
    files = [screenshots.port_files(*replies) for replies in (("Porto", "B"), ("Faro", "A"))]
    return files, screenshots.task_files(screenshots.ROWS[:2])


def hide(setting, audience="staff"):
    Suite.objects.update(**{f"{part}_audience": audience if part in setting else "everyone" for part in PARTS})


def list_values(name, content):
    """Each value of a document by its place, or nothing if it is no document."""

    def walk(value, place):
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                is_scanner = place == ("results",) and "/findings/" in name  # those that are hidden are left out
                yield from walk(item, (*place, item["name"] if is_scanner else key))
        else:
            yield place, value

    if ".csv?" in name:
        return dict(walk(list(csv.DictReader(io.StringIO(content.decode()))), ()))
    if name.endswith((".jsonl", ".jsonl?")):
        return dict(walk([json.loads(line) for line in content.splitlines()], ()))
    return dict(walk(json.loads(content), ())) if content.startswith(b"{") else {}


@lru_cache(maxsize=100)
def list_phrases(content):
    is_page = content.lstrip().lower().startswith(b"<!doctype")
    return lxml.html.fromstring(content.decode()).xpath("//main//text()", smart_strings=False) if is_page else []


def list_false_statements(seen, whole):
    """A value is the true one or empty. A page says what it says in full, or that something is private."""
    for name, content in seen.items():
        if content == whole.get(name) or re.search(r"#manifest|/withheld|\?show=", name):
            continue
        true = list_values(name, whole.get(name, b""))
        for place, value in list_values(name, content).items():
            if value not in (true.get(place), None, "", "hidden") and ABOUT_WHAT_IS_GIVEN.isdisjoint(place):
                yield name, place, value
        said = "".join(list_phrases(whole.get(name, b"")))
        if b"Score over all" in content:  # a filtered score would give verdicts away
            said += "".join(["Score over all 2 tasks", *list_phrases(whole[f"{name.partition('?')[0]}?"])])
        for phrase in map(str.strip, list_phrases(content)):
            if phrase not in said and not SAYS_PRIVATE.search(phrase):
                yield name, phrase


@pytest.mark.slow
@pytest.mark.soak
@pytest.mark.parametrize("family", FAMILIES)
def test_no_setting_shows_what_it_hides_or_says_what_is_false(family, entries, client):
    addresses, traces = list(list_addresses(*entries)), TRACES[family]
    whole = read_files(client, addresses)
    pictures = Artifact.objects.filter(kind="image").values_list("sha256", flat=True)
    traces = traces | {"screenshots": ["/images/", *(f"files/{sha256}" for sha256 in pictures)]}

    def find(files, parts):
        text = b"".join(name.encode() + content for name, content in files.items())
        return [trace for part in parts for trace in traces.get(part, []) if trace.encode() in text]

    assert find(whole, TRACES[family]) == [trace for each in TRACES[family].values() for trace in each]
    for setting in SETTINGS:
        hide(setting)
        seen = read_files(client, addresses)
        assert (setting, find(seen, [*setting.split(), *["text"] * ("screenshots network" in setting)])) == (
            setting,
            [],
        )
        assert (setting, list(list_false_statements(seen, whole))) == (setting, [])


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_with_verdicts_hidden_nothing_tells_which_of_two_tasks_passed(family, entries, cast):
    addresses, views = list(list_addresses(*entries)), []
    hide("verdicts")
    for passing in (0, 1):
        for entry, own_passing in zip(entries, (passing, 1 - passing), strict=True):
            for place, attempt in enumerate(entry.attempts.order_by("task__position")):
                review_services.override_verdict(attempt, place == own_passing, "Seen again.", cast.staff.user)
        views.append(read_files(cast.visitor, addresses))
    assert [name for name in views[0] | views[1] if views[0].get(name) != views[1].get(name)] == []


@pytest.mark.parametrize(
    ("family", "key", "group"),
    [
        ("visual", "subtasks.webqa.score", "subtasks"),
        ("reconstruction", "levels.T1.score", "levels"),
        ("fetch", "time.passed.p95_s", "time"),
    ],
)
def test_figures_on_a_part_of_the_tasks_are_for_those_who_see_verdicts(family, key, group, entries, cast):
    Submission.objects.filter(pk=entries[0].pk).update(team=cast.team)
    hide("verdicts", "team")
    readers = (cast.rival, cast.teammate, cast.staff)
    assert [each.get(f"/suites/{family}/?sort={key}").status_code for each in readers] == [400, 400, 200]
    found = [each.get(f"/api/v1/submissions/{entries[0].pk}/").json()["metrics"][group] for each in readers]
    assert [each == entries[0].standing.summary[group] for each in found] == [False, True, True]


@pytest.mark.parametrize(
    ("family", "setting", "lack"),
    [("fetch", "screenshots network", "response"), ("navigation", "network", "requests")],
)
@pytest.mark.parametrize("download", ["bundle", "attempt"])
def test_what_was_withheld_is_not_scored_as_a_failure(family, setting, lack, download, entries, client, add):
    attempt = entries[0].attempts.order_by("task__position").first()
    address = (
        f"/submissions/{entries[0].pk}/bundle.zip" if download == "bundle" else f"/attempts/{attempt.pk}/trajectory.zip"
    )

    def enter(agent):
        with zipfile.ZipFile(io.BytesIO(client.get(address).getvalue())) as archive:
            return add(agent, suite=family, files={name: archive.read(name) for name in archive.namelist()})

    hide("references verdicts")
    assert enter("Enough").standing.summary["passed"] == 1
    hide(setting)
    with pytest.raises(InputError, match=f"was downloaded without its {lack}"):
        enter("Too little")


@pytest.mark.parametrize("family", ["reconstruction"])
def test_a_rebuild_with_hidden_verdicts_downloads_as_a_note_of_that(entries, client):
    hide(" ".join(PARTS))
    files = read_files(client, [f"/attempts/{entries[0].attempts.first().pk}/trajectory.zip"])
    assert [json.loads(each) for each in files.values()] == [{"format": 1, "withheld": list(PARTS)}]


@pytest.mark.parametrize("family", ["reconstruction"])
def test_cases_are_not_said_to_differ_from_those_that_are_hidden(entries, cast):
    Submission.objects.filter(pk=entries[0].pk).update(team=cast.team)
    hide("verdicts", "team")
    address = "/attempts/{}/beside/{}/".format(*(each.attempts.get(task__key="books").pk for each in entries))
    assert ["on which they differ" in each.get(address).text for each in (cast.teammate, cast.staff)] == [False, True]


@pytest.mark.parametrize("family", ["visual"])
@pytest.mark.parametrize("setting", ["references", "verdicts"])
def test_a_right_choice_is_not_marked_as_wrong(entries, open_page, setting):
    hide(setting)
    page = open_page(entries[0].attempts.get(task__key="g1").get_absolute_url())
    assert [(box["class"], box.text.strip()) for box in page.select("svg.chosen")] == [(["chosen", "unjudged"], "B")]


@pytest.mark.parametrize("family", ["operator"])
def test_a_ceilings_hidden_answer_is_not_said_to_be_absent(entries, client):
    Submission.objects.update(is_ceiling=True)
    addresses = list(list_addresses(*entries))
    whole = read_files(client, addresses)
    hide("references")
    seen = read_files(client, addresses)
    assert [name for name, content in seen.items() if re.search(rb"Answer 0\.0|Open the list", content)] == []
    assert list(list_false_statements(seen, whole)) == []
