"""Packing results into one archive, to be read somewhere else."""

import zipfile
from pathlib import Path

from evaluation.files.sources import Source

_ALREADY_COMPRESSED = (".webp", ".png", ".jpg", ".jpeg", ".gz", ".zip", ".webm", ".mp4")


def pack_source(source: Source, archive_path: Path) -> None:
    """The same files always give the same bytes, so an interrupted upload of them can go on."""
    with zipfile.ZipFile(archive_path, "w") as archive:
        for path in source.readable_paths:
            method = zipfile.ZIP_STORED if path.lower().endswith(_ALREADY_COMPRESSED) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(path), source.read(path), method, compresslevel=1)
