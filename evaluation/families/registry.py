"""The one list of families, and telling which one a file belongs to."""

from evaluation.families.base import Family
from evaluation.families.operator import OPERATOR
from evaluation.files.sources import Source
from evaluation.problems import InputError

FAMILIES: dict[str, Family] = {family.name: family for family in (OPERATOR,)}


def detect_results(source: Source) -> Family:
    for family in FAMILIES.values():
        if family.find_results(source):
            return family
    expected = "; or ".join(family.layout for family in FAMILIES.values())
    message = f"holds no results in a known layout; expected a folder, zip or tar with {expected}"
    if archive := next((path for path in source.paths if path.endswith((".zip", ".tar", ".tgz", ".gz"))), None):
        message += f". Archives inside are not opened: name {archive} itself"
    raise InputError(message, file=source.name)
