"""Reads `<task>/<trial>/results_no_screenshot.json` and the recording beside it."""

import hashlib
import posixpath
from collections.abc import Iterable
from itertools import takewhile, zip_longest
from operator import eq
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from evaluation.core.errors import InputError, explain_invalid
from evaluation.core.evidence import Evidence, ImageFile, Note, Result, Screenshot, Step, Trajectory, Transcript
from evaluation.core.limits import MAX_TRIALS
from evaluation.core.text import decode_json
from evaluation.core.verdicts import Status, Verdict
from evaluation.families.operator.replies import Reply, parse_reply
from evaluation.families.operator.schema import Judgement, RawStep, ResultFile
from evaluation.files.images import inspect_image
from evaluation.files.sources import Source
from evaluation.layouts.base import Layout
from evaluation.llm.messages import TranscriptBuilder, as_text, message_text

RESULT_FILE = "results_no_screenshot.json"
RECORDING_FILE = "summary.webp"

_STATUSES = {"success": Status.PASSED, "failure": Status.FAILED, "unknown": Status.UNKNOWN}
_JUDGE_OUTAGE = "Failed to get response"


def find_results(source: Source) -> list[str]:
    return [path for path in source.paths if posixpath.basename(path).casefold() == RESULT_FILE]


def read_result(source: Source, path: str) -> Result:
    document = decode_json(source.read(path), path)
    try:
        file = ResultFile.model_validate(document)
    except ValidationError as error:
        raise InputError.of(explain_invalid(error, path)) from None

    recording_path = source.find(posixpath.join(posixpath.dirname(path), RECORDING_FILE))
    recording = source.read(recording_path) if recording_path else b""
    info = inspect_image(recording, recording_path, source.limits) if recording_path and recording else None
    screenshots = []
    if info:  # frame 0 is a title card
        screenshots = [
            Screenshot(file=RECORDING_FILE, frame=frame, width=info.width, height=info.height)
            for frame in range(1, info.frames)
        ]
    transcript = _read_transcript(file)
    digest = hashlib.sha256(hashlib.sha256(to_json(document)).digest())
    digest.update(recording)
    return Result(
        task=file.task.to_task(),
        trial=_read_trial(file, path),
        path=path,
        digest=digest.hexdigest(),
        evidence=_read_evidence(file, screenshots, len(transcript.logs)),
        transcript=transcript if transcript.calls or transcript.logs else None,
        images={RECORDING_FILE: ImageFile(recording, info.media_type)} if info else {},
        unreadable=(recording_path,) if recording_path and recording and not info else (),
    )


def _read_trial(file: ResultFile, path: str) -> int:
    if file.run_id is not None and file.run_id >= 0:
        return file.run_id
    folder = posixpath.basename(posixpath.dirname(path))
    return int(folder) if folder.isdecimal() and len(folder) < 9 and int(folder) < MAX_TRIALS else 0


def _read_evidence(file: ResultFile, screenshots: list[Screenshot], log_count: int) -> Evidence:
    calls = [call for step in file.steps for call in step.llm_calls]
    answer = file.agent_answer or ""
    # Upstream totals the calls that it kept. With none kept, as after a crash, its 0 means unknown.
    return Evidence(
        answer="" if file.crashed else answer,
        claimed_success=file.success,
        crash=answer if file.crashed else None,
        reported=_read_verdict(file.eval) if file.eval else None,
        duration_s=_known_time(file.duration_in_s),
        input_tokens=file.total_input_tokens or _total(call.input_tokens for call in calls),
        output_tokens=file.total_output_tokens or _total(call.output_tokens for call in calls),
        trajectory=_read_trajectory(file.steps, screenshots),
        log_count=log_count,
        final_url=file.steps[-1].url if file.steps else None,
    )


def _read_verdict(judgement: Judgement) -> Verdict:
    status = _STATUSES[judgement.eval]
    reason = judgement.reason or ""
    verdict = Verdict(status=status, score=float(status is Status.PASSED), reason=reason)
    if status is Status.FAILED and reason.startswith(_JUDGE_OUTAGE):
        caveat = "The judge never replied, and the run recorded that as a failure. It stands as reported."
        return verdict.model_copy(update={"caveat": caveat, "measures": {"judge_errors": 1.0}})
    return verdict


def _read_trajectory(raw_steps: list[RawStep], screenshots: list[Screenshot]) -> Trajectory:
    replies = [[parse_reply(call.message_out) for call in step.llm_calls] for step in raw_steps]
    paired = zip_longest(raw_steps, replies, screenshots[: len(raw_steps)])
    return Trajectory(
        steps=[_read_step(step, parsed, screenshot) for step, parsed, screenshot in paired],
        screenshot_timing=next((reply.screenshot_timing for step in replies for reply in step if reply), None),
        pairing_uncertain=bool(screenshots) and len(screenshots) != len(raw_steps),
        spare_screenshots=screenshots[len(raw_steps) :],
    )


def _read_step(step: RawStep, replies: list[Reply | None], screenshot: Screenshot | None) -> Step:
    unparsed = [
        call.pretty_out or message_text(call.message_out)
        for call, reply in zip(step.llm_calls, replies, strict=True)
        if reply is None
    ]
    # Earlier calls of a step are tries that the agent threw away; the transcript keeps them.
    reply = next((reply for reply in reversed(replies) if reply), Reply())
    return Step(
        url=step.url or "",
        thoughts=reply.thoughts,
        actions=reply.actions,
        unparsed="\n\n".join(unparsed),
        duration_s=_known_time(step.duration_in_s),
        input_tokens=_total(call.input_tokens for call in step.llm_calls),
        output_tokens=_total(call.output_tokens for call in step.llm_calls),
        model_calls=len(step.llm_calls),
        screenshot=screenshot,
        events=[],  # quicker than pydantic's deep copy of the default
    )


def _read_transcript(file: ResultFile) -> Transcript:
    builder = TranscriptBuilder()
    earlier: list[Any] = []
    for index, step in enumerate(file.steps):
        for call in step.llm_calls:
            sent = call.messages_in or []
            builder.add_call(index, sent, call.message_out, resent=sum(takewhile(bool, map(eq, earlier, sent))))
            earlier = sent
    logs = {"Log": file.logs} if isinstance(file.logs, str) else file.logs or {}
    logs = {**logs, "Replay code": file.replay_code}
    return builder.build([Note(label=label, text=as_text(text)) for label, text in logs.items() if text])


def _known_time(seconds: float | None) -> float | None:
    return seconds if seconds is not None and seconds > 0 else None


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


LAYOUT = Layout(
    description=f"<task>/<trial>/{RESULT_FILE} files (open-operator-evals)",
    find_results=find_results,
    read_result=read_result,
    id_field="task.id",
    trial_field="run_id",
    verdict_field="eval",
    is_stateless=True,
)
