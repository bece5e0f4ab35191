import pytest
from django.core.management import call_command
from django.db import IntegrityError

from leaderboard.models import Attempt, Job, Standing, Submission, Suite, SuiteVersion, Task, Verdict


def copy_of(model, **changes):
    row = model.objects.first()
    row.pk = None
    for name, value in changes.items():
        setattr(row, name, value)
    row.save(force_insert=True)


REFUSED = {
    "a second attempt at a task and trial": lambda: copy_of(Attempt),
    "a second verdict from one revision": lambda: copy_of(Verdict),
    "a changed verdict": lambda: Verdict.objects.update(score=0),
    "an unscored verdict with a score": lambda: copy_of(Verdict, status="unscored"),
    "a verdict from nobody": lambda: copy_of(Verdict, scorer=None),
    "a score that is no rate": lambda: Standing.objects.update(score=float("inf")),
    "the same results twice": lambda: copy_of(Submission, listed=False),
    "two rows for an agent": lambda: copy_of(Submission, fingerprint="other"),
    "a listed private entry": lambda: Submission.objects.update(published_at=None),
    "half a price": lambda: Submission.objects.update(input_price_usd=1),
    "a slug in another letter case": lambda: copy_of(Suite, slug="SHOP"),
    "a negative time": lambda: Attempt.objects.update(duration_s=-1),
    "an edited published task": lambda: Task.objects.update(instruction="Easier."),
    "a task added to a published version": lambda: copy_of(Task, key="new", position=9),
    "other trials for a published version": lambda: SuiteVersion.objects.update(trials=2),
    "a running job without a lease": lambda: Job.objects.update(state="running"),
}


@pytest.mark.parametrize("change", REFUSED)
def test_database_refuses(add, change):
    add("A", "P")
    with pytest.raises(IntegrityError):
        REFUSED[change]()


@pytest.mark.django_db
def test_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
