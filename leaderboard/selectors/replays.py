"""One attempt's evidence, opened for reading."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from django.urls import reverse

from evaluation.core.evidence import Evidence, Message, Note, Screenshot, Step, Trajectory, Transcript
from evaluation.core.verdicts import Check
from evaluation.kinds.cases import CASES_LOG
from evaluation.stats.outcomes import Outcome
from leaderboard.models import Artifact, Attempt, Verdict
from leaderboard.selectors.attempts import find_verdicts, make_outcome
from leaderboard.selectors.drawings import Drawing, draw_mark
from leaderboard.selectors.judgements import may_see_judgement
from leaderboard.selectors.visibility import Access
from leaderboard.storage.blobs import read_document

STILL_TYPES = ("image/png", "image/jpeg")  # served as they came; a recording is cut into frames


@dataclass(frozen=True)
class Picture:
    url: str
    thumbnail_url: str
    width: int
    height: int


@dataclass(frozen=True)
class Slide:
    """A step with its screenshot. Where their counts differ, either can be absent."""

    number: int  # from 1
    step: Step | None
    picture: Picture | None

    @property
    def drawings(self) -> list[Drawing]:
        if self.step is None or self.picture is None:
            return []
        size = (self.picture.width, self.picture.height)
        return [draw_mark(action.mark, *size) for action in self.step.actions if action.mark]


@dataclass(frozen=True)
class Replay:
    attempt: Attempt
    evidence: Evidence
    verdict: Verdict | None
    outcome: Outcome
    slides: list[Slide]
    checks: list[Check]


@dataclass(frozen=True)
class Exchange:
    sent: list[Message]
    reply: Message


def find_pictures(attempt: Attempt, access: Access) -> Callable[[Screenshot | None], Picture | None]:
    images = {artifact.name: artifact for artifact in access.artifacts(attempt).filter(kind=Artifact.Kind.IMAGE)}

    def picture(screenshot: Screenshot | None) -> Picture | None:
        if screenshot is None or screenshot.file not in images:
            return None
        image = images[screenshot.file]
        place = [attempt.pk, image.sha256, screenshot.frame]
        is_still = screenshot.frame == 0 and image.media_type in STILL_TYPES
        url = reverse("image", args=place[:2]) if is_still else reverse("frame", args=place)
        return Picture(url, reverse("thumbnail", args=place), screenshot.width, screenshot.height)

    return picture


def read_evidence(attempt: Attempt, access: Access) -> Evidence:
    return access.screen_evidence(read_document(attempt.artifacts.get(kind=Artifact.Kind.EVIDENCE).sha256, Evidence))


def open_replay(attempt: Attempt, access: Access) -> Replay:
    """Whatever the reader may not see is absent from the result, so no page can show it by mistake."""
    evidence, picture = read_evidence(attempt, access), find_pictures(attempt, access)
    trajectory = evidence.trajectory or Trajectory()
    screenshots = [*(step.screenshot for step in trajectory.steps), *trajectory.spare_screenshots]
    slides = [
        Slide(number, step, picture(screenshot))
        for number, (step, screenshot) in enumerate(zip_longest(trajectory.steps, screenshots), start=1)
    ]
    scorer = attempt.submission.version.scorer
    verdict = find_verdicts(Attempt.objects.filter(pk=attempt.pk), scorer).get(attempt.pk)
    outcome = access.screen(make_outcome(attempt.task.key, attempt, verdict))
    checks = screen_verdict(verdict, attempt, evidence, access) if verdict else []
    return Replay(attempt, evidence, verdict if access.verdicts else None, outcome, slides, checks)


def screen_verdict(verdict: Verdict, attempt: Attempt, evidence: Evidence, access: Access) -> list[Check]:
    """Blank what the reader may not see of it, and give its checks."""
    if not (access.reasons and (may_see_judgement(attempt, access) or not verdict.judgement_id)):
        verdict.reason, verdict.caveat, verdict.checks = "", "", []
    checks = [access.screen_check(Check(**check)) for check in verdict.checks]
    if evidence.retrieval and not access.transcripts:  # details quote the response
        checks = [check.model_copy(update={"detail": ""}) for check in checks]
    verdict.checks = [check.model_dump() for check in checks]
    return checks


def read_transcript(attempt: Attempt, access: Access) -> Transcript:
    artifact = access.artifacts(attempt).filter(kind=Artifact.Kind.TRANSCRIPT).first()
    transcript = read_document(artifact.sha256, Transcript) if artifact else Transcript()
    return transcript.model_copy(
        update={"logs": [log for log in transcript.logs if access.reasons or log.label != CASES_LOG]}
    )


def read_exchanges(attempt: Attempt, access: Access, step_number: int) -> list[Exchange] | None:
    """What the model was sent at a step and what it replied, or None if there is no such step."""
    if not 1 <= step_number <= (attempt.step_count or 0):
        return None
    transcript = read_transcript(attempt, access)
    return [
        Exchange([transcript.messages[place] for place in call.sent], transcript.messages[call.reply])
        for call in transcript.calls
        if call.step == step_number - 1
    ]


def read_logs(attempt: Attempt, access: Access) -> list[Note]:
    return read_transcript(attempt, access).logs
