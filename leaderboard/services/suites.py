"""Making suites and freezing their versions."""

import hashlib
import json
from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from evaluation import tasks as library
from evaluation.families.base import Family
from evaluation.problems import InputError
from evaluation.results import check_size
from evaluation.scorers import Scorer
from leaderboard.models import ScorerRevision, Suite, SuiteVersion, Task
from leaderboard.selectors.suites import read_tasks


def check_slug(slug: str) -> None:
    try:
        Suite._meta.get_field("slug").clean(slug, None)
    except ValidationError:
        example = slugify(slug)[:80] or "webvoyager30"
        message = f"A suite's slug is up to 80 letters, digits, hyphens and underscores, such as {example}"
        raise InputError(message) from None


def register_scorer(scorer: Scorer) -> ScorerRevision:
    digest = hashlib.sha256(json.dumps([scorer.name, scorer.revision, {}]).encode()).hexdigest()
    described = {
        "name": scorer.name,
        "title": scorer.title,
        "code_revision": scorer.revision,
        "provenance": scorer.provenance,
    }
    return ScorerRevision.objects.get_or_create(digest=digest, defaults=described)[0]


@transaction.atomic
def create_suite(slug: str, family: Family, tasks: Sequence[library.Task], trials: int) -> SuiteVersion:
    """A new suite with its first version published."""
    check_slug(slug)
    suite = Suite.objects.create(slug=slug, name=slug, family_name=family.name)
    version = suite.versions.create(number=1, trials=trials, scorer=register_scorer(family.scorers[0]))
    Task.objects.bulk_create(Task.from_library(version, position, task) for position, task in enumerate(tasks))
    return publish_version(version)


@transaction.atomic
def publish_version(version: SuiteVersion) -> SuiteVersion:
    tasks = read_tasks(version)
    if not tasks:
        raise InputError(f"{version} has no tasks to publish")
    check_size(len(tasks), version.trials)
    version.task_count = len(tasks)
    version.content_hash = library.hash_tasks(tasks, version.trials)
    version.published_at = timezone.now()
    version.save()
    return version
