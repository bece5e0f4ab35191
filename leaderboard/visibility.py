"""Decides who may see what. Every page, API route and file download goes through this module."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from evaluation.core.evidence import WITHHELD_SCRIPT_VALUES, Evidence
from evaluation.core.verdicts import Check, Status
from evaluation.core.visibility import Visibility
from evaluation.family import Family
from evaluation.kinds.payloads import hide_payloads, list_payload_files
from evaluation.stats.outcomes import Outcome
from evaluation.stats.summaries import Summary
from leaderboard.models import (
    Annotation,
    Artifact,
    Attempt,
    Audience,
    Contest,
    Question,
    Submission,
    Suite,
    SuiteVersion,
    Team,
    TeamToken,
)
from leaderboard.permissions import ACT_FOR_MAINTAINERS, CHANGE_SUBMISSION, may

_PUBLIC_STATES = (Submission.State.READING, Submission.State.RUNNING, Submission.State.SCORING, Submission.State.DONE)
_NOT_VERDICTS = (Status.CRASHED, Status.MISSING, Status.UNSCORED)


@dataclass(frozen=True)
class Requester:
    user: User | None = None
    is_staff: bool = False
    team_ids: frozenset[int] = frozenset()  # the teams that they act for


@dataclass(frozen=True)
class Copy:
    """A static export or a single file that is being rendered. Templates know it as `request.copy`."""

    reader: Requester = Requester()
    slugs: frozenset[str] = frozenset()  # of the suites that it holds
    base_url: str = ""  # where it will be, if that is known
    attempts: LRUCache[int, Any] = field(default_factory=lambda: LRUCache(8), compare=False)  # opened lately


def find_copy(request: Any) -> Copy | None:
    return getattr(request, "copy", None)


def identify(request: Any) -> Requester:
    """Return who is making a request. A token acts for its one team, and never has its creator's staff rights."""
    if isinstance(token := getattr(request, "auth", None), TeamToken):
        return Requester(request.user, False, frozenset([token.team_id]))
    if not request.user.is_authenticated:
        return copy.reader if (copy := find_copy(request)) else Requester()
    reader = vars(request).get("_reader") or Requester(
        request.user, request.user.is_staff, frozenset(teams_of(request.user).order_by().values_list("pk", flat=True))
    )
    if request.method in ("GET", "HEAD"):  # any other request may change their teams
        request._reader = reader
    return reader


def identify_for_marks(request: Any) -> Requester:
    """Return whose findings, tags and notes a replay shows. A copy is for sharing, so it has only a visitor's."""
    return Requester() if find_copy(request) else identify(request)


def teams_of(user: User) -> QuerySet[Team]:
    """Return the teams that a user acts for. Staff with the permission act for the maintainers without membership."""
    own = Q(memberships__user=user)
    return Team.objects.filter(own | Q(is_maintainers=True) if may(user, ACT_FOR_MAINTAINERS) else own).distinct()


@dataclass(frozen=True)
class Access(Visibility):
    """Removes from a suite's material whatever one reader may not see."""

    def hide_family(self, family: Family) -> Family:
        """Return the family with only the metrics that the reader may see or sort by."""
        return family if self.verdicts else family.with_totals_only()

    def hide_summary(self, family: Family, summary: Summary) -> Summary:
        """Return only a summary's totals if verdicts are hidden, since a subtask or a level can hold a single task."""
        return summary if self.verdicts else family.metrics.keep_totals(summary)

    def hide_evidence(self, evidence: Evidence) -> Evidence:
        hidden: dict[str, Any] = {} if self.reasons else {"reported": None}
        if self.reasons and evidence.reported and not self.network:
            checks = [*map(self.hide_check, evidence.reported.checks)]
            hidden["reported"] = evidence.reported.model_copy(update={"checks": checks})
        if not self.screenshots and (trajectory := evidence.trajectory):
            steps = [step.model_copy(update={"screenshot": None}) for step in trajectory.steps]
            hidden["trajectory"] = trajectory.model_copy(update={"steps": steps, "spare_screenshots": []})
        if not self.transcripts:
            hidden |= {"page_text": None, "log_count": 0}
        if evidence.script_values and not (self.reasons and self.transcripts):  # they tell the verdict, and quote pages
            hidden["script_values"] = WITHHELD_SCRIPT_VALUES
        if not self.steps:
            hidden |= {"trajectory": None, "answer": "", "final_url": None}
        return hide_payloads(evidence.model_copy(update=hidden), self)

    def hide_check(self, check: Check) -> Check:
        """Blank what a check says of requests, or of a script's value, if the reader may not see those."""
        if check.kind == "script" and not self.transcripts:
            return check.model_copy(update={"detail": ""})
        return check.model_copy(update={"detail": "", "requests": []}) if check.requests and not self.network else check

    def hide_outcome(self, outcome: Outcome) -> Outcome:
        if self.verdicts or outcome.status in _NOT_VERDICTS:
            return outcome
        return outcome._replace(status=Status.HIDDEN, score=None, measures={}, overridden=None)

    def documents(self, attempt: Attempt) -> QuerySet[Artifact]:
        """Return those of an attempt's network capture and transcript that the reader may see."""
        allowed = {Artifact.Kind.NETWORK: self.network, Artifact.Kind.TRANSCRIPT: self.transcripts}
        return attempt.artifacts.filter(kind__in=[kind for kind, shown in allowed.items() if shown])

    def name_files(self, evidence: Evidence) -> frozenset[tuple[str, str]]:
        """Return the artifact kind and name of each image and file that the reader may see.

        `evidence` has been through `hide_evidence`, so a file is hidden along with the part that refers to it.
        """
        names = list_payload_files(evidence)
        screenshots = [each.file for each in evidence.trajectory.screenshots] if evidence.trajectory else []
        images = [(Artifact.Kind.IMAGE, name) for name in (*screenshots, *names)] if self.screenshots else []
        files = [(Artifact.Kind.FILE, name) for name in names] if self.transcripts else []
        return frozenset([*images, *files])

    def list_files(self, attempt: Attempt, evidence: Evidence) -> list[Artifact]:
        """Return the images and files that `name_files` allows, in the order in which they were stored."""
        named = self.name_files(evidence)
        return [each for each in attempt.artifacts.order_by("pk") if (each.kind, each.name) in named] if named else []


