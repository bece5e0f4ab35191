"""Scores one reply, by ROUGE or by its choice."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Task
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.families.visual.replies import read_choice, read_choice_leniently, unwrap
from evaluation.families.visual.subtasks import LETTERS, SUBTASKS, find_subtask
from evaluation.kinds.visual import VISUAL_KIND, Reply
from evaluation.metrics.rouge_score import rouge
from evaluation.scoring.base import ReadImage, Scorer
from evaluation.scoring.undecided import note_redaction

PASS_MARK = 0.5  # This separates passes from failures, and affects no score.
Parser = Callable[[str], int | None]
PARSERS: dict[str, Parser] = {"strict": read_choice, "lenient": read_choice_leniently}


def list_references(task: Task) -> list[str]:
    answer = task.reference.requirements.get("answer")
    return [each for each in (answer if isinstance(answer, list) else [answer]) if isinstance(each, str)]


def find_right_choice(task: Task) -> int | None:
    answer = task.reference.requirements.get("answer")
    return answer if type(answer) is int and 0 <= answer < len(LETTERS) else None


def explain_unscorable(task: Task) -> str:
    if (subtask := find_subtask(task)) is None:
        return f"Its subtask is none of {', '.join(SUBTASKS)}."
    has_answer = find_right_choice(task) is not None if subtask.metric == "accuracy" else list_references(task)
    return "" if has_answer else "It has no reference answer."


def read_text(task: Task, evidence: Evidence) -> str:
    reply = VISUAL_KIND.read(evidence)
    return evidence.answer if reply and reply.is_processed else unwrap(task.facets["subtask"], evidence.answer)


def find_choice(evidence: Evidence, parse: Parser) -> int | None:
    reply = VISUAL_KIND.read(evidence)
    return reply.choice if reply and reply.choice is not None else parse(evidence.answer)


def _score_choice(task: Task, evidence: Evidence, parse: Parser) -> tuple[float, str, dict[str, float]]:
    chosen, right = find_choice(evidence, parse), find_right_choice(task)
    assert right is not None
    measures = {
        "unread": chosen is None,
        "formatting_loss": chosen != right == find_choice(evidence, read_choice_leniently),
    }
    said = "No choice could be read" if chosen is None else f"It chose {chr(ord('A') + chosen)}"
    reason = f"{said}, and the answer is {LETTERS[right]}."
    if measures["formatting_loss"]:
        reason += " Read leniently, the reply is right."
    return float(chosen == right), reason, {name: 1.0 for name, holds in measures.items() if holds}


def _score_text(task: Task, evidence: Evidence) -> tuple[float, str, dict[str, float]]:
    name = task.facets["subtask"]
    text = read_text(task, evidence)
    text = text if len(text) > (name == "element_ocr") else " "
    found = [rouge(text, reference) for reference in list_references(task)]
    if SUBTASKS[name].metric == "f1":
        best = max(each.rouge_1 for each in found)
        return best, f"F1 over words is {best:.1%}, against the nearest reference.", {"f1": best}
    scores = max(found, key=lambda each: each.rouge_l)
    reason = f"ROUGE-L is {scores.rouge_l:.1%}. ROUGE-1 is {scores.rouge_1:.1%}, and ROUGE-2 {scores.rouge_2:.1%}."
    return scores.rouge_l, reason, scores._asdict()


def _judge(parse: Parser, task: Task, evidence: Evidence, _read_image: ReadImage | None) -> Verdict:
    if reason := explain_unscorable(task):
        return Verdict(status=Status.UNSCORED, score=None, reason=reason)
    is_choice = SUBTASKS[task.facets["subtask"]].metric == "accuracy"
    reply = VISUAL_KIND.read(evidence) or Reply()
    score, reason, measures = _score_choice(task, evidence, parse) if is_choice else _score_text(task, evidence)
    differs = reply.expected not in (None, task.reference.requirements["answer"])
    verdict = Verdict(
        status=Status.PASSED if round(score, 6) >= PASS_MARK else Status.FAILED,
        score=score,
        reason=reason,
        caveat="The results came with another reference than the suite's. Are their rows in its order?"
        if differs
        else "",
        measures=measures
        | {name: 1.0 for name, holds in (("mock", reply.is_mock), ("other_reference", differs)) if holds},
    )
    return note_redaction(verdict, evidence.answer)


STRICT = Scorer(
    "strict", "ROUGE, and choices as the paper reads them", 1, Provenance.SCORED_HERE, partial(_judge, read_choice)
)
LENIENT = replace(
    STRICT, name="lenient", title="ROUGE, and choices read leniently", apply=partial(_judge, read_choice_leniently)
)
