"""This module compares what Webbench does with the values in `recorded/`, and records them anew.

    python -m tests.promises.record [-k NAME]

rewrites the files, so that `git diff` shows what was added or changed.
"""

import json
import math
import os
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "recorded"
_RECORDING = "TEST_RECORD_PROMISES"
_LINE_WIDTH = 160


def assert_kept(name, observed):
    """Fail if a recorded value is missing or different. Dictionaries may gain keys, and sets may gain members."""
    assert list(find_breaks(json.loads(read_recorded(f"{name}.json", _format(observed) + "\n")), observed, name)) == []


def read_recorded(file_name, observed_text):
    """Return a recorded file's text. The recorder first replaces it with the observed text."""
    if _RECORDING in os.environ:
        (FOLDER / file_name).write_text(observed_text, encoding="utf-8")
    return (FOLDER / file_name).read_text(encoding="utf-8")


def find_breaks(recorded, observed, place):
    """Yield a sentence for each recorded value that the observed one lacks or contradicts."""
    if isinstance(recorded, dict) and isinstance(observed, dict):
        for key, value in recorded.items():
            if key in observed:
                yield from find_breaks(value, observed[key], f"{place} > {key}")
            else:
                yield f"{place} > {key} is gone"
    elif isinstance(recorded, list) and isinstance(observed, set):
        yield from (f"{place} > {member} is gone" for member in recorded if member not in observed)
    elif isinstance(recorded, list) and isinstance(observed, list) and len(recorded) == len(observed):
        for number, (old, new) in enumerate(zip(recorded, observed, strict=True)):
            yield from find_breaks(old, new, f"{place} > {number}")
    elif not _is_same(recorded, observed):
        yield f"{place} was {recorded!r} and is {observed!r}"


def _is_same(recorded, observed):
    if isinstance(recorded, float) and isinstance(observed, float):
        return math.isclose(recorded, observed, rel_tol=1e-9, abs_tol=1e-12)
    return recorded == observed and isinstance(recorded, bool) == isinstance(observed, bool)


def _format(value, indent=""):
    """Return JSON in which each value that is short enough takes one line."""
    line = json.dumps(value, ensure_ascii=False, default=lambda members: sorted(members, key=str))
    if len(indent + line) <= _LINE_WIDTH or not isinstance(value, dict | list | set):
        return line
    inner = f"{indent} "
    if isinstance(value, dict):
        rows = [f"{inner}{json.dumps(key)}: {_format(each, inner)}" for key, each in value.items()]
    else:
        rows = [inner + _format(each, inner) for each in (sorted(value, key=str) if isinstance(value, set) else value)]
    return "\n".join([line[0], ",\n".join(rows), indent + line[-1]])


if __name__ == "__main__":
    os.environ[_RECORDING] = "1"
    sys.exit(pytest.main(["-q", str(FOLDER.parent), *sys.argv[1:]]))
