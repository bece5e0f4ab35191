import csv
import io
import random

import pytest
from bs4 import BeautifulSoup
from PIL import Image

from evaluation.core.errors import InputError
from leaderboard.copies.folders import LISTING, OutputFolder
from leaderboard.copies.static_site import _shrink, export_site
from leaderboard.jobs.services import backfills
from leaderboard.models import Submission, Suite
from leaderboard.submissions.services.lifecycle import withdraw_submission
from tests.support import replays
from tests.support.copies import list_faults, read_tree
from tests.support.families import FAMILIES, add_pair
from tests.support.results import files_of, task_row

BASE = "https://example.github.io/board"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "site"


def read_page(out, path):
    return BeautifulSoup((out / path).read_bytes(), "lxml")


@pytest.mark.parametrize(
    "family", [FAMILIES[0], *(pytest.param(name, marks=pytest.mark.slow) for name in FAMILIES[1:])]
)
def test_every_attempt_has_a_page_and_no_link_or_control_is_dead(family, add, tmp_path, out):
    entries = add_pair(family, add, tmp_path)
    backfills.run_all()
    export_site([], out, base_url=BASE, with_archives=True)
    files = read_tree(out)
    assert list(list_faults(out)) == []
    assert {f"attempts/{each.pk}/index.html" for entry in entries for each in entry.attempts.all()} <= set(files)
    assert {"index.html", "search/index.html", f"submissions/{entries[0].pk}/bundle.zip"} <= set(files)
    assert [name for name, content in files.items() if b"webbench.invalid" in content] == []
    assert [name for name, content in files.items() if b"<title>Not found" in content] == []


def test_a_filter_is_a_page_whose_links_keep_it_or_are_gone(add, out):
    add("A", "P", "F", "P")
    export_site([], out)
    [link] = [each for each in read_page(out, "suites/shop/index.html").select("[data-menu] a") if "Town" in each.text]
    board = read_page(out, f"suites/shop/{link['href']}")
    assert board.select_one(".score strong").text == "0.0%"
    assert "town-news" in board.select_one(".agent a")["href"]
    assert [each.text for each in board.select(".downloads a")] == []


def test_only_the_chosen_suites_and_their_public_entries_are_there(add, out):
    add("Shown", "P")
    add("Elsewhere", "P", suite="other")
    Submission.objects.filter(pk=add("Secret", "F").pk).update(listing="private", listed=False)
    export_site(["shop"], out)
    text = b"".join(read_tree(out).values())
    assert [word in text for word in (b"Shown", b"Elsewhere", b"Secret")] == [True, False, False]
    with pytest.raises(InputError, match=r"absent is no published suite\. There are: other, shop"):
        export_site(["absent"], out)


def test_search_has_the_text_of_an_entry_that_no_worker_has_indexed(add, out):
    entry = add("A", "P", agent_answer="Quinces")
    export_site([], out)
    assert "Quinces" in (out / "search" / f"{entry.pk}.js").read_text()


def test_with_everything_hidden_no_file_has_anything_hidden(add, out):
    add("A", files=files_of("PL", logs="It began"))
    add("B", suite="walks", files=replays.files_of("a", 2))
    backfills.run_all()
    traces = [b"Reference 0", b"Judged a", b"You browse.", b"It began", b"Come back later", b"3 left", b"media/"]

    def find():
        export_site([], out)
        text = b"".join(name.encode() + content for name, content in read_tree(out).items())
        return [trace for trace in traces if trace in text]

    assert find() == traces
    Suite.objects.update(
        **{f"{part}_audience": "staff" for part in ("references", "verdicts", "screenshots", "network")}
    )
    assert find() == []
    assert list(list_faults(out)) == []


def test_a_second_export_writes_only_what_changed_and_keeps_other_files(add, out):
    add("A", "P")
    gone = add("B", "F")
    export_site([], out)
    (out / "CNAME").write_text("board.example.org")
    times = {path: path.stat().st_mtime_ns for path in out.rglob("*.html")}
    again = export_site([], out)
    assert (again.written, again.removed, times) == (0, 0, {path: path.stat().st_mtime_ns for path in times})
    withdraw_submission(gone)
    last = export_site([], out)
    assert not (out / "submissions" / str(gone.pk)).exists()
    assert 0 < last.written < len(last.sizes)
    assert set(read_tree(out)) == {*last.sizes, "CNAME", LISTING}


def test_a_killed_exports_files_are_removed_by_the_next_and_nothing_outside_is(tmp_path, out):
    OutputFolder(out).write("a/secret.html", [b"secret"])
    (outside := tmp_path / "outside").write_text("kept")
    with (out / LISTING).open("a") as listing:
        print("../outside", file=listing)
    OutputFolder(out).finish()
    assert (set(read_tree(out)), outside.exists()) == ({LISTING}, True)


def test_another_sites_folder_is_refused(out):
    out.mkdir()
    (out / "index.html").write_text("Mine")
    with pytest.raises(InputError, match="holds another site"):
        OutputFolder(out)


def test_any_task_id_gets_a_file_of_its_own(add, out):
    keys = ["..a/b", "index.html", "a b", "a-b", "北京 ?#%2F", "x" * 200]
    files = {}
    for number, key in enumerate(keys):
        files |= files_of(*"-" * number, "P", task=task_row(number) | {"id": key})
    add("A", files=files)
    export_site([], out)
    folders = {path.parent.name.casefold() for path in out.glob("suites/shop/tasks/*/index.html")}
    assert (len(folders), list(list_faults(out))) == (len(keys), [])


def test_screenshots_can_be_left_out_or_shrunk(add, out):
    add("A", files=replays.files_of("a", 2))
    export_site([], out)
    assert not any(name.startswith("media/") for name in export_site([], out, screenshots="none").sizes)
    assert (list(list_faults(out)), (out / "media").exists()) == ([], False)
    Image.frombytes("L", (1600, 900), random.Random(0).randbytes(1600 * 900)).save(noise := io.BytesIO(), "PNG")
    assert Image.open(io.BytesIO(_shrink(noise.getvalue()))).size == (800, 450)


@pytest.mark.parametrize("base", ["", BASE])
def test_absolute_urls_lead_to_the_copy(add, out, base):
    pk = add("A", "P").pk
    export_site([], out, base_url=base)
    [row] = csv.DictReader((out / "suites/shop/leaderboard.csv").open())
    assert row["url"] == f"{base}/submissions/{pk}/index.html".lstrip("/")
    images = [each["content"] for each in read_page(out, f"submissions/{pk}/index.html").select("[property$=image]")]
    assert images == [f"{BASE}/submissions/{pk}/preview.png"] * bool(base)
    assert (out / "suites/shop/feed.atom").exists() == (out / f"submissions/{pk}/preview.png").exists() == bool(base)
