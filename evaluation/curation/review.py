"""Finds what a maintainer should check before publishing tasks. None of these concerns blocks publishing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from dateutil.parser import parse

from evaluation.core.evidence import Evidence
from evaluation.core.redaction import names_secret
from evaluation.core.tasks import Task, drop_retired, list_counted
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.scoring.base import Scorer

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"\b(?:{_YEAR}-\d\d-\d\d|\d\d?/\d\d?/{_YEAR}|(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY}(?:[-–]{_DAY})?)?,? {_YEAR})\b",
    re.IGNORECASE,
)
_FIRST_OF_RANGE = re.compile(rf"(?<= ){_DAY}[-–]")


@dataclass(frozen=True)
class Concern:
    """Describes one possible mistake in a task. `kind` is the heading under which it is listed."""

    kind: str
    task_id: str
    detail: str

    def __str__(self) -> str:
        return f"{self.task_id}: {self.detail}"


def review_tasks(tasks: Sequence[Task], scorer: Scorer, today: date) -> list[Concern]:
    """Return the concerns about tasks that are not retired: unscorable tasks, duplicates, bad rules and past dates."""
    tasks = drop_retired(tasks)
    left_out = [
        Concern(
            "Left out, as it cannot be scored", task.id, f"cannot be scored, and is left out. {task.unscorable_reason}"
        )
        for task in tasks
        if task.unscorable_reason
    ]
    return [
        *left_out,
        *_find_duplicates(tasks),
        *_try_rules(list_counted(tasks), scorer),
        *_find_past_dates(tasks, today),
    ]


def _find_duplicates(tasks: Sequence[Task]) -> Iterator[Concern]:
    seen: dict[tuple[str | None, ...], str] = {}
    for task in tasks:
        first = seen.setdefault((task.start_url, *re.findall(r"\w+", task.instruction.casefold())), task.id)
        if first != task.id:
            yield Concern("Duplicates", task.id, f"asks the same as {first}")


def _try_rules(tasks: Sequence[Task], scorer: Scorer) -> Iterator[Concern]:
    """Score each task's reference answer and an empty answer, and yield a concern for any unexpected result."""
    if scorer.provenance is Provenance.REPORTED or scorer.method:  # Such a scorer has no rules to try.
        return
    for task in tasks:
        for name in (
            name for rule in task.reference.rules for name in getattr(rule, "params", ()) if names_secret(name)
        ):
            yield Concern(
                "Reference fails", task.id, f"a rule needs the parameter {name}, whose value is always redacted"
            )
        verdict = scorer.score(task, Evidence(answer=task.reference.answer or ""))
        if verdict.status is Status.UNSCORED:
            yield Concern("Cannot be scored", task.id, f"would keep every entry provisional. {verdict.reason}")
        elif _rejects_answer(verdict) and (task.reference.answer or not verdict.checks):
            yield Concern("Reference fails", task.id, f"its reference answer fails its own rules. {verdict.reason}")
        if scorer.score(task, Evidence(final_url=task.start_url)).status is Status.PASSED:
            yield Concern("Empty answer passes", task.id, "an empty answer passes")


def _rejects_answer(verdict: Verdict) -> bool:
    """Return whether the verdict rejects the answer. Checks of pages and requests need a run, so they are ignored."""
    if verdict.checks:
        return any(check.kind == "answer" and not check.passed for check in verdict.checks)
    return verdict.status is not Status.PASSED


def _find_past_dates(tasks: Sequence[Task], today: date) -> Iterator[Concern]:
    for task in tasks:
        if past := [text for text in _DATE.findall(task.instruction) if _is_past(text, today)]:
            yield Concern("Dates now past", task.id, f"names {past[-1]}, which is now past")


def _is_past(text: str, today: date) -> bool:
    """Return whether a date in an instruction is past.

    A range or a month is past once its last day is. A date such as 3/4/2030 must be past whether the day or the month
    comes first.
    """
    last_day = datetime(today.year, 12, 31)
    text = _FIRST_OF_RANGE.sub("", text)
    with suppress(ValueError, OverflowError):
        return all(
            parse(text, default=last_day, dayfirst=first and "/" in text).date() < today for first in (False, True)
        )
    return False
