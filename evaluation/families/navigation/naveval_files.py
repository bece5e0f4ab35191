"""Runs NavEval on a folder of WebRetriever's results, and writes upstream's output files."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluation.core.errors import InputError
from evaluation.core.evidence import Result
from evaluation.core.tasks import Task
from evaluation.core.text import decode_json
from evaluation.core.verdicts import Status
from evaluation.files.writing import encode_json, write_whole
from evaluation.pipeline.attempts import prepare_evidence
from evaluation.pipeline.reading import ResultsReader
from evaluation.scoring.judges.client import JudgeResult
from evaluation.scoring.judges.methods import ScoringInput
from evaluation.scoring.judges.naveval import NAVEVAL, filter_attempt
from evaluation.scoring.judges.records import JudgeSettings
from evaluation.scoring.judges.traffic_filter import Filtered

FILTERED_FILE = "filtered_requests.json"


@dataclass
class NavEvalJob:
    """Reads the attempts under `test_dir`, and saves the verdicts on them under `save_dir`."""

    test_dir: Path
    save_dir: Path | None
    reader: ResultsReader
    tasks: Mapping[str, Task]  # by the path of each result that counts
    settings: JudgeSettings
    passed: dict[str, bool] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    filtered_otherwise: set[Path] = field(default_factory=set)  # kept files that `settings` would not have given

    def _read_attempts(self) -> Iterator[tuple[Result, ScoringInput, Path]]:
        for path, task in self.tasks.items():
            result = self.reader.read_one(path)
            prepared = prepare_evidence(result)
            yield (
                result,
                ScoringInput(task, prepared.evidence, prepared.read_image, self.settings),
                self.test_dir / posixpath.dirname(path) / FILTERED_FILE,
            )

    def filter_all(self) -> int:
        """Write the filtered requests of each attempt that needs them, and return the number of files written."""
        written = 0
        for _, attempt, path in self._read_attempts():
            if (
                attempt.evidence.capture
                and not NAVEVAL.early_verdict(attempt.evidence)
                and self._reuse(attempt, path) is None
            ):
                _write(path, filter_attempt(attempt).entries)
                written += 1
        return written

    def _reuse(self, attempt: ScoringInput, path: Path) -> list[Any] | None:
        if not _is_fresh(path) or not isinstance(entries := _read(path), list):
            return None
        if attempt.evidence.capture and entries != filter_attempt(attempt).entries:
            self.filtered_otherwise.add(path)
        return entries

    def _locate(self, result: Result) -> Path:
        assert self.save_dir
        name = posixpath.basename(posixpath.dirname(result.path)) or self.test_dir.resolve().name
        return self.save_dir / (f"trial-{result.trial}" if result.trial else "") / f"{name}.json"

    def list_unjudged(self) -> Iterator[tuple[Result, ScoringInput]]:
        """Yield the attempts that need a verdict.

        A saved verdict is kept unless it is unreadable, or its attempt has been run again since.
        """
        for result, attempt, filtered_path in self._read_attempts():
            with suppress(FileNotFoundError, InputError):
                saved = _read(self._locate(result))
                sound = isinstance(saved, dict) and isinstance(saved.get("all_passed"), bool)
                if sound and saved.get("evidence_digest", result.digest) == result.digest:
                    self.passed[result.path] = saved["all_passed"]
                    continue
            if (entries := self._reuse(attempt, filtered_path)) is not None:
                numbers = (entry.get("request") for entry in entries if isinstance(entry, dict))
                attempt.filtered = Filtered(entries, [number for number in numbers if isinstance(number, int)])
            yield result, attempt

    def record(self, result: Result, judged: JudgeResult) -> None:
        """Write an attempt's verdict, or remove its file if it is unscored.

        Upstream leaves no file for an attempt that it does not judge, which then drops out of a count of files.
        """
        verdict = judged.verdict
        path = self._locate(result)
        if verdict.status is Status.UNSCORED:
            self.unscored[result.path] = verdict.reason
            path.unlink(missing_ok=True)
            return
        passed = self.passed[result.path] = verdict.status is Status.PASSED
        details = [
            {
                "action": check.label,
                "passed": check.passed,
                "reason": check.detail,
                "steps": check.steps,
                "requests": check.requests,
            }
            for check in verdict.checks
        ]
        score = verdict.measures.get("judge_score", verdict.score)
        judgement = judged.judgement.model_dump(mode="json") if judged.judgement else None
        document = {"all_passed": passed, "score": score, "reasoning": verdict.reason, "details": details}
        _write(path, document | {"evidence_digest": result.digest, "judgement": judgement})


def _is_fresh(filtered: Path) -> bool:
    """Return whether a file of filtered requests exists, and its attempt has not been run again since."""
    sources = (path for path in filtered.parent.iterdir() if path.suffix.lower() in (".json", ".har"))
    return filtered.exists() and all(path.stat().st_mtime_ns <= filtered.stat().st_mtime_ns for path in sources)


def _read(path: Path) -> Any:
    return decode_json(path.read_bytes(), str(path))


def _write(path: Path, document: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, encode_json(document))
