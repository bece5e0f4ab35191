"""Packing results into one archive, to be read somewhere else."""

import zipfile
from pathlib import Path

from evaluation.files.sources import Source
from evaluation.results import Progress, ignore_progress

_ALREADY_COMPRESSED = (".webp", ".png", ".jpg", ".jpeg", ".gz", ".zip", ".webm", ".mp4")


def pack_source(source: Source, archive_path: Path, progress: Progress = ignore_progress) -> None:
    """The same files always give the same bytes, so an interrupted upload of them can go on."""
    with zipfile.ZipFile(archive_path, "w") as archive:
        paths = list(source.readable_paths)
        for done, path in enumerate(paths, start=1):
            method = zipfile.ZIP_STORED if path.lower().endswith(_ALREADY_COMPRESSED) else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(path), source.read(path), method, compresslevel=1)
            progress(done, len(paths))
