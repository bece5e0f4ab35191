"""A task's screenshot with a reply to it, and a submission's mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.conf import settings
from django.urls import reverse

from evaluation.core.evidence import Evidence, ImageFile
from evaluation.files.images import inspect_image
from evaluation.kinds.visual import IMAGE_KEY, VisualQuestionView
from evaluation.stats.outcomes import Outcome
from leaderboard.attempts.selectors.replays import read_evidence
from leaderboard.models import Attempt, Submission, Task
from leaderboard.storage.blobs import has_blob, read_blob
from leaderboard.visibility import Access


@dataclass(frozen=True)
class Shown:
    task: Task
    exhibit: VisualQuestionView
    image_url: str | None
    attempt: Attempt | None = None
    outcome: Outcome | None = None


def find_image(task: Task, access: Access) -> str | None:
    """Its blob. A suite that was imported from a task file alone has none."""
    sha256 = task.image_sha256
    return sha256 if access.screenshots and sha256 and has_blob(sha256) else None


def read_task_image(task: Task) -> ImageFile | None:
    content = read_blob(task.image_sha256) if task.image_sha256 and has_blob(task.image_sha256) else b""
    info = inspect_image(content, task.key, settings.LIMITS)
    return ImageFile(content, info.media_type) if info else None


def show_task(task: Task, access: Access, evidence: Evidence | None = None) -> Shown | None:
    version = task.version
    family = version.suite.family
    if family.exhibit is None:
        return None
    content = task.to_library()
    # With the reply beside it, the reference would tell the verdict.
    may_see = access.reasons if evidence else access.references
    exhibit = family.exhibit(content if may_see else content.without_reference(), evidence, version.scorer.name)
    image = find_image(task, access) and reverse("task-image", args=[task.pk, content.details[IMAGE_KEY]])
    return Shown(task, exhibit, image or None)


def list_mistakes(submission: Submission, access: Access, outcomes: Sequence[Outcome]) -> list[Shown]:
    """For a page's worth of outcomes."""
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
