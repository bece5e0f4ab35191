"""Keeping text as text in CSV, which spreadsheets open."""

import re
from typing import Any

# Also after a semicolon, where a spreadsheet set to another separator would start a new cell.
_CELL_START = r"(^|[;\t\n])"
_FORMULA = r"""(?=[ "'\r]{0,100}[-=+@＝＋－＠])"""
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


def guard_cell(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _UNGUARDED.sub(r"\1'", cell) if isinstance(cell, str) else cell


def unguard_cell(cell: str) -> str:
    return _GUARDED.sub(r"\1", cell)
