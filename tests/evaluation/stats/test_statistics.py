import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evaluation.stats.intervals import clustered_interval, pass_all_k, pass_at_k, standard_error
from evaluation.stats.ranks import places, rank_ranges


def test_standard_error_is_over_task_means():
    assert standard_error([0, 0.5, 1]) == pytest.approx(0.5 / 3**0.5)
    assert standard_error([0.5]) is None


@pytest.mark.parametrize("passes", [0, 1, 13, 29, 30])
def test_one_trial_gives_wilsons_interval(passes):
    expected = stats.binomtest(passes, 30).proportion_ci(method="wilson")
    assert clustered_interval([1.0] * passes + [0.0] * (30 - passes), 30) == pytest.approx(tuple(expected))


def test_trials_that_always_agree_add_no_certainty():
    means = [1.0] * 20 + [0.0] * 10
    assert clustered_interval(means, 240) == clustered_interval(means, 30)


def test_trials_that_vary_narrow_the_interval():
    means = [0.375, 0.5, 0.625] * 10
    (low, high), (wide_low, wide_high) = clustered_interval(means, 240), clustered_interval(means, 30)
    assert wide_low < low < 0.5 < high < wide_high


@given(st.lists(st.integers(0, 8), min_size=1, max_size=40))
def test_interval_holds_the_score_and_has_width(passes):
    low, high = clustered_interval([count / 8 for count in passes], 8 * len(passes))
    assert 0 <= low <= sum(passes) / 8 / len(passes) <= high <= 1
    assert low < high


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_interval_covers_the_true_rate_when_tasks_differ(rate):
    generator = np.random.default_rng(1)
    means = generator.binomial(8, generator.beta(rate, 1 - rate, (600, 30))) / 8
    intervals = [clustered_interval(list(row), 240) for row in means.tolist()]
    assert np.mean([low <= rate <= high for low, high in intervals]) > 0.92


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=8, max_size=30))
def test_rank_range_agrees_with_scipys_paired_test(pairs):
    first, second = (np.array(column) / 4 for column in zip(*pairs, strict=True))
    differences = first - second
    if np.count_nonzero(differences) < 6 or np.ptp(differences) == 0:
        return
    separated = stats.ttest_rel(first, second).pvalue < 0.05
    place = 1 if differences.mean() > 0 else 2
    assert rank_ranges([first, second])[0] == ((place, place) if separated else (1, 2))


def test_pairing_separates_agents_whose_intervals_overlap():
    weaker = [0.0, 0.75] * 10
    stronger = [score + 0.125 for score in weaker]
    assert clustered_interval(weaker, 160)[1] > clustered_interval(stronger, 160)[0]
    assert rank_ranges([stronger, weaker]) == [(1, 1), (2, 2)]


def test_a_few_tasks_separate_nobody():
    assert rank_ranges([[1.0] * 5, [0.0] * 5]) == [(1, 2), (1, 2)]
    assert rank_ranges([[1.0] * 5 + [0.0], [0.0] * 6]) == [(1, 2), (1, 2)]


def test_equal_scores_share_a_place():
    assert places([0.3, 0.9, 0.1 + 0.2, 0.1]) == [2, 1, 2, 4]


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.data())
def test_pass_at_k_matches_counting_every_draw(trials, data):
    k = data.draw(st.integers(1, len(trials)))
    draws = list(itertools.combinations(trials, k))
    assert pass_at_k(len(trials), sum(trials), k) == pytest.approx(sum(map(any, draws)) / len(draws))
    assert pass_all_k(len(trials), sum(trials), k) == pytest.approx(sum(map(all, draws)) / len(draws))
