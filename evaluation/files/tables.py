"""Reads records from JSON Lines, a JSON array or delimited text, and guards CSV cells against being run as formulas."""

import csv
import io
import itertools
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.core.errors import SHOWN_PROBLEMS, InputError, Problem
from evaluation.core.limits import DEFAULT_LIMITS, MAX_JSON_VALUES, MAX_TASKS, Limits, format_size
from evaluation.core.text import decode_text, parse_json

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
_FILLED_LINE = re.compile(r"\S.*")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')
# Matches one object that runs over several lines, or one that holds the rows.
_DOCUMENT_START = re.compile(r'\s*+\{(?:[ \t]*+\n|[^\n]*?"cases"\s*+:\s*+\[\s*+\{)')
_CASES = re.compile(r'"cases"\s*+:\s*+\[')


@dataclass(frozen=True)
class Record:
    """One row of a table, with the line on which it starts."""

    line: int
    values: dict[str, Any]  # keys in lower case, with underscores between words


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


def normalise_key(key: str) -> str:
    return re.sub(r"[\s_-]+", "_", key.strip().casefold())


def read_records(file: TextFile, columns: Collection[str]) -> list[Record]:
    """Read a file's records. `columns` are the names by which a header row is recognised."""
    if file.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("is a workbook or an archive; save it as CSV or JSON Lines", file=file.name)
    text = decode_text(file.content, file.name).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if "\0" in text:
        raise InputError("is not a text file", file=file.name, line=text.count("\n", 0, text.index("\0")) + 1)
    if _JSON_START.match(text) or file.name.lower().endswith((".json", ".jsonl", ".ndjson")):
        rows = _read_json(text, file.name)
    else:
        rows = _read_delimited(text, file.name, columns)
    records: list[Record] = []
    for line, row in rows:
        if not isinstance(row, dict):
            raise InputError("should be a JSON object", file=file.name, line=line)
        if len(records) == MAX_TASKS:
            raise InputError(f"is past the limit of {MAX_TASKS:,} rows", file=file.name, line=line)
        records.append(Record(line, {normalise_key(key): value for key, value in row.items()}))
    if not records:
        raise InputError("has no rows", file=file.name)
    return records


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


def _read_delimited(text: str, file: str, columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    if sum(map(text.count, f"\n{_SEPARATORS}")) > MAX_JSON_VALUES:
        raise InputError(f"is over the limit of {MAX_JSON_VALUES:,} lines and separators; use JSON Lines", file=file)
    lines = io.StringIO(text)
    skipped, separator, header = _find_header(list(itertools.islice(lines, _ROWS_ABOVE_HEADER)), file, columns)
    lines.seek(0)
    reader = csv.reader(itertools.islice(lines, skipped, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                message = f"has {len(cells)} cells under {len(header)} headings; quote cells that hold {separator!r}"
                raise InputError(message, file=file, line=line)
            if any(cell.strip() for cell in cells) and [normalise_key(cell) for cell in cells] != header:
                yield line, dict(zip(header, map(unguard_cell, cells), strict=False))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"is not valid CSV: {error}", file=file, line=line) from None


def _find_header(lines: list[str], file: str, columns: Collection[str]) -> tuple[int, str, list[str]]:
    """Return the line number, separator and cells of the first line that names at least two known columns."""
    for number, line in enumerate(lines, start=1):
        for separator in _SEPARATORS:
            cells = [normalise_key(cell.strip().strip('"')) for cell in line.split(separator)]
            known = [cell for cell in cells if cell in columns]
            if len(known) < 2:
                continue
            if repeated := next((cell for cell in known if known.count(cell) > 1), None):
                raise InputError("heads two columns; keep one", file=file, line=number, field=repeated)
            return number, separator, cells
    expected = ", ".join(sorted(columns))
    raise InputError(f"has no header row; expected columns among: {expected}", file=file, line=1)
