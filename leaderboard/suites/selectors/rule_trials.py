"""Tries a task's rules, before they are saved, on a typed outcome or a stored attempt."""

from dataclasses import dataclass

from django.db.models import QuerySet

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Task
from evaluation.pipeline.attempts import at_recorded_port
from evaluation.scoring.rules.scorer import RULES, check_rule, list_rules
from evaluation.scoring.undecided import INCOMPLETE, UNDECIDED
from leaderboard.models import Attempt, Submission, Suite
from leaderboard.scoring.selectors.inputs import read_inputs


@dataclass(frozen=True)
class TriedRule:
    label: str
    passed: bool | None  # None if what was given cannot tell
    detail: str


def list_attempts(suite: Suite, key: str) -> QuerySet[Attempt]:
    """Return the finished attempts at a task on any published version, newest first."""
    attempts = Attempt.objects.filter(
        task__version__suite=suite,
        task__key=key,
        task__version__published_at__isnull=False,
        state=Attempt.State.FINISHED,
    )
    return (
        attempts.filter(submission__state=Submission.State.DONE).select_related("submission__version").order_by("-pk")
    )


def read_evidence(attempt: Attempt) -> Evidence:
    (inputs,) = read_inputs([attempt], RULES, attempt.submission.version.scorer)
    return inputs.evidence


def try_rules(task: Task, evidence: Evidence) -> list[TriedRule]:
    task = at_recorded_port(task, evidence.start_url)
    checks = (check_rule(rule, task, evidence) for rule in list_rules(task))
    return [
        TriedRule(each.label, None if each.detail.startswith((INCOMPLETE, UNDECIDED)) else each.passed, each.detail)
        for each in checks
    ]
