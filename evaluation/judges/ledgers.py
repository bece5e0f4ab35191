"""What stands between a judge and its bill: a cache, a rate limit and a cap."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Protocol

from pydantic import ValidationError

from evaluation.judges.records import Reply


class CapError(Exception):
    def __init__(self) -> None:
        super().__init__("The judge has reached its spending cap.")


class Ledger(Protocol):
    async def recall(self, key: str) -> Reply | None: ...

    async def remember(self, key: str, reply: Reply) -> None: ...

    async def reserve(self, most_usd: float) -> None:
        """Wait for a turn, and set the most that the call can cost against the cap. Raises CapError."""

    async def refund(self, usd: float) -> None: ...


@dataclass
class FolderLedger:
    """For one process. Replies are kept as files."""

    folder: Path | None = None
    calls_a_minute: float | None = None
    cap_usd: float | None = None
    spent_usd: float = 0
    _next_turn: float = 0

    async def recall(self, key: str) -> Reply | None:
        try:
            return Reply.model_validate_json((self.folder / f"1-{key}.json").read_bytes()) if self.folder else None
        except (FileNotFoundError, ValidationError):
            return None

    async def remember(self, key: str, reply: Reply) -> None:
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=self.folder, delete=False) as draft:
                draft.write(reply.model_dump_json().encode())
            Path(draft.name).rename(self.folder / f"1-{key}.json")  # 1 is the format

    async def reserve(self, most_usd: float) -> None:
        if self.cap_usd is not None and self.spent_usd + most_usd > self.cap_usd:
            raise CapError
        self.spent_usd += most_usd
        if self.calls_a_minute:
            turn = max(self._next_turn, time.monotonic())
            self._next_turn = turn + 60 / self.calls_a_minute
            await asyncio.sleep(turn - time.monotonic())

    async def refund(self, usd: float) -> None:
        self.spent_usd -= usd
