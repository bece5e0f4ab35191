"""Computes ROUGE as version 1.0.1 of the `rouge` package does, which VisualWebBench used for its published scores.

Every full stop ends a sentence. Case and other punctuation count. N-grams are compared as sets, so repeats do not
count. A blank sentence is one empty word.
"""

from itertools import chain, pairwise
from typing import NamedTuple

_EPSILON = 1e-8  # The package adds this, so a perfect match scores 0.999999995.


class Rouge(NamedTuple):
    """Holds the F scores of ROUGE-1, ROUGE-2 and ROUGE-L, each from 0 to 1."""

    rouge_1: float
    rouge_2: float
    rouge_l: float


def _split_sentences(text: str) -> list[list[str]]:
    return [sentence.split() or [""] for sentence in text.split(".") if sentence]


def _f_score(shared: int, predicted: int, wanted: int) -> float:
    if not shared:
        return 0.0
    precision, recall = shared / predicted, shared / wanted
    return 2.0 * (precision * recall / (precision + recall + _EPSILON))


def _collect_common(wanted: list[str], predicted: list[list[str]], found: set[str]) -> None:
    """Add to `found` the words of a longest common subsequence of `wanted` with each predicted sentence.

    Each column of the usual dynamic-programming table is one integer, with a 0 bit wherever the length grows. The
    choice of subsequence changes the score, so the backtrace breaks ties as the package does: by stepping back in the
    prediction.
    """
    positions: dict[str, int] = {}
    for position, word in enumerate(wanted):
        positions[word] = positions.get(word, 0) | 1 << position
    all_bits = (1 << len(wanted)) - 1
    for sentence in predicted:
        words = [word for word in sentence if word in positions]  # The backtrace would skip the other words anyway.
        columns = [column := all_bits]
        for word in words:
            matched = column & positions[word]
            columns.append(column := (column + matched | column - matched) & all_bits)
        above = all_bits
        position = len(words)
        while above and position:
            word = words[position - 1]
            if (matches := positions[word] & above) and (
                matches > above >> 1
                or (columns[position] & above).bit_count() < (columns[position - 1] & above).bit_count()
            ):
                found.add(word)
                above = (1 << matches.bit_length() - 1) - 1
            position -= 1


def rouge(prediction: str, reference: str) -> Rouge:
    """Return the ROUGE F scores of a prediction against a reference.

    Precision is over the prediction's distinct n-grams, and recall is over the reference's. A text with no sentence,
    such as "" or "...", scores 0, whereas the package raises an error.
    """
    predicted, wanted = _split_sentences(prediction), _split_sentences(reference)
    predicted_words, wanted_words = list(chain.from_iterable(predicted)), list(chain.from_iterable(wanted))
    predicted_unigrams, wanted_unigrams = set(predicted_words), set(wanted_words)
    predicted_bigrams, wanted_bigrams = set(pairwise(predicted_words)), set(pairwise(wanted_words))
    common: set[str] = set()
    for sentence in wanted:
        _collect_common(sentence, predicted, common)
    return Rouge(
        _f_score(len(predicted_unigrams & wanted_unigrams), len(predicted_unigrams), len(wanted_unigrams)),
        _f_score(len(predicted_bigrams & wanted_bigrams), len(predicted_bigrams), len(wanted_bigrams)),
        _f_score(len(common), len(predicted_unigrams), len(wanted_unigrams)),
    )
