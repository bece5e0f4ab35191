"""Tells whether an answer states a value that it mentions, or denies it, doubts it or gives it only as a bound.

A negation counts in the value's own clause, so "It costs $170, not including tax" states 170.
"""

from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

import regex

from evaluation.core.language.locales import guess_languages
from evaluation.core.values import normalise, split_words
from evaluation.scoring.rules import wording

_LONGEST_QUESTION = 5000  # characters of the task that are read
_ABOUT_ANSWER = {"answer", "information", "value", "find", "found", "correct", "right", "true", "sure", "available"}
MOST_MENTIONS = 30  # An answer with more numbers, dates or mentions of a text is not read as giving one.
_MOST_NEGATIONS = 3  # A clause with more denies its value, whatever they are about.
_REACH = 1000  # characters on each side of a value

Span = tuple[int, int]


class Stance(Enum):
    STATED = auto()
    DENIED = auto()
    BOUND = auto()  # as in "over 170"
    UNCLEAR = auto()


class Question:
    """Holds a task's instruction. What an answer repeats from it, as in "3 are not in stock", is no denial or doubt."""

    def __init__(self, instruction: str) -> None:
        self.text = normalise(instruction[:_LONGEST_QUESTION])

    @cached_property
    def stems(self) -> set[str]:
        stems = list_stems(self.text)
        return stems | ({"price", "cost"} if stems & {"price", "cost"} else set())

    @cached_property
    def _pairs(self) -> set[tuple[str, ...]]:
        return set(pairwise(split_words(self.text)))

    @cached_property
    def _negated(self) -> set[tuple[str, ...]]:
        return {split_words(self.text[found.end() :][:50])[:1] for found in wording.NEGATION.finditer(self.text)}

    def negates(self, text: str) -> bool:
        """Return whether the instruction has a negation before the word that this text starts with."""
        first = split_words(text[:50])[:1]
        return bool(first) and first in self._negated

    def repeats(self, found: regex.Match[str]) -> bool:
        """Return whether the instruction has the last word of this match, and after it the same word."""
        return split_words(found[0])[-1:] + split_words(found.string[found.end() :][:50])[:1] in self._pairs


def list_stems(text: str) -> set[str]:
    """Return the words that say what a text is about, without a plural's s."""
    return {word.removesuffix("s") for word in split_words(text) if word not in wording.COMMON_WORDS}


def split_around(text: str, start: int, end: int) -> tuple[list[str], list[str]]:
    """Return the clauses before and after a value. The last of the former and the first of the latter are its own."""
    return wording.CLAUSE_END.split(text[max(start - _REACH, 0) : start]), wording.CLAUSE_END.split(text[end:][:_REACH])


def read_stance(text: str, start: int, end: int, question: Question, *, is_date: bool = False) -> Stance:
    """Return how a normalised text treats the value that lies between two places in it."""
    (*earlier, before), (after, *later) = split_around(text, start, end)
    rest = text[end : end + _REACH]
    if _is_bound(before, rest, question, is_date):
        return Stance.BOUND
    if _is_denied_before(before, question, text) or _is_denied_after(after, question):
        return Stance.DENIED
    # The negation can be set apart, as in "It is not, in fact, 170".
    if not split_words(before) and any(regex.search(r"(?i)(?:\bnot|n't)\W*$", clause) for clause in earlier[-2:]):
        return Stance.DENIED
    is_yes_or_no = text[start:end].casefold() in wording.YES_OR_NO
    is_taken_back = not is_yes_or_no and any(map(wording.RETRACTION.search, later))
    alternative = wording.OR_AFTER.match(rest)
    is_unclear = (
        is_taken_back
        or rest[len(after) :].startswith("?")
        or wording.OR_BEFORE.search(before)
        or (alternative and not (split_words(alternative[0])[1:] and question.repeats(alternative)))
        or any(not question.repeats(found) for found in wording.DOUBT.finditer(before))
        or wording.DOUBT_AFTER.search(after)
        or any(_disclaims(clause, question) for clause in (*earlier, after, *later))
    )
    return Stance.UNCLEAR if is_unclear else Stance.STATED


def _is_bound(before: str, rest: str, question: Question, is_date: bool) -> bool:
    if is_date and (wording.TIME_BOUND_BEFORE.search(before) or wording.TIME_BOUND_AFTER.match(rest)):
        return True
    bound = wording.BOUND_BEFORE.search(before) or wording.BOUND_AFTER.match(rest)
    if bound is None or (before.endswith("<") and rest.startswith(">")):
        return False
    asked = " ".join(wording.ASKS_FOR_BOUND.findall(question.text))  # "Up to 5" answers "What is the limit?"
    return not any(side.search(asked) and side.search(bound[0]) for side in (wording.UPPER_BOUND, wording.LOWER_BOUND))


def _is_denied_before(clause: str, question: Question, answer: str) -> bool:
    negations = list(wording.NEGATION.finditer(clause))
    if len(negations) > _MOST_NEGATIONS:
        return True
    if negations and "pt" in guess_languages(answer[:_REACH]):  # where "no" is "in the"
        negations = [found for found in negations if found[0] != "no"]
    return bool(wording.EXCLUDES.search(clause)) or not all(_describes_subject(found, question) for found in negations)


def _describes_subject(negation: regex.Match[str], question: Question) -> bool:
    """Return whether a negation belongs to the subject, as in "The chair that is not on sale costs …"."""
    head, tail = negation.string[: negation.start()], negation.string[negation.end() :]
    verb = next((found for found in wording.STATES.finditer(tail) if split_words(tail[: found.start()])), None)
    if verb is None:
        return False
    if wording.SETS_ASIDE.match(tail) or head.casefold() == "with ":
        return True
    if wording.REPORTS.search(tail[: verb.start()]):
        return False
    between = list_stems(tail[: verb.start()])
    is_remark = verb[0] == ":" and between and not between & (question.stems | _ABOUT_ANSWER)  # "No fees: $170"
    is_title = negation[0].istitle() and bool(head.strip()) and tail[1:2].isupper()
    is_shortened = negation[0].casefold() == "not" and not wording.AUXILIARY_BEFORE.search(head)  # "items not in stock"
    is_relative = wording.DESCRIBES.search(head + (negation[0][:-3] if negation[0].endswith("n't") else ""))
    return bool(is_remark or is_title or is_shortened or is_relative or (question.negates(tail) and head.strip()))


def _is_denied_after(clause: str, question: Question) -> bool:
    denial = wording.DENIES_AFTER.search(clause)
    return denial is not None and not question.negates(clause[denial.end() :]) and not question.repeats(denial)


def _disclaims(clause: str, question: Question) -> bool:
    """Return whether a clause admits to a guess, or to not finding the very thing that was asked for."""
    failure = wording.CANNOT_FIND.search(clause)
    return bool(
        wording.DISCLAIMER.search(clause) or (failure and list_stems(failure["what"]) <= question.stems | _ABOUT_ANSWER)
    )
