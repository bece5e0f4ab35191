"""Asks a model to judge an attempt.

If anything goes wrong on the judge's side, the attempt is unscored and never failed.
"""

import asyncio
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from evaluation.core.evidence import ImageFile
from evaluation.core.verdicts import Status, Verdict
from evaluation.files.images import extract_still
from evaluation.llm.client import Completion, ModelClient, ModelError, image_part
from evaluation.scoring.base import Scorer
from evaluation.scoring.judges.budget import CapError, JudgeBudget
from evaluation.scoring.judges.methods import ScoringInput, Shape
from evaluation.scoring.judges.records import Exchange, Judgement, Question, Reply
from evaluation.scoring.judges.replies import UnreadableError, describe_shape, read_reply
from evaluation.scoring.judges.tokens import estimate_question
from evaluation.scoring.undecided import note_redaction
from evaluation.stats.outcomes import Prices

_BAD_REQUEST = (400, 422, 501)


@dataclass(frozen=True)
class JudgeResult:
    verdict: Verdict
    judgement: Judgement | None = None  # None if no judge was needed


class JudgeClient:
    def __init__(self, client: ModelClient, budget: JudgeBudget, prices: Prices | None, parallel: int) -> None:
        self._client = client
        self._budget = budget
        self._prices = prices
        self._slots = asyncio.Semaphore(parallel)
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._refused: set[str] = set()  # options that this server does not take

    async def judge(self, scorer: Scorer, attempt: ScoringInput) -> JudgeResult:
        assert scorer.method
        if verdict := scorer.early_verdict(attempt.evidence):
            return JudgeResult(verdict)
        exchanges: list[Exchange] = []
        try:
            verdict = await scorer.method.judge(
                attempt, lambda question, shape: self._ask(attempt, question, shape, exchanges)
            )
        except (ModelError, UnreadableError, CapError) as error:
            verdict = Verdict(status=Status.UNSCORED, score=None, reason=_explain(error))
        if not attempt.screenshots and verdict.score is not None:
            verdict = verdict.model_copy(update={"caveat": f"The judge had no screenshot. {verdict.caveat}".strip()})
        verdict = note_redaction(verdict, attempt.evidence.answer, attempt.evidence.final_url)
        filtering = {"kept": attempt.filtered.kept, "dropped": attempt.filtered.dropped} if attempt.filtered else {}
        return JudgeResult(
            verdict, Judgement.model_validate({"method": scorer.name, "exchanges": exchanges, **filtering})
        )

    async def _ask(
        self, attempt: ScoringInput, question: Question, shape: type[Shape], exchanges: list[Exchange]
    ) -> Shape:
        place = len(exchanges)
        exchanges.append(Exchange(question=question))
        record: dict[str, Any] = {}
        try:
            async with self._slots:
                stills = await asyncio.to_thread(_load_images, attempt, question) if question.screenshots else []
                question = record["question"] = question.model_copy(
                    update={"screenshots": [shot for shot, _ in stills]}
                )
                images = [image for _, image in stills]
                record["image_hashes"] = [hashlib.sha256(image.content).hexdigest() for image in images]
                options = {"temperature": attempt.settings.temperature, "max_tokens": attempt.settings.max_tokens}
                record["options"] = options | {"response_format": describe_shape(shape)}
                content = [self._client.endpoint.bases, await self._client.find_model(), question.system, question.data]
                key = hashlib.sha256(
                    json.dumps([*content, record["image_hashes"], record["options"]]).encode()
                ).hexdigest()
                async with self._asking.setdefault(key, asyncio.Lock()):
                    return await self._answer(key, question, images, shape, record)
        except (ModelError, UnreadableError, CapError) as error:
            record["problem"] = _explain(error)
            raise
        finally:
            exchanges[place] = exchanges[place].model_copy(update=record)

    async def _answer(
        self, key: str, question: Question, images: list[ImageFile], shape: type[Shape], record: dict[str, Any]
    ) -> Shape:
        """Return the parsed reply to a question, from the cache or from the model.

        Only a reply that decides something is cached, so a retry asks again for exactly those that did not.
        """
        if reply := await self._budget.claim(key):
            record |= {"reply": reply, "cached": True}
            return read_reply(reply.text, shape)
        try:
            read = read_reply((fresh := await self._call_within_budget(question, images, record)).text, shape)
            reply = fresh
        finally:
            await self._budget.release(key, reply)
        return read

    async def _call_within_budget(self, question: Question, images: list[ImageFile], record: dict[str, Any]) -> Reply:
        prices = self._prices or Prices(0, 0)
        sent_tokens = estimate_question(question)
        reserved = prices.cost_usd(sent_tokens, record["options"]["max_tokens"]) or 0
        await self._budget.reserve(reserved)
        spent: float | None = 0
        try:
            completion, record["options"] = await self._call(question, images, record["options"])
            spent = prices.cost_usd(completion.input_tokens, completion.output_tokens)
        finally:
            await self._budget.record_cost(reserved, reserved if spent is None else spent)
        reply = Reply(
            text=completion.text or str(completion.message.get("refusal") or ""),
            model=str(completion.raw.get("model") or self._client.model)[:200],
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        record |= {"reply": reply, "cost_usd": spent if self._prices else None}
        if completion.message.get("refusal") or completion.finish_reason == "content_filter":
            raise UnreadableError("The judge refused.")
        if completion.finish_reason == "length":
            raise UnreadableError("The judge's reply was cut off.")
        return reply

    async def _call(
        self, question: Question, images: Iterable[ImageFile], wanted: dict[str, Any]
    ) -> tuple[Completion, dict[str, Any]]:
        """Call the model, and return its completion with the options that were sent.

        A server that lacks structured output, or fixes its own sampling, is asked again without that option.
        """
        parts = [image_part(image.content, image.media_type) for image in images]
        content = [{"type": "text", "text": question.data}, *parts] if parts else question.data
        messages = [{"role": "system", "content": question.system}, {"role": "user", "content": content}]
        refused = set(self._refused)
        while True:
            options = {name: value for name, value in wanted.items() if name not in refused}
            options |= {"max_completion_tokens": wanted["max_tokens"]} if "max_tokens" in refused else {}
            try:
                completion = await self._client.complete(messages, **options)
            except ModelError as error:
                named = (name for name in ("max_tokens", "temperature") if name in str(error) and name not in refused)
                suspect = next(named, "response_format")
                if error.status not in _BAD_REQUEST or suspect in refused:
                    raise
                refused.add(suspect)
            else:
                self._refused |= refused
                return completion, options


def _load_images(attempt: ScoringInput, question: Question) -> list[tuple[Any, ImageFile]]:
    """Return each of a question's screenshots with its image. A damaged one is left out."""
    stills = ((shot, extract_still(attempt.read_image(shot.file), shot.frame)) for shot in question.screenshots)
    return [(shot, still) for shot, still in stills if still]


def _explain(error: Exception) -> str:
    """Return a public message for an error.

    It leaves out what the endpoint said, which may concern the maintainers' account.
    """
    if isinstance(error, ModelError):
        return (
            f"The judge's endpoint answered HTTP {error.status}."
            if error.status
            else "The judge's endpoint gave no usable reply."
        )
    return str(error)
