"""What layouts' readers share."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from evaluation.chat import as_text
from evaluation.evidence import Evidence, ImageFile
from evaluation.files.sources import Source
from evaluation.files.text import decode_text, parse_json
from evaluation.limits import MAX_TRIALS
from evaluation.problems import InputError, explain_invalid
from evaluation.tasks import Task

Document = TypeVar("Document", bound=BaseModel)
AnyText = Annotated[str, BeforeValidator(lambda value: "" if value is None else as_text(value))]

UNWORDED = "(The results do not give the task's text.)"
_TRIAL_FOLDER = re.compile(r"(?:^|/)trial[-_ ]([0-9]{1,9})/", re.IGNORECASE)


def read_json(source: Source, path: str) -> Any:
    return parse_json(decode_text(source.read(path), path), path)


def validate(document: Any, document_type: type[Document], path: str) -> Document:
    try:
        return document_type.model_validate(document)
    except ValidationError as error:
        raise InputError.of(explain_invalid(error, path)) from None


def read_document(source: Source, path: str, document_type: type[Document]) -> Document:
    return validate(read_json(source, path), document_type, path)


def find_named(source: Source, name: str) -> list[str]:
    """Hidden folders hold attempts that a runner is still writing."""
    named = (path for path in source.paths if posixpath.basename(path).casefold() == name)
    return [path for path in named if not posixpath.basename(posixpath.dirname(path)).startswith(".")]


def name_folder(source: Source, path: str) -> str:
    return posixpath.basename(posixpath.dirname(path)) or source.name


def make_task(path: str, task_id: str, instruction: str, start_url: str | None = None) -> Task:
    return validate({"id": task_id, "instruction": instruction or UNWORDED, "start_url": start_url}, Task, path)


def read_trial(path: str, default: int = 0) -> int:
    """A `trial-N` folder decides, so that separate runs can be put together as trials."""
    trial = int(folders[-1]) if (folders := _TRIAL_FOLDER.findall(path)) else default
    if trial >= MAX_TRIALS:
        raise InputError(f"is in trial {trial}, and trials are limited to {MAX_TRIALS}", file=path)
    return trial


def make_digest(task_id: str, evidence: Evidence, images: Iterable[ImageFile]) -> str:
    """Defaults are left out, so that a new optional field moves no digest."""
    digest = hashlib.sha256(f"{task_id}\n{evidence.model_dump_json(exclude_defaults=True)}".encode())
    for image in images:
        digest.update(image.content)
    return digest.hexdigest()
