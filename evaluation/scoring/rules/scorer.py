"""Defines the scorer that applies a task's rules, and lists each as a check."""

import re
from functools import partial
from itertools import islice

from evaluation.core.errors import count_of, printable
from evaluation.core.evidence import Evidence
from evaluation.core.limits import MAX_PAGE_TEXT
from evaluation.core.patterns import match_pattern
from evaluation.core.redaction import REDACTED
from evaluation.core.rule_schema import AnswerRule, PageTextRule, RequestRule, Rule, ScriptRule, UrlRule
from evaluation.core.tasks import Protocol, Task
from evaluation.core.values import contains_phrase
from evaluation.core.verdicts import Check, Provenance, Status, Verdict
from evaluation.scoring.base import ReadImage, Scorer
from evaluation.scoring.rules.requests import check_request, join_mismatches
from evaluation.scoring.rules.scripts import check_script
from evaluation.scoring.rules.urls import compare_address, list_mismatches, read_query
from evaluation.scoring.undecided import INCOMPLETE, INCOMPLETE_CAVEAT, UNDECIDED, UNDECIDED_CAVEAT, could_pass

_MOST_REDACTED_PLACES = 50  # This many on one page are searched for the rest of a phrase.
_CONTEXT_CHARACTERS = 50
_CUT_TEXT = 0.95 * MAX_PAGE_TEXT  # Redaction may have shortened a text after it was cut.
# How an undecided check's detail starts, why that is, and the verdict's caveat if nothing else failed.
_DOUBTS = [
    (UNDECIDED, "the evidence was redacted", UNDECIDED_CAVEAT),
    (INCOMPLETE, "the evidence is incomplete", INCOMPLETE_CAVEAT),
]


def list_rules(task: Task) -> list[Rule]:
    """Return the rules that apply to a task.

    Protocols I and II score no answer. Under III, a reference answer becomes a rule unless one asks for an answer.
    """
    rules = task.reference.rules
    answer = task.reference.answer
    if task.protocol in (Protocol.I, Protocol.II):
        return [rule for rule in rules if not isinstance(rule, AnswerRule)]
    written = any(isinstance(rule, AnswerRule) and not rule.forbid for rule in rules)
    if task.protocol is Protocol.III and answer and not written:
        from evaluation.scoring.rules.answers import make_answer_rule

        return [*rules, *filter(None, [make_answer_rule(answer)])]
    return rules


def _apply_rules(task: Task, evidence: Evidence, _read_image: ReadImage | None) -> Verdict:
    rules = list_rules(task)
    if not rules:
        return Verdict(status=Status.UNSCORED, score=None, reason="The task has no rules to check.")
    checks = [check_rule(rule, task, evidence) for rule in rules]
    if evidence.forfeit:
        checks.append(Check(kind="ending", label="Finishes by itself", passed=False, detail=evidence.forfeit))
    failed = [check for check in checks if not check.passed]
    undecided = [(sum(each.detail.startswith(start) for each in failed), why, note) for start, why, note in _DOUBTS]
    wrong = len(failed) - sum(count for count, *_ in undecided)
    total = count_of(len(checks), "check")
    reasons = [f"{wrong} of {total} failed."] if wrong else []
    reasons += [f"{count} of {total} cannot be decided, because {why}." for count, why, _ in undecided if count]
    caveats = [caveat for count, _, caveat in undecided if count and not wrong]
    if task.protocol is Protocol.III and all(isinstance(rule, AnswerRule) for rule in rules):
        caveats.append("The task has no rule for the page reached, so only the answer was checked.")
    return Verdict(
        status=Status.FAILED if failed else Status.PASSED,
        score=0 if failed else 1,
        reason=" ".join(reasons) or "Every check passed.",
        caveat=" ".join(caveats),
        checks=checks,
    )


def check_rule(rule: Rule, task: Task, evidence: Evidence) -> Check:
    last_step = [evidence.step_count] if evidence.step_count else []
    match rule:
        case RequestRule():
            return check_request(rule, task.start_url, evidence.capture)
        case UrlRule():
            passed, detail = _check_url(rule, task, evidence)
        case PageTextRule():
            passed, detail = _check_page_text(rule, evidence.page_text)
        case AnswerRule():
            from evaluation.scoring.rules.answers import check_answer  # It loads the data of many languages.

            passed, detail = check_answer(rule, evidence.answer, task.instruction)
        case ScriptRule():
            passed, detail = check_script(rule, evidence.script_values.get(rule.key))
    return Check(kind=rule.kind, label=str(rule), passed=passed, detail=detail, steps=last_step)


def _check_page_text(rule: PageTextRule, text: str | None) -> tuple[bool, str]:
    if text is None:
        return False, f"{INCOMPLETE} The results do not hold the last page's text."
    if match_pattern(rule.text, text) if rule.type == "regex" else contains_phrase(text, rule.text):
        return not rule.forbid, "It does."
    if REDACTED in text and (rule.type == "regex" or _could_have_said(text, rule.text)):
        return False, UNDECIDED
    if len(text) >= _CUT_TEXT:
        return False, f"{INCOMPLETE} Only the start of the last page's text was kept."
    return rule.forbid, "It does not."


def _could_have_said(text: str, phrase: str) -> bool:
    reach = len(phrase) + _CONTEXT_CHARACTERS
    places = islice(re.finditer(re.escape(REDACTED), text), _MOST_REDACTED_PLACES)
    passages = (text[max(found.start() - reach, 0) : found.end() + reach] for found in places)
    return any(could_pass(passage, [phrase], partial(contains_phrase, phrase=phrase)) for passage in passages)


def _check_url(rule: UrlRule, task: Task, evidence: Evidence) -> tuple[bool, str]:
    if not (url := evidence.final_url):
        return False, f"{INCOMPLETE} The results do not say where it ended."
    detail = f"It ended at {printable(url)}"
    if (mismatches := compare_address(rule, url, task.start_url)) is None:
        return rule.forbid, detail
    requests = reversed(evidence.capture.requests if evidence.capture else [])
    charset = next((each.charset for each in requests if each.charset and each.url == url.partition("#")[0]), "")
    if not (mismatches := mismatches + list_mismatches(rule, read_query(url, charset))):
        return not rule.forbid, detail
    detail = f"{detail}, where {join_mismatches(mismatches)}."
    return (False, f"{UNDECIDED} {detail}") if all(each.is_undecided for each in mismatches) else (rule.forbid, detail)


RULES = Scorer(
    "rules",
    "Check the task's rules",
    2,
    Provenance.SCORED_HERE,
    _apply_rules,
    reads_capture=True,
    fits=lambda task: bool(task.reference.rules),
)
