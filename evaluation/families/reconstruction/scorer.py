"""Recomputes a task's reward from its cases and from any pairs of screenshots."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from evaluation.core.errors import count_of, name_some
from evaluation.core.evidence import Evidence
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.core.regions import PASS_MARK
from evaluation.core.tasks import ALL_CASES, Task
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.families.reconstruction.cases import LEVELS, Checkpoint, read_cases
from evaluation.files.images import decode_rgb
from evaluation.kinds.cases import CASES_KIND, CaseResult, CaseVerdict, CaseVerdicts, Verification
from evaluation.scoring.base import ReadImage, Scorer

if TYPE_CHECKING:
    from evaluation.metrics import VisualScore

_ROUNDING = 1e-6
_OTHER_VERIFIER = {
    True: "These results come from one browser driver, and this board ranks official ones, which use two. "
    "They belong on a suite whose scorer is one-driver.",
    False: "These are official results, from two browser drivers, and this board ranks those from one. "
    "They belong on a suite whose scorer is harbor.",
}


def compare_screenshots(
    reference: bytes, candidate: bytes, checkpoint: Checkpoint | None, heatmap: bool = False
) -> "VisualScore":
    """Return the visual score of a candidate's screenshot.

    An unreadable screenshot scores 0, and so does one that is not the viewport's size.
    """
    from evaluation.metrics import VisualScore, visual_score

    wanted = decode_rgb(reference, "reference.png", DEFAULT_LIMITS)
    given = wanted if candidate == reference else decode_rgb(candidate, "candidate.png", DEFAULT_LIMITS)
    size = checkpoint and (checkpoint.viewport.height, checkpoint.viewport.width)
    if wanted is None or given is None or (size and wanted.shape[:2] != size):
        return VisualScore(None, None, 0.0)
    return visual_score(wanted, given, checkpoint and checkpoint.regions, heatmap=heatmap)


def score_case(result: CaseResult, checkpoint: Checkpoint | None, read_image: ReadImage | None = None) -> CaseVerdict:
    """Return a case's verdict. It passes if it behaves correctly and its checkpoint, if any, reaches the pass mark."""
    case_verdict = CaseVerdict(id=result.id, level=result.level, passed=False)
    look = result.look
    if look and look.reference and look.candidate and read_image:
        found = compare_screenshots(read_image(look.reference).content, read_image(look.candidate).content, checkpoint)
        measured = {"ssim": found.score, "changed_pixels": found.changed_pixels, "flagged": found.flagged}
        case_verdict = case_verdict.model_copy(update=measured | {"recomputed": True})
    elif look:
        case_verdict = case_verdict.model_copy(update={"ssim": look.ssim})
    if not result.functional:
        return case_verdict.model_copy(
            update={"cause": "verifier" if result.infrastructure else "behaviour", "flagged": False}
        )
    if (look or checkpoint) and (case_verdict.ssim or 0) < PASS_MARK:
        return case_verdict.model_copy(update={"cause": "looks"})
    return case_verdict.model_copy(update={"passed": True})


def _score_cases(task: Task, run: Verification, read_image: ReadImage | None) -> list[CaseVerdict]:
    """Return a verdict for each of the task's cases.

    The suite says which cases there are. If it only counts them, none beyond its counts is taken.
    """
    results = {result.id: result for result in run.cases}
    if cases := read_cases(task):
        absent = partial(CaseVerdict, passed=False, cause="absent")
        return [
            score_case(results[case.id].model_copy(update={"level": case.place}), case.checkpoint, read_image)
            if case.id in results
            else absent(id=case.id, level=case.place)
            for case in cases
        ]
    room = Counter(task.sizes)
    case_verdicts = []
    for result in run.cases:
        room[result.level] -= 1
        if room[result.level] >= 0:
            case_verdicts.append(score_case(result, None, read_image))
    return case_verdicts


