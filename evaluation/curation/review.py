"""Finds what a maintainer should check before publishing tasks. None of these concerns blocks publishing."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import reduce
from itertools import islice

from dateutil.parser import parse

from evaluation.core.errors import InputError, printable
from evaluation.core.evidence import Evidence
from evaluation.core.redaction import REDACTED_REFERENCE, redact, redact_text
from evaluation.core.rule_schema import AnswerRule, PageTextRule, RequestRule, ScriptRule, UrlRule
from evaluation.core.tasks import Protocol, Task, drop_retired, list_counted
from evaluation.core.traffic import Capture, Request, split_url
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.curation.conflicts import find_conflicts
from evaluation.network.guard import locate
from evaluation.scoring.base import Scorer
from evaluation.scoring.rules.scorer import RULES, list_rules
from evaluation.scoring.rules.urls import list_parameters

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"\b(?:{_YEAR}-\d\d-\d\d|\d\d?/\d\d?/{_YEAR}|(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY}(?:[-–]{_DAY})?)?,? {_YEAR})\b",
    re.IGNORECASE,
)
_ASKS_FOR_CREDENTIAL = re.compile(
    r"(?i)\b(?:what|find|tell|give|get|report|look up)\b(?:(?!\b(?:with|using|how|reset|change)\b)[^.?!]){0,60}?"
    r"\b(?:pass(?:word|code|phrase)|(?:one-time|verification) code)\b(?! (?:manager|policy|reset|length|rule))"
)
_PLACEHOLDER_URL = re.compile(r"__[A-Z_]+__")  # WebArena names its sites so
_HOST = re.compile(r"[\w.:-]+")
_MOST_CONFLICTS = 5  # for one task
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
            "Left out, as it cannot be scored",
            task.id,
            f"cannot be scored, and will be left out. {task.unscorable_reason}",
        )
        for task in tasks
        if task.unscorable_reason
    ]
    return [
        *find_redacted_checks(tasks, scorer),
        *find_impossible_rules(tasks),
        *find_bad_start_urls(tasks),
        *(_find_unchecked_answers(list_counted(tasks)) if scorer.name == RULES.name else ()),
        *left_out,
        *_find_duplicates(tasks),
        *_try_rules(list_counted(tasks), scorer),
        *_find_past_dates(tasks, today),
    ]


def explain_bad_start_url(task: Task) -> str:
    """Return what is wrong with a task's start URL, as the rest of a sentence about it, or "" if nothing is."""
    if not task.start_url:
        has_path = any(
            isinstance(rule, UrlRule | RequestRule) and rule.url.startswith("/") for rule in task.reference.rules
        )
        return "is missing, so a rule that gives only a path passes on any site" if has_path else ""
    if _PLACEHOLDER_URL.match(task.start_url):
        return ""
    try:
        host, _ = locate(task.start_url)
    except InputError as error:
        return str(error)
    return (
        ""
        if _HOST.fullmatch(host) and not split_url(task.start_url).netloc.endswith(":")
        else "should be a whole address, such as https://shop.example/"
    )


def find_bad_start_urls(tasks: Sequence[Task]) -> Iterator[Concern]:
    for task in list_counted(tasks):
        if fault := explain_bad_start_url(task):
            yield Concern("Start URL is missing or malformed", task.id, f"its start URL {fault}")


def _find_unchecked_answers(tasks: Sequence[Task]) -> Iterator[Concern]:
    for task in tasks:
        rules = list_rules(task)
        if (
            task.reference.answer
            and rules
            and not any(isinstance(rule, AnswerRule) and not rule.forbid for rule in rules)
        ):
            detail = "no rule checks its reference answer, so a wrong answer can pass"
            yield Concern("Reference answer is not checked", task.id, detail)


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
        verdict = scorer.score(task, Evidence(answer=task.reference.answer or ""))
        needs_more_than_answer = verdict.checks or task.reference.requirements
        if verdict.status is Status.UNSCORED:
            yield Concern("Cannot be scored", task.id, f"would keep every entry provisional. {verdict.reason}")
        elif _rejects_answer(verdict) and (task.reference.answer or not needs_more_than_answer):
            yield Concern("Reference fails", task.id, f"its reference answer fails its own rules. {verdict.reason}")
        opened = Capture(requests=[Request(url=task.start_url or "")])
        if scorer.score(task, Evidence(final_url=task.start_url, page_text="", capture=opened)).status is Status.PASSED:
            yield Concern("Empty answer passes", task.id, "an empty answer passes")


