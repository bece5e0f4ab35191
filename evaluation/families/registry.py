"""The one list of families, and telling which one a file belongs to."""

from evaluation.families.base import Family
from evaluation.families.operator import OPERATOR
from evaluation.files.records import TextFile
from evaluation.files.sources import Source
from evaluation.problems import InputError
from evaluation.tasks import Task

FAMILIES: dict[str, Family] = {family.name: family for family in (OPERATOR,)}
SOURCES = {source.name: (family, source) for family in FAMILIES.values() for source in family.sources}


def detect_tasks(file: TextFile) -> tuple[Family, list[Task]]:
    """The first family that can read the file. If none can, the errors of the one that came closest."""
    errors = []
    for family in FAMILIES.values():
        try:
            return family, family.read_tasks(file)
        except InputError as error:
            errors.append(error)
    raise min(errors, key=lambda error: len(error.problems))


def detect_results(source: Source) -> Family:
    for family in FAMILIES.values():
        if family.find_results(source):
            return family
    expected = "; or ".join(family.layout for family in FAMILIES.values())
    message = f"holds no results in a known layout; expected a folder, zip or tar with {expected}"
    if archive := next((path for path in source.paths if path.endswith((".zip", ".tar", ".tgz", ".gz"))), None):
        message += f". Archives inside are not opened: name {archive} itself"
    raise InputError(message, file=source.name)
