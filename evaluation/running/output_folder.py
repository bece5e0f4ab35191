"""A run's output folder, which several runners can share and any of them can resume."""

import fcntl
import hashlib
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evaluation.core.errors import InputError
from evaluation.core.tasks import Task, name_folder
from evaluation.files.writing import encode_json, write_whole
from evaluation.layouts.webretriever import schema
from evaluation.layouts.webretriever.schema import RunRecord
from evaluation.layouts.webretriever.writer import write_attempt
from evaluation.running.agent_attempt import Played


@dataclass(frozen=True)
class Slot:
    task: Task
    index: int
    trial: int

    @property
    def name(self) -> str:
        return f"{self.index}_{name_folder(self.task.id)}"

    @property
    def digest(self) -> str:
        """Of what the agent is told, less the port, which the practice shop takes anew each time."""
        seen = self.task.without_reference()
        told = [seen.instruction, seen.manual, re.sub(r"(?<=127\.0\.0\.1):[0-9]+", "", seen.start_url or "")]
        return hashlib.sha256(json.dumps(told).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Author:
    """What made a folder's attempts. A folder holds one author's."""

    family: str
    agent: str
    model: str


class _Stamp(BaseModel):
    agent: str
    model: str = ""
    task_digest: str = ""
    interrupted: bool = False


class OutputFolder:
    def __init__(self, root: Path, trials: int, author: Author) -> None:
        self.root = root
        self._trials = trials
        self._author = author
        for name in ("locks", "logs"):
            (root / name).mkdir(parents=True, exist_ok=True)
        found = (path for pattern in ("[0-9]*_*", "trial-*/[0-9]*_*") for path in root.glob(pattern))
        self._earlier = {(path.parent, path.name.partition("_")[2]): path for path in found}

    def _locate(self, slot: Slot) -> Path:
        """An attempt stays where it is when its task's number, or the number of trials, changes."""
        nested = self.root / f"trial-{slot.trial}"
        for parent in (nested,) if slot.trial else (nested, self.root):
            if earlier := self._earlier.get((parent, name_folder(slot.task.id))):
                return earlier
            if (parent / slot.name).exists():
                return parent / slot.name
        return (self.root if self._trials == 1 else nested) / slot.name

    def is_finished(self, slot: Slot) -> bool:
        """However it ended, unless something other than the agent cut it short."""
        folder = self._locate(slot)
        try:
            stamp = _Stamp.model_validate_json((folder / schema.RECORD_FILE).read_bytes())
        except (FileNotFoundError, ValidationError):
            return (folder / schema.RESULT_FILE).exists()  # upstream's runner wrote it
        if not stamp.interrupted and (stamp.agent, stamp.model) != (self._author.agent, self._author.model):
            made_by = f"{stamp.agent} with {stamp.model}" if stamp.model else stamp.agent
            raise InputError(f"holds a run of {made_by}. Give this one another --output", file=str(self.root))
        if not stamp.interrupted and stamp.task_digest not in ("", slot.digest):
            raise InputError(
                "is an attempt at a task that has since changed. Remove it, or use another --output", file=str(folder)
            )
        return not stamp.interrupted

    @contextmanager
    def claim(self, slot: Slot) -> Iterator[bool]:
        """Held for the whole attempt. The system lets go of it if this process dies."""
        name = f"trial-{slot.trial}_{slot.name}" if slot.trial else slot.name
        with (self.root / "locks" / f"{name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True

    def store(self, slot: Slot, played: Played) -> None:
        """Written aside and then renamed, so that an attempt's folder is whole or absent."""
        folder = self._locate(slot)
        draft = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        record = RunRecord(
            format=1,
            family=self._author.family,
            trial=slot.trial,
            agent=self._author.agent,
            model=self._author.model,
            task_digest=slot.digest,
            facets=slot.task.facets,
            interrupted=played.fault is not None,
            evidence=played.evidence,
            transcript=played.transcript,
        )
        write_attempt(draft, played.task, slot.index, record, played.images)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)

    def log(self, worker: int, line: str) -> None:
        now = datetime.now()
        with (self.root / "logs" / f"worker_{worker}_{now:%Y%m%d}.log").open("a", encoding="utf-8") as file:
            file.write(f"{now:%H:%M:%S} {line}\n")

    def summarise(self, slots: Sequence[Slot]) -> int:
        """Upstream's summary, which counts tasks that ended, not passes. Gives the attempts that are unfinished."""
        unfinished = [slot for slot in slots if not self.is_finished(slot)]
        task_ids = list(dict.fromkeys(slot.task.id for slot in slots))
        open_ids = {slot.task.id for slot in unfinished}
        done = [task_id for task_id in task_ids if task_id not in open_ids]
        summary = {
            "total_tasks": len(task_ids),
            "completed_tasks": len(done),
            "completion_rate": f"{len(done) / len(task_ids):.2%}",
            "completed_task_ids": done,
            "timestamp": f"{datetime.now():%Y-%m-%d %H:%M:%S}",
        }
        write_whole(self.root / "logs" / "summary.json", encode_json(summary))
        return len(unfinished)
