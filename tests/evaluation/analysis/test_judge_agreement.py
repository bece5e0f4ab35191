import csv
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.analysis.judge_agreement import Agreement, correct_score
from evaluation.analysis.labels import read_labels
from evaluation.core.errors import InputError
from evaluation.files.tables import TextFile


@pytest.fixture(scope="module")
def pairs(shared_data):
    """By judge and agent: AgentRewardBench's first human label, with the judge's verdict."""
    folder, human, found = shared_data / "agentrewardbench", {}, {}
    for row in read_labels(TextFile.read(folder / "annotations.csv")):
        human.setdefault((row.id, row.agent), row.passed)
    with (folder / "judge_labels.csv").open() as file:
        for row in csv.DictReader(file):
            pair = (row["label"] == "1", human[row["task_id"], row["agent"]])
            for agent in (row["agent"], "all"):
                found.setdefault((row["judge"], agent), []).append(pair)
    return found


def test_the_published_table_is_reproduced(pairs, shared_data):
    text = (shared_data / "agentrewardbench" / "SOURCE.md").read_text()
    expected = {
        (judge, *cells.split(" | "))
        for judge, cells in re.findall(r"(?m)^\| (webjudge_\w+) \| [^|]+ \| (.*) \|$", text)
    }
    found = set()
    for (judge, _), labelled in pairs.items():
        table = Agreement.of(labelled)
        counts = (table.labels, table.true_passes, table.false_passes, table.false_failures, table.true_failures)
        rates = (
            f"{table.agreement * 100:.1f}",
            f"{table.kappa:.3f}",
            f"{table.precision * 100:.1f}",
            f"{table.recall * 100:.1f}",
        )
        found.add((judge, *map(str, counts), *rates))
    assert (found, len(found)) == (expected, 15)


def measure_coverage(population, labels, rounds):
    draw, truth = random.Random(1), sum(human for _, human in population) / len(population)
    passes = sum(judged for judged, _ in population)
    sizes = (passes, len(population) - passes, len(population))
    found = [correct_score(Agreement.of(draw.sample(population, labels)), *sizes) for _ in range(rounds)]
    bias = sum(each.score for each in found) / rounds - truth
    return (
        sum(each.low <= truth <= each.high for each in found) / rounds,
        bias,
        sum(each.high - each.low for each in found) / rounds,
    )


@pytest.mark.parametrize("judge", ["webjudge_gpt4o", "webjudge_o4_mini", "webjudge_7B"])
def test_the_corrected_interval_covers_the_human_rate(pairs, judge):
    coverage, bias, _ = measure_coverage(pairs[judge, "all"], 150, 2000)
    assert (0.935 <= coverage <= 0.97, abs(bias) < 0.003) == (True, True)


def test_a_judge_that_is_seldom_wrong_is_not_taken_for_perfect():
    population = [(True, True)] * 290 + [(True, False)] * 10 + [(False, False)] * 695 + [(False, True)] * 5
    assert measure_coverage(population, 30, 1000)[0] >= 0.95


def test_by_hand():
    table = Agreement(20, 5, 10, 15)
    assert (table.agreement, table.kappa, table.precision, table.recall) == (0.7, 0.4, 0.8, 2 / 3)
    assert correct_score(table, 100, 100, 250).score == pytest.approx((80 + 40) / 250)
    assert (Agreement(0, 0, 0, 9).kappa, correct_score(Agreement(9, 0, 0, 9), 100, 100, 200)) == (None, None)


@given(st.tuples(*[st.integers(0, 40)] * 7))
def test_the_interval_holds_its_score_and_closes_when_all_is_labelled(counts):
    table, (passes, failures, crashes) = Agreement(*counts[:4]), counts[4:]
    sizes = (counts[0] + counts[1] + passes, counts[2] + counts[3] + failures)
    if found := correct_score(table, *sizes, sum(sizes) + crashes):
        assert 0 <= found.low <= found.score <= found.high <= 1
        assert (found.low == found.high) == (passes + failures == 0)


def test_online_mind2webs_labels_give_its_published_counts(shared_data):
    rows = read_labels(TextFile.read(shared_data / "mind2web" / "human_label.json"))
    assert (len(rows), sum(row.passed for row in rows if row.agent == "operator")) == (1800, 184)


def test_a_bad_label_names_its_line():
    with pytest.raises(InputError, match=r'a.csv:3: "label" should be'):
        read_labels(TextFile("a.csv", b"task_id;label\na;PASS\nb;maybe"))
