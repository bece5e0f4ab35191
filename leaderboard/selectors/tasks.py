"""How agents did on one task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evaluation.outcomes import fill_missing
from evaluation.summaries import Summary, summarise_common
from leaderboard.models import Attempt, Submission, Task
from leaderboard.selectors.attempts import Cell, find_verdicts, make_outcome
from leaderboard.selectors.boards import listed_standings


@dataclass(frozen=True)
class TaskResult:
    submission: Submission
    cells: list[Cell]
    attempts: list[Attempt | None]  # beside the cells
    summary: Summary

    @property
    def trials(self) -> list[tuple[Cell, Attempt | None]]:
        return list(zip(self.cells, self.attempts, strict=True))


def list_entries(task: Task) -> list[Submission]:
    """The entries on the task's board, in the board's order."""
    standings = listed_standings().filter(submission__version=task.version_id).defer("summary", "task_scores")
    return [standing.submission for standing in standings]


def read_task_results(task: Task, submissions: Sequence[Submission]) -> list[TaskResult]:
    attempts = Attempt.objects.filter(task=task, submission__in=submissions)
    verdicts = find_verdicts(attempts, task.version.scorer)
    by_submission: dict[int, dict[int, Attempt]] = defaultdict(dict)
    for attempt in attempts:
        by_submission[attempt.submission_id][attempt.trial] = attempt

    results = []
    for submission in submissions:
        by_trial = by_submission[submission.pk]
        found = (make_outcome(task.key, attempt, verdicts.get(attempt.pk)) for attempt in by_trial.values())
        outcomes = fill_missing(found, [task.key], task.version.trials)
        tried = [by_trial.get(outcome.trial) for outcome in outcomes]
        cells = [
            Cell(outcome, attempt.pk if attempt else None) for outcome, attempt in zip(outcomes, tried, strict=True)
        ]
        results.append(TaskResult(submission, cells, tried, summarise_common(outcomes)))
    return results
