"""Downloads a suite's files from its publisher or the Hugging Face hub, at a pinned revision."""

import hashlib
import io
import os
import posixpath
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, TYPE_CHECKING, Literal

from evaluation.core.errors import InputError
from evaluation.core.limits import DEFAULT_LIMITS, MIB, format_size
from evaluation.files.tables import TextFile

if TYPE_CHECKING:
    from huggingface_hub import HfFileSystem

_GIT_TIMEOUT_S = 120


class HubDataset:
    """A data set on the Hugging Face hub, at one revision. A `mirror` replaces the hub, and is never sent a token."""

    def __init__(self, name: str, revision: str, mirror: str | None = None) -> None:
        self.name = name
        self.revision = revision
        self._mirror = mirror
        self._endpoint = (mirror or os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        self._root = f"datasets/{name}@{revision}/"

    @cached_property
    def _files(self) -> "HfFileSystem":
        from huggingface_hub import HfFileSystem, constants  # slow to import, and few commands download

        constants.HF_HUB_DISABLE_TELEMETRY = True  # the variable of this name is read only once, on import
        return HfFileSystem(endpoint=self._endpoint, token=False if self._mirror else None, skip_instance_cache=True)

    @contextmanager
    def _explain_errors(self, path: str) -> Iterator[None]:
        """Turn a failure of the hub or the network into an InputError that names the file."""
        import httpx2

        try:
            yield
        except (OSError, ValueError, LookupError, TypeError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            if isinstance(error, OSError) and error.errno:  # our own disk's fault
                raise
            response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if response is not None:
                cause = f"HTTP {response.status_code}"
                if response.status_code in (401, 403):
                    cause += "; a gated data set needs HF_TOKEN"
            elif isinstance(error, FileNotFoundError):
                cause = "there is no such file"
            elif isinstance(error, ValueError | LookupError | TypeError):
                cause = f"the name or the server's reply is not valid ({error})"
            else:
                cause = str(error) or type(error).__name__
            where = f"{self._endpoint}/datasets/{self.name}"
            raise InputError(f"could not be fetched from {where} at {self.revision[:12]}: {cause}", file=path) from None

    def list_files(self, folder: str) -> list[str]:
        """Return the files under a folder at any depth, as paths from the data set's root."""
        with self._explain_errors(folder):
            self._files.ls(self._root + folder)  # `find` alone takes a missing folder for an empty one
            return [path.removeprefix(self._root) for path in self._files.find(self._root + folder)]

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        """Open a file for random access. Only the parts that are read are fetched."""
        with self._explain_errors(path), self._files.open(self._root + path, cache_type="none") as file:
            yield file

    def copy(self, path: str, output: IO[bytes], max_bytes: int) -> None:
        """Download a file into the empty `output`, resuming if the connection breaks."""
        with self._explain_errors(path), self._files.open(self._root + path, block_size=0) as file:
            if file.size > max_bytes:
                raise _too_large(path, max_bytes)
            while output.tell() <= file.size and (chunk := file.read(MIB)):
                output.write(chunk)
            if output.tell() != file.size:
                raise InputError(f"did not arrive with the {file.size:,} bytes that the hub lists", file=path)


@dataclass(frozen=True)
class RemoteFile:
    """A file in a publisher's repository, with the hash that it must have if one is known."""

    path: str
    sha256: str | None = None


@dataclass(frozen=True)
class SuiteSource:
    """Says where a published suite's files are, and at which revision."""

    name: str
    title: str
    description: str
    licence: str
    host: Literal["git", "hub", "package"]
    repository: str  # a git URL, a data set's name on the Hugging Face hub, or a Python package's name
    revision: str  # a whole commit hash. A package has none, since it is used as it is installed
    tasks: RemoteFile
    exclusions: RemoteFile | None = None
    trials: int = 1
    write_tasks: Callable[[], bytes] | None = None  # makes the task file from the package

    def describe_origin(self, mirror: str | None = None, digits: int | None = None) -> str:
        """Return where the suite comes from, with its revision cut to `digits`."""
        if self.host == "package":
            return f"the Python package {self.repository}"
        return f"{mirror or self.repository} at {self.revision[:digits]}"


def download(source: SuiteSource, mirror: str | None = None) -> tuple[TextFile, TextFile | None]:
    """Download and verify a suite's task file, and its exclusion list if it has one.

    `mirror` replaces the git repository or the hub.
    """
    if source.write_tasks:
        return TextFile(source.tasks.path, source.write_tasks()), None
    wanted = [source.tasks, *([source.exclusions] if source.exclusions else [])]
    fetch = _fetch_from_git if source.host == "git" else _fetch_from_hub
    files = []
    for file, content in zip(wanted, fetch(source, [file.path for file in wanted], mirror), strict=True):
        if file.sha256 and (found := hashlib.sha256(content).hexdigest()) != file.sha256:
            raise InputError(f"has SHA-256 {found}, where {file.sha256} was expected", file=file.path)
        files.append(TextFile(posixpath.basename(file.path), content))
    return files[0], files[1] if source.exclusions else None


def _too_large(path: str, max_bytes: int) -> InputError:
    return InputError(f"is over the limit of {format_size(max_bytes)} a file", file=path)


def _find_cause(stderr: str) -> str:
    """Return the line of git's output that says why it failed."""
    return next((line for line in stderr.splitlines() if line.startswith("fatal:")), stderr.strip())


def _fetch_from_git(source: SuiteSource, paths: list[str], mirror: str | None) -> Iterator[bytes]:
    if not shutil.which("git"):
        raise InputError(f"Downloading {source.title} needs git. Install it, or import the task file by hand")
    repository = mirror or source.repository
    with tempfile.TemporaryDirectory() as folder:

        def git(*arguments: str) -> bytes:
            environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
            command = ["git", f"--git-dir={folder}", *arguments]
            try:
                return subprocess.run(
                    command, capture_output=True, check=True, timeout=_GIT_TIMEOUT_S, env=environment
                ).stdout
            except subprocess.CalledProcessError as error:
                cause = _find_cause(error.stderr.decode(errors="replace"))
            except subprocess.TimeoutExpired:
                cause = f"no answer in {_GIT_TIMEOUT_S} seconds"
            raise InputError(f"could not be fetched at {source.revision[:12]}: {cause}", file=repository)

        git("init", "--bare", "--quiet")
        git("remote", "add", "--", "origin", repository)
        # Blobs are left out, since such repositories also hold gigabytes of results. git fetches each on demand.
        git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", source.revision)
        for path in paths:
            if int(git("cat-file", "-s", f"{source.revision}:{path}")) > DEFAULT_LIMITS.file_bytes:
                raise _too_large(path, DEFAULT_LIMITS.file_bytes)
            yield git("cat-file", "blob", f"{source.revision}:{path}")


def _fetch_from_hub(source: SuiteSource, paths: list[str], mirror: str | None) -> Iterator[bytes]:
    dataset = HubDataset(source.repository, source.revision, mirror)
    for path in paths:
        dataset.copy(path, content := io.BytesIO(), DEFAULT_LIMITS.file_bytes)
        yield content.getvalue()
