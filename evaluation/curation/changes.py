"""Compares two sets of tasks, merges one into another, and retires the tasks on an exclusion list."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from evaluation.core.errors import Problem, count_of, name_some
from evaluation.core.tasks import Task, unify_facets
from evaluation.family import Family

_NO_REASON = "On the exclusion list, with no reason given."


class Edit(BaseModel):
    """Holds the old and new values of one field of a task, as text."""

    field: str
    old: str
    new: str
    secret: bool = False  # This is True for the manual and for any part of the reference.


class Change(BaseModel):
    """Describes how one task differs between two sets of tasks."""

    task_id: str
    kind: Literal["added", "edited", "retired", "restored", "removed"]
    note: str = ""  # This is the instruction of an added task, or the reason for a retirement.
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


def _format_value(part: object) -> str:
    if isinstance(part, dict):  # PostgreSQL does not keep the order of keys.
        return json.dumps(part, ensure_ascii=False, sort_keys=True)
    return "; ".join(map(str, part)) if isinstance(part, list) else "" if part is None else str(part)


def _hash(content: bytes) -> str:
    return f"SHA-256 {hashlib.sha256(content).hexdigest()[:16]}"


def _flatten(task: Task) -> dict[str, str]:
    """Return each field of a task as text, under the label that a change log shows."""
    reference = {key: value for key, value in task.reference if key != "requirements"}
    reference["setup"] = [_format_value(step.model_dump(exclude_defaults=True)) for step in task.reference.setup]
    reference |= {
        key: json.dumps(value, ensure_ascii=False, sort_keys=True) for key, value in task.reference.requirements.items()
    }
    if task.sizes:  # Thousands of cases are too long to show, so their hash is compared.
        reference |= {key: _hash(reference[key].encode()) for key in task.reference.requirements}
    return {
        "id": task.id,
        "instruction": task.instruction,
        "start URL": task.start_url or "",
        **task.facets,
        **{f"reference {key.replace('_', ' ')}": _format_value(value) for key, value in reference.items()},
        **{key.replace("_", " "): _format_value(value) for key, value in task.details.items()},
        "why it cannot be scored": task.unscorable_reason,
        "cases": ", ".join(f"{level} {count}" for level, count in sorted(task.sizes.items())),
        "manual": task.manual,
        "steps needed": _format_value(task.reference_length),
        "step limit": _format_value(task.max_steps),
        "files": ", ".join(f"{name} ({_hash(file.decode())})" for name, file in sorted(task.files.items())),
        "saved login": task.storage_state,
        "lock": task.lock,
        "number": _format_value(task.index),
        "tags": ", ".join(task.tags),
        "retirement": task.retired_reason,
    }


def compare_tasks(family: Family, old: Sequence[Task], new: Sequence[Task]) -> list[Change]:
    """Return the changes from `old` to `new`. The family decides which ids name the same task."""
    before = {family.tasks.match_id(task.id): task for task in old}
    changes = []
    for task in new:
        previous = before.pop(family.tasks.match_id(task.id), None)
        edits = list_edits(previous, task) if previous else []
        others = [edit for edit in edits if edit.field != "retirement"]
        if task.retired_reason and not (previous and previous.retired_reason):
            changes.append(Change(task_id=task.id, kind="retired", note=task.retired_reason, edits=others))
        elif previous is None:
            changes.append(Change(task_id=task.id, kind="added", note=task.instruction))
        elif previous.retired_reason and not task.retired_reason:
            changes.append(Change(task_id=task.id, kind="restored", edits=others))
        elif edits:
            changes.append(Change(task_id=task.id, kind="edited", edits=edits))
    changes += [Change(task_id=task.id, kind="removed") for task in before.values()]
    return sorted(changes, key=lambda change: change.kind == "added")  # Added tasks go last, since there can be many.


def count_changes(changes: Sequence[Change]) -> str:
    """Return a summary such as "3 added, 1 retired"."""
    counts = Counter(change.kind for change in changes)
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items())) or "no change to the tasks"


def merge_tasks(family: Family, old: Sequence[Task], new: Sequence[Task]) -> list[Task]:
    """Return the old tasks updated by the new ones.

    A new task with an old task's id updates it in place, in only the fields that it sets. Other new tasks go at the
    end.
    """
    merged = {family.tasks.match_id(task.id): task for task in old}
    for task in new:
        if previous := merged.get(key := family.tasks.match_id(task.id)):
            given = {name: getattr(task, name) for name in task.model_dump(exclude_defaults=True, exclude={"id"})}
            parts = {name: getattr(task.reference, name) for name in task.reference.model_dump(exclude_defaults=True)}
            parts["requirements"] = previous.reference.requirements | task.reference.requirements
            merged_parts = {
                "facets": previous.facets | task.facets,
                "details": previous.details | task.details,
                "reference": previous.reference.model_copy(update=parts),
            }
            task = previous.model_copy(update=given | merged_parts)
        merged[key] = family.tasks.review(task)
    return unify_facets(merged.values(), (task.facets for task in old))


def retire_tasks(family: Family, tasks: Sequence[Task], reasons: Mapping[str, str]) -> tuple[list[Task], list[Problem]]:
    """Return the tasks with an exclusion list applied, and a warning if it names ids that are not among them."""
    by_key = {family.tasks.match_id(task_id): reason or _NO_REASON for task_id, reason in reasons.items()}
    retired = [
        task.model_copy(
            update={"retired_reason": task.retired_reason or by_key.get(family.tasks.match_id(task.id), "")}
        )
        for task in tasks
    ]
    keys = {family.tasks.match_id(task.id) for task in tasks}
    unknown_ids = [task_id for task_id in reasons if family.tasks.match_id(task_id) not in keys]
    warning = Problem(f"Not among the tasks: {count_of(len(unknown_ids), 'excluded id')} ({name_some(unknown_ids)})")
    return retired, [warning] if unknown_ids else []
