"""The judge job: one attempt before a model."""

import io
import time

from asgiref.sync import async_to_sync
from PIL import Image

from evaluation.core.errors import InputError, printable
from evaluation.core.verdicts import Status
from evaluation.llm.client import Endpoint, ModelClient, ModelError, image_part
from evaluation.scoring.judges.client import Court, Ruled
from leaderboard.errors import OutageError
from leaderboard.models import Artifact, Job, Judge, Verdict
from leaderboard.selectors.cases import read_case
from leaderboard.services import queue
from leaderboard.services.leases import Lease
from leaderboard.services.ledgers import CALLS_AT_ONCE, SharedLedger
from leaderboard.services.staging import store_document
from leaderboard.storage.sealing import unseal

_TEST_TIMEOUT_S = 25


def _read_key(judge: Judge) -> str | None:
    secrets = unseal(judge.sealed) if judge.sealed else {"api_key": ""}
    return secrets["api_key"] if secrets else None


def hear_attempt(lease: Lease) -> None:
    """The job fails if the attempt stays unscored, so a retry finds exactly those."""
    job = lease.job
    family, revision = job.submission.version.suite.family, job.submission.version.scorer
    attempt = job.submission.attempts.select_related("task").get(task=job.task, trial=job.trial or 0)
    judge, case = revision.judge, read_case(attempt, family, revision)
    assert judge
    if (api_key := _read_key(judge)) is None:
        raise OutageError(f"The key of {judge} can no longer be read. Enter it again.")

    async def hear() -> Ruled:
        async with ModelClient(Endpoint((judge.api_base,), revision.settings["model"], api_key, tries=3)) as client:
            court = Court(client, SharedLedger(judge.pk, job.pk), judge.prices, CALLS_AT_ONCE)
            return await court.hear(family.find_scorer(revision.name), case)

    ruled = async_to_sync(hear)()
    assert ruled.judgement
    stored = store_document(ruled.judgement)
    unscored = ruled.verdict.status is Status.UNSCORED
    with lease.finishing(Job.State.FAILED if unscored else Job.State.DONE, error=ruled.verdict.reason * unscored):
        artifact, _ = attempt.artifacts.get_or_create(
            kind=Artifact.Kind.JUDGEMENT, name=stored["sha256"], defaults=stored
        )
        paid = {"judgement": artifact, "cost_usd": ruled.judgement.cost_usd}
        Verdict.objects.create(attempt=attempt, scorer=revision, **paid, **ruled.verdict.model_dump())
        queue.conclude(job.submission)


def try_judge(judge: Judge) -> str:
    """One small call with a picture, outside the cap. Raises InputError with what the endpoint said."""
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    question = [{"type": "text", "text": "What colour is this? One word."}, image_part(picture.getvalue())]

    async def ask() -> str:
        endpoint = Endpoint((judge.api_base,), judge.model, _read_key(judge) or "", _TEST_TIMEOUT_S, tries=1)
        async with ModelClient(endpoint) as client:
            return (await client.complete([{"role": "user", "content": question}])).text

    began = time.monotonic()
    try:
        reply = async_to_sync(ask)()
    except ModelError as error:
        raise InputError(str(error)) from None
    return f"Shown a red square, {judge.model} said “{printable(reply[:80])}” in {time.monotonic() - began:.1f} s."