def _list_disagreements(run: Verification, case_verdicts: list[CaseVerdict], reward: float) -> Iterator[str]:
    if wrong := {name: value for name, value in run.rewards.items() if abs(value - reward) > _ROUNDING}:
        said = " and ".join(f"{value:.8g} in {name}" for name, value in wrong.items())
        yield f"The cases give a reward of {reward:.8g}, where the results report {said}."
    results = {result.id: result for result in run.cases}
    pairs = [(case_verdict, results[case_verdict.id]) for case_verdict in case_verdicts if case_verdict.id in results]
    if flipped := [
        case_verdict.id for case_verdict, result in pairs if result.reported_pass not in (None, case_verdict.passed)
    ]:
        yield f"The events give another verdict on {count_of(len(flipped), 'case')} ({name_some(flipped)})."
    if moved := [
        each.id for each, result in pairs if result.look and abs(result.look.ssim - (each.ssim or 0)) > _ROUNDING
    ]:
        yield f"The screenshots give another visual score on {count_of(len(moved), 'case')} ({name_some(moved)})."


def _list_doubts(task: Task, run: Verification, case_verdicts: list[CaseVerdict]) -> Iterator[str]:
    found, known = {result.id for result in run.cases}, {case_verdict.id for case_verdict in case_verdicts}
    if absent := task.sizes[ALL_CASES] - len(found & known):
        yield f"The results lack {count_of(absent, 'case')} of the suite, which count as failed."
    if extra := len(found - known):
        yield f"The results hold {count_of(extra, 'case')} beyond the suite's, which count for nothing."
    if run.partial:
        yield "The verifier marks this as a partial run."
    if run.content_hash and task.details.get("content_hash") not in (None, run.content_hash):
        yield f"It ran on other task files than the suite's: their content hash is {run.content_hash[:12]}."


def _skips_a_driver(task: Task, run: Verification) -> bool:
    """Return whether a journey passed without being run by both drivers.

    The suite says which cases are journeys, whatever the results call them.
    """
    journeys = {case.id for case in read_cases(task) or run.cases if case.tier == "T2"}
    passed = (case for case in run.cases if case.functional and case.id in journeys)
    return any(not case.drivers.keys() >= {"playwright", "browser_use"} for case in passed)


def _score_task(one_driver: bool, task: Task, evidence: Evidence, read_image: ReadImage | None) -> Verdict:
    run = CASES_KIND.read(evidence)
    if evidence.crash is not None:
        return Verdict(
            status=Status.CRASHED, score=0, reason=f"The run is invalid. {(run and run.reason) or evidence.crash}"
        )
    if run is None or not task.sizes:
        return Verdict(status=Status.UNSCORED, score=None, reason="The results hold no cases.")
    if (run.one_driver or _skips_a_driver(task, run)) != one_driver:
        return Verdict(status=Status.UNSCORED, score=None, reason=_OTHER_VERIFIER[not one_driver])
    case_verdicts = _score_cases(task, run, read_image)
    total = task.sizes[ALL_CASES]
    reward = 0.0 if run.disqualified else sum(case_verdict.passed for case_verdict in case_verdicts) / total
    disagreements = list(_list_disagreements(run, case_verdicts, reward))
    doubts = list(_list_doubts(task, run, case_verdicts))
    if run.disqualified:
        case_verdicts = [
            case_verdict.model_copy(update={"passed": False, "flagged": False, "cause": "copied"})
            for case_verdict in case_verdicts
        ]
    passes = Counter(case_verdict.level for case_verdict in case_verdicts if case_verdict.passed)
    reason = "It was disqualified for copying, so its cases earn nothing." if run.disqualified else run.reason
    measures = {level: passes[level] for level in LEVELS} | {
        "disagrees": bool(disagreements),
        "irregular": bool(doubts),
        "flagged": sum(case_verdict.flagged for case_verdict in case_verdicts),
    }
    return Verdict(
        status=Status.PASSED if reward == 1 else Status.FAILED,
        score=reward,
        reason=f"{passes.total():,} of {count_of(total, 'case')} passed. {reason}".strip(),
        caveat=" ".join([*disagreements, *doubts]),
        measures={name: float(value) for name, value in measures.items() if value},
        attachment=CaseVerdicts(rulings=case_verdicts),
    )


HARBOR = Scorer(
    "harbor",
    "Official cases, two drivers",
    1,
    Provenance.REPORTED,
    partial(_score_task, False),
    reads_crashes=True,
    reads_images=True,
)
ONE_DRIVER = replace(
    HARBOR,
    name="one-driver",
    title="Webbench's verifier, one driver",
    apply=partial(_score_task, True),
    fits=lambda task: task.details.get("one_driver") is True,
    claims=lambda evidence: bool((run := CASES_KIND.read(evidence)) and run.one_driver),
)
