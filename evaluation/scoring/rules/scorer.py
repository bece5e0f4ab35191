"""The scorer that applies a task's rules, and lists each as a check."""

from evaluation.core.errors import count_of, printable
from evaluation.core.evidence import Evidence
from evaluation.core.rule_schema import AnswerRule, PageTextRule, RequestRule, Rule, UrlRule
from evaluation.core.tasks import Protocol, Task
from evaluation.core.values import contains_phrase, find_dates, find_numbers, read_value, split_words
from evaluation.core.verdicts import Check, Provenance, Status, Verdict
from evaluation.scoring.base import ReadImage, Scorer
from evaluation.scoring.rules.answers import match_answer
from evaluation.scoring.rules.urls import list_mismatches, match_address, read_query

_CITED_REQUESTS = 5


def list_rules(task: Task) -> list[Rule]:
    """Protocols I and II score no answer. Under III, a reference answer is a rule unless one is written."""
    rules, answer = task.reference.rules, task.reference.answer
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
    failed = sum(not check.passed for check in checks)
    only_answer = task.protocol is Protocol.III and all(isinstance(rule, AnswerRule) for rule in rules)
    return Verdict(
        status=Status.FAILED if failed else Status.PASSED,
        score=0 if failed else 1,
        reason=f"{failed} of {count_of(len(checks), 'check')} failed." if failed else "Every check passed.",
        caveat="The task has no rule for the page reached, so only the answer was checked." if only_answer else "",
        checks=checks,
    )


def _check(rule: Rule, task: Task, evidence: Evidence) -> Check:
    last_step = [evidence.step_count] if evidence.step_count else []
    match rule:
        case RequestRule():
            return _check_request(rule, task, evidence)
        case UrlRule():
            passed, detail = _check_url(rule, task, evidence.final_url)
        case PageTextRule() if evidence.page_text is None:
            passed, detail = False, "The results do not hold the last page's text."
        case PageTextRule():
            passed = contains_phrase(evidence.page_text or "", rule.text)
            detail = "It does." if passed else "It does not."
        case AnswerRule():
            passed = match_answer(rule, evidence.answer, task.instruction)
            detail = f"It answered “{printable(evidence.answer)}”." if evidence.answer else "It gave no answer."
    return Check(kind=rule.kind, label=str(rule), passed=passed, detail=detail, steps=last_step)


def _check_url(rule: UrlRule, task: Task, url: str | None) -> tuple[bool, str]:
    if not url:
        return False, "The results do not say where it ended."
    detail = f"It ended at {printable(url)}"
    if not match_address(rule, url, task.start_url):
        return False, detail
    mismatches = list_mismatches(rule, read_query(url))
    return not mismatches, detail + (f", where {printable('; '.join(mismatches))}." if mismatches else "")


def _check_request(rule: RequestRule, task: Task, evidence: Evidence) -> Check:
    """A request that failed, or that the site refused, does not count."""
    requests = evidence.capture.requests if evidence.capture else []
    faults = {
        place: list_mismatches(rule, request.read_parameters())
        + ([f"it ended with {request.status or request.failure}"] if request.went_wrong else [])
        for place, request in enumerate(requests)
        if rule.method in ("", request.method.upper()) and match_address(rule, request.url, task.start_url)
    }
    if cited := [place for place in faults if not faults[place]][:_CITED_REQUESTS]:
        passed, detail = True, "It did."
    elif faults:
        cited = [min(reversed(faults), key=lambda place: len(faults[place]))]
        passed, detail = False, f"In the closest request, {printable('; '.join(faults[cited[0]]))}."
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
