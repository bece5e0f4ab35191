"""Reads the review queues, and compares a scorer's verdicts with people's labels.

Only a random sample, or a fully labelled submission, counts towards that comparison.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import CharField, Count, Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import MD5, Cast, Concat
from django.utils.crypto import salted_hmac

from evaluation.analysis.judge_agreement import Agreement, Corrected, correct_score
from evaluation.core.verdicts import Status
from leaderboard.attempts.selectors.attempts import find_verdicts
from leaderboard.models import Attempt, Contest, Label, ScorerRevision, Submission, SuiteVersion, Verdict
from leaderboard.visibility import Requester, visible_contests, visible_submissions, visible_versions

QUEUES = {Label.Source.SAMPLE.value: "Random sample", Label.Source.DISPUTED.value: "Disputed"}
JUDGED = (Status.PASSED, Status.FAILED, Status.UNKNOWN)
_PREFERRED_LAST = (Label.Source.DISPUTED, Label.Source.CHOSEN, Label.Source.SAMPLE)


def list_queue(version: SuiteVersion, queue: str) -> QuerySet[Attempt]:
    """Return the attempts that wait for a label in the random sample or in the disputed queue.

    The sample's order is fixed by a secret, so that reloading never offers an easier case.
    """
    verdicts = list_judged(version.scorer).filter(attempt=OuterRef("pk"))
    attempts = Attempt.objects.filter(
        Exists(verdicts), submission__version=version, submission__state=Submission.State.DONE
    ).select_related("task", "submission__version__suite", "submission__version__scorer")
    labels = Label.objects.filter(attempt=OuterRef("pk"))
    published = Q(submission__listing=Submission.Listing.PUBLISHED) & ~Q(submission__in=list_superseded(version.scorer))
    if queue == Label.Source.SAMPLE:
        secret = Value(salted_hmac("webbench.sample", "1").hexdigest())
        random_order = MD5(Concat(secret, Cast("pk", CharField()), output_field=CharField()))
        return attempts.filter(published, ~Exists(labels.filter(source=queue))).order_by(random_order)
    contested = Q(contest__isnull=False, contest__reviewed_at=None)
    unconfirmed = Q(Exists(verdicts.filter(status=Status.FAILED)), claimed_success=True)
    doubtful = (unconfirmed | Q(Exists(verdicts.filter(status=Status.UNKNOWN)))) & published
    overridden = Exists(Verdict.objects.filter(attempt=OuterRef("pk"), scorer=None))
    unseen = doubtful & ~Exists(labels.filter(author__isnull=False)) & ~overridden
    # A contest stays until it is decided. Once it has a label it goes last, so that it does not hold up the rest.
    waiting = attempts.filter(contested | unseen).alias(urgent=contested, seen=Exists(labels.filter(source=queue)))
    return waiting.order_by("seen", "-urgent", "pk")


def find_latest_label(version: SuiteVersion, queue: str, user: User) -> Label | None:
    labels = Label.objects.filter(attempt__submission__version=version, source=queue, author=user)
    return labels.select_related("attempt__task").order_by("-created_at", "-pk").first()


def list_contests(reader: Requester) -> QuerySet[Contest]:
    """Return the contests that the reader may see: the open ones, and then the rest, newest first."""
    related = ("attempt__task", "attempt__submission__team", "attempt__submission__version__suite")
    contests = visible_contests(reader).select_related(*related).prefetch_related("replies__author")
    return contests.order_by(F("reviewed_at").desc(nulls_first=True), "-created_at")


@dataclass(frozen=True)
class ContestRow:
    contest: Contest
    status: str  # of the verdict as it now stands
    is_own: bool  # the reader is in the team that contests it


def describe_contests(reader: Requester, contests: Iterable[Contest]) -> list[ContestRow]:
    listed = list(contests)
    verdicts: dict[int, Verdict] = {}
    for version in {each.attempt.submission.version for each in listed}:
        attempts = Attempt.objects.filter(pk__in=[each.pk for each in listed], submission__version=version)
        verdicts |= find_verdicts(attempts, version.scorer)
    return [
        ContestRow(
            each,
            verdicts[each.pk].status if each.pk in verdicts else Status.UNSCORED,
            each.attempt.submission.team_id in reader.team_ids,
        )
        for each in listed
    ]


def find_contest(reader: Requester, attempt: Attempt) -> ContestRow | None:
    return next(iter(describe_contests(reader, list_contests(reader).filter(attempt=attempt))), None)


def count_contests(reader: Requester, **whose: object) -> dict[str, int]:
    return (
        visible_contests(reader)
        .filter(**whose)
        .aggregate(total=Count("pk"), open=Count("pk", filter=Q(reviewed_at=None)))
    )


@dataclass(frozen=True)
class Audit:
    """Compares a scorer's verdicts on one submission with people's labels. Overrides are ignored."""

    submission: Submission
    pairs: list[tuple[bool, bool]]  # the scorer passed it, a person passed it
    unsure: int
    whole: bool  # every judged attempt has a label
    credits: set[str]
    judged_passes: int
    judged_failures: int

    @property
    def agreement(self) -> Agreement:
        return Agreement.of(self.pairs)

    def correct(self, attempts: int) -> Corrected | None:
        """Estimate the score that people would give the submission."""
        return correct_score(self.agreement, self.judged_passes, self.judged_failures, attempts)


def list_judged(scorer: ScorerRevision) -> QuerySet[Verdict]:
    """Return the verdicts that the scorer really decided.

    An attempt that failed before it reached a judge's model says nothing about that judge, and is left out.
    """
    verdicts = Verdict.objects.filter(scorer=scorer, status__in=JUDGED)
    return verdicts.filter(judgement__isnull=False) if scorer.judge_id else verdicts


def audit_submissions(submissions: QuerySet[Submission], scorer: ScorerRevision) -> list[Audit]:
    """Return an audit for each submission that is fully labelled, or has labels from the random sample."""
    labels: dict[int, dict[int, list[Label]]] = defaultdict(lambda: defaultdict(list))
    for label in Label.objects.filter(attempt__submission__in=submissions).select_related("attempt"):
        labels[label.attempt.submission_id][label.attempt_id].append(label)
    if not labels:
        return []
    verdicts = list_judged(scorer).filter(attempt__submission__in=labels)
    statuses = dict(verdicts.filter(attempt__labels__isnull=False).values_list("attempt", "status"))
    counts = verdicts.values_list("attempt__submission").annotate(
        Count("pk"), passes=Count("pk", filter=Q(status=Status.PASSED))
    )
    totals = {pk: (judged, passes) for pk, judged, passes in counts}
    audits = []
    for submission in submissions.filter(pk__in=totals):
        judged, passes = totals[submission.pk]
        best = [
            max(each, key=lambda label: _PREFERRED_LAST.index(Label.Source(label.source)))
            for attempt_pk, each in labels[submission.pk].items()
            if attempt_pk in statuses
        ]
        whole = len(best) == judged
        if used := [label for label in best if whole or label.source == Label.Source.SAMPLE]:
            pairs = [
                (statuses[label.attempt_id] == Status.PASSED, label.passed)
                for label in used
                if label.passed is not None
            ]
            credits = {label.credit or "this site's staff" for label in used}
            audits.append(Audit(submission, pairs, len(used) - len(pairs), whole, credits, passes, judged - passes))
    return audits


@dataclass(frozen=True)
class Scorecard:
    """Holds a scorer's agreement with people over all published submissions."""

    scorer: ScorerRevision
    versions: list[SuiteVersion]
    audits: list[Audit]

    @property
    def overall(self) -> Agreement:
        return Agreement.of(pair for audit in self.audits for pair in audit.pairs)

    @property
    def unsure(self) -> int:
        return sum(audit.unsure for audit in self.audits)

    @property
    def credits(self) -> list[str]:
        return sorted({credit for audit in self.audits for credit in audit.credits})


def list_used_scorers() -> QuerySet[ScorerRevision]:
    return ScorerRevision.objects.filter(pk__in=visible_versions().values("scorer")).order_by("title", "pk")


def list_superseded(scorer: ScorerRevision) -> QuerySet[Submission]:
    """Return the entries that have a copy on a later version with the same scorer.

    Both have the labels, which count only on the later one.
    """
    scored = Submission.objects.filter(version__scorer=scorer, version__published_at__isnull=False)
    same = Q(origin=OuterRef("pk")) | Q(origin=OuterRef("origin"))
    return scored.filter(Exists(scored.filter(same, version__number__gt=OuterRef("version__number"))))


def read_scorecard(scorer: ScorerRevision) -> Scorecard:
    """Build the scorer's scorecard from published submissions alone, so that it is the same for everyone."""
    published = visible_submissions(Requester()).filter(version__scorer=scorer).order_by("agent", "pk")
    published = published.exclude(pk__in=list_superseded(scorer))
    return Scorecard(scorer, list(visible_versions().filter(scorer=scorer)), audit_submissions(published, scorer))
