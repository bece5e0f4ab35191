"""Defines a run's output folder, which several runners can share and any of them can resume."""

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

from pydantic import AliasPath, BaseModel, Field, ValidationError

from evaluation.core.action_syntax import write_call
from evaluation.core.errors import InputError, printable
from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Task, name_folder
from evaluation.files.writing import encode_json, write_whole
from evaluation.layouts.webretriever import schema
from evaluation.layouts.webretriever.schema import RunRecord
from evaluation.layouts.webretriever.writer import write_attempt
from evaluation.running.batch import PlannedAttempt, RunFolder
from evaluation.running.runner import RunResult


def _name(attempt: PlannedAttempt) -> str:
    return f"{attempt.index}_{name_folder(attempt.task.id)}"


def _digest(task: Task) -> str:
    """Return digests of what the agent is told, and of what else shapes an attempt. Older folders have only the first.

    They leave out the port, which the practice shop takes anew.
    """
    seen = task.without_reference()
    told = [seen.instruction, seen.manual, re.sub(r"(?<=127\.0\.0\.1):[0-9]+", "", seen.start_url or "")]
    if prepared := task.model_dump(include={"files": True, "reference": {"setup"}}, exclude_defaults=True):
        told += [json.dumps(part, sort_keys=True) for part in prepared.values() if part]
    rest = [task.max_steps, task.storage_state, task.reference.ends_when, sorted(task.reference.scripts)]
    return "-".join(hashlib.sha256(json.dumps(part).encode()).hexdigest()[:16] for part in (told, rest))


def _describe_steps(evidence: Evidence) -> Iterator[str]:
    for number, step in enumerate(evidence.trajectory.steps if evidence.trajectory else [], start=1):
        calls = "; ".join(write_call(action.name, action.arguments) for action in step.actions)
        yield f"  {number}. {calls or 'no action'} at {step.url}"
    yield f"  {evidence.ending or f'crashed: {evidence.crash}'}"


@dataclass(frozen=True)
class Author:
    """Names the family, agent and model that made a folder's attempts. A folder has only one author."""

    family: str
    agent: str
    model: str


class _Stamp(BaseModel):
    agent: str
    model: str = ""
    task_digest: str = ""
    interrupted: bool = False
    crash: str | None = Field(default=None, validation_alias=AliasPath("evidence", "crash"))


class OutputFolder(RunFolder):
    """Holds attempts in WebRetriever's layout, with a lock for each attempt and a log for each worker."""

    def __init__(self, root: Path, trials: int, author: Author) -> None:
        self.root = root
        self._trials = trials
        self._author = author
        for name in ("locks", "logs"):
            (root / name).mkdir(parents=True, exist_ok=True)
        found = (path for pattern in ("[0-9]*_*", "trial-*/[0-9]*_*") for path in root.glob(pattern))
        self._earlier = {(path.parent, path.name.partition("_")[2]): path for path in found}

    def _locate(self, attempt: PlannedAttempt) -> Path:
        """Return an attempt's folder.

        An attempt stays where it is when its task's number, or the number of trials, changes.
        """
        nested = self.root / f"trial-{attempt.trial}"
        for parent in (nested,) if attempt.trial else (nested, self.root):
            if earlier := self._earlier.get((parent, name_folder(attempt.task.id))):
                return earlier
            if (parent / _name(attempt)).exists():
                return parent / _name(attempt)
        return (self.root if self._trials == 1 else nested) / _name(attempt)

    def _read_stamp(self, attempt: PlannedAttempt) -> _Stamp | None:
        try:
            return _Stamp.model_validate_json((self._locate(attempt) / schema.RECORD_FILE).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def list_crashes(self, attempts: Sequence[PlannedAttempt]) -> list[tuple[str, str]]:
        """Return the task's id and the error of each attempt that ended in one, in this run or an earlier one."""
        stamps = ((attempt.task.id, self._read_stamp(attempt)) for attempt in attempts)
        return [(task_id, stamp.crash) for task_id, stamp in stamps if stamp and stamp.crash is not None]

    def is_finished(self, attempt: PlannedAttempt) -> bool:
        """Return whether the attempt has ended in any way, unless something other than the agent cut it short."""
        folder = self._locate(attempt)
        if (stamp := self._read_stamp(attempt)) is None:
            return (folder / schema.RESULT_FILE).exists()  # upstream's runner wrote it
        if not stamp.interrupted and (stamp.agent, stamp.model) != (self._author.agent, self._author.model):
            made_by = f"{stamp.agent} with {stamp.model}" if stamp.model else stamp.agent
            raise InputError(f"holds a run of {made_by}. Give this one another --output", file=str(self.root))
        if not stamp.interrupted and not _digest(attempt.task).startswith(stamp.task_digest):
            raise InputError(
                "is an attempt at a task that has since changed. Remove it, or use another --output", file=str(folder)
            )
        return not stamp.interrupted

    @contextmanager
    def claim(self, attempt: PlannedAttempt) -> Iterator[bool]:
        """Lock the attempt while it runs, and yield whether that worked.

        The system frees the lock if this process dies.
        """
        name = f"trial-{attempt.trial}_{_name(attempt)}" if attempt.trial else _name(attempt)
        if attempt.task.lock_name:  # attempts that would spoil each other take turns across processes too
            name = hashlib.sha256(attempt.task.lock_name.encode()).hexdigest()[:32]
        with (self.root / "locks" / f"{name}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                yield False
            else:
                yield True

    def save(self, attempt: PlannedAttempt, result: RunResult) -> None:
        """Write an attempt under a temporary name and then rename it, so that its folder is whole or absent."""
        folder = self._locate(attempt)
        draft = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        record = RunRecord(
            format=1,
            family=self._author.family,
            trial=attempt.trial,
            agent=self._author.agent,
            model=self._author.model,
            task_digest=_digest(attempt.task),
            facets=attempt.task.facets,
            interrupted=result.fault is not None,
            evidence=result.evidence,
            transcript=result.transcript,
        )
        write_attempt(
            draft, result.shown_task or attempt.task.without_reference(), attempt.index, record, result.images
        )
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)

    def log(self, worker: int, attempt: PlannedAttempt, result: RunResult | None = None) -> None:
        """Log an attempt's start, or its steps.

        Steps are logged only after the attempt, when its secrets are known and have been removed.
        """
        lines = _describe_steps(result.evidence) if result else [f"{_name(attempt)}, trial {attempt.trial}: started"]
        now = datetime.now()
        with (self.root / "logs" / f"worker_{worker}_{now:%Y%m%d}.log").open("a", encoding="utf-8") as file:
            file.writelines(f"{now:%H:%M:%S} {printable(line)}\n" for line in lines)

    def summarise(self, attempts: Sequence[PlannedAttempt]) -> int:
        """Write upstream's summary file, and return the number of unfinished attempts.

        The file counts the tasks that ended, not those that passed.
        """
        unfinished = [attempt for attempt in attempts if not self.is_finished(attempt)]
        task_ids = list(dict.fromkeys(attempt.task.id for attempt in attempts))
        open_ids = {attempt.task.id for attempt in unfinished}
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