def find_impossible_rules(tasks: Sequence[Task]) -> Iterator[Concern]:
    """Yield a concern for rules that cannot all hold, and for a rule that is never checked."""
    for task in (each for each in list_counted(tasks) if each.reference.rules):
        for first, second in islice(find_conflicts(task), _MOST_CONFLICTS):
            detail = f"no attempt can meet both of these rules: {printable(str(first))}; {printable(str(second))}"
            yield Concern("Rules cannot all hold", task.id, detail)
        for rule in (each for each in task.reference.rules if isinstance(each, AnswerRule)):
            if task.protocol in (Protocol.I, Protocol.II):
                detail = f"Protocol {task.protocol} scores no answer, so this rule is skipped: {printable(str(rule))}"
                yield Concern("Rule is never checked", task.id, detail)


def find_redacted_checks(tasks: Sequence[Task], scorer: Scorer) -> Iterator[Concern]:
    """Yield a concern for each check that needs text which is redacted from every attempt, however right it is."""
    if scorer.provenance is Provenance.REPORTED:
        return
    for task in list_counted(tasks):
        for need in dict.fromkeys(_list_redacted_needs(task, scorer)):
            detail = f"{need} redacted as a credential, so a right attempt cannot be told from a wrong one"
            yield Concern("Undecidable after redaction", task.id, detail)


def _list_redacted_needs(task: Task, scorer: Scorer) -> Iterator[str]:
    """Yield the start of a sentence for each thing that the scorer would compare with redacted evidence."""
    is_by_rules = scorer.name == RULES.name
    rules = list_rules(task) if is_by_rules else []
    answers = [value for rule in rules if isinstance(rule, AnswerRule) and not rule.forbid for value in rule.values]
    if not is_by_rules and task.reference.answer and task.protocol not in (Protocol.I, Protocol.II):
        answers.append(task.reference.answer)
    if any(map(_is_redacted, answers)):
        yield "part of the right answer is"
    elif answers and _ASKS_FOR_CREDENTIAL.search(task.instruction):
        yield "an answer such as “password: …” is"
    if task.reference.requirements and _is_redacted((task.start_url or "").partition("?")[0]):
        yield "part of the URL that its links are read against is"
    for rule in rules:
        if isinstance(rule, PageTextRule) and _is_redacted(rule.text):
            yield "a rule needs text on the page that is"
        elif isinstance(rule, ScriptRule) and _is_redacted(json.dumps(rule.equals)):
            yield "a rule needs a script's value that is"
        elif isinstance(rule, UrlRule | RequestRule):
            if _is_redacted(split_url(rule.url).path):
                yield "a rule needs a path that is"
            for name, wanted in list_parameters(rule).items():
                values = wanted if isinstance(wanted, list) else [wanted.contains or wanted.regex]
                if any(_is_redacted_parameter(rule.url, name, value) for value in values):
                    yield f"a rule needs the parameter {name}, whose value is"


def _is_redacted(text: str) -> bool:
    return REDACTED_REFERENCE in text or redact_text(text) != text


def _is_redacted_parameter(url: str, name: str, value: str) -> bool:
    """Return whether a request would lose this value. A dotted name stands for nested JSON."""
    body = reduce(lambda inner, key: f"{{{json.dumps(key)}: {inner}}}", name.split(".")[::-1], json.dumps(value))
    return _is_redacted(value) or redact(Request(url=url, body=body)).body != body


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
