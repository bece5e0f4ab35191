"""Decides whether the one number or date that an answer gives is the expected one."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

import regex

from evaluation.core.language.dates import NO_YEAR, WrittenDate, find_dates
from evaluation.core.language.quantities import Quantity, Reading, find_quantities
from evaluation.core.language.units import convert
from evaluation.core.values import split_words
from evaluation.scoring.rules import wording
from evaluation.scoring.rules.stances import (
    MOST_MENTIONS,
    Question,
    Span,
    Stance,
    list_stems,
    read_stance,
    split_around,
)

_Found = TypeVar("_Found", Quantity, WrittenDate)

_LONGEST_NUMBER = 100  # characters
_ROUNDING = Decimal("0.04")  # "5 km (3 miles)" gives one length twice
_ASKS_FOR = {
    "length": regex.compile(
        r"(?i)\b(?:met(?:er|re)s?|tall|long|far|high|wide|deep|height|length|distance|width|depth)\b"
    ),
    "money": regex.compile(r"(?i)\b(?:prices?|costs?|fees?|fares?|pay)\b"),
    "concentr": regex.compile(r"(?i)\bper ?cent"),
}
_COUNTED = regex.compile(r"(?i)\b(?:how many|number of|the count of|count the) ((?:[\w-]+ ?){1,4})")
_NONE = regex.compile(
    r"(?i)\W*(?:there (?:are|is|were) |i found |it has )?(?:none(?: of them)?\W*$|no (?P<what>[^,.;]+)\W*$)"
)
_YEAR = regex.compile(r"(?:1[5-9]|20)[0-9]{2}年?")
# These are followed by a number that names something.
_AFTER_NAME = regex.compile(r"(?i)(?<=\b(?:sku|model|step|page|version|item|id|order|size)(?: no\.?)? #?|#)|^1\. ")
_BEFORE_CODE = regex.compile(r"(?i)(?:#|\b(?:error(?: code)?:?|status code:?|http|id:?|step|version) )$")
_BEFORE_EFFORT = regex.compile(
    r"(?i)\b(?:(?:i|we)(?:'ve| have)? (?:tried|retried|attempted|waited|clicked|reloaded|refreshed)\b(?: \w+){0,3}"
    r"|(?:failed|gave up|timed out)(?: \w+){0,3} after) $"
)
_ASKED_STATE = regex.compile(r"(?i)\bhow many (?:[\w-]+ ){1,3}(?:are|were) (?:currently |still |now )?(\w+)\?")
_SAID_STATE = regex.compile(r"(?i)(?: [\w-]+){0,3} (?:is|are|was|were) (?:currently |still |now )?(\w+)\W*$")
_ANY_STATE = frozenset(["there", "listed", "shown", "displayed", "found", "left", "remaining", "present", "available"])
_A_TIME = regex.compile(
    r"(?i)(?<=\b(?:in|since|of|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.,]?) )(?:19|20)[0-9]{2}\b"
    r"|[0-9]{1,2} ?[ap]\.?m\b"
)
_NAME_THEN_NUMBER = regex.compile(r"\b\p{L}+ [0-9]{1,3}(?= [0-9]{3}\b)")
_BEFORE_PRONOUN = regex.compile(r"(?i)\b(?:the(?: \w+)?|this|that|which|any|each|every|another|\w+est) $")
_BEFORE_COUNT = regex.compile(r"(?i)(?:^\W*|\b(?:only|just|exactly|found|nur|solo|sólo|seulement) |只有)$")


def match_number(wanted: Quantity, answer: str, question: Question) -> bool:
    # In "the Aero 2 170", the space groups no thousands.
    answer = _NAME_THEN_NUMBER.sub(lambda name: f"{name[0]}:" if name[0] in question.text else name[0], answer)
    found = find_quantities(answer, question.text)
    if len(found) > MOST_MENTIONS:
        return False
    stances = _read_stances(answer, found, question)
    asked = _find_asked(question.text) if found else []
    own = [each for each in found if not any(_repeats(answer, each, other, question) for other in asked)]
    if any(stances[each] is Stance.DENIED and _equals(wanted, each, answer, question) for each in own):
        return False
    claims = [each for each in own if stances[each] not in (Stance.DENIED, Stance.BOUND)]
    claims = _narrow(claims, wanted, answer, question)
    # "The 2 is $170" takes its 2 from the task, although not its wording.
    values = {each.value for each in asked}
    claims = [each for each in claims if each.value not in values or stances[each] is Stance.UNCLEAR] or claims
    if not claims:
        return wanted.value == 0 and not own and _says_none(answer, question)
    right = [each for each in claims if _equals(wanted, each, answer, question)]
    if all(_is_not_the_count(answer, each, question) for each in right):
        return False
    return all(
        stances[each] is Stance.STATED and (each in right or any(_restates(each, other, wanted) for other in right))
        for each in claims
    )


def find_number(wanted: Quantity, answer: str, question: Question) -> list[Span]:
    """Return each place where the answer has the number."""
    found = find_quantities(answer, question.text)
    return [(each.start, each.end) for each in found if _equals(wanted, each, answer, question)]


@lru_cache(maxsize=16)
def _find_asked(instruction: str) -> list[Quantity]:
    return find_quantities(instruction)[:MOST_MENTIONS]


def _read_stances(answer: str, found: Sequence[_Found], question: Question) -> dict[_Found, Stance]:
    stances = {}
    for each in found:
        is_date = isinstance(each, WrittenDate) or bool(_YEAR.fullmatch(answer, each.start, each.end))
        stances[each] = read_stance(answer, each.start, each.end, question, is_date=is_date)
    for first, second in pairwise(found):
        is_between = answer[: first.start].lower().endswith("between ")
        if is_between or wording.RANGE.fullmatch(answer, first.end, second.start):
            stances |= {each: Stance.UNCLEAR for each in (first, second) if stances[each] is Stance.STATED}
    return stances


def _equals(wanted: Quantity, given: Quantity, answer: str, question: Question) -> bool:
    """Return whether two quantities can be the same. Units are compared only if both have one."""
    kinds = {kind for each in (wanted, given) if not each.is_millions_or_metres for kind in each.kinds}
    is_length = "length" in kinds or bool(_ASKS_FOR["length"].search(question.text))
    wanted, given = (
        replace(each, readings=(each.readings[is_length],)) if each.is_millions_or_metres else each
        for each in (wanted, given)
    )
    if wanted.kinds and not given.kinds and _read_label(answer, given):  # "170 points" is not $170
        return False
    may_differ_in_rate = not wanted.kinds or not given.per or (not wanted.per and "money" in wanted.kinds)
    if not may_differ_in_rate and not wanted.per & given.per:
        return False
    return any(one.value in _express(other, one) for one in wanted.readings for other in given.readings)


def _express(given: Reading, wanted: Reading) -> list[Decimal]:
    """Return the given value in the wanted unit. A rule's plain dollars are US dollars."""
    unit = frozenset(["USD"]) if {"USD", "CAD"} <= wanted.unit else wanted.unit
    return [*convert(given.value, given.unit, unit)] if given.unit and unit else [given.value]


