"""Finds what can be run on this site, and what is running."""

import base64
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Count, Q

from evaluation.core.redaction import redact_url
from evaluation.core.verdicts import Provenance
from evaluation.network.guard import Guard
from evaluation.running.runner import Site
from leaderboard.models import Job, LiveView, Submission, SuiteVersion
from leaderboard.models.jobs import OPEN_STATES
from leaderboard.models.submissions import MAX_NAME_LENGTH
from leaderboard.storage.encryption import unseal
from leaderboard.visibility import Access, Requester, visible_submissions

MAX_LIVE_VIEWS = 4
_SHOWN_RUNS = 12


def describe_site(*, is_maintainer: bool) -> Site:
    """Return what a runner needs to know of this site to list and run its harnesses."""
    return Site(settings.DATA_DIR, settings.AGENTS_FILE, is_maintainer)


def make_guard() -> Guard:
    return Guard(settings.ALLOWED_ADDRESSES)


def fit_model_name(name: str) -> str:
    """Return the name that an endpoint gave its model, or "" if a submission cannot hold it."""
    return name if len(name) <= MAX_NAME_LENGTH and name.isprintable() else ""


def read_options(submission: Submission) -> dict[str, Any]:
    """Return a run's harness and options, without any secret. Its URLs are known only if it could not start."""
    run = getattr(submission, "run", None)
    return {**run.options, **(unseal(run.sealed_urls) or {}), "harness": run.harness} if run else {}


def name_failed_endpoint(submission: Submission) -> str:
    return redact_url(str(read_options(submission).get("api_base", "")))


def explain_no_runs(version: SuiteVersion) -> str:
    """Return why agents cannot be run on this version, or "" if they can."""
    runner = version.suite.family.runner
    if runner is None:
        return f"{version.suite.family.title} tasks have no runner"
    if not version.suite.accepts_runs:
        return f"{version.suite} takes only uploaded results"
    if runner.scorer:
        return "" if version.scorer.name == runner.scorer else f"{version} ranks another verifier's results"
    if version.scorer.provenance == Provenance.REPORTED:
        return f"{version} counts the verdicts that come with results, and a run here would have none"
    if runner.needs_start_url and version.live_tasks.filter(start_url="").exists():
        return f"Some tasks of {version} have no start page"
    return ""


@dataclass(frozen=True)
class LiveAttempt:
    """The live view of an attempt that is under way or has just ended."""

    job: Job
    steps: list[dict[str, Any]]
    picture: str  # a data URL, so that it is always this step's; empty if there is none for this reader


def list_live_attempts(submission: Submission, access: Access) -> list[LiveAttempt]:
    """Return the live views of a run's attempts. One that has ended is shown until the next has a first step."""
    if not access.steps:
        return []
    views = LiveView.objects.filter(job__submission=submission).select_related("job__task")
    running = submission.jobs.filter(state=Job.State.RUNNING).count()
    latest = views.order_by("-job__state", "-job_id")[: min(max(running, 1), MAX_LIVE_VIEWS)]  # running before done
    return [
        LiveAttempt(view.job, view.steps, _as_data_url(view.frame) if access.screenshots and view.frame else "")
        for view in sorted(latest, key=lambda view: view.job_id)
    ]


def _as_data_url(frame: bytes | memoryview) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(frame).decode()}"


def list_public_runs(versions: list[SuiteVersion]) -> list[Submission]:
    """Return the published runs that have no score yet, each with its counts of `done` and `total` attempts."""
    states = (Submission.State.RUNNING, Submission.State.SCORING)
    if not Submission.objects.filter(version__in=versions, state__in=states).exists():  # a far simpler query
        return []
    under_way = visible_submissions(Requester()).filter(
        version__in=versions, state__in=states, run__isnull=False, origin=None
    )
    attempts = Q(jobs__kind=Job.Kind.RUN)
    counted = under_way.annotate(
        total=Count("jobs", filter=attempts), done=Count("jobs", filter=attempts & ~Q(jobs__state__in=OPEN_STATES))
    )
    return list(counted.order_by("pk")[:_SHOWN_RUNS])
