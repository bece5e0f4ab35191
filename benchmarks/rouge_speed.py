"""Times `evaluation.metrics.rouge` against the `rouge` package, on texts of 30 words."""

import random
import sys
import time
from collections.abc import Callable

from rouge import Rouge

from evaluation.core.errors import count_of
from evaluation.metrics import rouge

TARGET = 10
_PAIRS = 300
_WORDS = [f"word{number}" for number in range(200)]
_WEIGHTS = [1 / rank for rank in range(1, len(_WORDS) + 1)]  # as in prose


def _make_pair(chance: random.Random, sentences: int) -> tuple[str, str]:
    """Return a prediction and a reference that share about half of their words."""
    reference, others = (chance.choices(_WORDS, _WEIGHTS, k=30) for _ in range(2))
    prediction = [chance.choice(both) for both in zip(reference, others, strict=True)]
    length = 30 // sentences
    one, other = (
        ". ".join(" ".join(words[n : n + length]) for n in range(0, 30, length)) for words in (prediction, reference)
    )
    return one, other


def _time(score: Callable[[str, str], object], pairs: list[tuple[str, str]]) -> float:
    start = time.process_time()
    for pair in pairs:
        score(*pair)
    return (time.process_time() - start) / len(pairs)


def main() -> int:
    ratios: list[float] = []
    for sentences in (1, 3):
        chance = random.Random(0)
        pairs = [_make_pair(chance, sentences) for _ in range(_PAIRS)]
        rounds = [(_time(rouge, pairs), _time(Rouge().get_scores, pairs)) for _ in range(7)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        ratios.append(theirs / ours)
        print(
            f"{count_of(sentences, 'sentence')}: {ours * 1e6:.0f} µs, {ratios[-1]:.1f} times as fast (target {TARGET})"
        )
    return min(ratios) < TARGET


if __name__ == "__main__":
    sys.exit(main())
