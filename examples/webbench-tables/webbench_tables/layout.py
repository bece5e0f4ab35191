"""Reads results that were saved as one `<task id>.table.json` file for each attempt."""

import posixpath

from pydantic import ConfigDict, Field

from webbench.plugins import Evidence, Layout, Result, Source, make_digest, make_task, read_document, read_trial
from webbench_tables.evidence import KIND, Table

_ENDING = ".table.json"


class _ResultFile(Table):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    seconds: float | None = Field(default=None, ge=0, le=10**9)


def _find_results(source: Source) -> list[str]:
    return [path for path in source.paths if path.casefold().endswith(_ENDING)]


def _read_result(source: Source, path: str) -> Result:
    saved = read_document(source, path, _ResultFile)
    task = make_task(path, posixpath.basename(path)[: -len(_ENDING)], instruction="")
    table = Table(rows=saved.rows, page_text=saved.page_text)
    evidence = Evidence(payloads={KIND.name: table}, duration_s=saved.seconds)
    return Result(task, read_trial(path), path, make_digest(task.id, evidence, images=()), evidence)


LAYOUT = Layout(
    description=f"<task id>{_ENDING} files (tables)",
    find_results=_find_results,
    read_result=_read_result,
    id_field="its name",
    evidence_kind=KIND.name,
)
