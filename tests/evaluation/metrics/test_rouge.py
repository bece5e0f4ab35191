import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge import Rouge as Package

from evaluation.metrics import rouge

TEXTS = st.lists(st.sampled_from([*"abcde", "A", "书", "a,", ".", ". ", "\n"]), min_size=1, max_size=40).map(" ".join)


@settings(max_examples=1000)
@given(TEXTS, TEXTS)
def test_it_agrees_with_the_package_wherever_that_gives_a_result(prediction, reference):
    try:
        expected = [scores["f"] for scores in Package().get_scores(prediction, reference)[0].values()]
    except ValueError:
        expected = [0, 0, 0]
    assert list(rouge(prediction, reference)) == pytest.approx(expected, abs=1e-12)


def test_texts_on_which_the_package_fails_get_a_score():
    assert rouge("", "word") == rouge(".", "word") == rouge("word", "...") == (0, 0, 0)
    long = " ".join(f"w{number}" for number in range(5000))
    assert (rouge(long, long).rouge_l, rouge("潮汐表", "潮汐表").rouge_l) == pytest.approx((1, 1))
