"""Turns the text of attempts and steps into flat rows, for the Python API and for a site's exports."""

from collections.abc import Collection
from typing import TypedDict

from evaluation.core.action_syntax import write_call
from evaluation.core.evidence import Evidence, Note, Step
from evaluation.kinds.payloads import make_excerpt, name_missing_part


class EvidenceText(TypedDict):
    """Holds what an attempt's evidence says in words. None means that it has no such text."""

    answer: str | None
    error: str | None
    final_url: str | None
    instruction: str | None


class AttemptText(EvidenceText):
    """Adds the words of the verdict. The instruction is the task's, unless the attempt had its own."""

    reason: str | None
    caveat: str | None


class StepText(TypedDict):
    """Describes one step. Steps are numbered from 1."""

    step: int
    url: str | None
    thought: str | None
    action: str | None
    events: str | None
    duration_s: float | None
    input_tokens: int | None
    output_tokens: int | None


ATTEMPT_TEXT_COLUMNS = ("instruction", "answer", "reason", "caveat", "error", "final_url")
STEP_COLUMNS = tuple(StepText.__annotations__)
NO_EVIDENCE = EvidenceText(answer=None, error=None, final_url=None, instruction=None)


def describe_evidence(evidence: Evidence, withheld: Collection[str], gives_instruction: bool) -> EvidenceText:
    """Return the text of redacted evidence, from which the `withheld` parts have already been removed.

    `gives_instruction` says whether the task's setup gives each attempt an instruction of its own.
    """
    excerpt = "" if name_missing_part(evidence, withheld) else make_excerpt(evidence)  # it would describe what is left
    return EvidenceText(
        answer=evidence.answer or excerpt or None,
        error=evidence.crash or evidence.outage or None,
        final_url=evidence.final_url,
        instruction=evidence.instruction if gives_instruction else None,
    )


def describe_text(instruction: str, evidence: EvidenceText, reason: str = "", caveat: str = "") -> AttemptText:
    text: AttemptText = {"instruction": None, "reason": reason or None, "caveat": caveat or None, **evidence}
    text["instruction"] = evidence["instruction"] or instruction
    return text


def list_steps(evidence: Evidence) -> list[StepText]:
    steps = evidence.trajectory.steps if evidence.trajectory else []
    return [_describe_step(number, step) for number, step in enumerate(steps, start=1)]


def _describe_step(number: int, step: Step) -> StepText:
    calls = "\n".join(write_call(action.name, action.arguments) for action in step.actions)
    return StepText(
        step=number,
        url=step.url or None,
        thought=step.thoughts[0].text if len(step.thoughts) == 1 else _join_notes(step.thoughts),
        action=calls or step.unparsed or None,
        events=_join_notes(step.events),
        duration_s=step.duration_s,
        input_tokens=step.input_tokens,
        output_tokens=step.output_tokens,
    )


def _join_notes(notes: list[Note]) -> str | None:
    return "\n".join(f"{note.label}: {note.text}" if note.label else note.text for note in notes) or None
