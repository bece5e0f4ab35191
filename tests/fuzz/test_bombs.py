"""Small files that would take much memory or time are refused, under a cap on both."""

import gzip
import json
import resource
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest

from tests.support.installation import WEBBENCH, Installation
from tests.support.results import RESULT, files_of, result, task_row, write_zip

pytestmark = pytest.mark.slow
MIB = 2**20
FOLDER = "Agent/1700000000/task 0/0"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (768 * MIB, 768 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


def zip_of_zeros(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(2):
            archive.writestr(f"task {number}/0/{RESULT}", bytes(140 * MIB))


def tar_of_zeros(path):
    member = tarfile.TarInfo(RESULT)
    member.size = 8000 * MIB
    path.write_bytes(gzip.compress(member.tobuf()) + gzip.compress(bytes(10 * MIB)) * 800)


def huge_png():
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(MIB))) + chunk(b"IEND", b"")
    )


def with_file(name, make):
    return lambda path: write_zip(path, files_of("P") | {f"{FOLDER}/{name}": make()})


def with_fields(**fields):
    return with_file(RESULT, lambda: json.dumps(result(**{name: make() for name, make in fields.items()})).encode())


BOMBS = {
    "zip": (zip_of_zeros, "times its own size"),
    "tar": (tar_of_zeros, "times its own size"),
    "image": (with_file("summary.webp", huge_png), "pixels"),
    "nesting": (with_file(RESULT, lambda: b"[" * 1_000_000), "levels deep"),
    "values": (with_file(RESULT, lambda: b"[" + b"{}," * 30_000_000 + b"{}]"), "JSON values"),
    "number": (with_file(RESULT, lambda: b"9" * 10_000_000), "number"),
    "steps": (with_fields(steps=lambda: [{"url": "", "duration_in_s": 0, "llm_calls": []}] * 300_000), "5000"),
    "id": (with_fields(task=lambda: task_row(0) | {"id": "x" * 50 * MIB}), "200 characters"),
}
TASK_FILES = {
    "lines.jsonl": (lambda: b"\n" * 100 * MIB, "no rows"),
    "rows.jsonl": (lambda: b"{}\n" * 20 * MIB, "100,000 rows"),
    "cells.csv": (lambda: b"id,question\n" + b"," * 100 * MIB, "separators"),
    "question.jsonl": (lambda: json.dumps(task_row(0) | {"question": "x" * 50 * MIB}).encode(), "100000 characters"),
}


def refuse(folder, *arguments):
    environment = Installation(folder).environment | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([WEBBENCH, *arguments], env=environment, preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, len(done.stderr) < 10_000) == (1, False, True), done.stderr[
        -900:
    ]
    return done.stderr


@pytest.mark.parametrize("name", BOMBS)
def test_results(name, tmp_path):
    write, message = BOMBS[name]
    write(tmp_path / "bomb")
    assert message in refuse(tmp_path, "score", tmp_path / "bomb")


@pytest.mark.parametrize("name", TASK_FILES)
def test_task_files(name, tmp_path):
    make, message = TASK_FILES[name]
    (tmp_path / name).write_bytes(make())
    assert message in refuse(tmp_path, "suite", "validate", tmp_path / name)
