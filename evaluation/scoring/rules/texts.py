"""Decides whether an answer gives a text or a set as its answer, and gives no other beside it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

import regex

from evaluation.core.values import Word, find_words, normalise, split_words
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

_find_words = lru_cache(maxsize=1)(find_words)  # An answer is searched for each of a rule's values.

_ASKED_NOUN = regex.compile(r"(?i)\b(?:which|what) (?!(?:is|are|was|were)\b)(\w+(?: \w+)?)")
_SHORTEST_SENTENCE = 5  # words. Anything shorter that has no verb may be another candidate


def _list_words(value: str) -> tuple[str, ...]:
    words = split_words(value)
    return words[1:] if len(words) > 1 and words[0] in ("the", "a", "an") else words


def _starts_with(words: Sequence[Word], place: int, wanted: tuple[str, ...]) -> bool:
    return tuple(word.text for word in words[place : place + len(wanted)]) == wanted


def find_phrase(answer: str, value: str) -> Iterator[Span]:
    """Yield each place where the answer has the value as whole words, with no other currency's sign beside them."""
    words, wanted = _find_words(answer), _list_words(value)
    signs = set(regex.findall(r"\p{Sc}", value))
    closing = regex.search(r"[?!+]*$", normalise(value))
    for place, word in enumerate(words):
        if (word.text,) == wanted[:1] and _starts_with(words, place, wanted):
            start, end = word.start, words[place + len(wanted) - 1].end
            if not signs or signs.issuperset(regex.findall(r"\p{Sc}", answer[max(start - 2, 0) : end + 2])):
                yield start, end + (len(closing[0]) if closing and answer.startswith(closing[0], end) else 0)


def find_set(answer: str, members: Sequence[str]) -> Iterator[Span]:
    """Yield each run of words that names every member, in any order, and nothing else."""
    words = find_words(answer)
    longest_first = sorted(set(map(_list_words, members)) - {()}, key=len, reverse=True)
    signs = set(regex.findall(r"\p{Sc}", "".join(members)))
    found: set[tuple[str, ...]] = set()
    place = start = end = 0
    while place <= len(words):
        member = next((each for each in longest_first if _starts_with(words, place, each)), None)
        if member:
            start, end = start if found else words[place].start, words[place + len(member) - 1].end
            found.add(member)
        elif place == len(words) or words[place].text not in wording.JOINERS | wording.ARTICLES:
            if (
                found
                and len(found) == len(longest_first)
                and (not signs or signs.issuperset(regex.findall(r"\p{Sc}", answer)))
            ):
                yield start, end
            found = set()
        place += len(member) if member else 1


def is_the_answer(answer: str, found: Iterator[Span], question: Question) -> bool:
    """Return whether the text at one of these places is what the answer gives, and none of them is denied."""
    spans = list(islice(found, MOST_MENTIONS + 1))
    if len(spans) > MOST_MENTIONS:
        return False
    stances = [read_stance(answer, *span, question) for span in spans]
    return set(stances) == {Stance.STATED} and any(_stands_alone(answer, *span, question) for span in spans)


def _find_asked_lead_in(before: str, question: Question) -> regex.Match[str] | None:
    """Find "is assigned to" before a value, if the task asks just what it is assigned to."""
    if not (found := wording.RELATION.search(before)):
        return None
    verb, link = found["verb"], found["link"]
    asks = [rf"{verb} {link}(?: ?[?.]|$| wh(?:om?|at|ich)\b)", rf"{link} wh(?:om|at|ich)\b[^.?]* {verb}(?:[?.]|$)"]
    if link.casefold() in ("in", "at", "on"):
        asks.append(rf"where\b[^.?]* {verb}(?:[?.]|$)")
    return found if regex.search(rf"(?i)\b(?:{'|'.join(asks)})", question.text) else None


def _stands_alone(answer: str, start: int, end: int, question: Question) -> bool:
    (*earlier, before), (after, *later) = split_around(answer, start, end)
    value = answer[start:end]
    lead_in = wording.LEAD_IN.search(before) or _find_asked_lead_in(before, question)
    if not lead_in and not set(split_words(before)) <= wording.ARTICLES:
        return False
    subject = before[: lead_in.start()] if lead_in else ""
    # "Which zone?" may be answered with "the Islands zone".
    noun, asked = regex.match(r" \w+", after), _ASKED_NOUN.search(question.text)
    if noun and asked and list_stems(noun[0]) & list_stems(asked[1]):
        after = after[noun.end() :]
    if not wording.ENDING.match(after):
        # "Oak is the material" must say of it only what the task asked.
        verb = wording.STATES.match(after.lstrip(" \"'”»"))
        subject = verb.string[verb.end() :] if verb and not lead_in else ""
        if not list_stems(subject) or not list_stems(subject) <= {*question.stems, "answer"}:
            return False
    if value.casefold() in wording.YES_OR_NO and not lead_in:  # a reason follows it
        later = [clause for clause in later if set(split_words(clause)) <= wording.YES_OR_NO]
        return not split_words(" ".join(earlier + later))
    if wording.NAMES_ANSWER.search(subject):
        earlier = [clause for clause in earlier if wording.NAMES_ANSWER.search(clause)]
    elif subject:
        earlier = [clause for clause in earlier if wording.STATES.search(clause)]
    others = [*((clause, True) for clause in earlier), *((clause, False) for clause in later)]
    return not any(_competes(clause, is_earlier, value, subject, question) for clause, is_earlier in others)


def _competes(clause: str, is_earlier: bool, value: str, subject: str, question: Question) -> bool:
    """Return whether another clause may give another answer than `value`, which was said of `subject`."""
    words = split_words(clause)
    verb = wording.STATES.search(clause)
    other_subject, said = (clause[: verb.start()], clause[verb.end() :]) if verb else ("", clause)
    is_denial = wording.NEGATION.search(clause) or wording.VERB_FINAL_NEGATION.search(clause)
    if is_denial or _list_words(said) in ((), _list_words(value)):
        return False
    if not is_earlier and (wording.ADDS.search(clause) or wording.DOUBT.search(clause)):
        return True
    is_numeric = value[0].isdigit() or value.split()[-1].isdigit()
    if (wording.NOT_A_NAME.match(said) and not is_numeric) or (
        wording.ASIDE.match(clause) and (subject or not verb or not is_earlier)
    ):
        return False
    if not verb:
        is_label = is_earlier and (list_stems(clause) <= question.stems or wording.NAMES_ANSWER.search(clause))
        return not is_label and (len(words) < _SHORTEST_SENTENCE or words[0] in wording.JOINERS or is_numeric)
    if wording.PRONOUN.match(other_subject) or list_stems(other_subject) == list_stems(subject):
        return True
    # Of two statements, the answer is the one whose subject has more of the task's words, or else the first.
    ours, theirs = (len(list_stems(each) & question.stems) for each in (subject, other_subject))
    return theirs >= ours if is_earlier else theirs > ours and not wording.PRONOUN.match(subject)
