"""Reads a task's screenshot with a reply to it, and a submission's mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.urls import reverse

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import IMAGE_KEY
from evaluation.kinds.visual import VisualQuestionView
from evaluation.stats.outcomes import Outcome
from leaderboard.attempts.selectors.replays import read_evidence
from leaderboard.models import Attempt, Submission, Task
from leaderboard.suites.selectors.images import find_image
from leaderboard.visibility import Access


@dataclass(frozen=True)
class Shown:
    task: Task
    question: VisualQuestionView
    image_url: str | None
    attempt: Attempt | None = None
    outcome: Outcome | None = None


def show_task(task: Task, access: Access, evidence: Evidence | None = None) -> Shown | None:
    version = task.version
    family = version.suite.family
    content = task.to_library()
    # With the reply beside it, the reference would reveal the verdict.
    may_see = access.reasons if evidence else access.references
    question = family.describe_task(content if may_see else content.without_reference(), evidence, version.scorer.name)
    image = find_image(task, access) and reverse("task-image", args=[task.pk, content.details[IMAGE_KEY]])
    return Shown(task, question, image or None) if question else None


def list_mistakes(submission: Submission, access: Access, outcomes: Sequence[Outcome]) -> list[Shown]:
    """Return the question, reply and attempt for each outcome on one page."""
    found = submission.attempts.filter(task__key__in={outcome.task_id for outcome in outcomes})
    attempts = {
        (each.task.key, each.trial): each
        for each in found.select_related("task__version__suite", "task__version__scorer")
    }
    mistakes = []
    for outcome in outcomes:
        attempt = attempts[outcome.task_id, outcome.trial]
        if shown := show_task(attempt.task, access, read_evidence(attempt, access)):
            mistakes.append(replace(shown, attempt=attempt, outcome=outcome))
    return mistakes
