"""Writes one attempt in WebRetriever's layout."""

import io
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from evaluation.core.action_syntax import write_call
from evaluation.core.evidence import Action, Ending, Evidence, ImageFile, Step, Trajectory, Transcript
from evaluation.core.tasks import Task
from evaluation.core.traffic import SCRIPTED_TYPES, Request, read_json_body
from evaluation.files.writing import encode_json
from evaluation.layouts.webretriever import schema
from evaluation.layouts.webretriever.schema import RunRecord

_DOT_RADIUS = 9
_LONGEST_CAPTION = 160


def write_attempt(folder: Path, task: Task, index: int, record: RunRecord, images: Mapping[str, ImageFile]) -> None:
    """Write an attempt's files. Pass `task` as the agent saw it, so that no reference gets into the folder."""
    evidence = record.evidence
    steps = (evidence.trajectory or Trajectory()).steps
    calls = ["\n\n".join(_write_action(action, step) for action in step.actions) for step in steps]
    for name in (schema.SCREENSHOTS, schema.MARKED_SCREENSHOTS):
        (folder / name).mkdir(parents=True)
    for name, image in images.items():
        (folder / schema.SCREENSHOTS / name).write_bytes(image.content)
    for step, call in zip(steps, calls, strict=True):
        if step.screenshot:
            marked = _draw(images[step.screenshot.file].content, step, call)
            marked.save(folder / schema.MARKED_SCREENSHOTS / step.screenshot.file, compress_level=1)

    requests = evidence.capture.requests if evidence.capture else []
    scripted = [_write_request(request) for request in requests if request.resource_type in SCRIPTED_TYPES]
    now = f"{datetime.now():%Y-%m-%d %H:%M:%S}"
    _write_json(
        folder / schema.CAPTURE_FILE, {"capture_time": now, "total_requests": len(scripted), "all_requests": scripted}
    )
    (folder / schema.RECORD_FILE).write_bytes(record.model_dump_json(exclude={"evidence": {"answer"}}).encode())
    thoughts = ["\n".join(note.text for note in step.thoughts) or None for step in steps]
    result = {
        "task_idx": index,
        "task_id": task.id,
        "task": task.instruction,
        "key_points": task.manual,
        "website": task.start_url,
        "status": _write_status(evidence),
        "reference_length": task.reference_length or schema.DEFAULT_REFERENCE_LENGTH,
        "predict_length": len(steps),
        "final_result_response": thoughts[-1] if thoughts else None,
        "actions": calls,
        "thoughts": thoughts,
        "history_resps": _list_replies(record.transcript or Transcript(), len(steps)),
        "urls": [step.url for step in steps],
        "agent_answer": evidence.answer,
    }
    _write_json(folder / schema.RESULT_FILE, result)


def _write_json(path: Path, document: Any) -> None:
    path.write_bytes(encode_json(document))


def _write_status(evidence: Evidence) -> str:
    if evidence.crash is not None:
        return "FAIL_UNKNOWN"
    if evidence.ending is Ending.FINISHED:
        return "FAIL_CALL_USER" if evidence.claimed_success is False else "SUCCESS"
    return "FAIL_SCROLLDOWN" if evidence.ending is Ending.LOOP else "FAIL"


def _write_action(action: Action, step: Step) -> str:
    points = {}
    if action.mark and step.screenshot:
        for name, point in (("start_box", action.mark.at), ("end_box", action.mark.to)):
            if point:
                points[name] = f"({round(point[0] * step.screenshot.width)},{round(point[1] * step.screenshot.height)})"
    return write_call(action.name, points | action.arguments)


def _list_replies(transcript: Transcript, steps: int) -> list[str]:
    replies = {call.step: transcript.messages[call.reply].text for call in transcript.calls}
    return [replies.get(number, "") for number in range(steps)]


def _write_request(request: Request) -> dict[str, Any]:
    return {
        "timestamp": request.started_at,
        "url": request.url,
        "method": request.method,
        "headers": request.headers,
        "resource_type": request.resource_type,
        "post_data": request.body,
        "post_text": None,
        "json_data": read_json_body(request.body),
        **({"raw_post_data": request.body.encode().hex()} if request.body else {}),
    }


def _draw(content: bytes, step: Step, call: str) -> Image.Image:
    """Return a screenshot with the step's points and its call drawn on it."""
    image = Image.open(io.BytesIO(content)).convert("RGB")
    draw = ImageDraw.Draw(image)
    for mark in (action.mark for action in step.actions if action.mark):
        points = [(point[0] * image.width, point[1] * image.height) for point in (mark.at, mark.to) if point]
        if len(points) == 2:
            draw.line(points, "red", width=3)
        for point in points:
            draw.circle(point, _DOT_RADIUS, "red", "white", width=2)
    caption = " ".join(call.split())[:_LONGEST_CAPTION]
    left, top, right, bottom = draw.textbbox((12, 10), caption, font_size=18)
    draw.rectangle((left - 6, top - 6, right + 6, bottom + 6), "white", "red")
    draw.text((12, 10), caption, "red", font_size=18)
    return image
