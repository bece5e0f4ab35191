"""Writes task files that can be read back without loss, with one task to a line for version control."""

import csv
import io
import json
from collections.abc import Sequence

from evaluation.core.tasks import Task
from evaluation.family import Family
from evaluation.files.tables import guard_cell

MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}
_WORD_LISTS = ("tags", "domains")


def export_tasks(family: Family, tasks: Sequence[Task], file_format: str) -> bytes:
    """Return the tasks as a file in `file_format`, which is "jsonl" or "csv"."""
    if file_format == "jsonl":
        return family.tasks.write(tasks)
    rows = [family.tasks.make_row(task) for task in tasks]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns := list(dict.fromkeys(name for row in rows for name in row)))
    for row in rows:
        writer.writerow(guard_cell(_flatten(name, row.get(name))) for name in columns)
    return text.getvalue().encode("utf-8-sig")  # Without a byte order mark, Excel guesses the encoding.


def _flatten(name: str, cell: object) -> object:
    if isinstance(cell, list) and (name in _WORD_LISTS or not cell):
        return ", ".join(cell)
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell
