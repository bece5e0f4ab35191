"""A folder, zip or tar, seen as one checked list of files. No member is ever unpacked under its own name."""

import bz2
import errno
import gzip
import io
import lzma
import os
import posixpath
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from evaluation.limits import DEFAULT_LIMITS, MAX_ATTEMPT_IMAGE_BYTES, MAX_COMPRESSION, MIB, Limits, format_size
from evaluation.problems import InputError

_DAMAGE = (OSError, EOFError, ValueError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
_CLUTTER = re.compile(
    r"(?:(?:^|/)(?:__MACOSX|\.git|\.ipynb_checkpoints|\.DS_Store|\._[^/]*)"
    r"|__[a-z0-9]{7}/artifacts)(?:/|$)",  # the code that an agent wrote in a Harbor trial, links and all
    re.IGNORECASE,
)
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_MAX_PATH_LENGTH = 4096
_LINK = "is a link; replace it with the file itself"
_SPECIAL = "is not an ordinary file; remove it"


class Source:
    def __init__(self, name: str, limits: Limits) -> None:
        self.name = name
        self.limits = limits
        self._readers: dict[str, tuple[int, Callable[[], IO[bytes]]]] = {}
        self._folded: dict[str, str] = {}
        self._folders: dict[str, list[str]] = defaultdict(list)
        self._oversized: set[str] = set()
        self._entries = 0
        self._size_bytes = 0
        self.packed_bytes: int | None = None  # if it is an archive

    @property
    def paths(self) -> list[str]:
        return sorted(self._readers)

    @property
    def readable_paths(self) -> list[str]:
        return [path for path in self.paths if path not in self._oversized]

    def find(self, path: str) -> str | None:
        """The file at this path, in any letter case."""
        return path if path in self._readers else self._folded.get(path.casefold())

    def list_folder(self, folder: str) -> list[str]:
        """The files directly in this folder, in any letter case."""
        return sorted(self._folders.get(folder.casefold(), []))

    def check_attempt_size(self, folder: str, size_bytes: int, what: str = "images") -> None:
        """One attempt's images and files are in memory together."""
        if size_bytes > MAX_ATTEMPT_IMAGE_BYTES:
            raise InputError(f"is over the limit of {format_size(MAX_ATTEMPT_IMAGE_BYTES)} of {what}", file=folder)

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        if path in self._oversized:  # refused only now, since a long video beside the results does no harm
            raise InputError(f"is over the limit of {format_size(self.limits.file_bytes)} a file", file=path)
        try:
            with self._readers[path][1]() as file:
                yield file
        except (*_DAMAGE, RuntimeError) as error:
            raise InputError(f"cannot be read from {self.name}: {error}", file=path) from None

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            # A bounded read, since a zip's stated size may be a lie. The checksum then fails.
            return file.read(self._readers[path][0] + 1)

    def admit(self, name: str, size_bytes: int = 0) -> str | None:
        """Count an entry against the limits and give its clean path, or None for clutter."""
        self._entries += 1
        self._size_bytes += size_bytes
        if self._entries > self.limits.files:
            raise InputError(f"is over the limit of {self.limits.files:,} files and folders", file=self.name)
        if len(name) > _MAX_PATH_LENGTH:
            raise InputError(f"is over the limit of {_MAX_PATH_LENGTH:,} characters a path", file=name)
        if self._size_bytes > self.limits.unpacked_bytes:
            limit = format_size(self.limits.unpacked_bytes)
            raise InputError(f"is over the limit of {limit} when unpacked", file=self.name)
        if self.packed_bytes and self._size_bytes > max(self.limits.file_bytes, MAX_COMPRESSION * self.packed_bytes):
            message = f"is over the limit of {MAX_COMPRESSION} times its own size when unpacked; pack it less tightly"
            raise InputError(message, file=self.name)
        path = name.encode(errors="replace").decode().replace("\\", "/")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if _ABSOLUTE.match(path) or ".." in parts:
            raise InputError(f"points outside {self.name}; pack the folder again from its parent", file=path)
        return None if _CLUTTER.search(path) else "/".join(parts)

    def add(self, path: str, size_bytes: int, opener: Callable[[], IO[bytes]]) -> None:
        if path in self._readers:
            raise InputError(f"is in {self.name} twice; pack the folder again", file=path)
        self._readers[path] = size_bytes, opener
        self._folded[path.casefold()] = path
        self._folders[posixpath.dirname(path).casefold()].append(path)
        if size_bytes > self.limits.file_bytes:
            self._oversized.add(path)


@contextmanager
def open_source(path: Path, limits: Limits = DEFAULT_LIMITS, name: str | None = None) -> Iterator[Source]:
    """Open a folder, an archive or a lone file, telling which from its content."""
    source = Source(name or path.resolve().name, limits)
    with ExitStack() as stack:
        try:
            if path.is_dir():
                _list_folder(source, path)
            else:
                _list_file(source, stack.enter_context(path.open("rb")), stack)
        except OSError as error:
            if error.filename is None or error.errno == errno.ENOSPC:  # our own disk's fault
                raise
            raise InputError(f"cannot be read: {error.strerror}", file=str(error.filename)) from None
        yield source


def _list_folder(source: Source, root: Path) -> None:
    folders = [root]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                file, status = Path(entry.path), entry.stat(follow_symlinks=False)
                is_file = stat.S_ISREG(status.st_mode)
                path = source.admit(file.relative_to(root).as_posix(), status.st_size if is_file else 0)
                if path is None:
                    continue
                if is_file:
                    source.add(path, status.st_size, partial(_open_file, file))
                elif stat.S_ISDIR(status.st_mode):
                    folders.append(file)
                else:
                    raise InputError(_LINK if entry.is_symlink() else _SPECIAL, file=path)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _list_file(source: Source, file: IO[bytes], stack: ExitStack) -> None:
    head = file.read(tarfile.BLOCKSIZE)
    source.packed_bytes = os.fstat(file.fileno()).st_size
    file.seek(0)
    decompress = next((opener for mark, opener in _COMPRESSIONS.items() if head.startswith(mark)), None)
    if head.startswith(b"PK"):
        _list_zip(source, file, stack)
    elif decompress or head[257:262] == b"ustar":
        stream = stack.enter_context(decompress(file)) if decompress else file
        _list_tar(source, stream, stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
    else:
        size_bytes = os.fstat(file.fileno()).st_size
        if not size_bytes:
            raise InputError("is empty", file=source.name)
        source.admit(source.name, size_bytes)
        source.add(source.name, size_bytes, partial(_open_span, file, 0, size_bytes))


def _list_zip(source: Source, file: IO[bytes], stack: ExitStack) -> None:
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
    except (*_DAMAGE, NotImplementedError):
        raise InputError("is a truncated or damaged zip; pack or copy it again", file=source.name) from None
    for member in archive.infolist():
        path = source.admit(member.filename, member.file_size)
        if path is None or member.filename.endswith(("/", "\\")):
            continue
        if stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(_LINK, file=path)
        if member.flag_bits & 1:
            raise InputError("is encrypted; pack it without a password", file=path)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile bounds its output only for deflate.
            raise InputError("uses a compression other than deflate; pack it as an ordinary zip", file=path)
        source.add(path, member.file_size, partial(archive.open, member))


class _TarStream:
    """What tarfile reads from. It bounds headers, and tells damage from a fault of our own disk."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream = stream
        self.damaged = InputError("is a truncated or damaged tar; pack or copy it again", file=name)
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MIB:
            raise self.damaged
        try:
            self.last_read = self._stream.read(size)
        except _DAMAGE:
            raise self.damaged from None
        return self.last_read

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, position: int) -> None:
        if position < self.tell():
            raise self.damaged
        while (gap := position - self.tell()) and self.read(min(gap, MIB)):
            pass


def _list_tar(source: Source, raw: IO[bytes], spool: IO[bytes]) -> None:
    """A compressed tar cannot seek, so one pass copies its files into a nameless spool file."""
    stream: Any = _TarStream(raw, source.name)
    try:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                path = source.admit(member.name, member.size)
                if path is None or member.isdir():
                    continue
                if not member.isreg() or not (content := archive.extractfile(member)):
                    raise InputError(_LINK if member.issym() or member.islnk() else _SPECIAL, file=path)
                source.add(path, member.size, partial(_open_span, spool, spool.tell(), member.size))
                if member.size <= source.limits.file_bytes:
                    shutil.copyfileobj(content, spool)
    except (tarfile.TarError, ValueError, RecursionError):
        raise stream.damaged from None
    # tarfile takes a cut between two members for the end. A whole tar closes with an empty block.
    if stream.last_read != bytes(tarfile.BLOCKSIZE):
        raise stream.damaged
    stream.seek(stream.tell() + 4 * MIB)  # through the padding, to the compressor's checksum


class _Span(io.RawIOBase):
    def __init__(self, file: IO[bytes], start: int, size_bytes: int) -> None:
        self._file, self._place, self._end = file, start, start + size_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._place)
        content = self._file.read(min(len(buffer), self._end - self._place, MIB))
        buffer[: len(content)] = content
        self._place += len(content)
        return len(content)


def _open_span(file: IO[bytes], start: int, size_bytes: int) -> IO[bytes]:
    return io.BufferedReader(_Span(file, start, size_bytes))