FULL_ACCESS = Access(references=True, verdicts=True, screenshots=True, network=True)


def find_access(reader: Requester, suite: Suite, team_id: int | None = None) -> Access:
    """Return what the reader may see of one team's submission or, with no team, of the suite as a whole."""

    def allows(audience: str) -> bool:
        on_team = audience == Audience.TEAM and team_id in reader.team_ids
        return reader.is_staff or on_team or audience == Audience.EVERYONE

    return Access(
        references=allows(suite.references_audience),
        verdicts=allows(suite.verdicts_audience),
        screenshots=allows(suite.screenshots_audience),
        network=allows(suite.network_audience),
    )


def find_submission_access(reader: Requester, submission: Submission) -> Access:
    access = find_access(reader, submission.version.suite, submission.team_id)
    if submission.is_ceiling and not access.references:
        return replace(access, screenshots=False, network=False, steps=False)
    return access


def is_insider(reader: Requester, submission: Submission) -> bool:
    return reader.is_staff or submission.team_id in reader.team_ids


def visible_versions() -> QuerySet[SuiteVersion]:
    return SuiteVersion.objects.filter(published_at__isnull=False).select_related("suite", "scorer")


def visible_submissions(reader: Requester, *, with_drafts: bool = False) -> QuerySet[Submission]:
    """Return the submissions that the reader may see.

    With `with_drafts`, staff can also open a copy that is being rescored on a draft. No list shows one.
    """
    submissions = Submission.objects.select_related("team", "version__suite", "version__scorer")
    submissions = submissions.exclude(state=Submission.State.IMPORTING)
    if not (reader.is_staff and with_drafts):
        submissions = submissions.filter(version__published_at__isnull=False)
    if reader.is_staff:
        return submissions
    public = Q(listing=Submission.Listing.PUBLISHED, state__in=_PUBLIC_STATES)
    return submissions.filter(public | Q(team__in=reader.team_ids))


def own_submissions(reader: Requester) -> QuerySet[Submission]:
    return visible_submissions(reader).filter(team__in=reader.team_ids)


def removed_submissions() -> QuerySet[Submission]:
    """Return the removed submissions. Only their agent, team and reason stay public."""
    removed = Submission.objects.filter(listing=Submission.Listing.REMOVED, version__published_at__isnull=False)
    return removed.select_related("team", "version__suite")


def visible_attempts(reader: Requester) -> QuerySet[Attempt]:
    """Return the attempts that the reader may see.

    An upload's attempts are stored in batches, and appear together once it has been read.
    """
    stored = visible_submissions(reader, with_drafts=True).exclude(state=Submission.State.READING)
    return Attempt.objects.filter(submission__in=stored).select_related(
        "task__version__suite", "submission__team", "submission__version__suite", "submission__version__scorer"
    )


def visible_contests(reader: Requester) -> QuerySet[Contest]:
    """Return all contests for staff, and for others their teams' own, unless the suite hides its verdicts from them."""
    if reader.is_staff:
        return Contest.objects.all()
    own = Contest.objects.filter(attempt__submission__team__in=reader.team_ids)
    return own.exclude(attempt__submission__version__suite__verdicts_audience=Audience.STAFF)


def visible_teams(reader: Requester) -> QuerySet[Team]:
    return Team.objects.all() if reader.is_staff else Team.objects.filter(pk__in=reader.team_ids)


def visible_annotations(reader: Requester, submissions: Iterable[Submission]) -> QuerySet[Annotation]:
    """Return the tags and notes on these visible submissions that are published, or are the reader's teams' own.

    Staff see no more than others. Where the steps are hidden, so is what others wrote, since it may describe them.
    """
    entries = {each.origin_id or each.pk: find_submission_access(reader, each).steps for each in submissions}
    published = Q(published=True, entry__in=[pk for pk, has_steps in entries.items() if has_steps])
    return Annotation.objects.filter(published | Q(team__in=reader.team_ids), entry__in=entries)


def may_publish_on(team: Team, submission: Submission) -> bool:
    """Return whether a team may show its tags, notes and questions to everyone who reads the submission."""
    return team.is_maintainers or team.pk == submission.team_id


def visible_questions(reader: Requester) -> QuerySet[Question]:
    """Return the questions that are published or the reader's teams' own.

    Their answers also need the submission to be visible, with every part of the evidence that the question reads.
    """
    return Question.objects.filter(Q(published=True) | Q(team__in=reader.team_ids))


def list_question_actions(reader: Requester, question: Question) -> set[str]:
    """Return what the reader may do with a question. Only whoever pays can start it."""
    actions = set()
    if question.team_id in reader.team_ids:
        actions |= {"stop", "delete", *(["start"] if question.own_endpoint else [])}
        actions |= {"publish", "unpublish"} if may_publish_on(question.team, question.submission) else set()
    if reader.is_staff and may(reader.user, CHANGE_SUBMISSION) and not question.own_endpoint:
        actions |= {"start", "stop"}
    return actions
