"""Implements WebJudge, which lists the requirements, picks the screenshots that bear on them, and decides.

It never sees the answer.
"""

import asyncio
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from evaluation.core.evidence import Screenshot
from evaluation.core.verdicts import Check, Verdict
from evaluation.scoring.base import make_judge
from evaluation.scoring.judges.methods import QUOTED, Ask, Method, ScoringInput, quote
from evaluation.scoring.judges.records import Question
from evaluation.scoring.judges.webvoyager import Ruling

_KEPT_FROM = 3
_MOST_KEPT = 50
_MOST_RATED = 300  # the last ones; an attempt can have thousands

_LIST = f"""You prepare the checking of a web task. {QUOTED}

List what the task itself requires, one condition to an entry. Add nothing that it does not state, except that a \
word such as "cheapest" or "latest" requires sorting by that.

Reply with one JSON object and nothing else: {{"requirements": ["one condition"]}}"""

_RATE = f"""You sift the screenshots of a web agent's attempt at a task. {QUOTED}

Note what this one shows of the requirements: filters, sort orders, values entered, results and confirmations. Then \
rate it as evidence, for or against, from 1 (shows nothing of them) through 3 (shows part of one) to 5 (settles \
one).

Reply with one JSON object and nothing else: {{"note": "what it shows", "rating": 3}}"""

_DECIDE = f"""You check whether a web agent carried out a task, from its actions and the key screenshots. {QUOTED}

- Every requirement must be met. A filter or sort counts only if it is visibly in force; words typed into a search \
box are no filter.
- A number or range must be met exactly. A wider or narrower one fails.
- If something had to be submitted, saved or shown, it must have been.
- An empty result after the right steps is a success.

Reply with one JSON object and nothing else, citing step numbers:
{{"findings": [{{"requirement": "one condition", "reason": "the evidence", "steps": [2], "passed": true}}], \
"reasoning": "two or three sentences", "verdict": "success or failure"}}"""


class Requirements(BaseModel):
    requirements: list[str] = Field(min_length=1, max_length=100)


class Rating(BaseModel):
    note: str = ""
    rating: Literal[1, 2, 3, 4, 5]


class Finding(BaseModel):
    requirement: str
    reason: str = ""
    steps: list[int] = []
    passed: StrictBool


class _Findings(BaseModel):
    findings: list[Finding] = Field(default=[], max_length=200)


class Decision(Ruling, _Findings):  # in this order, the findings are written before the verdict
    @model_validator(mode="after")
    def _check_agreement(self) -> Self:
        if self.verdict == "success" and not all(finding.passed for finding in self.findings):
            raise ValueError("its verdict contradicts its own findings")
        return self


def _ask_to_list(attempt: ScoringInput) -> Question:
    return Question(purpose="Requirements", system=_LIST, data=quote(task=attempt.task.instruction))


def _ask_to_rate(attempt: ScoringInput, requirements: list[str]) -> list[Question]:
    data = quote(task=attempt.task.instruction, requirements=requirements)
    return [
        Question(purpose=f"Screenshot {number}", system=_RATE, data=data, screenshots=[screenshot])
        for number, screenshot in attempt.screenshots[-_MOST_RATED:]
    ]


def _ask_to_decide(attempt: ScoringInput, requirements: list[str], kept: list[tuple[int, Screenshot, str]]) -> Question:
    notes: list[Any] = [{"step": number, "note": note} for number, _, note in kept]
    data = quote(
        task=attempt.task.instruction, requirements=requirements, steps=attempt.list_actions(), screenshots=notes
    )
    return Question(purpose="Verdict", system=_DECIDE, data=data, screenshots=[screenshot for _, screenshot, _ in kept])


def _list_questions(attempt: ScoringInput) -> list[Question]:
    listed = [attempt.task.instruction]
    kept = [(number, shot, "") for number, shot in attempt.screenshots[:_MOST_KEPT]]
    return [_ask_to_list(attempt), *_ask_to_rate(attempt, listed), _ask_to_decide(attempt, listed, kept)]


async def _judge(attempt: ScoringInput, ask: Ask) -> Verdict:
    """Return WebJudge's verdict on an attempt.

    Upstream rates an unreadable reply 0, which loses evidence by the judge's fault. Here the attempt is unscored.
    """
    requirements = (await ask(_ask_to_list(attempt), Requirements)).requirements
    asked = (ask(question, Rating) for question in _ask_to_rate(attempt, requirements))
    kept = []
    for (number, screenshot), rating in zip(
        attempt.screenshots[-_MOST_RATED:], await asyncio.gather(*asked, return_exceptions=True), strict=True
    ):
        if isinstance(rating, BaseException):
            raise rating
        if rating.rating >= _KEPT_FROM:
            kept.append((number, screenshot, rating.note))
    decision = await ask(_ask_to_decide(attempt, requirements, kept[:_MOST_KEPT]), Decision)
    known = {*range(1, len(attempt.steps) + 1), *(number for number, _, _ in kept)}
    checks = [
        Check(
            kind="requirement", label=f.requirement, passed=f.passed, detail=f.reason, steps=sorted(known & {*f.steps})
        )
        for f in decision.findings
    ]
    return decision.to_verdict(checks)


WEBJUDGE = make_judge("webjudge", "WebJudge", 1, Method((_LIST, _RATE, _DECIDE), _judge, _list_questions))
