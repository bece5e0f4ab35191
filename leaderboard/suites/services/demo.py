"""Creates the practice suites, and queues the baselines that the workers run on them."""

from django.conf import settings
from django.db import transaction

from evaluation.core.tasks import Task
from evaluation.family import Family
from evaluation.files.folders import Folder
from evaluation.pipeline.detection import detect_suites, detect_tasks
from evaluation.practice.suites.catalogue import REBUILDS, SCREENSHOTS, SUITES, VISUAL_TASKS, PracticeSuite, Starter
from evaluation.practice.suites.reconstruction import write_rebuilds
from evaluation.running.runner import CANDIDATES
from leaderboard.accounts.services import get_maintainers
from leaderboard.database.locks import lock_name
from leaderboard.models import Suite
from leaderboard.runs.selectors import describe_site
from leaderboard.runs.services.start import start_run
from leaderboard.submissions.services.details import Details
from leaderboard.submissions.services.staging import store_task_images
from leaderboard.submissions.services.uploads import Sender
from leaderboard.suites.services import versions
from leaderboard.suites.services.drafts import Cause


def _read_tasks(practice: Starter, shop_url: str) -> tuple[Family, list[Task]]:
    if isinstance(practice, PracticeSuite):
        return detect_tasks(practice.write_file(shop_url))
    folder = write_rebuilds(settings.DATA_DIR / CANDIDATES) if practice is REBUILDS else VISUAL_TASKS
    family, (found,) = detect_suites(Folder(folder))
    store_task_images(found.images)
    return family, found.tasks


@transaction.atomic
def start_demo(shop_url: str) -> bool:
    """Create the missing practice suites and start their baselines. Return False if none was missing."""
    lock_name("several suites")
    wanted = [
        suite
        for suite in (SCREENSHOTS, *SUITES.values(), REBUILDS)
        if not Suite.objects.filter(slug__iexact=suite.slug).exists()
    ]
    for practice in wanted:
        family, tasks = _read_tasks(practice, shop_url)
        suite = versions.create_suite(practice.slug, family, name=practice.name, description=practice.description)
        version = versions.publish_version(versions.fill_draft(suite, tasks, Cause("The demo"), practice.trials))
        harnesses = family.runner.list_harnesses(describe_site(is_maintainer=True)) if family.runner else {}
        for harness, name in practice.entrants.items():
            notes = f"{harnesses[harness]}."
            details = Details(agent=name, notes=notes, input_price_usd=0, output_price_usd=0, publish=True)
            start_run(Sender(get_maintainers(), version), details, {"harness": harness})
    return bool(wanted)
