"""Work for a real installation. These functions run inside it, by way of `Installation.call`."""

from pathlib import Path

from django.contrib.auth.models import User

from evaluation.pipeline.detection import detect_tasks
from evaluation.practice.suites.catalogue import SUITES
from leaderboard.accounts import services as account_services
from leaderboard.jobs.services import queue, retries
from leaderboard.models import Job, Judge, Submission, Suite
from leaderboard.scoring.services import rescoring
from leaderboard.suites.services import drafts, versions
from tests.support import journeys
from tests.support.families import make_adder
from tests.support.sizes import choose_size
from webbench_site.celery import app

ROWS = ["PFLC", "PPPU", "FFP-"] * choose_size(4, 12)


def _publish(slug, family, tasks, **configured):
    draft = versions.fill_draft(versions.create_suite(slug, family, daily_quota=None), tasks, drafts.Cause("Made"))
    drafts.configure_draft(draft, **configured)
    versions.publish_version(draft)


def prepare_judging(api_base, tasks):
    Judge.objects.create(name="Judge", api_base=api_base, model="m", input_price_usd=0, output_price_usd=0)
    _publish("judged", *detect_tasks(journeys.task_file(journeys.rows(tasks))), scorer_name="naveval")


def prepare_mixture(folder, shop):
    """Suites to upload to, to run on and to rescore. Gives a token of the maintainers'."""
    add = make_adder(Path(folder))
    for slug, agent in (("uploads", "First"), ("rescored", "A"), ("rescored", "B")):
        add(agent, *(ROWS[::-1] if agent == "B" else ROWS), suite=slug, agent_answer="Reference 1")
    for slug, practice, count in (("fetches", "practice-fetch", 4), ("journeys", "practice-navigation", 1)):
        family, tasks = detect_tasks(SUITES[practice].write_file(shop))
        _publish(slug, family, tasks[:count])
    return account_services.create_token(
        account_services.get_maintainers(), User.objects.create_superuser("staff"), "Faults"
    )


def rescore():
    """With the other of two scorers, unless a rescoring is under way."""
    draft = drafts.open_draft(Suite.objects.get(slug="rescored"))
    if not draft.publishes_when_rescored:
        drafts.configure_draft(draft, scorer_name="reported" if draft.number % 2 else "exact-answer")
        rescoring.request_publication(draft)


def deliver_twice():
    for job in 2 * list(Job.objects.order_by("-pk")[:30]):
        app.send_task(queue.RUN_JOB, [job.pk], queue=job.queue)


def retry_all():
    """Gives the error of each job that was set aside."""
    errors = list(Job.objects.filter(state="failed").values_list("error", flat=True))
    for submission in Submission.objects.all():
        if submission.can_retry or submission.has_gaps:
            retries.retry_submission(submission)
    return errors


def list_figures():
    """By what should decide them. A run's times are its own."""
    found = {}
    for submission in Submission.objects.exclude(agent="First"):
        version, standing = submission.version, submission.standing
        figures = standing and {
            name: value for name, value in standing.summary.items() if name not in ("time", "mean_duration_s")
        }
        verdicts = submission.attempts.filter(verdicts__score__isnull=False).count()
        key = f"{version.suite.slug} {version.scorer.name} {submission.agent * (version.suite.slug == 'rescored')}"
        found.setdefault(key, []).append([submission.state, verdicts, figures, bool(version.published_at)])
    return found
