"""Decides whether an answer is the expected one. It may be a few sentences, but may not deny it or hedge."""

from contextlib import suppress
from datetime import date
from functools import partial
from itertools import islice

import regex
from pydantic import ValidationError

from evaluation.core.errors import printable
from evaluation.core.language.dates import read_day
from evaluation.core.language.quantities import Quantity, find_quantities
from evaluation.core.patterns import find_matches, match_pattern
from evaluation.core.redaction import REDACTED
from evaluation.core.rule_schema import AnswerRule
from evaluation.core.values import find_dates, fold, normalise, split_words
from evaluation.scoring.rules import amounts, texts
from evaluation.scoring.rules.stances import MOST_MENTIONS, Question, Stance, read_stance
from evaluation.scoring.undecided import UNDECIDED, could_pass

LONGEST_ANSWER = 2000  # characters, beyond those of the rule's values
LONGEST_SEARCHED_ANSWER = 50_000
_LONGEST_DATE = 6  # words
_EMPHASIS = regex.compile(r"(?<![0-9])\*+|\*+(?![0-9])|`|(?<!\w)_+|_+(?!\w)|^(?:#+|>(?= \D)|[-•]) ", regex.MULTILINE)
_FIGURES = regex.compile(r" \(\p{Sc}?[0-9][^()]{0,20}\)")  # after a member, as in "oak ($5), pine ($6)"
_LIST_NUMBER = regex.compile(r"^[0-9]{1,2}[.)] ", regex.MULTILINE)


def make_answer_rule(reference: str) -> AnswerRule | None:
    """Return the rule that a reference answer implies, or None if it has no words."""
    reference = reference[:10_000]
    members = [line for line in reference.split("\n") if split_words(line)]
    if len(members) != 1:
        return AnswerRule(kind="answer", type="set", value=members) if members else None
    text = normalise(reference)
    with suppress(ValidationError):
        if len(split_words(text)) <= _LONGEST_DATE and read_day(text):
            return AnswerRule(kind="answer", type="date", value=reference)
        is_code = regex.fullmatch(r"0[0-9]+|[0-9]+[A-Za-z]", text)  # such as 02134 or 5G
        spans = [(each.start, each.end) for each in find_quantities(text) if each.form == "digits"]
        if spans == [(0, len(text))] and not is_code:
            return AnswerRule(kind="answer", type="number", value=reference)
    with suppress(ValidationError):
        return AnswerRule(kind="answer", value=reference)
    return None


def check_answer(rule: AnswerRule, answer: str, instruction: str) -> tuple[bool, str]:
    longest = LONGEST_SEARCHED_ANSWER if rule.type in ("contains", "regex") else LONGEST_ANSWER
    if len(answer) > longest + sum(map(len, rule.values)):
        return False, f"Its answer is longer than the {longest:,} characters that this rule reads."
    answer = answer.strip()  # RE2's $ does not match before a closing newline
    detail = f"It answered “{printable(answer)}”." if answer else "It gave no answer."
    matches = partial(_mentions_answer if rule.forbid else _match_answer, rule, instruction=instruction)
    if matches(answer):
        return not rule.forbid, detail
    if REDACTED in answer and (rule.type == "regex" or could_pass(answer, rule.values, matches)):
        return False, f"{UNDECIDED} {detail}"
    return rule.forbid, detail


def _match_answer(rule: AnswerRule, answer: str, instruction: str) -> bool:
    """Return whether the answer gives the rule's value."""
    question = Question(instruction)
    if rule.type == "regex":
        spans = (span for value in rule.values for span in find_matches(value, answer))
        return any(_is_match_stated(rule, answer, *span, question) for span in islice(spans, MOST_MENTIONS))
    answer = _clean(answer, rule)
    if rule.type == "contains":
        return all(_is_stated(answer, value, question) for value in rule.values)
    if rule.type == "set":
        answer = answer if "(" in "".join(rule.values) else _FIGURES.sub("", answer)
        return texts.is_the_answer(answer, texts.find_set(answer, rule.values), question)
    return any(_match_value(rule, _clean(value, rule), answer, question) for value in rule.values)


def _mentions_answer(rule: AnswerRule, answer: str, instruction: str) -> bool:
    """Return whether the answer has what a rule forbids, even as one of several candidates.

    Denying it is allowed, except under `contains` and `regex`, which forbid the very words.
    """
    if rule.type == "regex":
        return any(match_pattern(value, answer) for value in rule.values)
    answer, question = _clean(answer, rule), Question(instruction)
    if rule.type == "contains":
        return any(any(texts.find_phrase(answer, value)) for value in rule.values)
    mentioned = (_mentions_value(rule, _clean(value, rule), answer, question) for value in rule.values)
    return all(mentioned) if rule.type == "set" else any(mentioned)


def _clean(text: str, rule: AnswerRule) -> str:
    """Return a text normalised, and without Markdown's emphasis and list markers."""
    text = _EMPHASIS.sub("", normalise(text))
    is_list = rule.type == "set" or len(_LIST_NUMBER.findall(text)) > 1
    return _LIST_NUMBER.sub("", text) if is_list else text


def _is_stated(answer: str, value: str, question: Question) -> bool:
    return any(
        read_stance(answer, *span, question) is Stance.STATED
        and not amounts.is_in_other_number(answer, *span, normalise(value))
        for span in islice(texts.find_phrase(answer, value), MOST_MENTIONS)
    )


def _is_match_stated(rule: AnswerRule, answer: str, start: int, end: int, question: Question) -> bool:
    """A regular expression is matched in the answer as written. A digit stands in for it while the rest is cleaned."""
    head = _clean(f"{answer[:start]}1", rule)
    text = head[:-1] + _clean(f"1{answer[end:]}", rule)
    return read_stance(text, len(head) - 1, len(head), question) is Stance.STATED


def _match_value(rule: AnswerRule, value: str, answer: str, question: Question) -> bool:
    if answer == value or (rule.type == "text" and fold(answer) == fold(value)):
        return True
    wanted = _read_value(rule, value)
    if isinstance(wanted, date):
        return amounts.match_date(wanted, answer, question)
    if wanted is not None:
        if amounts.match_number(wanted, answer, question):
            return True
        if read_stance(value, wanted.start, wanted.end, question) is Stance.STATED:
            return False
    # A number that the rule itself words otherwise, such as "up to $270", may be given in those words.
    return texts.is_the_answer(answer, texts.find_phrase(answer, value), question)


def _mentions_value(rule: AnswerRule, value: str, answer: str, question: Question) -> bool:
    wanted = _read_value(rule, value)
    if isinstance(wanted, date):
        spans = amounts.find_date(wanted, answer)
    else:
        spans = amounts.find_number(wanted, answer, question) if wanted else list(texts.find_phrase(answer, value))
    return len(spans) > MOST_MENTIONS or any(
        read_stance(answer, *span, question) is not Stance.DENIED for span in spans
    )


def _read_value(rule: AnswerRule, value: str) -> Quantity | date | None:
    """Return a rule's number or date, or None if its value is to be compared as text."""
    if rule.type == "number":
        found = find_quantities(value)
        found = [each for each in found if each.form == "digits"] or found
        return found[0] if len(found) == 1 else None
    if rule.type == "date":
        return read_day(value) or next((min(days) for days in find_dates(value)), None)
    return None
