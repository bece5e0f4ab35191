"""Scores by the answer alone, for suites such as GAIA's whose references are short and exact."""

import re
import unicodedata
from decimal import Decimal

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Task
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.scoring.base import ReadImage, Scorer
from evaluation.scoring.undecided import UNDECIDED, UNDECIDED_CAVEAT, could_pass

_NUMBER = re.compile(r"[$€£]?(-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?)%?")


def _normalise(answer: str) -> Decimal | list[str]:
    text = unicodedata.normalize("NFKC", answer).casefold().strip(" \t\r\n\"'").rstrip(".!?")
    number = _NUMBER.fullmatch(text)
    return Decimal(number[1].replace(",", "")) if number else text.replace(",", ", ").split()


def _match_reference(task: Task, evidence: Evidence, _read_image: ReadImage | None) -> Verdict:
    if task.reference.answer is None:
        return Verdict(status=Status.UNSCORED, score=None, reason="The task has no reference answer.")
    expected = _normalise(task.reference.answer)
    if _normalise(evidence.answer) == expected:
        return Verdict(status=Status.PASSED, score=1, reason="The answer matches the reference.")
    if could_pass(evidence.answer, [task.reference.answer], lambda answer: _normalise(answer) == expected):
        return Verdict(status=Status.FAILED, score=0, reason=UNDECIDED, caveat=UNDECIDED_CAVEAT)
    return Verdict(status=Status.FAILED, score=0, reason="The answer differs from the reference.")


EXACT_ANSWER = Scorer("exact-answer", "Match the reference answer", 1, Provenance.SCORED_HERE, _match_reference)
