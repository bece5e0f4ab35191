"""A run from the command line. Each answer is saved as it comes, so a run that is cut off can go on."""

import asyncio
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence, ImageFile
from evaluation.core.progress import Progress
from evaluation.core.tasks import IMAGE_KEY, Task, hash_tasks, name_folder
from evaluation.families.visual import writer
from evaluation.families.visual.readers import RESULTS_FILE, read_port_result
from evaluation.families.visual.scorer import find_right_choice, list_references
from evaluation.families.visual.solvers import Answerer, pose
from evaluation.families.visual.subtasks import LETTERS
from evaluation.files.writing import encode_json, write_whole
from evaluation.kinds.visual import VISUAL_KIND, Reply
from evaluation.scoring.base import Scorer

_FALSE_STARTS = 3


def _repeat_reference(task: Task) -> Evidence:
    choice = find_right_choice(task)
    text = list_references(task)[0] if choice is None else LETTERS[choice]
    return Evidence(answer=text, payloads={VISUAL_KIND.name: Reply(is_mock=True, is_processed=True)})


@dataclass(frozen=True)
class Batch:
    tasks: Sequence[Task]
    images: Mapping[str, ImageFile]
    output: Path
    scorer: Scorer
    settings: Mapping[str, Any]  # `mode` and `model` say who answers

    def _sign(self, task: Task) -> str:
        return hashlib.sha256(
            json.dumps([self.settings["mode"], self.settings["model"], hash_tasks([task], 1)]).encode()
        ).hexdigest()

    def _locate(self, task: Task) -> Path:
        return self.output / "traces" / f"{name_folder(task.id)}.json"

    def _recall(self, task: Task) -> Evidence | None:
        """A failed call is made again."""
        try:
            saved = json.loads((path := self._locate(task)).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if not isinstance(saved, dict) or saved.get("run") != self._sign(task):
            raise InputError("is from another model or another task. Name a new --output", file=str(path))
        evidence = read_port_result(saved, str(path)).evidence
        return None if evidence.crash else evidence

    def _describe(self, task: Task, evidence: Evidence) -> dict[str, Any]:
        return writer.describe_answer(task, evidence) | writer.describe_scores(task, self.scorer.score(task, evidence))

    async def run(self, answer: Answerer | None, workers: int, progress: Progress) -> None:
        """With no answerer, it is a mock run."""
        done = {task.id: evidence for task in self.tasks if (evidence := self._recall(task))}
        waiting, refusals = iter([task for task in self.tasks if task.id not in done]), list[str]()
        recalled = len(done)
        (self.output / "traces").mkdir(parents=True, exist_ok=True)

        def is_hopeless() -> bool:
            return len(refusals) == len(done) - recalled >= _FALSE_STARTS

        async def work() -> None:
            while not is_hopeless() and (task := next(waiting, None)):
                answered = (
                    await answer(pose(task, self.images.get(task.details.get(IMAGE_KEY, "")))) if answer else None
                )
                done[task.id] = evidence = answered.evidence if answered else _repeat_reference(task)
                refusals.extend([evidence.crash or ""] if answered and answered.false_start else [])
                write_whole(self._locate(task), encode_json(self._describe(task, evidence) | {"run": self._sign(task)}))
                progress(len(done), len(self.tasks))

        await asyncio.gather(*(work() for _ in range(workers)))
        if is_hopeless() or len(refusals) == len(done):
            raise InputError(f"No question got a reply. {refusals[0]}")
        results = [self._describe(task, done[task.id]) for task in self.tasks]
        write_whole(self.output / RESULTS_FILE, encode_json(writer.describe_run(results, self.settings)))
