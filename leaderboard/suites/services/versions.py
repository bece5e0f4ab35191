"""Creates suites, fills them from files and publishers, and freezes their versions."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from evaluation.core import tasks as library
from evaluation.core.errors import InputError
from evaluation.family import Family
from evaluation.files.downloads import SuiteSource
from evaluation.pipeline.reading import check_size
from leaderboard.database.locks import lock_name
from leaderboard.errors import ConflictError
from leaderboard.models import Suite, SuiteVersion
from leaderboard.suites.selectors.drafts import Difference, find_difference
from leaderboard.suites.services import drafts


def check_slug(slug: str) -> None:
    try:
        Suite._meta.get_field("slug").clean(slug, None)
    except ValidationError:
        example = slugify(slug)[:80] or "webvoyager30"
        message = f"A suite's slug is up to 80 letters, digits, hyphens and underscores, such as {example}"
        raise InputError(message) from None


def lock_slug(slug: str) -> None:
    """Lock a slug. Call in a transaction that may create this suite, before checking whether it exists."""
    lock_name(f"slug {slug.lower()}")


@transaction.atomic
def create_suite(slug: str, family: Family, **described: Any) -> Suite:
    check_slug(slug)
    lock_slug(slug)
    if namesake := Suite.objects.filter(slug__iexact=slug).first():
        raise ConflictError(f"There is already a suite called {namesake.slug}")
    return Suite.objects.create(slug=slug, family_name=family.name, **{"name": slug, **described})


@transaction.atomic
def fill_draft(
    suite: Suite,
    tasks: Sequence[library.Task],
    cause: drafts.Cause,
    trials: int | None = None,
    scorer_name: str | None = None,
) -> SuiteVersion:
    """Set the tasks of a suite's draft. Unless a scorer is named, a suite's first tasks choose the one they all fit."""
    draft = drafts.open_draft(suite, cause.user)
    scorer_name = scorer_name or drafts.choose_first_scorer(draft, tasks)
    drafts.set_tasks(draft, tasks, cause)
    drafts.configure_draft(draft, trials, scorer_name)
    return draft


def download_suite(
    family: Family, source: SuiteSource, slug: str, user: User | None = None, mirror: str | None = None
) -> SuiteVersion:
    """Download a source that is one suite, and return its draft."""
    from leaderboard.suites.services import downloads  # which builds on this module

    downloads.check_request(source, slug, with_results=False)
    with downloads.keep_download(source, mirror) as download:
        return downloads.add_suites(family, download, slug, user)[0]


def check_publishable(draft: SuiteVersion, reviewed: str | None = None) -> Difference:
    """Return how a draft differs from the previous version, or raise if it cannot be published.

    `reviewed` is the stamp of the difference that the maintainer was shown.
    """
    difference = find_difference(draft)
    live = library.list_counted(difference.tasks)
    if reviewed not in (None, difference.stamp):
        raise ConflictError("The draft has changed since you opened this page. Look at the difference again")
    if draft.find_scorer() is None:
        raise ConflictError(f"{draft} names {draft.scorer}, which this site lacks. Set the draft's scorer again")
    if not live:
        reason = next((task.unscorable_reason for task in library.drop_retired(difference.tasks)), None)
        raise InputError(
            f"No task of {draft} can be scored. {reason}" if reason else f"{draft} has no tasks to publish"
        )
    if difference.is_empty and difference.previous:
        raise ConflictError(f"{draft} is the same as version {difference.previous.number}")
    check_size(len(live), draft.trials)
    return difference


@transaction.atomic
def publish_version(draft: SuiteVersion, note: str = "", reviewed: str | None = None) -> SuiteVersion:
    """Freeze and hash a draft, with whatever board it has. The `rescoring` service fills that board first."""
    drafts.lock_draft(draft)
    if not draft.is_automatic:
        drafts.discard_automatic_draft(draft.suite)
        draft.refresh_from_db()
    draft.note = note or draft.note
    return freeze_version(draft, *measure_tasks(check_publishable(draft, reviewed)))


def measure_tasks(difference: Difference) -> tuple[int, str]:
    """Return the number of tasks that count, and the version's content hash."""
    return len(library.list_counted(difference.tasks)), library.hash_tasks(difference.tasks, difference.version.trials)


def freeze_version(draft: SuiteVersion, task_count: int, content_hash: str) -> SuiteVersion:
    draft.task_count = task_count
    draft.content_hash = content_hash
    draft.published_at = timezone.now()
    draft.save()
    return draft
