"""Scorers turn stored evidence into verdicts."""

from collections.abc import Callable
from dataclasses import dataclass

from evaluation.evidence import Evidence
from evaluation.tasks import Task
from evaluation.verdicts import Provenance, Status, Verdict


@dataclass(frozen=True)
class Scorer:
    name: str
    title: str
    revision: int  # raised by any change that can move a verdict
    provenance: Provenance
    judge: Callable[[Task, Evidence], Verdict]
    reads_capture: bool = False
    fits: Callable[[Task], bool] = lambda _task: False  # the task was written for this scorer

    def score(self, task: Task, evidence: Evidence) -> Verdict:
        if evidence.outage is not None:
            return Verdict(status=Status.UNSCORED, score=None, reason="This site could not run the attempt.")
        if evidence.crash is not None:
            return Verdict(status=Status.CRASHED, score=0, reason="The run crashed before it gave an answer.")
        return self.judge(task, evidence)


def _accept_reported(_task: Task, evidence: Evidence) -> Verdict:
    return evidence.reported or Verdict(
        status=Status.UNSCORED, score=None, reason="The results carry no verdict for this attempt."
    )


REPORTED = Scorer("reported", "Accept reported verdicts", 1, Provenance.REPORTED, _accept_reported)
