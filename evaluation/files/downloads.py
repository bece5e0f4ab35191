"""Downloads a suite's files from its publisher or the Hugging Face hub, at a pinned revision."""

import hashlib
import io
import os
import posixpath
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from evaluation.core.errors import InputError
from evaluation.core.limits import DEFAULT_LIMITS, format_size
from evaluation.files.tables import TextFile

if TYPE_CHECKING:
    import httpx2

_TIMEOUT_S = 120


class _RemoteFile(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], tuple[bytes, int]]) -> None:
        self._fetch, self._place, self._size = fetch, 0, fetch(0, 0)[1]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        end = min(self._place + len(buffer), self._size)
        content = self._fetch(self._place, end - 1)[0] if end > self._place else b""
        buffer[: len(content)] = content
        self._place += len(content)
        return len(content)


@dataclass(frozen=True)
class HubDataset:
    name: str
    revision: str
    mirror: str | None = None  # stands in for the hub, and is never sent HF_TOKEN

    @cached_property
    def _hub(self) -> str:
        return (self.mirror or os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")

    @contextmanager
    def _get(self, url: str, **asked: str) -> Iterator["httpx2.Response"]:
        import httpx2

        token = None if self.mirror else os.environ.get("HF_TOKEN")
        headers = asked | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            with ExitStack() as stack:
                request = httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT_S)
                if not (response := stack.enter_context(request)).is_success:
                    advice = "; a gated data set needs HF_TOKEN" if response.status_code in (401, 403) else ""
                    raise InputError(f"could not be fetched: HTTP {response.status_code}{advice}", file=url)
                yield response
        except httpx2.HTTPError as error:
            raise InputError(f"could not be fetched: {error}", file=url) from None

    def _locate(self, path: str) -> str:
        return f"{self._hub}/datasets/{self.name}/resolve/{self.revision}/{quote(path)}"

    def open(self, path: str) -> IO[bytes]:
        """Only the parts that are read are fetched."""

        def fetch(first: int, last: int) -> tuple[bytes, int]:
            with self._get(self._locate(path), Range=f"bytes={first}-{last}") as response:
                size = response.headers.get("Content-Range", "").rpartition("/")[2]
                if not size.isdecimal():
                    raise InputError("cannot be fetched in parts from this server", file=path)
                return response.read()[: last - first + 1], int(size)

        return io.BufferedReader(_RemoteFile(fetch))

    def copy(self, path: str, output: IO[bytes], most_bytes: int) -> None:
        with self._get(self._locate(path)) as response:
            for chunk in response.iter_bytes():
                output.write(chunk)
                if output.tell() > most_bytes:
                    raise InputError(f"is over the limit of {format_size(most_bytes)} a file", file=path)

    def list_files(self, folder: str) -> Iterator[str]:
        """At any depth, each with its path from the data set's root."""
        url = f"{self._hub}/api/datasets/{self.name}/tree/{self.revision}/{quote(folder)}?recursive=true"
        while url.startswith(f"{self._hub}/"):
            with self._get(url) as response:
                response.read()
                try:
                    paths = [str(entry["path"]) for entry in response.json() if entry["type"] == "file"]
                except (ValueError, TypeError, KeyError):
                    raise InputError("did not answer with a list of files", file=url) from None
                url = response.links.get("next", {}).get("url", "")
            yield from paths


_GIT_TIMEOUT_S = 120
_MOST_BYTES = DEFAULT_LIMITS.file_bytes


@dataclass(frozen=True)
class RemoteFile:
    path: str
    sha256: str | None = None


@dataclass(frozen=True)
class SuiteSource:
    name: str
    title: str
    description: str
    licence: str
    host: Literal["git", "hub"]
    repository: str  # a git address, or a data set's name on the Hugging Face hub
    revision: str  # a whole commit hash
    tasks: RemoteFile
    exclusions: RemoteFile | None = None
    trials: int = 1


def download(source: SuiteSource, mirror: str | None = None) -> tuple[TextFile, TextFile | None]:
    """The task file and the exclusion list. `mirror` stands in for the git repository, or for the hub."""
    wanted = [source.tasks, *([source.exclusions] if source.exclusions else [])]
    fetch = _fetch_from_git if source.host == "git" else _fetch_from_hub
    files = []
    for file, content in zip(wanted, fetch(source, [file.path for file in wanted], mirror), strict=True):
        if file.sha256 and (found := hashlib.sha256(content).hexdigest()) != file.sha256:
            raise InputError(f"has SHA-256 {found}, where {file.sha256} was expected", file=file.path)
        files.append(TextFile(posixpath.basename(file.path), content))
    return files[0], files[1] if source.exclusions else None


def _too_large(path: str) -> InputError:
    return InputError(f"is over the limit of {format_size(_MOST_BYTES)} a file", file=path)


def _find_cause(stderr: str) -> str:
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
        # Without blobs, since such repositories also hold gigabytes of results. git gets each as it is read.
        git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", source.revision)
        for path in paths:
            if int(git("cat-file", "-s", f"{source.revision}:{path}")) > _MOST_BYTES:
                raise _too_large(path)
            yield git("cat-file", "blob", f"{source.revision}:{path}")


def _fetch_from_hub(source: SuiteSource, paths: list[str], mirror: str | None) -> Iterator[bytes]:
    dataset = HubDataset(source.repository, source.revision, mirror)
    for path in paths:
        dataset.copy(path, content := io.BytesIO(), _MOST_BYTES)
        yield content.getvalue()
