"""A Celery broker that needs no service. Each queue is a folder, and each message is a file.

kombu's own filesystem transport lets a reader see a message that is half written, which stops the worker.
"""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"]) / queue

    def _messages(self, queue: str) -> list[Path]:
        """Return the queue's files, oldest first. A folder that is absent or unreadable counts as empty."""
        try:
            return sorted(self._folder(queue).glob("*.message"))
        except OSError:
            return []

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        self._folder(queue).mkdir(parents=True, exist_ok=True)
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        try:
            draft.write_text(dumps(message))
            draft.rename(draft.with_suffix(".message"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in self._messages(queue):
            # Of several readers, the one whose unlink succeeds has the message. One that a power cut
            # damaged is dropped: the database still knows of its job.
            with suppress(OSError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.05
