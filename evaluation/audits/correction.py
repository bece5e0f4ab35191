"""A score corrected for the judge's error, by prediction-powered inference (Angelopoulos et al., 2023)."""

import math
from dataclasses import dataclass

from evaluation.audits.agreement import Agreement

FEWEST_LABELS = 30
_Z = 1.959964


@dataclass(frozen=True)
class Corrected:
    score: float
    low: float
    high: float
    labels: int


def correct_score(sample: Agreement, judged_passes: int, judged_failures: int, attempts: int) -> Corrected | None:
    """The share of all `attempts` that people would pass, from a random sample of the judged ones.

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
    margin, least = _Z * math.sqrt(variance), sample.true_passes + sample.false_failures
    most = least + judged_passes + judged_failures - sample.labels
    low, high = min(max(centre - margin, least), estimate), max(min(centre + margin, most), estimate)
    return Corrected(estimate / attempts, low / attempts, high / attempts, sample.labels)
