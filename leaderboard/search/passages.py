"""Turns a task, evidence or a verdict into passages, each of which holds text that the same readers may see."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import product
from typing import NamedTuple

from pydantic_core import to_json

from evaluation.core.evidence import Evidence
from evaluation.core.visibility import Visibility
from evaluation.kinds.payloads import hide_payloads, list_payload_texts
from leaderboard.models import Task
from leaderboard.models.search import EVIDENCE, TASK, VERDICT, name_payload_source
from leaderboard.search.words import join_tokens, make_readable, tokenise
from leaderboard.visibility import Access

MAX_INDEXED_CHARACTERS = 500_000  # of an attempt's answer and steps
_PASSAGE_CHARACTERS = 20_000  # PostgreSQL's index takes at most 1 MB of tokens from a row
SEPARATOR = "|"  # between the tokens of two texts, so that no phrase spans them

_PARTS = [part.name for part in fields(Visibility)]
# Every combination of parts that a reader might see. Each has one bit in a passage's `readers`, so a change to
# the parts, or to what they hide, needs a migration that empties the index.
ACCESSES = [Access(*shown) for shown in product((False, True), repeat=len(_PARTS))]


class Text(NamedTuple):
    label: str
    step: int | None  # from 1
    content: str


class PassageColumns(NamedTuple):
    source: str
    readers: int
    tokens: str
    texts: str


def find_bit(access: Visibility) -> int:
    return 1 << ACCESSES.index(Access(*(getattr(access, part) for part in _PARTS)))


def find_readers(may_see: Callable[[Access], object]) -> int:
    return sum(1 << place for place, access in enumerate(ACCESSES) if may_see(access))


_EVERYONE = find_readers(lambda _: True)
_WITH_STEPS = find_readers(lambda access: access.steps)


def list_task_texts(task: Task) -> list[Text]:
    instruction = "" if task.lacks_instruction else task.instruction
    return [Text("Task", None, instruction), Text("Task id", None, task.key), Text("Start URL", None, task.start_url)]


def split_task(task: Task) -> list[PassageColumns]:
    return _split(TASK, _EVERYONE, list_task_texts(task))


def split_verdict(reason: str, caveat: str, readers: int) -> list[PassageColumns]:
    """Return a verdict's passages. One without text has an empty passage, which records that it is indexed."""
    texts = [Text("Verdict", None, reason), Text("Verdict", None, caveat)]
    return _split(VERDICT, readers, texts) or [PassageColumns(VERDICT, 0, "", "[]")]


def split_evidence(evidence: Evidence) -> list[PassageColumns]:
    """Return the passages of redacted evidence. Their readers follow `Access.hide_evidence`."""
    shown = [("Error", evidence.crash), ("Error", evidence.outage), ("Task", evidence.instruction)]
    passages = _split(EVIDENCE, _EVERYONE, (Text(label, None, content) for label, content in shown if content))
    return [*passages, *_split(EVIDENCE, _WITH_STEPS, _list_step_texts(evidence)), *_split_payloads(evidence)]


def _list_step_texts(evidence: Evidence) -> Iterator[Text]:
    yield Text("Answer", None, evidence.answer)
    yield Text("Last URL", None, evidence.final_url or "")
    for number, step in enumerate(evidence.trajectory.steps if evidence.trajectory else (), 1):
        yield Text("Thought", number, "\n".join(note.text for note in step.thoughts))
        for action in step.actions:
            yield Text("Action", number, " ".join([action.name, *map(str, action.arguments.values())]))
        for event in step.events:
            yield Text(event.label[:40], number, event.text)
        yield Text("Reply", number, step.unparsed)
        yield Text("URL", number, step.url)


def _split_payloads(evidence: Evidence) -> Iterator[PassageColumns]:
    """Give each of a payload's texts to the readers whose visible part has it."""
    readers = defaultdict[tuple[str, str, str], int](int)
    for place, access in enumerate(ACCESSES if evidence.payloads else ()):
        for text in list_payload_texts(hide_payloads(evidence, access)):
            readers[text] |= 1 << place
    groups = defaultdict(list)
    for (kind, label, content), bits in readers.items():
        groups[name_payload_source(kind), bits].append(Text(label, None, content))
    for (source, bits), texts in groups.items():
        yield from _split(source, bits, texts)


def _split(source: str, readers: int, texts: Iterable[Text]) -> list[PassageColumns]:
    groups: list[list[Text]] = []
    room = 0
    for text in _cut(texts):
        if len(text.content) > room:
            groups.append([])
            room = _PASSAGE_CHARACTERS
        groups[-1].append(text)
        room -= len(text.content)
    return [
        PassageColumns(
            source,
            readers,
            SEPARATOR.join([join_tokens(tokenise(text.content)) for text in group]),
            to_json(group).decode(),
        )
        for group in groups
    ]


def _cut(texts: Iterable[Text]) -> Iterator[Text]:
    """Yield the texts up to the limit. A long one comes in pieces that overlap, so that no phrase is cut in two."""
    left = MAX_INDEXED_CHARACTERS
    for label, step, whole in texts:
        content = make_readable(whole[:left])
        left -= min(left, len(whole))
        start = 0
        while start < len(content):
            end = start + _PASSAGE_CHARACTERS
            yield Text(make_readable(label), step, content[start:end])
            start = end if end >= len(content) else max(end - 1000, content.find(" ", end - 1000, end - 900))
