"""Task files that read back without loss, and differ line by line under version control."""

import csv
import io
import json
from collections.abc import Sequence

from evaluation.families.base import Family
from evaluation.files.spreadsheets import guard_cell
from evaluation.tasks import Task

MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}


def export_tasks(family: Family, tasks: Sequence[Task], file_format: str) -> bytes:
    rows = [family.write_task(task) for task in tasks]
    if file_format == "jsonl":
        filled = ({key: value for key, value in row.items() if value or value == 0} for row in rows)
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in filled).encode()
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0] if rows else [])
    for row in rows:
        writer.writerow(guard_cell(_flatten(cell)) for cell in row.values())
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses the encoding


def _flatten(cell: object) -> object:
    if not isinstance(cell, list):
        return cell
    return ", ".join(cell) if all(isinstance(item, str) for item in cell) else json.dumps(cell, ensure_ascii=False)