def _restates(other: Quantity, right: Quantity, wanted: Quantity) -> bool:
    """Return whether a quantity is the right one again, in another unit or in another currency than the rule's."""
    (value, unit), (right_value, right_unit) = other.readings[-1], right.readings[-1]
    if not unit or not right_unit or unit & right_unit:
        return False
    if other.kinds == right.kinds == wanted.kinds == {"money"}:
        return True
    return any(abs(each - right_value) <= abs(right_value) * _ROUNDING for each in convert(value, unit, right_unit))


def _repeats(answer: str, given: Quantity, asked: Quantity, question: Question) -> bool:
    """Return whether the answer uses a number as the task does, as in "the Aero 2" or "5 star reviews"."""
    if given.value != asked.value:
        return False
    (*_, before), (after, *_) = split_around(answer, given.start, given.end)
    (*_, task_before), (task_after, *_) = split_around(question.text, asked.start, asked.end)
    last, following, task_following = split_words(before)[-1:], split_words(after)[:2], split_words(task_after)[:2]
    if last and last == split_words(task_before)[-1:] and last[0] not in wording.COMMON_WORDS and before[-2:] != ": ":
        return True
    if not following or following[:1] != task_following[:1] or following[0] in wording.COMMON_WORDS:
        return False
    return after.startswith("-") or (len(following) == 2 and following == task_following) or not _is_counted(before)


def _is_counted(before: str) -> bool:
    """Return whether the words before a number lead up to a count, as "There are" does."""
    return bool(_BEFORE_COUNT.search(before)) or any(
        not before[verb.end() :].strip() for verb in wording.STATES.finditer(before)
    )


def _read_label(answer: str, given: Quantity) -> str:
    """Return the word after a number if it may name what is counted, or else ""."""
    word = regex.match(r"[ -]([\p{Latin}\p{Cyrillic}]+)", answer[given.end :])
    return word[1].casefold() if word and word[1].casefold() not in wording.COMMON_WORDS else ""


def _narrow(claims: list[Quantity], wanted: Quantity, answer: str, question: Question) -> list[Quantity]:
    """Leave out numbers that are plainly about something else than what was asked."""
    claims = [each for each in claims if not _is_no_count(answer, each, question)]
    claims = [each for each in claims if not _is_incidental(answer, each)] or claims
    counted = _COUNTED.search(question.text)
    if counted and not wanted.kinds:
        nouns = list_stems(counted[1])
        fitting = [each for each in claims if nouns & _list_counted(answer, each)]
    else:
        kinds = wanted.kinds or {kind for kind, asks in _ASKS_FOR.items() if asks.search(question.text)}
        fitting = [each for each in claims if each.kinds & kinds]
    kinds = {kind for each in fitting for kind in each.kinds}
    others = [each for each in claims if each not in fitting]
    is_labelled = (each.kinds or _read_label(answer, each) or _AFTER_NAME.match(answer, each.start) for each in others)
    is_clear = all(is_labelled) and not any(each.kinds & kinds for each in others)
    return fitting if fitting and is_clear else claims


