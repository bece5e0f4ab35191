"""A judge's cache, rate limit and cap, which all workers share through the database."""

import asyncio
import time
from dataclasses import dataclass

from asgiref.sync import sync_to_async
from django.db import transaction
from django.db.models import F

from evaluation.scoring.judges.budget import WAIT_S, CapError
from evaluation.scoring.judges.records import Reply
from leaderboard.models import Job, Judge, JudgeReply

CALLS_AT_ONCE = 4  # for one attempt; a worker's concurrency says how many attempts
_LONGEST_CALL_S = 900  # with its retries. What is set aside for longer belonged to a worker that died


@dataclass(frozen=True)
class SharedLedger:
    judge_pk: int
    job_pk: int

    async def claim(self, key: str) -> Reply | None:
        while (row := await sync_to_async(self._claim)(key)).reply is None and row.asker_id != self.job_pk:
            await asyncio.sleep(2 * WAIT_S)
        return Reply.model_validate(row.reply) if row.reply else None

    def _claim(self, key: str) -> JudgeReply:
        row, _ = JudgeReply.objects.get_or_create(key=key, defaults={"asker_id": self.job_pk})
        if row.reply is None and not Job.objects.filter(pk=row.asker_id or 0, state=Job.State.RUNNING).exists():
            dropped = JudgeReply.objects.filter(key=key, reply__isnull=True, asker=row.asker_id)
            row.asker_id = self.job_pk if dropped.update(asker=self.job_pk) else None
        return row

    async def release(self, key: str, reply: Reply | None) -> None:
        unanswered = JudgeReply.objects.filter(key=key, reply__isnull=True)
        await unanswered.aupdate(asker=None, **{"reply": reply.model_dump()} if reply else {})

    async def reserve(self, most_usd: float) -> None:
        while (turn := await sync_to_async(self._take_turn)(most_usd)) is None:
            await asyncio.sleep(2 * WAIT_S)
        await asyncio.sleep(turn - time.time())

    @transaction.atomic
    def _take_turn(self, most_usd: float) -> float | None:
        """When the call may start, or None while calls under way hold the room that it needs."""
        judge, now = Judge.objects.select_for_update().get(pk=self.judge_pk), time.time()
        if now > judge.next_turn + _LONGEST_CALL_S:
            judge.spent_usd, judge.reserved_usd = judge.spent_usd + judge.reserved_usd, 0
        if judge.cap_usd is not None and judge.spent_usd + most_usd > judge.cap_usd:
            raise CapError
        if judge.cap_usd is not None and judge.spent_usd + judge.reserved_usd + most_usd > judge.cap_usd + 1e-9:
            return None
        gap_s = 60 / judge.calls_a_minute if judge.calls_a_minute else 0
        # Only running jobs hold turns, so a later one than they can account for was set by a clock that was ahead.
        most_ahead = CALLS_AT_ONCE * max(1, Job.objects.filter(kind=Job.Kind.JUDGE, state=Job.State.RUNNING).count())
        turn = min(max(judge.next_turn, now), now + most_ahead * gap_s)
        judge.reserved_usd += most_usd
        judge.next_turn = turn + gap_s
        judge.save(update_fields=["spent_usd", "reserved_usd", "next_turn"])
        return turn

    async def settle(self, reserved_usd: float, spent_usd: float) -> None:
        judge = Judge.objects.filter(pk=self.judge_pk)
        await judge.aupdate(reserved_usd=F("reserved_usd") - reserved_usd, spent_usd=F("spent_usd") + spent_usd)
