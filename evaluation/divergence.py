"""Where two attempts at a task part ways."""

from collections.abc import Sequence

from rapidfuzz.distance import Prefix

from evaluation.evidence import Step


def find_parting_step(a: Sequence[Step], b: Sequence[Step]) -> int | None:
    """From 1, or None if they never part. Agents with no action's name in common are compared by address alone."""
    names = [{action.name for step in steps for action in step.actions} for steps in (a, b)]
    alike = not names[0].isdisjoint(names[1])
    for number, (first, second) in enumerate(zip(a, b, strict=False), start=1):
        if first.url != second.url or (alike and first.deed != second.deed):
            return number
    return None if len(a) == len(b) else min(len(a), len(b)) + 1


def cut_at_parting(a: str, b: str, before: int, after: int) -> tuple[str, str, str]:
    """The last of what two texts share, and how each goes on."""
    shared = Prefix.similarity(a, b)
    return a[max(0, shared - before) : shared], a[shared : shared + after], b[shared : shared + after]
