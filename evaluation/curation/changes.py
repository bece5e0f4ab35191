"""The difference between two sets of tasks, and ways to make one from another."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from evaluation.core.errors import Problem, count_of, name_some
from evaluation.core.tasks import Task
from evaluation.family import Family

_NO_REASON = "On the exclusion list, with no reason given."


class Edit(BaseModel):
    field: str
    old: str
    new: str
    secret: bool = False  # part of the reference


class Change(BaseModel):
    task_id: str
    kind: Literal["added", "edited", "retired", "restored", "removed"]
    note: str = ""  # the instruction of an added task, or the reason for a retirement
    edits: list[Edit] = []


def list_edits(old: Task, new: Task) -> list[Edit]:
    before, after = _flatten(old), _flatten(new)
    return [
        Edit(field=field, old=before.get(field, ""), new=after.get(field, ""), secret=_is_secret(field))
        for field in before | after
        if before.get(field, "") != after.get(field, "")
    ]


def _is_secret(field: str) -> bool:
    return field.startswith("reference ") or field == "manual"


def _show(part: object) -> str:
    if isinstance(part, dict):  # PostgreSQL keeps no order of keys
        return json.dumps(part, ensure_ascii=False, sort_keys=True)
    return "; ".join(map(str, part)) if isinstance(part, list) else "" if part is None else str(part)


def _flatten(task: Task) -> dict[str, str]:
    reference = {key: value for key, value in task.reference if key != "requirements"}
    reference |= {
        key: json.dumps(value, ensure_ascii=False, sort_keys=True) for key, value in task.reference.requirements.items()
    }
    if task.sizes:  # thousands of cases are no text to compare
        reference |= {
            key: f"SHA-256 {hashlib.sha256(reference[key].encode()).hexdigest()[:16]}"
            for key in task.reference.requirements
        }
    return {
        "id": task.id,
        "instruction": task.instruction,
        "start URL": task.start_url or "",
        **task.facets,
        **{f"reference {key.replace('_', ' ')}": _show(value) for key, value in reference.items()},
        **{key.replace("_", " "): _show(value) for key, value in task.details.items()},
        "why it cannot be scored": task.unscorable_reason,
        "cases": ", ".join(f"{level} {count}" for level, count in sorted(task.sizes.items())),
        "manual": task.manual,
        "steps needed": _show(task.reference_length),
        "number": _show(task.index),
        "tags": ", ".join(task.tags),
        "retirement": task.retired_reason,
    }


def compare_tasks(family: Family, old: Sequence[Task], new: Sequence[Task]) -> list[Change]:
    before = {family.tasks.match_id(task.id): task for task in old}
    changes = []
    for task in new:
        was = before.pop(family.tasks.match_id(task.id), None)
        edits = list_edits(was, task) if was else []
        others = [edit for edit in edits if edit.field != "retirement"]
        if task.retired_reason and not (was and was.retired_reason):
            changes.append(Change(task_id=task.id, kind="retired", note=task.retired_reason, edits=others))
        elif was is None:
            changes.append(Change(task_id=task.id, kind="added", note=task.instruction))
        elif was.retired_reason and not task.retired_reason:
            changes.append(Change(task_id=task.id, kind="restored", edits=others))
        elif edits:
            changes.append(Change(task_id=task.id, kind="edited", edits=edits))
    changes += [Change(task_id=task.id, kind="removed") for task in before.values()]
    return sorted(changes, key=lambda change: change.kind == "added")  # the long, dull part goes last


def count_changes(changes: Sequence[Change]) -> str:
    counts = Counter(change.kind for change in changes)
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items())) or "no change to the tasks"


def merge_tasks(family: Family, old: Sequence[Task], new: Sequence[Task]) -> list[Task]:
    """A new task updates its namesake in place, in the fields that it gives. The rest follow."""
    merged = {family.tasks.match_id(task.id): task for task in old}
    for task in new:
        if was := merged.get(key := family.tasks.match_id(task.id)):
            given = {name: getattr(task, name) for name in task.model_dump(exclude_defaults=True, exclude={"id"})}
            parts = {name: getattr(task.reference, name) for name in task.reference.model_dump(exclude_defaults=True)}
            parts["requirements"] = was.reference.requirements | task.reference.requirements
            merged_parts = {
                "facets": was.facets | task.facets,
                "details": was.details | task.details,
                "reference": was.reference.model_copy(update=parts),
            }
            task = was.model_copy(update=given | merged_parts)
        merged[key] = family.tasks.review(task)
    return list(merged.values())


def retire_tasks(family: Family, tasks: Sequence[Task], reasons: Mapping[str, str]) -> tuple[list[Task], list[Problem]]:
    """Apply an exclusion list, and warn of the ids in it that are not among the tasks."""
    by_key = {family.tasks.match_id(task_id): reason or _NO_REASON for task_id, reason in reasons.items()}
    retired = [
        task.model_copy(
            update={"retired_reason": task.retired_reason or by_key.get(family.tasks.match_id(task.id), "")}
        )
        for task in tasks
    ]
    keys = {family.tasks.match_id(task.id) for task in tasks}
    strangers = [task_id for task_id in reasons if family.tasks.match_id(task_id) not in keys]
    warning = Problem(f"Not among the tasks: {count_of(len(strangers), 'excluded id')} ({name_some(strangers)})")
    return retired, [warning] if strangers else []
