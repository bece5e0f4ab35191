"""Reads Harbor task folders as a suite."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evaluation.core.errors import InputError, count_of
from evaluation.core.tasks import Task, natural_order
from evaluation.core.text import decode_text, parse_toml
from evaluation.families.reconstruction.cases import Case, match_id, with_cases
from evaluation.families.reconstruction.fixtures import MANIFEST, read_fixtures
from evaluation.families.reconstruction.hashing import hash_files, list_hashed
from evaluation.families.reconstruction.releases import find_release
from evaluation.family import FoundSuite, name_suite
from evaluation.files.folders import Folder
from evaluation.layouts.common import validate

TASK_FILE = "task.toml"
FIXTURES = "tests/fixtures"


class _Heading(BaseModel):
    name: str = ""
    description: str = ""


class _TaskFile(BaseModel):
    task: _Heading = _Heading()
    metadata: dict[str, Any] = {}


def _name(folder: Folder) -> str:
    return Path(folder.locate()).resolve().name


def read_task_folder(folder: Folder) -> Task:
    """Read a task's folder. A bare folder of fixtures is a task too, with no hash."""
    if not folder.holds(TASK_FILE):
        site_id, listed = read_fixtures(folder)
        name = site_id or _name(folder)
        return with_cases(validate({"id": name, "instruction": f"Rebuild {name}"}, Task, folder.locate()), listed)
    where = folder.locate(TASK_FILE)
    file = validate(parse_toml(folder.read(TASK_FILE), where), _TaskFile, where)
    paths = list_hashed(folder)
    name = file.task.name.rpartition("/")[2] or _name(folder)
    details: dict[str, Any] = {"content_hash": hash_files(folder, paths), "file_count": len(paths)}
    details |= {key: True for key in ("one_driver", "reuse_reference") if file.metadata.get(key) is True}
    if folder.holds("instruction.md"):
        details["task_prompt"] = decode_text(folder.read("instruction.md"), folder.locate("instruction.md")).strip()
    facets = {key: str(file.metadata[key])[:200] for key in ("difficulty", "category") if file.metadata.get(key)}
    fields = {"id": name, "instruction": file.task.description or f"Rebuild {name}", "facets": facets}
    cases: list[Case] = read_fixtures(folder.within(FIXTURES))[1] if folder.holds(f"{FIXTURES}/{MANIFEST}") else []
    return with_cases(validate(fields | {"details": details}, Task, where), cases)


def _find_outermost(folder: Folder, name: str) -> list[Folder]:
    found: list[Folder] = []
    for each in folder.find(name):
        if not any(not outer.prefix or each.prefix.startswith(f"{outer.prefix}/") for outer in found):
            found.append(each)
    return found


def read_suites(folder: Folder, _inputs: Folder | None = None) -> list[FoundSuite]:
    """Return one suite of every task in the folder. If a release's index is beside them, their hashes must match it."""
    tasks: dict[str, Task] = {}
    places = _find_outermost(folder, TASK_FILE) or _find_outermost(folder, MANIFEST)
    release = find_release(folder) if places else None
    for place in places:
        task = read_task_folder(place)
        if tasks.setdefault(match_id(task.id), task) is not task:
            raise InputError(f"repeats the task {task.id}", file=place.locate())
        if release:
            release.check(task.id, task.details.get("content_hash", ""), place.locate())
    slug, name = name_suite(folder)
    note = f"{count_of(len(tasks), 'Harbor task')}" + (
        f", checked against release {release.version}" if release else ""
    )
    ordered = sorted(tasks.values(), key=lambda task: natural_order(task.id))
    return [FoundSuite(slug, name, f"{note}.", ordered)] if tasks else []
