"""Tells which family a task file, a folder of suites or a set of results belongs to."""

from collections.abc import Callable
from pathlib import Path

from evaluation.bundles.reading import BUNDLE
from evaluation.core.errors import InputError, Problem
from evaluation.core.limits import Limits
from evaluation.core.plugins import call_detector
from evaluation.core.tasks import Task
from evaluation.curation.exports import export_tasks
from evaluation.family import Family, FoundSuite
from evaluation.files.downloads import SuiteSource, download
from evaluation.files.folders import Folder
from evaluation.files.sources import Source
from evaluation.files.tables import TextFile, read_records
from evaluation.layouts.base import find_layout, list_results
from evaluation.layouts.table import NO_TABLE_OPTIONS, TABLE, TableOptions
from evaluation.pipeline.finding import list_layouts
from evaluation.pipeline.refusals import refuse_unknown
from evaluation.registry import FAMILIES


def list_sources() -> dict[str, tuple[Family, SuiteSource]]:
    """Return the published suites that can be downloaded, by name, each with its family."""
    return {source.name: (family, source) for family in FAMILIES.values() for source in family.tasks.sources}


def detect_tasks(file: TextFile) -> tuple[Family, list[Task]]:
    """Return a task file's family and its tasks."""
    family = _detect_task_family(file)
    return family, family.tasks.load(file)


def _detect_task_family(file: TextFile) -> Family:
    """Tell the family by a column that only that family's files have."""
    known = {name for family in FAMILIES.values() for names in family.tasks.columns.values() for name in names}
    records = read_records(file, known | {"reason", "excluded"})
    present = {key for record in records for key in record.values}

    def rate_fit(family: Family) -> tuple[bool, bool, bool]:
        """Rate a family. An installed one wins a tie if it names its telling columns, since it knows the built-ins."""
        telling = family.tasks.telling_columns or family.tasks.columns.get("instruction", ())
        is_claimed = bool(call_detector(family.tasks.claims_row, records[0].values))
        is_told = not present.isdisjoint(telling)
        return (
            is_claimed,
            is_told,
            is_told and bool(family.tasks.telling_columns) and family.name not in FAMILIES.built_in,
        )

    return max(FAMILIES.values(), key=rate_fit)


def detect_results(source: Source, task_file: TextFile | None = None, table: TableOptions = NO_TABLE_OPTIONS) -> Family:
    """Return the family that the results name, else that of their layout or, where that says little, of their tasks."""
    owners = list_layouts()
    owners = dict(zip(table.adapt(owners), owners.values(), strict=True))
    layout, paths = find_layout(owners, source) or (None, [])
    named = layout.read_family(source, paths[0]) if layout else None
    # A bundle's family is certain. In other layouts it is a hint, so a name that nobody declares is passed over.
    if named and (layout is BUNDLE or named in FAMILIES.names):
        return FAMILIES[named]
    owner = owners[layout] if layout else None
    if task_file and (of_tasks := _suggest_family(task_file)) and of_tasks is not owner:
        is_settled = owner and layout in owner.own_layouts and owner.evidence_kind == of_tasks.evidence_kind
        if not is_settled and find_layout(table.adapt(of_tasks.layouts), source):
            return of_tasks
    return owner or refuse_unknown(source, table)


def _suggest_family(task_file: TextFile) -> Family | None:
    try:
        return _detect_task_family(task_file)
    except InputError:  # it is reported when the tasks are read
        return None


def detect_scorable(
    source: Source, task_file: TextFile | None, table: TableOptions, warn: Callable[[list[Problem]], None]
) -> Family:
    """Return the family as `detect_results` does, unless its rows can be scored without tasks only as a table."""
    family = detect_results(source, task_file, table)
    found = None if task_file or family.takes_verdicts else find_layout(family.layouts, source)
    if found and ":" in (first := found[1][0]) and first in list_results(table.layout, source):
        warn([Problem(f"Read as a table of verdicts. To score them as {family.name} results, give --tasks")])
        return list_layouts()[TABLE]
    return family


def detect_inputs(
    source: Source,
    task_path: Path | None,
    warn: Callable[[list[Problem]], None] = lambda _warnings: None,
    table: TableOptions = NO_TABLE_OPTIONS,
) -> tuple[Family, list[Task] | None]:
    """Return the family of a set of results, and the tasks of the task file if one is given."""
    task_file = read_task_file(task_path, source.limits) if task_path else None
    family = detect_scorable(source, task_file, table, warn)
    if task_file is None:
        return family, None
    tasks = family.tasks.load(task_file)
    warn(task_file.warnings)
    return family, tasks


def detect_suites(folder: Folder, inputs: Folder | None = None) -> tuple[Family, list[FoundSuite]]:
    """Return the family and the verified suites in a publisher's folder. `inputs` holds their private parts."""
    for family in FAMILIES.values():
        if found := call_detector(family.tasks.read_suites, folder, inputs):
            return family, found
    raise InputError(
        "holds no suites in a known form, such as a registry.json, a task.toml, a tasks.jsonl or Parquet files",
        file=folder.locate(),
    )


def read_task_file(path: Path, limits: Limits) -> TextFile:
    """Read a task file. A folder that holds one suite stands for the file that lists its tasks.

    So does the name of a suite that comes in a package, unless a file has that name.
    """
    if not path.is_file() and (named := list_sources().get(str(path).casefold())) and named[1].host == "package":
        return download(named[1])[0]
    if not path.is_dir():
        return TextFile.read(path, limits)
    family, found = detect_suites(Folder(path, limits))
    if len(found) > 1:
        raise InputError(f"holds {len(found)} suites. Give the task file of one", file=str(path))
    return TextFile(f"{found[0].slug}.jsonl", export_tasks(family, found[0].tasks, "jsonl"))
