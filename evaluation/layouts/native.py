"""Webbench's own layout, which holds any trajectory without loss. docs/layouts.md describes it."""

import posixpath
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ImageFile, Result, Transcript
from evaluation.core.limits import MAX_TRIALS
from evaluation.core.tasks import Task
from evaluation.files.images import inspect_image
from evaluation.files.sources import Source
from evaluation.layouts import common
from evaluation.layouts.base import Layout
from evaluation.layouts.common import check_screenshots

MAIN_FILE = "trajectory.webbench.json"
_IMAGES = "images"


class TrajectoryFile(BaseModel):
    """One attempt. Each screenshot names a file in the `images` folder beside this one."""

    format: Literal[1]
    family: str = Field(description="operator or navigation.")
    task: Task
    trial: int = Field(default=0, ge=0, lt=MAX_TRIALS)
    evidence: Evidence
    transcript: Transcript | None = None


def describe_format() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TrajectoryFile.model_json_schema()}


def write_result(family: str, result: Result) -> Iterator[tuple[str, bytes]]:
    """Each file's path within the attempt's folder, and its content."""
    parts = {"task": result.task, "trial": result.trial, "evidence": result.evidence, "transcript": result.transcript}
    document = TrajectoryFile.model_validate({"format": 1, "family": family, **parts})
    yield MAIN_FILE, document.model_dump_json(exclude_defaults=True, indent=1).encode()
    for name, image in result.images.items():
        yield f"{_IMAGES}/{name}", image.content


def _read_result(source: Source, path: str) -> Result:
    file, folder = (
        common.read_document(source, path, TrajectoryFile),
        posixpath.join(posixpath.dirname(path), _IMAGES),
    )
    images, size_bytes = {}, 0
    for screenshot in file.evidence.trajectory.screenshots if file.evidence.trajectory else []:
        name = screenshot.file
        if name not in images:
            found = source.find(f"{folder}/{name}") if posixpath.basename(name) == name and len(name) < 200 else None
            content = source.read(found) if found else b""
            source.check_attempt_size(folder, size_bytes := size_bytes + len(content))
            info = inspect_image(content, found or name, source.limits)
            if info is None:
                raise InputError(f"names the screenshot {name}, which is no image in {folder}", file=path)
            images[name] = ImageFile(content, info.media_type)
    check_screenshots(file.evidence, images, path, source.limits)
    # Only this site may say that a fault was its own, or what a file's bytes are.
    evidence = file.evidence.model_copy(update={"outage": None, "retrieval": None, "verification": None})
    digest = common.make_digest(file.task.id, evidence, images.values())
    return Result(file.task, file.trial, path, digest, evidence, file.transcript, images)


NATIVE = Layout(
    description=f"{MAIN_FILE} files (Webbench)",
    find_results=lambda source: common.find_named(source, MAIN_FILE),
    read_result=_read_result,
    id_field="task.id",
    trial_field="trial",
    verdict_field="evidence.reported",
    read_family=lambda source, path: common.read_document(source, path, TrajectoryFile).family,
)
