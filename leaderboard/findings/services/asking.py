"""Estimates and asks one batch of a question's attempts. `held` matches its row while this worker has the claim."""

import asyncio
import hashlib
import logging
import time
from contextlib import AsyncExitStack
from dataclasses import asdict
from datetime import datetime, timedelta

from asgiref.sync import async_to_sync
from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from evaluation.core.errors import count_of, printable
from evaluation.llm.client import Endpoint, ModelClient
from evaluation.network.proxy import open_proxy
from evaluation.scanning.base import Finding, Part, ScanInput
from evaluation.scanning.questions import ModelQuestion, QuestionResult
from evaluation.scoring.judges.budget import CapError, Estimate, FolderBudget
from evaluation.scoring.judges.client import JudgeClient
from evaluation.scoring.judges.records import Reply
from leaderboard.errors import DamagedBlobError, OutageError
from leaderboard.findings.selectors.questions import read_settings
from leaderboard.findings.selectors.scanners import read_scan_input
from leaderboard.jobs.services import leases
from leaderboard.models import Answer, Attempt, JudgeReply, Question
from leaderboard.notifications.services.inbox import notify_staff
from leaderboard.permissions import CHANGE_SUBMISSION
from leaderboard.runs.selectors import make_guard
from leaderboard.scoring.services.judging import CALLS_AT_ONCE, SharedBudget, read_key
from leaderboard.storage.encryption import unseal

logger = logging.getLogger(__name__)

_ESTIMATED_AT_ONCE = 100
_ESTIMATE_S = 1
_ASKED_AT_ONCE = 2 * CALLS_AT_ONCE
_TRIES = 2
_CHECK_EVERY_S = 1


def _prepare(question: Question) -> ModelQuestion:
    return ModelQuestion(question.text, frozenset(map(Part, question.reads)))


def _list_attempts(question: Question) -> QuerySet[Attempt]:
    return question.submission.attempts.select_related("task").prefetch_related("artifacts").order_by("pk")


def estimate_batch(question: Question, held: QuerySet[Question]) -> None:
    """Add some attempts to the estimate. After the last, hold the question for its go-ahead."""
    estimate = Estimate(**question.estimate)
    until = time.monotonic() + _ESTIMATE_S
    last = None
    for attempt in _list_attempts(question).filter(pk__gt=question.estimated_through)[:_ESTIMATED_AT_ONCE]:
        if isinstance(given := _read(attempt, question), ScanInput):
            estimate.add_questions(_prepare(question).list_calls(given))
        last = attempt.pk
        if time.monotonic() > until:
            break
    state = Question.State.ESTIMATING if last else Question.State.HELD
    if held.update(estimate=asdict(estimate), estimated_through=last, state=state) and not (
        last or question.own_endpoint
    ):
        text = f"A question from {question.team} waits for a go-ahead for the judge."
        notify_staff(CHANGE_SUBMISSION, text, question.get_absolute_url())


def ask_batch(question: Question, held: QuerySet[Question]) -> None:
    """Ask about the next attempts that have no answer, and stop the question if more calls would be in vain."""
    match_id = question.submission.version.suite.family.tasks.match_id
    answered = set(question.answers.values_list("task_id", "trial"))
    rows = question.submission.attempts.order_by("pk").values_list("pk", "task__key", "trial")
    waiting = [pk for pk, key, trial in rows if (match_id(key), trial) not in answered]
    if not waiting:
        _conclude(question, held)
        return
    attempts = list(_list_attempts(question).filter(pk__in=waiting[:_ASKED_AT_ONCE]))
    budget = QuestionBudget(question)
    inputs = [_read(attempt, question) for attempt in attempts]
    results = async_to_sync(_ask_all)(question, _find_endpoint(question), budget, inputs, held)
    if results is None:
        return
    with transaction.atomic():
        if not held.update(not_before=_deadline()):
            return
        Answer.objects.bulk_create(
            Answer(
                question=question,
                task_id=match_id(attempt.task.key),
                trial=attempt.trial,
                failed=result.failed,
                **Answer.list_columns(result.finding),
            )
            for attempt, result in zip(attempts, results, strict=True)
            if not (result.failed and budget.refusal)
        )
        if obstacle := budget.refusal or _explain_failures(question, results):
            held.update(state=Question.State.STOPPED, error=obstacle)


def _read(attempt: Attempt, question: Question) -> ScanInput | DamagedBlobError:
    try:
        return read_scan_input(attempt, question.submission.version.suite.family, question.reads)
    except DamagedBlobError as error:
        return error


