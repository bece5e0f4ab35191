"""Who may see what. Every page, API route and file starts from one of these."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet

from leaderboard.models import Attempt, Submission, SuiteVersion

Reader = User | AnonymousUser

_PUBLIC_STATES = (Submission.State.READING, Submission.State.SCORING, Submission.State.DONE)


def visible_versions() -> QuerySet[SuiteVersion]:
    return SuiteVersion.objects.filter(published_at__isnull=False).select_related("suite", "scorer")


def visible_submissions(reader: Reader) -> QuerySet[Submission]:
    submissions = Submission.objects.select_related("team", "version__suite", "version__scorer")
    if reader.is_staff:
        return submissions
    return submissions.filter(published_at__isnull=False, state__in=_PUBLIC_STATES)


def visible_attempts(reader: Reader) -> QuerySet[Attempt]:
    return Attempt.objects.filter(submission__in=visible_submissions(reader)).select_related(
        "task__version__suite",
        "submission__team",
        "submission__version__suite",
        "submission__version__scorer",
    )
