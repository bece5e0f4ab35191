"""Implements WebVoyager's judge, which checks the answer against the last screenshots."""

from pydantic import AliasChoices, BaseModel, Field

from evaluation.core.verdicts import Check, Status, Verdict
from evaluation.scoring.base import make_judge
from evaluation.scoring.judges.methods import QUOTED, Ask, Method, ScoringInput, quote
from evaluation.scoring.judges.records import Question
from evaluation.scoring.judges.replies import Word

_LAST_SCREENSHOTS = 4
_STATUSES = {"success": Status.PASSED, "failure": Status.FAILED, "unknown": Status.UNKNOWN}

_PROMPT = f"""You check whether a web agent carried out a task, from its answer and the last screens that it saw, \
oldest first. {QUOTED}

- Every part of the task must be done. Finding a thing is not buying it, and one fact is not two.
- Where the answer and a screenshot disagree, the screenshot is right.
- The screenshots show only the end, so a detail that is in the answer and not in them is not wrong for that.
- The agent's own claim of success is no evidence.
- Say "unknown" only if what you were given cannot settle it.

Reply with one JSON object and nothing else:
{{"reasoning": "two or three sentences", "verdict": "success, failure or unknown"}}"""


class Ruling(BaseModel):
    reasoning: str = Field(default="", validation_alias=AliasChoices("reasoning", "reason"))
    verdict: Word

    def to_verdict(self, checks: list[Check]) -> Verdict:
        status = _STATUSES[self.verdict]
        return Verdict(status=status, score=int(status is Status.PASSED), reason=self.reasoning, checks=checks)


def _list_questions(attempt: ScoringInput) -> list[Question]:
    last = [screenshot for _, screenshot in attempt.screenshots[-_LAST_SCREENSHOTS:]]
    data = quote(task=attempt.task.instruction, answer=attempt.evidence.answer)
    return [Question(purpose="Verdict", system=_PROMPT, data=data, screenshots=last)]


async def _judge(attempt: ScoringInput, ask: Ask) -> Verdict:
    return (await ask(_list_questions(attempt)[0], Ruling)).to_verdict([])


WEBVOYAGER = make_judge("webvoyager", "WebVoyager judge", 1, Method((_PROMPT,), _judge, _list_questions))
