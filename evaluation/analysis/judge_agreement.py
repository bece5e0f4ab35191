"""Measures a judge against human labels, and corrects a score for its error.

Success is the positive class. The correction is prediction-powered inference (Angelopoulos et al., 2023).
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Agreement:
    """Holds the confusion matrix of a judge against human labels. A metric is None if its denominator is 0."""

    true_passes: int
    false_passes: int  # the judge passed it, and a person did not
    false_failures: int
    true_failures: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Self:
        """Count pairs of the form (the judge passed it, a person passed it)."""
        counts = Counter(pairs)
        return cls(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @property
    def labels(self) -> int:
        return self.true_passes + self.false_passes + self.false_failures + self.true_failures

    @property
    def agreement(self) -> float | None:
        return _divide(self.true_passes + self.true_failures, self.labels)

    @property
    def precision(self) -> float | None:
        return _divide(self.true_passes, self.true_passes + self.false_passes)

    @property
    def recall(self) -> float | None:
        return _divide(self.true_passes, self.true_passes + self.false_failures)

    @property
    def kappa(self) -> float | None:
        """Return Cohen's kappa, which is the agreement beyond what the two pass rates would give by chance."""
        judged = self.true_passes + self.false_passes
        labelled = self.true_passes + self.false_failures
        by_chance = judged * labelled + (self.labels - judged) * (self.labels - labelled)
        return _divide(self.labels * (self.true_passes + self.true_failures) - by_chance, self.labels**2 - by_chance)


def _divide(part: int, whole: int) -> float | None:
    return part / whole if whole else None


FEWEST_LABELS = 30
_Z = 1.959964


@dataclass(frozen=True)
class Corrected:
    score: float
    low: float
    high: float
    labels: int


def correct_score(sample: Agreement, judged_passes: int, judged_failures: int, attempts: int) -> Corrected | None:
    """Estimate the share of all `attempts` that people would pass, from a random sample of the judged ones.

    The judge's passes and its failures are each rectified by their own labels, which for a yes-or-no judge is the
    form with the least variance. Crashed and missing attempts score 0 for anyone. The interval is for these very
    attempts, so it closes as the labels come to cover them.
    """
    if not sample.labels or sample.labels < min(FEWEST_LABELS, judged_passes + judged_failures):
        return None
    strata = (
        (judged_passes, sample.true_passes, sample.false_passes, 1.0),
        (judged_failures, sample.false_failures, sample.true_failures, 0.0),
    )
    estimate = centre = variance = 0.0
    for size, passes, failures, unchecked_rate in strata:
        seen = passes + failures
        unseen = size - seen
        # One pass and one failure are added, or a sample with no disagreement would claim certainty.
        padded = (passes + 1) / (seen + 2)
        estimate += passes + unseen * (passes / seen if seen else unchecked_rate)
        centre += passes + unseen * padded
        variance += unseen * (size + 2) * padded * (1 - padded) / (seen + 3)
    margin = _Z * math.sqrt(variance)
    least = sample.true_passes + sample.false_failures
    most = least + judged_passes + judged_failures - sample.labels
    low, high = min(max(centre - margin, least), estimate), max(min(centre + margin, most), estimate)
    return Corrected(estimate / attempts, low / attempts, high / attempts, sample.labels)