def _conclude(question: Question, held: QuerySet[Question]) -> None:
    if failed := question.answers.filter(failed=True).count():
        held.update(state=Question.State.STOPPED, error=f"{count_of(failed, 'attempt')} got no usable answer.")
    else:
        held.update(state=Question.State.DONE, sealed="")


def _explain_failures(question: Question, results: list[QuestionResult]) -> str:
    """Return why to stop if every call of a batch failed, for any reason but the length of its evidence."""
    called = [each for each in results if each.judgement and not (each.error and each.error.is_overflow)]
    if not (called and all(each.failed for each in called)):
        return ""
    if (error := called[0].error) and question.own_endpoint:
        return printable(str(error))
    if error:
        logger.warning("%s: %s", question.judge, error)  # the endpoint's words may concern the maintainers' account
    return called[0].finding.reason


def _find_endpoint(question: Question) -> Endpoint:
    if question.judge and (api_key := read_key(question.judge)) is not None:
        return Endpoint((question.judge.api_base,), question.judge.model, api_key, tries=_TRIES)
    if secrets := unseal(question.sealed):
        return Endpoint((secrets["api_base"],), question.model, secrets["api_key"], tries=_TRIES)
    raise OutageError("The key or the judge of this question is gone. Ask it again.")


def _deadline() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_S)


async def _ask_all(
    question: Question,
    endpoint: Endpoint,
    budget: "QuestionBudget",
    inputs: list[ScanInput | DamagedBlobError],
    held: QuerySet[Question],
) -> list[QuestionResult] | None:
    """Return each attempt's result, or None if the question or this worker was stopped meanwhile."""
    async with AsyncExitStack() as stack:
        proxy = await stack.enter_async_context(open_proxy(make_guard())) if question.own_endpoint else None
        model = await stack.enter_async_context(ModelClient(endpoint, proxy))
        client = JudgeClient(model, budget, question.prices, CALLS_AT_ONCE)

        async def ask(given: ScanInput | DamagedBlobError) -> QuestionResult:
            try:
                if isinstance(given, DamagedBlobError):
                    raise given
                return await _prepare(question).ask(client, given, read_settings(question))
            except DamagedBlobError as error:
                return QuestionResult(Finding.unknown(str(error)), failed=True)

        calls = [asyncio.create_task(ask(given)) for given in inputs]
        try:
            while (await asyncio.wait(calls, timeout=min(_CHECK_EVERY_S, settings.LEASE_S / 4)))[1]:
                if leases.stopping.is_set() or not await held.aupdate(not_before=_deadline()):
                    return None
            return [call.result() for call in calls]
        finally:
            for call in calls:
                call.cancel()
            await asyncio.wait(calls)


class QuestionBudget:
    """Holds a question's calls to its own cap and, if one of the site's judges answers, to that judge's limits."""

    def __init__(self, question: Question) -> None:
        self.refusal = ""  # why a call was not made
        self._row = Question.objects.filter(pk=question.pk)
        self._own = FolderBudget(cap_usd=question.cap_usd, spent_usd=question.spent_usd)
        self._judge = SharedBudget(question.judge.pk, job_pk=0) if question.judge else None
        # Naming an endpoint is no proof of access to it, so a team's own replies are cached for that team alone.
        self._owner = f"team {question.team_id}" if question.own_endpoint else "judge"

    def _scope(self, key: str) -> str:
        return hashlib.sha256(f"{self._owner} {key}".encode()).hexdigest()

    async def claim(self, key: str) -> Reply | None:
        row = await JudgeReply.objects.filter(key=self._scope(key)).afirst()
        return Reply.model_validate(row.reply) if row else None

    async def release(self, key: str, reply: Reply | None) -> None:
        if reply:
            await JudgeReply.objects.aupdate_or_create(key=self._scope(key), defaults={"reply": reply.model_dump()})

    async def reserve(self, most_usd: float) -> None:
        try:
            await self._own.reserve(most_usd)
        except CapError:
            self.refusal = "The next call could go over this question's cap."
            raise
        try:
            if self._judge:
                await self._judge.reserve(most_usd)
        except CapError as error:
            self.refusal = str(error)
            await self._own.record_cost(most_usd, 0)
            raise
        await self._row.aupdate(spent_usd=F("spent_usd") + most_usd)  # so that it counts if this worker is killed

    async def record_cost(self, reserved_usd: float, spent_usd: float) -> None:
        await self._own.record_cost(reserved_usd, spent_usd)
        if self._judge:
            await self._judge.record_cost(reserved_usd, spent_usd)
        await self._row.aupdate(spent_usd=F("spent_usd") + spent_usd - reserved_usd)
