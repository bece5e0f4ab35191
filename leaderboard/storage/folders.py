"""The store as a folder, in which no file is ever seen half written."""

import errno
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

DRAFTS = "drafts"


class FinishedFile(File):
    """A whole file in scratch space, which a folder takes by renaming."""


class FolderStore(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        """Names are hashes or random, so one that is taken holds the same bytes."""
        return name

    def _save(self, name: str, content: Any) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, FinishedFile):
            try:
                Path(str(content.name)).replace(target)
                return name
            except OSError as error:
                if error.errno != errno.EXDEV:  # the store is on a volume of its own
                    raise
        (drafts := Path(self.path(DRAFTS))).mkdir(exist_ok=True)
        with NamedTemporaryFile(dir=drafts, delete=False) as draft:
            try:
                shutil.copyfileobj(content, draft)
                draft.flush()
                Path(draft.name).replace(target)
            finally:
                Path(draft.name).unlink(missing_ok=True)
        return name
