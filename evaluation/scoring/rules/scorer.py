"""Defines the scorer that applies a task's rules, and lists each as a check."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice

from evaluation.core.errors import count_of, printable
from evaluation.core.evidence import Evidence, ScriptValue
from evaluation.core.redaction import REDACTED
from evaluation.core.rule_schema import AnswerRule, PageTextRule, RequestRule, Rule, ScriptRule, UrlRule
from evaluation.core.tasks import Protocol, Task
from evaluation.core.text import parse_json
from evaluation.core.values import contains_phrase, find_dates, find_numbers, read_value, split_words
from evaluation.core.verdicts import Check, Provenance, Status, Verdict
from evaluation.scoring.base import ReadImage, Scorer
from evaluation.scoring.rules.answers import match_answer
from evaluation.scoring.rules.urls import Mismatch, list_mismatches, match_url, read_query
from evaluation.scoring.undecided import UNDECIDED, UNDECIDED_CAVEAT, could_pass

_CITED_REQUESTS = 5
_MOST_REDACTED_PLACES = 50  # This many on one page are searched for the rest of a phrase.
_CONTEXT_CHARACTERS = 50


def list_rules(task: Task) -> list[Rule]:
    """Return the rules that apply to a task.

    Protocols I and II score no answer. Under III, a reference answer becomes a rule unless an answer rule is written.
    """
    rules = task.reference.rules
    answer = task.reference.answer
    if task.protocol in (Protocol.I, Protocol.II):
        return [rule for rule in rules if not isinstance(rule, AnswerRule)]
    written = any(isinstance(rule, AnswerRule) for rule in rules)
    if task.protocol is Protocol.III and answer and split_words(answer) and not written:
        return [*rules, _make_answer_rule(answer)]
    return rules


def _make_answer_rule(answer: str) -> AnswerRule:
    answer = answer[:10_000]
    if len(members := [line for line in answer.split("\n") if split_words(line)]) > 1:
        return AnswerRule(kind="answer", type="set", value=members)
    if not isinstance(read_value(answer.replace(",", "")), str) and len(find_numbers(answer)) == 1:
        return AnswerRule(kind="answer", type="number", value=answer)
    is_date = [*map(len, find_dates(answer))] == [1] and len(split_words(answer)) <= 6
    return AnswerRule(kind="answer", type="date" if is_date else "text", value=answer)


def _apply_rules(task: Task, evidence: Evidence, _read_image: ReadImage | None) -> Verdict:
    rules = list_rules(task)
    if not rules:
        return Verdict(status=Status.UNSCORED, score=None, reason="The task has no rules to check.")
    checks = [_check(rule, task, evidence) for rule in rules]
    if evidence.forfeit:
        checks.append(Check(kind="ending", label="Finishes by itself", passed=False, detail=evidence.forfeit))
    failed = [check for check in checks if not check.passed]
    undecided = sum(check.detail.startswith(UNDECIDED) for check in failed)
    caveats = [UNDECIDED_CAVEAT] if failed and undecided == len(failed) else []
    if task.protocol is Protocol.III and all(isinstance(rule, AnswerRule) for rule in rules):
        caveats.append("The task has no rule for the page reached, so only the answer was checked.")
    return Verdict(
        status=Status.FAILED if failed else Status.PASSED,
        score=0 if failed else 1,
        reason=_write_reason(len(checks), len(failed) - undecided, undecided),
        caveat=" ".join(caveats),
        checks=checks,
    )


def _write_reason(total: int, failed: int, undecided: int) -> str:
    checks = count_of(total, "check")
    sentences = [f"{failed} of {checks} failed."] if failed else []
    if undecided:
        sentences.append(f"{undecided} of {checks} cannot be decided, because the evidence was redacted.")
    return " ".join(sentences) or "Every check passed."


def _check(rule: Rule, task: Task, evidence: Evidence) -> Check:
    last_step = [evidence.step_count] if evidence.step_count else []
    match rule:
        case RequestRule():
            return _check_request(rule, task, evidence)
        case UrlRule():
            passed, detail = _check_url(rule, task, evidence.final_url)
        case PageTextRule():
            passed, detail = _check_page_text(rule, evidence.page_text)
        case AnswerRule():
            passed, detail = _check_answer(rule, task, evidence.answer)
        case ScriptRule():
            passed, detail = _check_script(rule, evidence.script_values.get(rule.key))
    return Check(kind=rule.kind, label=str(rule), passed=passed, detail=detail, steps=last_step)


def _check_script(rule: ScriptRule, found: ScriptValue | None) -> tuple[bool, str]:
    if found is None or found.error:
        return False, f"It failed: {found.error}" if found else "The results do not hold its value."
    value = parse_json(found.value, "value")
    if rule.at_least is None and rule.at_most is None:
        passed = value == rule.equals
    else:
        low, high = rule.at_least, rule.at_most
        passed = type(value) in (int, float) and (low is None or value >= low) and (high is None or value <= high)
    return passed, f"It gave {printable(found.value)}."


def _explain(detail: str, is_undecided: bool) -> str:
    return f"{UNDECIDED} {detail}" if is_undecided else detail


def _check_answer(rule: AnswerRule, task: Task, answer: str) -> tuple[bool, str]:
    matches = partial(match_answer, rule, instruction=task.instruction)
    passed = matches(answer)
    detail = f"It answered “{printable(answer)}”." if answer else "It gave no answer."
    return passed, _explain(detail, not passed and could_pass(answer, rule.values, matches))


def _check_page_text(rule: PageTextRule, text: str | None) -> tuple[bool, str]:
    if text is None:
        return False, "The results do not hold the last page's text."
    matches = partial(contains_phrase, phrase=rule.text)
    if matches(text):
        return True, "It does."
    reach = len(rule.text) + _CONTEXT_CHARACTERS
    places = islice(re.finditer(re.escape(REDACTED), text), _MOST_REDACTED_PLACES)
    passages = (text[max(found.start() - reach, 0) : found.end() + reach] for found in places)
    if any(could_pass(passage, [rule.text], matches) for passage in passages):
        return False, UNDECIDED
    return False, "It does not."


def _check_url(rule: UrlRule, task: Task, url: str | None) -> tuple[bool, str]:
    if not url:
        return False, "The results do not say where it ended."
    detail = f"It ended at {printable(url)}"
    mismatches = _compare(rule, task, url, lambda: read_query(url))
    if not mismatches:
        return mismatches is not None, detail
    return False, _explain(f"{detail}, where {_join(mismatches)}.", _are_undecided(mismatches))


def _compare(
    rule: UrlRule | RequestRule, task: Task, url: str, read_parameters: Callable[[], dict[str, list[str]]]
) -> list[Mismatch] | None:
    """Return how a URL and its parameters differ from the rule, or None if it is another page altogether."""
    if match_url(rule, url, task.start_url):
        return list_mismatches(rule, read_parameters())
    if REDACTED in url and match_url(rule, url, task.start_url, or_hidden=True):
        return [Mismatch("part of the path was redacted", True), *list_mismatches(rule, read_parameters())]
    return None


def _join(mismatches: list[Mismatch]) -> str:
    return printable("; ".join(mismatch.text for mismatch in mismatches))


def _are_undecided(mismatches: list[Mismatch]) -> bool:
    return all(mismatch.is_undecided for mismatch in mismatches)


def _check_request(rule: RequestRule, task: Task, evidence: Evidence) -> Check:
    """Check that some request meets the rule. One that failed, or that the site refused, does not count."""
    requests = evidence.capture.requests if evidence.capture else []
    faults: dict[int, list[Mismatch]] = {}
    for place, request in enumerate(requests):
        if rule.method not in ("", request.method.upper()):
            continue
        if (mismatches := _compare(rule, task, request.url, request.read_parameters)) is not None:
            ending = [Mismatch(f"it ended with {request.status or request.failure}")] if request.went_wrong else []
            faults[place] = mismatches + ending
    if cited := [place for place in faults if not faults[place]][:_CITED_REQUESTS]:
        passed, detail = True, "It did."
    elif faults:
        cited = [min(reversed(faults), key=lambda place: (not _are_undecided(faults[place]), len(faults[place])))]
        closest = faults[cited[0]]
        passed, detail = False, _explain(f"In the closest request, {_join(closest)}.", _are_undecided(closest))
    else:
        passed, detail = False, "No request went there." if evidence.capture else "The results hold no requests."
    steps = sorted({step for place in cited if (step := requests[place].step)})
    numbers = [place + 1 for place in cited]
    return Check(kind=rule.kind, label=str(rule), passed=passed, detail=detail, steps=steps, requests=numbers)


RULES = Scorer(
    "rules",
    "Check the task's rules",
    1,
    Provenance.SCORED_HERE,
    _apply_rules,
    reads_capture=True,
    fits=lambda task: bool(task.reference.rules),
)
