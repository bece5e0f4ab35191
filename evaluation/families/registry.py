"""The one list of families, and telling which one a file belongs to."""

from evaluation.families.base import Family
from evaluation.families.navigation import NAVIGATION
from evaluation.families.operator import OPERATOR
from evaluation.files.records import TextFile, read_records
from evaluation.files.sources import Source
from evaluation.layouts.base import find_layout
from evaluation.tasks import Task

FAMILIES: dict[str, Family] = {family.name: family for family in (OPERATOR, NAVIGATION)}
SOURCES = {source.name: (family, source) for family in FAMILIES.values() for source in family.sources}


def detect_tasks(file: TextFile) -> tuple[Family, list[Task]]:
    """The family is told by the column that holds the instruction."""
    known = {name for family in FAMILIES.values() for names in family.task_columns.values() for name in names}
    present = {key for record in read_records(file, known | {"reason", "excluded"}) for key in record.values}
    family = max(FAMILIES.values(), key=lambda family: not present.isdisjoint(family.task_columns["instruction"]))
    return family, family.read_tasks(file)


def detect_results(source: Source) -> Family:
    """The family that the results name, else the one whose layout they are in."""
    owners = {layout: family for family in FAMILIES.values() for layout in family.layouts}
    in_order = dict.fromkeys(layout for family in FAMILIES.values() for layout in family.readable_layouts)
    layout, paths = find_layout(list(in_order), source)
    return FAMILIES.get(layout.read_family(source, paths[0]) or "", owners[layout])
