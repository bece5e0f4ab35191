"""Decides whether an answer is the expected one. It may be a sentence, but it may not hedge between several."""

import re
from collections import Counter

from evaluation.core.rule_schema import AnswerRule
from evaluation.core.values import find_dates, find_number_words, find_numbers, fold, split_words

_LONGEST_ANSWER = 2000
_LEAD_IN = re.compile(r"\b(?:is|are|was|were)\b|[:是为]")
_HEDGE = re.compile(
    r"(?:\b(?:not|never|or|cannot|unable|failed|than|over|under|above|below|before|after"
    r"|at least|at most|up to)|n['’]t)\b(?: \w+)?|不是|或|超过|以上|以下"
)
_SENTENCE_END = re.compile(r"[.!?;] |[。！？；]")
_LIST_NUMBER = re.compile(r"(?m)^\s*[0-9]{1,2}[.)] ")
_CURRENCY = re.compile("[$€£¥]")
_ARTICLES = ("the", "a", "an")
_JOINERS = ("and", "和", *_ARTICLES)


def match_answer(rule: AnswerRule, answer: str, instruction: str) -> bool:
    if len(answer) > _LONGEST_ANSWER + sum(map(len, rule.values)):
        return False
    answer = fold(_LIST_NUMBER.sub("", answer) if rule.type == "set" else answer)
    expected_currencies = set(_CURRENCY.findall("".join(rule.values)))
    if expected_currencies and not set(_CURRENCY.findall(answer)) <= expected_currencies:
        return False
    if rule.type in ("text", "set"):
        # The whole answer, or what follows "… is" or a colon in its first sentence.
        leads = ((answer[: lead.start()], answer[lead.end() :]) for lead in _LEAD_IN.finditer(answer))
        tails = [tail for head, tail in leads if not _hedges(head, instruction) and not _SENTENCE_END.search(head)]
        match = _match_set if rule.type == "set" else _match_text
        return any(match(rule.values, split_words(claim)) for claim in (answer, *tails))
    if _hedges(answer, instruction):
        return False
    if rule.type == "number":
        # "The Aero 2 costs $170" repeats a 2 from the task, and claims only the 170.
        given, echoed = find_numbers(answer), find_numbers(instruction)
        claimed = given - echoed or find_number_words(answer) - find_number_words(instruction) or given
        return any(find_numbers(value) in (given, claimed) for value in rule.values)
    dates, echoed_dates = find_dates(answer), find_dates(instruction)
    dates = [readings for readings in dates if readings not in echoed_dates] or dates
    return bool(dates) and any(all(find_dates(value)[0] <= readings for readings in dates) for value in rule.values)


def _hedges(text: str, instruction: str) -> bool:
    """Return whether a text hedges. Words that repeat the task, as in "3 items are not in stock", do not count."""
    return any(hedge not in fold(instruction) for hedge in _HEDGE.findall(text))


def _without_article(words: tuple[str, ...]) -> tuple[str, ...]:
    return words[1:] if len(words) > 1 and words[0] in _ARTICLES else words


def _match_text(accepted: list[str], words: tuple[str, ...]) -> bool:
    return _without_article(words) in {_without_article(split_words(value)) for value in accepted}


def _match_set(members: list[str], words: tuple[str, ...]) -> bool:
    """Return whether the words name every member, in any order, and nothing else."""
    longest_first = sorted({_without_article(split_words(member)) for member in members}, key=len, reverse=True)
    found: Counter[tuple[str, ...]] = Counter()
    place = 0
    while place < len(words):
        member = next((member for member in longest_first if words[place : place + len(member)] == member), None)
        if member:
            found[member] += 1
        elif words[place] not in _JOINERS:
            return False
        place += len(member) if member else 1
    return len(found) == len(longest_first)
