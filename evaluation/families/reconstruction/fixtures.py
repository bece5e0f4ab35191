"""Reads a task's hidden suite, and joins its four files, which refer to each other, into cases."""

from typing import Any

from pydantic import BaseModel

from evaluation.core.errors import InputError
from evaluation.core.text import decode_json
from evaluation.families.reconstruction.cases import Case, Cases
from evaluation.files.folders import Folder
from evaluation.layouts.common import validate

MANIFEST = "case-manifest.json"
_PARTS = {"task-suite.json": "tasks", "visual-suite.json": "checkpoints", "cicd-suite.json": "checks"}


class _Listed(BaseModel, extra="allow"):
    id: str
    task_id: str | None = None
    cicd_check_id: str | None = None
    visual_checkpoint_ids: list[str] = []


class _Manifest(BaseModel):
    site_id: str = ""
    cases: list[_Listed]


class _Entry(BaseModel, extra="allow"):
    id: str


class _Part(BaseModel):
    tasks: list[_Entry] = []
    checkpoints: list[_Entry] = []
    checks: list[_Entry] = []


class _Joined(BaseModel):
    cases: Cases


def read_json(folder: Folder, name: str) -> Any:
    return decode_json(folder.read(name), folder.locate(name))


def read_fixtures(folder: Folder) -> tuple[str, list[Case]]:
    """Return the site's id and its cases."""
    where = folder.locate(MANIFEST)
    manifest = validate(read_json(folder, MANIFEST), _Manifest, where)
    entries = {
        name: {entry.id: entry for entry in getattr(validate(read_json(folder, name), _Part, folder.locate(name)), key)}
        for name, key in _PARTS.items()
        if folder.holds(name)
    }

    def find(name: str, entry_id: str | None, case: _Listed) -> dict[str, Any]:
        if entry_id not in entries.get(name, {}):
            raise InputError(f"gives {case.id} the entry {entry_id}, which {name} lacks", file=where)
        return dict(entries[name][entry_id].model_dump())

    def join(case: _Listed) -> dict[str, Any]:
        if len(case.visual_checkpoint_ids) > 1:
            raise InputError(f"gives {case.id} more than one checkpoint", file=where)
        if case.cicd_check_id:
            parts = {"script": find("cicd-suite.json", case.cicd_check_id, case)}
        else:
            task = find("task-suite.json", case.task_id, case)
            parts = {name: task.get(name, []) for name in ("actions", "observations")}
        looks = (find("visual-suite.json", name, case) for name in case.visual_checkpoint_ids)
        return case.model_dump() | parts | {"checkpoint": next(looks, None)}

    return manifest.site_id, validate({"cases": [join(case) for case in manifest.cases]}, _Joined, where).cases
