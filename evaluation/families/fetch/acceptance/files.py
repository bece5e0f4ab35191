"""Checks delivered files. A file is judged by its bytes, never by its name or its declared type."""

from collections.abc import Sequence

from evaluation.core.errors import printable
from evaluation.core.limits import format_size
from evaluation.families.fetch.acceptance.findings import Finding
from evaluation.families.fetch.acceptance.schema import FileFacts
from evaluation.kinds.fetch import Delivered

_MIN_BYTES = 32


def _check_file(wanted: FileFacts, file: Delivered) -> list[Finding]:
    name = printable(file.name)
    media_type = wanted.mime.partition(";")[0].strip().lower()
    is_known = file.size_bytes >= _MIN_BYTES and bool(file.signature)
    detail = f"{name} is {file.signature or 'of another type'}, {format_size(file.size_bytes)}."
    findings = [Finding("file", f"Delivers a PNG, WebM or MP4 file of {_MIN_BYTES} bytes or more", is_known, detail)]
    if media_type:
        findings.append(Finding("file", f"Its bytes are {media_type}", file.signature == media_type))
    if wanted.file_sha256:
        same = file.sha256 == wanted.file_sha256.lower()
        findings.append(
            Finding(
                "file", f"Its SHA-256 is {wanted.file_sha256[:12]}…", same, "" if same else f"It is {file.sha256[:12]}…"
            )
        )
    return findings


def check_files(wanted: FileFacts, files: Sequence[Delivered]) -> list[Finding]:
    """Return the findings for the delivered file that fails the fewest checks."""
    no_file = [Finding("file", "Delivers a file", False, "It delivered none.")]
    per_file = (_check_file(wanted, file) for file in files)
    return min(per_file, key=lambda findings: sum(not finding.passed for finding in findings), default=no_file)
