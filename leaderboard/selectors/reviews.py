"""The two queues of attempts that wait for a person."""

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import MD5, Cast, Concat
from django.utils.crypto import salted_hmac

from evaluation.core.verdicts import Status
from leaderboard.models import Attempt, Label, Submission, SuiteVersion, Verdict
from leaderboard.selectors.audits import list_judged, list_superseded

QUEUES = {Label.Source.SAMPLE.value: "Random sample", Label.Source.DISPUTED.value: "Disputed"}


def list_queue(version: SuiteVersion, queue: str) -> QuerySet[Attempt]:
    """The sample's order is fixed by a secret, so that reloading never offers an easier case."""
    verdicts = list_judged(version.scorer).filter(attempt=OuterRef("pk"))
    attempts = Attempt.objects.filter(
        Exists(verdicts), submission__version=version, submission__state=Submission.State.DONE
    ).select_related("task", "submission__version__suite", "submission__version__scorer")
    labels = Label.objects.filter(attempt=OuterRef("pk"))
    published = Q(submission__listing=Submission.Listing.PUBLISHED) & ~Q(submission__in=list_superseded(version.scorer))
    if queue == Label.Source.SAMPLE:
        secret = Value(salted_hmac("webbench.sample", "1").hexdigest())
        lot = MD5(Concat(secret, Cast("pk", CharField()), output_field=CharField()))
        return attempts.filter(published, ~Exists(labels.filter(source=queue))).order_by(lot)
    contested = Q(contest__isnull=False, contest__reviewed_at=None)
    false_claim = Q(Exists(verdicts.filter(status=Status.FAILED)), claimed_success=True)
    doubtful = (false_claim | Q(Exists(verdicts.filter(status=Status.UNKNOWN)))) & published
    overridden = Exists(Verdict.objects.filter(attempt=OuterRef("pk"), scorer=None))
    unseen = doubtful & ~Exists(labels.filter(author__isnull=False)) & ~overridden
    return attempts.filter(contested | unseen).alias(urgent=contested).order_by("-urgent", "pk")
