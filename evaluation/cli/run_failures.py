"""Names the tasks that went wrong in a run, for the end of `webbench run`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evaluation.core.errors import printable
from evaluation.core.failures import CommonError, find_commonest
from evaluation.core.verdicts import Status
from evaluation.stats.outcomes import Outcome

_NAMED_TASKS = 20


@dataclass(frozen=True)
class Failures:
    failed: list[str]  # the ids of the tasks that failed their rules in any trial
    crashed: list[str]  # and of those that ended in an error
    commonest_error: CommonError | None

    @classmethod
    def find(cls, crashes: Sequence[tuple[str, str]], outcomes: Iterable[Outcome]) -> "Failures":
        """`crashes` has the task's id and the error of each attempt that ended in one."""
        failed = dict.fromkeys(outcome.task_id for outcome in outcomes if outcome.status is Status.FAILED)
        crashed = dict.fromkeys(task_id for task_id, _ in crashes)
        return cls(list(failed), list(crashed), find_commonest(error for _, error in crashes))

    def list_lines(self) -> list[str]:
        lines = [f"{label}: {_name(ids)}" for label, ids in (("Failed", self.failed), ("Crashed", self.crashed)) if ids]
        return [*lines, str(self.commonest_error)] if self.commonest_error else lines


def _name(task_ids: list[str]) -> str:
    rest = len(task_ids) - _NAMED_TASKS
    return ", ".join(map(printable, task_ids[:_NAMED_TASKS])) + (f" and {rest:,} more" if rest > 0 else "")
