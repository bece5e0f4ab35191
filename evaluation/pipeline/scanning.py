"""Reads a scored set of results again, for scanners and a model's questions."""

from collections.abc import Iterator

from evaluation.core.progress import Progress, ignore_progress
from evaluation.files.sources import Source
from evaluation.layouts.table import TableOptions
from evaluation.pipeline.attempts import at_recorded_port, prepare_evidence
from evaluation.pipeline.reading import ResultsReader
from evaluation.pipeline.scoring import Report
from evaluation.scanning.base import ScanInput

Place = tuple[str, int]  # a task's id and a trial


def read_scan_inputs(
    report: Report, source: Source, table: TableOptions, progress: Progress = ignore_progress
) -> Iterator[tuple[Place, ScanInput]]:
    """Yield each attempt that counts in the report, redacted as a site stores it."""
    family = report.family
    reader = ResultsReader(family, source, table=table)
    reader.known_tasks = list(report.tasks.values())
    tasks = family.tasks.index(reader.known_tasks)
    for result in reader.read(progress):
        task = tasks.get(family.tasks.match_id(result.task.id))
        if task and (place := (task.id, result.trial)) in report.verdicts:
            prepared = prepare_evidence(result)
            task = at_recorded_port(task, result.task.start_url)
            yield place, ScanInput(task, prepared.evidence, prepared.redact_transcript(), prepared.read_image)
