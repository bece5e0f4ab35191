"""The confusion table of a judge against human labels. Success is the positive class."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Agreement:
    """Each figure is None where its denominator is 0."""

    true_passes: int
    false_passes: int  # the judge passed it, and a person did not
    false_failures: int
    true_failures: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Self:
        """From (the judge passed it, a person passed it)."""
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
        """Cohen's: the agreement beyond what the two pass rates would give by chance."""
        judged, labelled = self.true_passes + self.false_passes, self.true_passes + self.false_failures
        by_chance = judged * labelled + (self.labels - judged) * (self.labels - labelled)
        return _divide(self.labels * (self.true_passes + self.true_failures) - by_chance, self.labels**2 - by_chance)


def _divide(part: int, whole: int) -> float | None:
    return part / whole if whole else None
