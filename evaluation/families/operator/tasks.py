"""Reads and writes task lists in all of WebVoyager's forms, and names those that can be downloaded."""

from dataclasses import replace
from typing import Any

from evaluation.core.tasks import Task
from evaluation.families.operator.schema import TASK_COLUMNS, TaskRow
from evaluation.files.app_columns import AppRow, write_app_columns
from evaluation.files.downloads import RemoteFile, SuiteSource
from evaluation.files.tables import TextFile
from evaluation.files.task_files import read_file_rows, write_shared

_GAIA_NOTES = ("annotator_metadata", "file_name")


def match_id(task_id: str) -> str:
    """Return the key of a task id, under which `webvoyager--Allrecipes--0` and `Allrecipes--0` are one task."""
    return task_id.casefold().removeprefix("webvoyager--")


class _FileRow(AppRow, TaskRow):
    """A row of a task file. A result's copy of its task has none of the columns that prepare an attempt."""


def read_tasks(file: TextFile) -> list[Task]:
    rows = read_file_rows(file, _FileRow, TASK_COLUMNS, match_id, also_known=_GAIA_NOTES)
    return [row.complete(row.to_task()) for row in rows]


def write_task(task: Task) -> dict[str, Any]:
    """Return a task's row under open-operator-evals' names, which `read_tasks` reads back without loss."""
    return {
        "id": task.id,
        "website_name": task.facets.get("site"),
        "level": task.facets.get("level"),
        "question": task.instruction,
        "url": task.start_url,
        "answer": task.reference.answer,
        **write_shared(task),
        **write_app_columns(task),
    }


_FOLDER = "eval/data/webvoyager"

_WEBVOYAGER = SuiteSource(
    name="webvoyager",
    title="WebVoyager",
    description="643 questions on 15 live websites, with the 51 since found impossible or outdated retired.",
    licence="The tasks are WebVoyager's (He et al., 2024), under Apache-2.0. The repository that holds this copy "
    "and its exclusion list, open-operator-evals by Notte Labs, states no licence.",
    host="git",
    repository="https://github.com/nottelabs/open-operator-evals",
    revision="50f8e472230cbcc9c4ff24e1e8ed5ae42683b238",
    tasks=RemoteFile(f"{_FOLDER}/webvoyager.jsonl", "b5c50649aa9caf5f299e1ef94e8d843760222bbfe790d8b3931664f7cb3ac59f"),
    exclusions=RemoteFile(
        f"{_FOLDER}/webvoyager_excluded.jsonl", "24b280e8b9d942e0e7819a036bb7a97bf3eeb7edb1ea0b2e4f8fff896e668f00"
    ),
)
_WEBVOYAGER_30 = replace(
    _WEBVOYAGER,
    name="webvoyager30",
    title="WebVoyager30",
    description="30 of WebVoyager's questions, on 15 live websites, each tried 8 times.",
    tasks=RemoteFile(
        f"{_FOLDER}/webvoyager_simple.jsonl", "09c9e30f8bc7f47e6039764d4fa58f74d2617c0cd47d5f0ba372b1274e52a893"
    ),
    exclusions=None,
    trials=8,
)

SOURCES = (_WEBVOYAGER, _WEBVOYAGER_30)
