"""The checks of `webbench doctor`. Each tries the real service or file, and says what to do if it fails."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from django.conf import settings
from django.core import checks
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from evaluation import registry
from evaluation.browser.install import INSTRUCTION, find_browser
from evaluation.core.errors import count_of, name_some
from evaluation.core.limits import GIB, format_size
from leaderboard.jobs.selectors import list_failed_jobs, list_referenced_blobs, live_workers
from leaderboard.models import Judge, Suite
from leaderboard.models.jobs import QUEUES
from leaderboard.storage import blobs, owners
from leaderboard.storage.encryption import unseal
from leaderboard.storage.scratch import scratch_folder
from leaderboard.submissions.services.upload_parts import FOLDER
from leaderboard.suites.selectors.versions import current_versions
from leaderboard.viewers.base import VIEWERS
from webbench_site.celery import app
from webbench_site.installation import needs_migrating
from webbench_site.logs import scrub

Level = Literal["ok", "warning", "failed"]
Found = tuple[Level, str]
_SAMPLED_BLOBS = 20
_PLUGIN_GROUPS = (
    registry.FAMILIES,
    registry.LAYOUTS,
    registry.SCORERS,
    registry.SCANNERS,
    registry.EVIDENCE_KINDS,
    VIEWERS,
    registry.AGENTS,
    registry.COMMANDS,
)


@dataclass(frozen=True)
class Finding:
    check: str
    level: Level
    detail: str


def _check_disk() -> Found:
    with scratch_folder() as folder:
        (folder / "probe").write_bytes(b"probe")
    free = shutil.disk_usage(settings.DATA_DIR).free
    advice = ". An upload takes three times its size while it is read" if free < GIB else ""
    return "warning" if advice else "ok", f"{settings.DATA_DIR} has {format_size(free)} free{advice}"


def _check_database() -> Found:
    if needs_migrating():
        return "warning", f"{connection.display_name} answers, and awaits migrations. Starting the site runs them"
    return "ok", f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}"


def _check_broker() -> Found:
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=1, interval_start=0)
        broker.default_channel.queue_declare("scoring")
        return "ok", broker.transport.driver_name


def _check_cache() -> Found:
    cache.set(key := f"probe-{uuid.uuid4().hex}", [1], 10)
    return ("ok", "It gives back what it is given") if cache.get(key) == [1] else ("failed", "It keeps nothing")


def _check_store() -> Found:
    name = default_storage.save(f"{FOLDER}/probe-{uuid.uuid4().hex}", ContentFile(b"probe"))
    with default_storage.open(name) as file:
        content = file.read()
    default_storage.delete(name)
    return ("ok", "It writes, reads and deletes") if content == b"probe" else ("failed", "It gave back other bytes")


def _check_evidence(deep: bool) -> Found:
    batches = list_referenced_blobs() if deep else [next(list_referenced_blobs(), [])[:_SAMPLED_BLOBS]]
    count = 0
    damaged = list[str]()
    for batch in batches:
        count += len(batch)
        damaged += map(blobs.locate, blobs.select_damaged(batch))
    if damaged:
        remedy = "Check the store's setting, send the same results again, or use webbench restore --files-only"
        return "failed", f"{len(damaged):,} of {count:,} are missing or damaged: {name_some(damaged)}. {remedy}"
    return "ok", f"{count_of(count, 'blob')} read and hashed{'' if deep else '; --deep reads all'}"


def _check_owners() -> Found:
    if others := owners.list_other_databases(blobs.list_blobs()):
        found = f"The store also holds files of another database ({name_some(others)})"
        return "warning", f"{found}. If that one was lost, restore it. Until then, webbench clean removes nothing"
    return "ok", "No other database has files in the store"


def _check_workers() -> Found:
    if idle := [queue for queue in QUEUES if not live_workers().filter(queues__contains=queue).exists()]:
        return "warning", f"None is alive for {', '.join(idle)}. Start one: webbench worker"
    return "ok", f"{live_workers().count()} alive, on every queue"


def _check_jobs() -> Found:
    if failed := list_failed_jobs().count():
        return "warning", f"{count_of(failed, 'job')} set aside. See Operations in the admin"
    return "ok", "None is set aside"


def _check_key() -> Found:
    if locked := [judge.name for judge in Judge.objects.exclude(sealed="") if unseal(judge.sealed) is None]:
        return (
            "failed",
            f"It does not open the keys of {name_some(locked)}. Set the WEBBENCH_SECRET_KEY that sealed them",
        )
    if connection.vendor != "sqlite" and not os.environ.get("WEBBENCH_SECRET_KEY"):
        return "warning", "It is in this data folder alone. On several machines, set WEBBENCH_SECRET_KEY alike on all"
    return "ok", "It opens every judge's key"


def _check_plugins() -> Found:
    problems = [problem for group in _PLUGIN_GROUPS for problem in group.list_problems()]
    problems += [
        f"The suite {suite.slug} needs the family {suite.family_name}, which is not installed"
        for suite in Suite.objects.exclude(family_name__in=registry.FAMILIES.names)
    ]
    if problems:
        return "failed", ". ".join(problems)
    installed = [f"{group.noun} {point.name}" for group in _PLUGIN_GROUPS for point in group.installed]
    return "ok", f"Installed: {', '.join(installed)}" if installed else "Only the built-in ones are installed"


def _check_scorers() -> Found:
    lacking = [version for version in current_versions() if version.suite.has_family and not version.find_scorer()]
    if not lacking:
        return "ok", "Every suite's revision of its scorer is installed"
    is_passing = all(version.find_replacement_scorer() for version in lacking)
    return "warning" if is_passing else "failed", " ".join(version.explain_missing_scorer() for version in lacking)


def _check_browser() -> Found:
    return ("ok", path) if (path := find_browser()) else ("warning", INSTRUCTION)


def _check_deployment() -> Found:
    if not settings.SITE_URL:
        return "ok", "Local only, since WEBBENCH_URL is not set"
    if found := checks.run_checks(include_deployment_checks=True):
        codes = ", ".join(str(each.id) for each in found)
        return "warning", f"{codes}. A public site needs an https WEBBENCH_URL, WEBBENCH_PROXY_COUNT and a long key"
    return "ok", "Django's deployment checks pass"


def run_checks(*, deep: bool) -> Iterator[Finding]:
    """Yield each check's finding. The checks that need tables run only if the database is reachable and migrated."""
    first: dict[str, Callable[[], Found]] = {"disk": _check_disk, "database": _check_database}
    alone = {"broker": _check_broker, "store": _check_store, "browser": _check_browser, "deployment": _check_deployment}
    with_tables = {
        "cache": _check_cache,
        "evidence": lambda: _check_evidence(deep),
        "store owner": _check_owners,
        "secret key": _check_key,
        "plugins": _check_plugins,
        "scorers": _check_scorers,
        "workers": _check_workers,
        "jobs": _check_jobs,
    }
    findings = [_run(*each) for each in first.items()]
    yield from findings
    yield from (_run(*each) for each in alone.items())
    if findings[-1].level == "ok":
        yield from (_run(*each) for each in with_tables.items())


def _run(name: str, check: Callable[[], Found]) -> Finding:
    try:
        return Finding(name, *check())
    except Exception as error:
        return Finding(name, "failed", scrub(" ".join(f"{type(error).__name__}: {error}".split())))
