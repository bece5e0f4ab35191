"""The one list of families, and telling which one a file belongs to."""

from pathlib import Path

from evaluation.bundles.reading import BUNDLE
from evaluation.core.errors import InputError
from evaluation.core.limits import Limits
from evaluation.core.tasks import Task
from evaluation.curation.exports import export_tasks
from evaluation.families.fetch import FETCH
from evaluation.families.navigation import NAVIGATION
from evaluation.families.operator import OPERATOR
from evaluation.families.reconstruction import RECONSTRUCTION
from evaluation.families.visual import VISUAL
from evaluation.family import Family, FoundSuite
from evaluation.files.folders import Folder
from evaluation.files.sources import Source
from evaluation.files.tables import TextFile, read_records
from evaluation.layouts.base import find_layout

FAMILIES: dict[str, Family] = {family.name: family for family in (OPERATOR, NAVIGATION, FETCH, RECONSTRUCTION, VISUAL)}
SOURCES = {source.name: (family, source) for family in FAMILIES.values() for source in family.sources}


def detect_tasks(file: TextFile) -> tuple[Family, list[Task]]:
    """The family is told by a column that only its files have."""
    known = {name for family in FAMILIES.values() for names in family.task_columns.values() for name in names}
    records = read_records(file, known | {"reason", "excluded"})
    present = {key for record in records for key in record.values}
    family = max(
        FAMILIES.values(),
        key=lambda family: (
            family.claims_row(records[0].values),
            not present.isdisjoint(family.telling_columns or family.task_columns["instruction"]),
        ),
    )
    return family, family.read_tasks(file)


def detect_results(source: Source, task_file: TextFile | None = None) -> Family:
    """The family that the results name, else the one whose layout they are in, else that of their tasks."""
    owners = {layout: family for family in FAMILIES.values() for layout in family.layouts} | {BUNDLE: OPERATOR}
    in_order = dict.fromkeys(
        layout for family in FAMILIES.values() for layout in family.readable_layouts if layout in owners
    )
    try:
        layout, paths = find_layout(sorted(in_order, key=lambda layout: not layout.is_unmistakable), source)
    except InputError:
        if task_file and (family := detect_tasks(task_file)[0]).loose_layouts:
            return family
        raise
    return FAMILIES.get(layout.read_family(source, paths[0]) or "", owners[layout])


def detect_suites(folder: Folder, inputs: Folder | None = None) -> tuple[Family, list[FoundSuite]]:
    """The verified suites in a publisher's folder. `inputs` holds their private parts."""
    for family in FAMILIES.values():
        if found := family.read_suites(folder, inputs):
            return family, found
    raise InputError(
        "holds no suites in a known form, such as a registry.json, a task.toml, a tasks.jsonl or Parquet files",
        file=folder.locate(),
    )


def read_task_file(path: Path, limits: Limits) -> TextFile:
    """A folder of one suite stands for the file that lists its tasks."""
    if not path.is_dir():
        return TextFile.read(path, limits)
    family, found = detect_suites(Folder(path, limits))
    if len(found) > 1:
        raise InputError(f"holds {len(found)} suites. Give the task file of one", file=str(path))
    return TextFile(f"{found[0].slug}.jsonl", export_tasks(family, found[0].tasks, "jsonl"))