def _list_counted(answer: str, given: Quantity) -> set[str]:
    """Return the words that a number may count. In "3 100-watt bulbs", the 100 counts none."""
    words = answer[given.start :].split(maxsplit=3)[:3]
    return set() if regex.search(r"[0-9]-", words[0]) else list_stems(" ".join(words).split(", ")[0])


def _is_no_count(answer: str, given: Quantity, question: Question) -> bool:
    """Return whether a number word is an article, a pronoun or an adjective: "une erreur", "the red one", "first"."""
    written = answer[given.start : given.end]
    is_short = given.value == 1 or len(written) == 1
    if any(map(str.isdigit, written)) or given.kinds or not (is_short or given.form == "ordinal"):
        return False
    (*_, before), (after, *_) = split_around(answer, given.start, given.end)
    if written.casefold() == "one":
        return bool(_BEFORE_PRONOUN.search(before)) or after.startswith("-") or not _is_counted(before)
    following = regex.sub(r"^ ?[个個件把条條本张張台つ개명]", "", after)
    return not wording.ENDING.match(following) and not list_stems(" ".join(split_words(following)[:1])) & question.stems


def _is_not_the_count(answer: str, given: Quantity, question: Question) -> bool:
    """Return whether the task asks how many, and the number is a name, the agent's own effort or another count."""
    counted = _COUNTED.search(question.text)
    if not counted or counted[0].casefold().startswith("number"):  # "the order number of" asks for a name
        return False
    (*_, before), (after, *_) = split_around(answer, given.start, given.end)
    asked, said = _ASKED_STATE.search(question.text), _SAID_STATE.match(after)
    states = {each[1].casefold() for each in (asked, said) if each} - _ANY_STATE - wording.COMMON_WORDS
    if len(states) == 2 and asked and asked[1].casefold() not in split_words(before + after):  # "3 tickets are closed"
        return True
    if list_stems(counted[1]) & list_stems(_read_label(answer, given)):
        return False
    name = regex.search(r"(\p{L}+) $", before)
    is_named = name and f"{name[1].casefold()}s" in split_words(counted[1])  # "Ticket 3"
    is_code = _BEFORE_CODE.search(before) or answer.startswith("#", given.start)
    return bool(is_named or is_code or _BEFORE_EFFORT.search(before))


def is_in_other_number(answer: str, start: int, end: int, value: str) -> bool:
    """Return whether words beside a value make it another number, as in "twenty-two" and "170 million"."""
    values = {reading.value for each in find_quantities(value) for reading in each.readings}
    offset = max(start - _LONGEST_NUMBER, 0)
    for each in find_quantities(answer[offset : end + _LONGEST_NUMBER]) if values else ():
        first, last = each.start + offset, each.end + offset
        beside = answer[first:start] + answer[end:last]
        is_longer = first < end and start < last and beside and not regex.search("[0-9]", beside)
        if is_longer and values.isdisjoint(reading.value for reading in each.readings):
            return True
    return False


def _is_incidental(answer: str, given: Quantity) -> bool:
    """Return whether a number counts only when there is no other: "the 3rd result", "in 2025", "two sizes"."""
    is_spelt_count = given.form == "words" and not given.kinds and (given.value == 1 or _read_label(answer, given))
    return bool(given.form in ("ordinal", "code") or is_spelt_count or _A_TIME.match(answer, given.start))


def _says_none(answer: str, question: Question) -> bool:
    """Return whether the answer is "none", or "no" before the very thing that was to be counted."""
    said, counted = _NONE.match(answer), _COUNTED.search(question.text)
    if said is None or not said["what"]:
        return said is not None
    stems = list_stems(said["what"])
    return bool(counted and stems & list_stems(counted[1])) and stems <= {*question.stems, "found"}


def match_date(wanted: date, answer: str, question: Question) -> bool:
    found = find_dates(answer, compact=True)
    if len(found) > MOST_MENTIONS:
        return False
    stances = _read_stances(answer, found, question)
    if any(stances[each] is Stance.DENIED and wanted in each.days for each in found):
        return False
    claims = [each for each in found if stances[each] not in (Stance.DENIED, Stance.BOUND)]
    asked = {
        day.replace(year=year)
        for each in find_dates(question.text)
        for day in each.days
        for year in (day.year, NO_YEAR)
    }
    claims = [each for each in claims if not each.days & asked or stances[each] is Stance.UNCLEAR] or claims
    return any(wanted in each.days for each in claims) and all(
        stances[each] is Stance.STATED and not each.is_range and each.days & {wanted, wanted.replace(year=NO_YEAR)}
        for each in claims
    )


def find_date(wanted: date, answer: str) -> list[Span]:
    """Return each place where the answer has the date."""
    return [(each.start, each.end) for each in find_dates(answer, compact=True) if wanted in each.days]
