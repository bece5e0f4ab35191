"""The note beside a downloaded attempt that names what its reader was not given."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from evaluation.files.sources import Source
from evaluation.files.writing import encode_json
from evaluation.layouts.common import read_document

NOTE_FILE = "withheld.webbench.json"


class _Note(BaseModel):
    format: Literal[1]
    withheld: tuple[str, ...]


def write_note(withheld: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    if withheld:
        yield NOTE_FILE, encode_json({"format": 1, "withheld": list(withheld)})


def read_note(source: Source, result_path: str) -> tuple[str, ...]:
    found = source.find(posixpath.join(posixpath.dirname(result_path), NOTE_FILE))
    return read_document(source, found, _Note).withheld if found else ()
