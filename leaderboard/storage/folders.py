"""The store as a folder, in which no file is ever seen half written, even after a power cut."""

import errno
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from evaluation.files.syncing import sync_path

DRAFTS = "drafts"


class FinishedFile(File):
    """A whole file in scratch space, which a folder takes by renaming."""


class FolderStore(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        """Names are hashes or random, so one that is taken should hold the same bytes, and is replaced."""
        return name

    def _save(self, name: str, content: Any) -> str:
        self.place(name, content)
        for folder in self.list_parents([name]):
            sync_path(folder)
        return name

    def place(self, name: str, content: Any) -> None:
        """The bytes reach the disk before they get the name. The name lasts once its `list_parents` are synced."""
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, FinishedFile):
            try:
                _rename_synced(Path(str(content.name)), target)
                return
            except OSError as error:
                if error.errno != errno.EXDEV:  # the store is on a volume of its own
                    raise
        (drafts := Path(self.path(DRAFTS))).mkdir(exist_ok=True)
        with NamedTemporaryFile(dir=drafts, delete=False) as draft:
            try:
                shutil.copyfileobj(content, draft)
                draft.flush()
                _rename_synced(Path(draft.name), target)
            finally:
                Path(draft.name).unlink(missing_ok=True)

    def list_parents(self, names: Iterable[str]) -> set[Path]:
        """Every folder on the way to these files, since any of them may be new."""
        root, folders = Path(self.location), {parent for name in names for parent in Path(name).parents}
        return {root.parent, *(root / folder for folder in folders)}


def _rename_synced(source: Path, target: Path) -> None:
    sync_path(source)
    source.replace(target)
