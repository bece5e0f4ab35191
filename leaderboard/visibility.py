"""Who may see what. Every page, API route and file starts here."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from evaluation.core.evidence import Evidence
from evaluation.core.verdicts import Check, Status
from evaluation.family import Family
from evaluation.kinds.cases import REFERENCE_IMAGES
from evaluation.stats.outcomes import Outcome
from evaluation.stats.summaries import Summary
from leaderboard.models import Artifact, Attempt, Audience, Submission, Suite, SuiteVersion, Team, TeamToken
from leaderboard.permissions import ACT_FOR_MAINTAINERS, may

_PUBLIC_STATES = (Submission.State.READING, Submission.State.RUNNING, Submission.State.SCORING, Submission.State.DONE)
_NOT_VERDICTS = (Status.CRASHED, Status.MISSING, Status.UNSCORED)


@dataclass(frozen=True)
class Requester:
    user: User | None = None
    is_staff: bool = False
    team_ids: frozenset[int] = frozenset()  # the teams that they act for


def identify(request: Any) -> Requester:
    """A token acts for its one team, and never carries its maker's staff rights."""
    if isinstance(token := getattr(request, "auth", None), TeamToken):
        return Requester(request.user, False, frozenset([token.team_id]))
    if not request.user.is_authenticated:
        return Requester()
    return Requester(
        request.user, request.user.is_staff, frozenset(teams_of(request.user).values_list("pk", flat=True))
    )


def teams_of(user: User) -> QuerySet[Team]:
    """Staff with the permission act for the maintainers' team without being listed in it."""
    own = Q(memberships__user=user)
    return Team.objects.filter(own | Q(is_maintainers=True) if may(user, ACT_FOR_MAINTAINERS) else own).distinct()


@dataclass(frozen=True)
class Access:
    """Which parts of a suite's material a reader may see."""

    references: bool
    verdicts: bool
    screenshots: bool
    network: bool
    steps: bool = True  # with the answer. A ceiling's are the reference

    @property
    def reasons(self) -> bool:
        return self.verdicts and self.references

    @property
    def transcripts(self) -> bool:
        """Messages and responses hold the pages' text, so they are private once both other views of those are."""
        return self.screenshots or self.network

    @property
    def withheld(self) -> tuple[str, ...]:
        return tuple(part for part, shown in asdict(self).items() if not shown)

    def screen_family(self, family: Family) -> Family:
        """With only the metrics that may be shown, or sorted by."""
        return family if self.verdicts else family.with_totals_only()

    def screen_summary(self, family: Family, summary: Summary) -> Summary:
        """A subtask or a level can hold a single task, as a facet can."""
        return summary if self.verdicts else family.metrics.keep_totals(summary)

    def screen_evidence(self, evidence: Evidence) -> Evidence:
        hidden: dict[str, Any] = {} if self.reasons else {"reported": None}
        if self.reasons and evidence.reported and not self.network:
            checks = [*map(self.screen_check, evidence.reported.checks)]
            hidden["reported"] = evidence.reported.model_copy(update={"checks": checks})
        if not self.screenshots and (trajectory := evidence.trajectory):
            steps = [step.model_copy(update={"screenshot": None}) for step in trajectory.steps]
            hidden["trajectory"] = trajectory.model_copy(update={"steps": steps, "spare_screenshots": []})
        if not self.transcripts:
            hidden |= {
                "page_text": None,
                "log_count": 0,
                "retrieval": evidence.retrieval and evidence.retrieval.without_content(),
            }
        if evidence.reply and not self.references:
            hidden["reply"] = evidence.reply.model_copy(update={"expected": None})
        if (run := evidence.verification) and not self.reasons:
            hidden["verification"] = run.without_references() if self.verdicts else None
        hidden |= {} if self.steps else {"trajectory": None, "answer": "", "final_url": None}
        return evidence.model_copy(update=hidden)

    def screen_check(self, check: Check) -> Check:
        """One that cites requests can quote them."""
        return check.model_copy(update={"detail": "", "requests": []}) if check.requests and not self.network else check

    def screen(self, outcome: Outcome) -> Outcome:
        if self.verdicts or outcome.status in _NOT_VERDICTS:
            return outcome
        return outcome._replace(status=Status.HIDDEN, score=None, measures={}, overridden=None)

    def artifacts(self, attempt: Attempt) -> QuerySet[Artifact]:
        allowed = {
            Artifact.Kind.IMAGE: self.screenshots,
            Artifact.Kind.NETWORK: self.network,
            Artifact.Kind.TRANSCRIPT: self.transcripts,
            Artifact.Kind.FILE: self.transcripts,
            Artifact.Kind.READING: self.transcripts,
            Artifact.Kind.TALLY: self.verdicts,
        }
        seen = attempt.artifacts.exclude(kind__in=[kind for kind, shown in allowed.items() if not shown])
        return seen if self.references else seen.exclude(name__startswith=REFERENCE_IMAGES)

    def list_exported(self, attempt: Attempt, evidence: Evidence) -> list[Artifact]:
        """With screened evidence. Which cases have a picture tells how they went, so those go with the verdicts."""
        artifacts = list(self.artifacts(attempt).order_by("pk"))
        if self.verdicts:
            return artifacts
        steps = {screenshot.file for screenshot in evidence.trajectory.screenshots} if evidence.trajectory else set()
        return [each for each in artifacts if each.kind != Artifact.Kind.IMAGE or each.name in steps]


FULL_ACCESS = Access(references=True, verdicts=True, screenshots=True, network=True)


def find_access(reader: Requester, suite: Suite, team_id: int | None = None) -> Access:
    """For the material of one team's submission or, with no team, of the suite as a whole."""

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
    """Staff can open a copy that is being rescored on a draft, and no list shows one."""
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
    """Of these, the agent, the team and the reason stay public, and nothing else."""
    removed = Submission.objects.filter(listing=Submission.Listing.REMOVED, version__published_at__isnull=False)
    return removed.select_related("team", "version__suite")


def visible_attempts(reader: Requester) -> QuerySet[Attempt]:
    """An upload's attempts are stored in batches, and appear together when it has been read."""
    stored = visible_submissions(reader, with_drafts=True).exclude(state=Submission.State.READING)
    return Attempt.objects.filter(submission__in=stored).select_related(
        "task__version__suite", "submission__team", "submission__version__suite", "submission__version__scorer"
    )


def visible_teams(reader: Requester) -> QuerySet[Team]:
    return Team.objects.all() if reader.is_staff else Team.objects.filter(pk__in=reader.team_ids)
