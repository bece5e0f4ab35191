import csv
import io

import pytest

from evaluation.stats.outcomes import Prices
from leaderboard.models import Verdict
from leaderboard.scoring.services.standings import rebuild_standing


@pytest.fixture
def board(client, open_page):
    """The board's (agent, rank, score), once page, API and CSV are seen to agree."""

    def board(query=""):
        rows = client.get(f"/api/v1/suites/shop/leaderboard/?{query}").json()["results"]
        page = open_page(f"/suites/shop/?{query}")
        table = list(csv.DictReader(io.StringIO(client.get(page.find("a", string="CSV")["href"]).text)))
        assert client.get(page.find("a", string="JSON")["href"]).json()["results"] == rows
        assert [link.text for link in page.select(".board .agent > a")] == [row["agent"] for row in rows]
        assert [(line["rank"], float(line["score"])) for line in table] == [
            (str(row["rank"] or ""), row["score"]) for row in rows
        ]
        return [(row["agent"], row["rank"], row["score"]) for row in rows]

    return board


def test_omitting_tasks_cannot_help(add, board, open_page):
    add("Nine", *"PPPPPPPPPF")
    add("Eight", *"PPPPPPPP--")
    assert board() == [("Nine", 1, 0.9), ("Eight", 2, 0.8)]
    row = open_page("/suites/shop/").select(".board tbody tr")[1]
    assert row.select_one('[data-label="Missing"]').text.strip() == "2"
    assert row.select_one('[data-label="Published style"]').text.strip() == "100.0%"
    assert row.select_one(".tag").text == "reported"


def test_facet_filter_ranks_again(add, board):
    add("Shopper", *"PFPF")
    add("Reader", *"PPFP")
    assert board() == [("Reader", 1, 0.75), ("Shopper", 2, 0.5)]
    assert board("site=Shop") == [("Shopper", 1, 1), ("Reader", 2, 0.5)]
    assert board("site=Shop&site=Town+News") == board()
    assert board("site=Nowhere") == []


def test_sorting_keeps_ranks_and_puts_unknown_then_unranked_last(add, board):
    add("Dear", *"PP", prices=Prices(9, 9))
    add("Unpriced", *"PF")
    add("Cheap", *"FF", prices=Prices(1, 1))
    add("Unjudged", *"PN", prices=Prices(5, 5))
    dear, unpriced, cheap, unjudged = ("Dear", 1, 1), ("Unpriced", 2, 0.5), ("Cheap", 3, 0), ("Unjudged", None, 0.5)
    assert board("sort=mean_cost_usd") == [cheap, dear, unpriced, unjudged]
    assert board("sort=-mean_cost_usd") == [dear, cheap, unpriced, unjudged]
    assert board("sort=score") == [cheap, unpriced, dear, unjudged]
    assert board("sort=-agent") == [unpriced, dear, cheap, unjudged]


def test_rank_range_comes_from_paired_tests(add, client):
    for agent, passes in (("A", 20), ("B", 19), ("C", 5), ("D", 5)):
        add(agent, *"P" * passes, *"F" * (20 - passes))
    rows = client.get("/api/v1/suites/shop/leaderboard/").json()["results"]
    assert [(row["rank"], row["rank_range"]) for row in rows] == [(1, [1, 2]), (2, [1, 2]), (3, [3, 4]), (3, [3, 4])]


def test_an_agent_has_one_row_its_latest_ranked_entry(add, board):
    add("A", *"PP")
    add("A", *"PF")
    add("A", *"NN")
    assert board() == [("A", 1, 0.5)]


def test_override_lies_on_top_and_is_counted(add, board, admin_user, open_page):
    submission = add("A", "L")
    Verdict.objects.create(attempt=submission.attempts.get(), author=admin_user, status="passed", score=1)
    rebuild_standing(submission, submission.version.scorer)
    assert board() == [("A", 1, 1)]
    assert "1 override" in open_page("/suites/shop/").text


@pytest.mark.parametrize("agent", ["=1+1", "+1", "-1", "@SUM(A1)", "a;=1+1"])
def test_formula_in_a_csv_cell_stays_text(add, client, agent):
    add(agent, "P")
    (row,) = csv.DictReader(io.StringIO(client.get("/suites/shop/leaderboard.csv").text))
    assert row["agent"].rpartition(";")[2] == "'" + agent.rpartition(";")[2]


def test_every_column_explains_itself(add, open_page):
    add("A", "P")
    page = open_page("/suites/shop/")
    for heading in page.select(".board thead th.number"):
        assert len(page.find(id=heading.button["popovertarget"]).text) > 40


def test_unusable_parameters_are_explained(add, open_page, client):
    add("A", "P")
    assert '"sort" should be one of' in open_page("/suites/shop/?sort=fame", 400).text
    assert client.get("/api/v1/suites/shop/leaderboard/?sort=fame").status_code == 400
    for version in ("2", "x", "9" * 30):
        open_page(f"/suites/shop/?version={version}", 404)
