"""Writes a verification as upstream's verifier files, with the screenshot pairs and observations beside them."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from evaluation.core.errors import printable
from evaluation.core.evidence import Result
from evaluation.core.tasks import Task
from evaluation.families.reconstruction import schema
from evaluation.families.reconstruction.cases import LEVELS, read_cases
from evaluation.families.reconstruction.scorer import score_case
from evaluation.families.reconstruction.verifier_files import LOGS
from evaluation.files.writing import encode_json
from evaluation.kinds.cases import CASES_KIND, CaseResult, CaseVerdict, Verification

_TIERS = ("T1", "T2", "T3")
ScoredCase = tuple[CaseResult, CaseVerdict]


def _leading_number(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")


def seed_case(trial_seed: int, case_id: str) -> int:
    return _leading_number(f"{trial_seed}:{case_id}") & (2**63 - 1)


def _rate(part: float, whole: int) -> float:
    return round(part / whole, 8) if whole else 0.0


def _count(scored: Sequence[ScoredCase]) -> dict[str, Any]:
    passed = sum(case_verdict.passed for _, case_verdict in scored)
    return {"passed": passed, "failed": len(scored) - passed, "total": len(scored)}


def _count_level(scored: Sequence[ScoredCase], with_looks: set[str] | None) -> dict[str, Any]:
    counts = _count(scored)
    functional = sum(case.functional for case, _ in scored)
    looks = [case_verdict.ssim or 0 for case, case_verdict in scored if case.look or case.id in (with_looks or ())]
    return counts | {
        "functional_passed": functional,
        "functional_rate": _rate(functional, len(scored)),
        "full_pass_rate": _rate(counts["passed"], len(scored)),
        "visual_sum": round(sum(looks), 8),
        "visual_total": None if with_looks is None else len(looks),
        "visual_rate": None if with_looks is None else _rate(sum(looks), len(looks)),
    }


def _describe_run(
    run: Verification, scored: list[ScoredCase], with_looks: set[str] | None, valid: bool
) -> dict[str, Any]:
    counts: dict[str, Any] = _count(scored) | {
        tier: _count([each for each in scored if each[0].tier == tier]) for tier in _TIERS
    }
    for level in LEVELS.keys() - _TIERS:
        counts[level] = _count_level([each for each in scored if each[0].level == level], with_looks)
    rates = {level: _rate(counts[level]["passed"], counts[level]["total"]) if valid else 0.0 for level in LEVELS}
    score100 = _rate(100 * counts["passed"], len(scored)) if valid else None
    reward = _rate(counts["passed"], len(scored)) if valid and not run.disqualified else 0.0
    return {
        "schema": "websitebench.harbor.eval",
        "scoring_version": schema.SCORING_VERSION,
        "status": "VALID_RUN" if valid else "INVALID_RUN",
        "scorable": valid,
        "case_points": counts["passed"] if valid else None,
        "score100": score100,
        "reward": run.rewards.get(schema.EVAL, reward),
        "rates": rates,
        "tie_break": [score100 or 0.0, rates["T1"], rates["T3"]],
        "counts": dict(sorted(counts.items())) if valid else {"total": len(scored), "failed": len(scored)},
        **({"reason": run.reason} if run.reason else {}),
        **({"anticopy": "disqualified_copying"} if run.disqualified else {}),
    }


def _name_case(case: CaseResult, seed: int) -> dict[str, Any]:
    level = {"level": case.level} if case.tier == "T2" else {}
    return {
        "case_id": case.id,
        "tier": case.tier,
        **level,
        "seed": seed_case(seed, case.id),
        "attempts": case.tries,
        "reason": case.reason,
    }


def _word(passed: bool) -> str:
    return "passed" if passed else "failed"


def _describe_case(case: CaseResult, seed: int) -> dict[str, Any]:
    return _name_case(case, seed) | {
        "kind": case.kind,
        "status": _word(case.functional),
        "functional": dict.fromkeys(("direct", "playwright", "browser_use")) | case.drivers,
        "visuals": [case.look.model_dump(include={"checkpoint_id", "area", "ssim"})] if case.look else [],
        **({} if case.functional else {"failure_kind": "infrastructure" if case.infrastructure else "candidate"}),
    }


def _describe_event(scored: ScoredCase, seed: int, with_looks: set[str] | None, valid: bool) -> dict[str, Any]:
    case, case_verdict = scored
    visual = (case_verdict.ssim or 0.0) if case.look or case.id in (with_looks or ()) else 1.0
    return _name_case(case, seed) | {
        "shard": _leading_number(case.id) % 8,
        "status": _word(case_verdict.passed),
        "functional": case.functional,
        "visual": None if with_looks is None and not case.look else visual,
        "journey": case.functional * visual,
        **({"score": int(case_verdict.passed), "result_status": _word(case.functional)} if valid else {}),
    }


def _write_junit(scored: list[ScoredCase]) -> bytes:
    root = ElementTree.Element("testsuites")
    for tier in _TIERS:
        counts = _count(own := [each for each in scored if each[0].tier == tier])
        suite = ElementTree.SubElement(
            root, "testsuite", name=tier, tests=str(len(own)), failures=str(counts["failed"])
        )
        for case, case_verdict in own:
            element = ElementTree.SubElement(suite, "testcase", name=case.id, classname=tier)
            if not case_verdict.passed:
                ElementTree.SubElement(element, "failure", type="candidate").text = printable(case.reason)
    return bytes(ElementTree.tostring(root, "utf-8"))


def _write_lines(documents: Sequence[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(document, sort_keys=True) + "\n" for document in documents).encode()


def write_documents(
    task: Task, run: Verification, *, valid: bool, knows_cases: bool = True
) -> Iterator[tuple[str, bytes]]:
    """Yield every file but the images and logs. eval.json comes last, since it marks the folder as whole."""
    checkpoints = {case.id: case.checkpoint for case in read_cases(task) if case.checkpoint}
    scored = [(case, score_case(case, checkpoints.get(case.id))) for case in run.cases]
    with_looks = set(checkpoints) if knows_cases else None
    overall = _describe_run(run, scored, with_looks, valid)
    events = [_describe_event(each, run.seed, with_looks, valid) for each in scored]
    seen = {case.id: schema.Seen(error=case.error, observed=case.observed) for case in run.cases}
    own = schema.OwnFile(format=1, task=task.id, one_driver=run.one_driver, content_hash=run.content_hash, cases=seen)
    heading = {"schema": "websitebench.harbor.case-result", "status": overall["status"], "trial_id": f"seed-{run.seed}"}
    results = {"seed": run.seed, "results": [_describe_case(case, run.seed) for case in run.cases]}
    yield schema.CASE_RESULTS, encode_json(heading | ({} if valid else {"reason": run.reason}) | results)
    yield schema.EVENTS, _write_lines(events)
    yield "failures/trace.jsonl", _write_lines([event for event in events if event["status"] == "failed"])
    yield "results.junit.xml", _write_junit(scored)
    yield schema.OWN_FILE, encode_json(own.model_dump(exclude_defaults=True))
    if valid:
        yield "reward.txt", f"{overall['reward']:.8f}\n".encode()
    yield schema.EVAL, encode_json(overall)


def place_images(checkpoint_id: str) -> dict[str, str]:
    pair = {part: f"pairs/{checkpoint_id}/{part}.png" for part in ("reference", "candidate")}
    return pair | {"heatmap": f"failures/heatmaps/{checkpoint_id}.png"}


def write_result(result: Result) -> Iterator[tuple[str, bytes]]:
    """Yield the files of a stored attempt's verifier folder, which does not include the agent's trajectory."""
    evidence = result.evidence
    run = CASES_KIND.read(evidence) or Verification(reason=evidence.crash or evidence.outage or "")
    for look in (case.look for case in run.cases if case.look):
        for part, path in place_images(look.checkpoint_id).items():
            if (name := getattr(look, part)) in result.images:
                yield path, result.images[name].content
    logs = result.transcript.logs if result.transcript else []
    yield from ((log.label, log.text.encode()) for log in logs if log.label in LOGS)
    if "verdicts" not in result.withheld:  # upstream's files have no way to leave a reward unsaid
        valid = evidence.crash is None and CASES_KIND.name in evidence.payloads
        yield from write_documents(result.task, run, valid=valid, knows_cases="references" not in result.withheld)
