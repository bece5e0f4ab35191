"""Reads records from JSON, delimited text or a workbook, and guards CSV cells against being run as formulas."""

import csv
import io
import itertools
import json
import operator
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evaluation.core.errors import SHOWN_PROBLEMS, InputError, Problem, name_some
from evaluation.core.limits import DEFAULT_LIMITS, MAX_JSON_VALUES, MAX_TASKS, Limits, format_size
from evaluation.core.text import WESTERN, decode_text, detect_encoding, parse_json
from evaluation.files.file_types import name_file_type
from evaluation.files.workbooks import is_workbook, read_sheets

csv.field_size_limit(sys.maxsize)  # One cell holds all of a task's cases. The limit on a file bounds it.

# A formula is also guarded after a semicolon, where a spreadsheet set to another separator would start a new cell.
_CELL_START = r"(^|[;\t\n])"
_FORMULA = r"""(?=[ "'\r]{0,100}[-=+@＝＋－＠])"""
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARDED = re.compile(_CELL_START + "'" + _FORMULA)


def guard_cell(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return _UNGUARDED.sub(r"\1'", cell) if isinstance(cell, str) else cell


def unguard_cell(cell: str) -> str:
    """Remove the apostrophes that `guard_cell` added."""
    return _GUARDED.sub(r"\1", cell)


_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 20
_ACCENTED_WORD = re.compile(r"[A-Za-z]{0,20}+[^\0-\x7f]\w{0,20}")
# What Chinese, Cyrillic, Japanese or partly UTF-8 text looks like when it is read as Western European.
_NOT_WESTERN = re.compile(r"[^\0-\x7f]{3}(?<!\xa0..)(?<!\xa0.)|ƒ|[ÂÃ][^\0-\x7f]")
_FILLED_LINE = re.compile(r"\S.*")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')
# Matches one object that runs over several lines, or one that holds the rows.
_DOCUMENT_START = re.compile(r'\s*+\{(?:[ \t]*+\n|[^\n]*?"cases"\s*+:\s*+\[\s*+\{)')
_CASES = re.compile(r'"cases"\s*+:\s*+\[')


@dataclass(frozen=True)
class Record:
    """One row of a table, with the line on which it starts."""

    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Headings:
    """Says how a table's header is told from a title above it."""

    is_known: Callable[[str], bool]
    least: int = 2  # a table with fewer known headings is refused
    are_unique: bool = False  # an unknown heading may not repeat either
    alone: Collection[str] = ()  # normalised headings, each of which may be a table's only one

    def count(self, cells: Iterable[str]) -> int:
        return sum(map(self.is_known, cells))

    def is_lone(self, cells: Iterable[str]) -> bool:
        """Return whether a row has nothing but a heading that may stand alone."""
        filled = [*filter(None, cells)]
        return len(filled) == 1 and normalise_key(filled[0]) in self.alone

    @property
    def refusal(self) -> str:
        needed = f'such as "{next(iter(self.alone))}"' if self.alone else "that names two of the columns that it needs"
        return f"has no header row {needed}"


class _Header(NamedTuple):
    line: int
    cells: list[str]
    separator: str = ""


@dataclass(frozen=True)
class TextFile:
    """A file's name and its bytes, which are not yet decoded."""

    name: str
    content: bytes
    folder: Path | None = field(default=None, compare=False)  # where it is, unless it was uploaded or downloaded
    warnings: list[Problem] = field(default_factory=list, compare=False)  # what its reader ignored

    @classmethod
    def read(cls, path: Path, limits: Limits = DEFAULT_LIMITS) -> "TextFile":
        try:
            with path.open("rb") as file:
                content = file.read(min(path.stat().st_size or limits.file_bytes, limits.file_bytes) + 1)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None
        if len(content) > limits.file_bytes:
            raise InputError(f"is over the limit of {format_size(limits.file_bytes)} a file", file=path.name)
        return cls(path.name, content, path.parent)

    def warn(self, warnings: Iterable[Problem]) -> None:
        """Add warnings, each only once, since a file may be read several times."""
        self.warnings[:] = dict.fromkeys([*self.warnings, *warnings])


def normalise_key(key: str) -> str:
    """Return a key in lower case, with underscores between its words."""
    return re.sub(r"[\s_-]+", "_", key.strip().casefold())


def read_records(file: TextFile, columns: Collection[str], alone: Collection[str] = ()) -> list[Record]:
    """Read a file's records, with their keys normalised. `columns` are the names by which a header is recognised."""
    records = read_table(file, Headings(lambda cell: normalise_key(cell) in columns, alone=alone))
    return [Record(each.line, {normalise_key(key): value for key, value in each.values.items()}) for each in records]


def read_table(file: TextFile, headings: Headings, most_rows: int = MAX_TASKS) -> list[Record]:
    """Read a file's records, with their keys as they are written."""
    records: list[Record] = []
    for line, row in _read_workbook(file, headings) if is_workbook(file.content) else _read_text(file, headings):
        if not isinstance(row, dict):
            raise InputError("should be a JSON object", file=file.name, line=line)
        if len(records) == most_rows:
            raise InputError(f"is past the limit of {most_rows:,} rows", file=file.name, line=line)
        records.append(Record(line, row))
    if not records:
        raise InputError("has no rows", file=file.name)
    return records


def _read_text(file: TextFile, headings: Headings) -> Iterator[tuple[int, Any]]:
    try:
        text = _decode(file)
        if _JSON_START.match(text) or file.name.lower().endswith((".json", ".jsonl", ".ndjson")):
            yield from _read_json(text, file.name)
        else:
            yield from _read_delimited(text, file.name, headings)
    except InputError:
        # A table's cells may hold markup, so the type is looked at only once it has failed as a table.
        if file_type := name_file_type(file.content):
            raise InputError(f"this is {file_type}, not a table", file=file.name) from None
        raise


def _decode(file: TextFile) -> str:
    encoding = detect_encoding(file.content, or_western=True)
    text = decode_text(file.content, file.name, encoding).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")

    def find_line(place: int) -> int:
        return text.count("\n", 0, place) + 1

    if "\0" in text:
        raise InputError("is not a text file", file=file.name, line=find_line(text.index("\0")))
    if encoding == WESTERN and (accented := _ACCENTED_WORD.search(text)):
        if garbled := _NOT_WESTERN.search(text):
            raise InputError("is not UTF-8 text; save it as UTF-8", file=file.name, line=find_line(garbled.start()))
        message = f"is not UTF-8, and was read as Western European text. If “{accented[0]}” is wrong, save it as UTF-8"
        file.warn([Problem(message, file.name, find_line(accented.start()))])
    return text


def _read_json(text: str, file: str) -> Iterator[tuple[int, Any]]:
    if text.lstrip().startswith("["):
        yield from zip(_find_item_lines(text, text.index("[")), parse_json(text, file), strict=False)
        return
    if _DOCUMENT_START.match(text):
        document, cases = parse_json(text, file), _CASES.search(text)
        if cases and isinstance(document.get("cases"), list):
            lines = itertools.chain(_find_item_lines(text, cases.end() - 1), itertools.repeat(1))
            yield from zip(lines, document["cases"], strict=False)
        else:
            yield 1, document
        return
    problems: list[Problem] = []
    line, counted = 1, 0
    for found in _FILLED_LINE.finditer(text):
        line, counted, row = line + text.count("\n", counted, found.start()), found.start(), found[0]
        try:
            yield line, parse_json(row.strip().lstrip("\ufeff"), file, line)
        except InputError as error:
            problems += error.problems
            if len(problems) == SHOWN_PROBLEMS:
                break
    if problems:
        raise InputError.of(problems)


def _find_item_lines(text: str, opening: int) -> Iterator[int]:
    """Yield the line on which each item of a valid JSON array starts."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[^\s,]")
    line, counted, position = 1, 0, opening + 1
    while (start := gap.search(text, position)) and start.group() != "]":
        line += text.count("\n", counted, start.start())
        counted = start.start()
        yield line
        _, position = decoder.raw_decode(text, counted)


def _read_delimited(text: str, file: str, headings: Headings) -> Iterator[tuple[int, dict[str, str]]]:
    if sum(map(text.count, f"\n{_SEPARATORS}")) > MAX_JSON_VALUES:
        raise InputError(f"is over the limit of {MAX_JSON_VALUES:,} lines and separators; use JSON Lines", file=file)
    lines = io.StringIO(text)
    candidates = (
        _Header(number, _split_line(line, separator), separator)
        for number, line in enumerate(itertools.islice(lines, _ROWS_ABOVE_HEADER), start=1)
        for separator in _SEPARATORS
    )
    header = _choose_header(candidates, headings)
    if header is None:
        raise InputError(headings.refusal, file=file, line=1)
    lines.seek(0)

    def list_rows() -> Iterator[tuple[int, list[str]]]:
        below = itertools.islice(lines, header.line, None)
        reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True, strict=True)
        line = header.line + 1
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells[len(header.cells) :]):
                    message = f"has {len(cells)} cells under {len(header.cells)} headings"
                    raise InputError(f"{message}; quote cells that hold {header.separator!r}", file=file, line=line)
                yield line, [*map(unguard_cell, cells)]
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"is not valid CSV: {error}", file=file, line=line) from None

    return _name_cells(list_rows(), header, file, headings)


def _split_line(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _read_workbook(file: TextFile, headings: Headings) -> Iterator[tuple[int, dict[str, str]]]:
    """Read the one sheet that has known headings."""
    sheets = read_sheets(file.content, file.name)
    headers = {}
    for name, rows in sheets.items():
        numbered = enumerate(rows[:_ROWS_ABOVE_HEADER], start=1)
        if header := _choose_header((_Header(n, [*map(str.strip, row)]) for n, row in numbered), headings):
            headers[name] = header
    if not headers:
        raise InputError(headings.refusal, file=file.name, line=1)
    known = [name for name, each in headers.items() if headings.count(each.cells) >= 2 or headings.is_lone(each.cells)]
    if len(known) > 1:
        raise InputError(f"has a table on each of the sheets {name_some(known)}; keep one", file=file.name)
    name = next(iter(known or headers))
    below = itertools.islice(enumerate(sheets[name], start=1), headers[name].line, None)
    return _name_cells(((n, [*map(unguard_cell, row)]) for n, row in below), headers[name], file.name, headings)


def _choose_header(candidates: Iterable[_Header], headings: Headings) -> _Header | None:
    """Return the first row with two known headings, or else the first that comes nearest, or has one of `alone`."""
    rows = list(candidates)
    wide = (each for each in rows if sum(map(bool, each.cells)) > 1)
    best = max(wide, key=lambda header: min(headings.count(header.cells), 2), default=None)
    if best and headings.count(best.cells) >= headings.least:
        return best
    lone = (each for each in rows if headings.is_lone(each.cells))
    among_unknown = (each for each in rows if any(headings.is_lone([cell]) for cell in each.cells))
    return next(itertools.chain(lone, among_unknown), None)


def _name_cells(
    rows: Iterable[tuple[int, list[str]]], header: _Header, file: str, headings: Headings
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's cells by their headings, leaving out blank rows and repeats of the header."""
    names = [*map(normalise_key, header.cells)]
    checked = (cell for cell in header.cells if headings.is_known(cell) or (cell and headings.are_unique))
    counts = Counter(map(normalise_key, checked))
    if repeated := next((name for name, count in counts.items() if count > 1), None):
        raise InputError("heads two columns; keep one", file=file, line=header.line, field=repeated)
    for line, cells in rows:
        is_header = len(cells) == len(names) and all(map(operator.eq, map(normalise_key, cells), names))
        if any(cell.strip() for cell in cells) and not is_header:
            yield line, dict(zip(header.cells, cells, strict=False))
