"""Reports an assessment under the names that LexBench's own `score` command prints."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

from evaluation.families.fetch.acceptance import REVISION
from evaluation.families.fetch.acceptance.assessment import Assessment
from evaluation.families.fetch.acceptance.body import list_tokens
from evaluation.families.fetch.acceptance.facts import find_coverage
from evaluation.families.fetch.acceptance.findings import Finding, all_pass
from evaluation.families.fetch.acceptance.normalise import normalise


@cache
def _hash_source() -> str:
    """Return a hash of this package's source code, which identifies the scorer that produced a report."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.name.endswith(".py"))).hexdigest()


def _list(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [
        {"id": each.code.removeprefix("missing_stable_anchor:"), "pass": each.passed, "matched": list(each.quotes)}
        for each in findings
    ]


def _quotes(findings: Sequence[Finding]) -> list[str]:
    return [quote for finding in findings for quote in finding.quotes]


def _compare_words(found: Assessment) -> dict[str, float | None]:
    """Return the precision, recall and F1 of the response's words against the reference text, or None for each."""
    wanted = Counter(list_tokens(normalise(found.rules.ground_truth_main_content)))
    if not wanted:
        return dict.fromkeys(("word_precision", "word_recall", "word_f1"))
    given = Counter(list_tokens(found.answer.normal))
    shared = (wanted & given).total()
    return {
        "word_precision": shared / given.total() if given else 0.0,
        "word_recall": shared / wanted.total(),
        "word_f1": 2 * shared / (given.total() + wanted.total()),
    }


def _describe_contract(found: Assessment) -> dict[str, Any]:
    errors = [finding.code for finding in found.contracted if finding.decisive and not finding.passed]
    records = (record for finding in found.contract for record in finding.records if not record.faults)
    return {
        "stable_task_pass": not errors,
        "stable_task_errors": list(dict.fromkeys(errors)),
        "stable_anchor_results": _list([finding for finding in found.contract if finding.kind == "anchor"]),
        "stable_unique_record_count": len({record.identity for record in records}),
    }


def describe_assessment(found: Assessment) -> dict[str, Any]:
    rules, markers = found.rules, _quotes(found.markers)
    identity = [finding.passed for finding in found.contract if finding.kind in ("anchor", "pattern")]
    regions = zip(found.body[1:], found.coverage.shares if found.coverage else [], strict=True)
    metrics = {
        "request_ok": found.request.passed,
        "task_kind": rules.task_kind,
        "content_pass": all_pass([found.request, *found.content, *found.forbidden]),
        "content_chars": len(found.answer.visible),
        "content_sha256": hashlib.sha256(found.answer.raw.encode()).hexdigest(),
        "length_pass": found.length.passed,
        "matched_markers": markers,
        "marker_recall": len(markers) / len(rules.expected_any) if rules.expected_any else 1.0,
        "fact_results": _list(found.facts),
        "fact_coverage": find_coverage(found.facts),
        "forbidden_requirement_hits": _quotes(found.forbidden),
        "pattern_results": _list(found.patterns),
        "blocked_page": not found.blocked.passed,
        "declared_truncation_hits": _quotes(found.guards),
        "body_coverage_pass": found.coverage.passed if found.coverage else None,
        "body_region_results": [{"id": each.code, "coverage": share, "pass": each.passed} for each, share in regions],
        "resource_pass": all_pass(found.resources.findings) if found.resources else None,
        "resource_recall": found.resources.recall if found.resources else None,
        "resource_precision": found.resources.precision if found.resources else None,
        "page_identity_status": "not_checked" if not identity else "matched" if all(identity) else "mismatch",
        "scoring_source_sha256": _hash_source(),
        "scorer_revision": REVISION,
        **_compare_words(found),
        **(_describe_contract(found) if rules.acceptance_contract else {}),
        **({"composite_group_results": _list(found.groups)} if found.groups else {}),
        **({"raw_file_pass": all_pass(found.files)} if found.files else {}),
        **({"ordered_tree_similarity": found.similarity} if found.tree else {}),
        "requirements": [
            {"requirement": each.label, "pass": each.passed, "decisive": each.decisive, "detail": each.detail}
            for each in found.findings
        ],
    }
    return {"passed": found.passed, "measured": found.measured, "metrics": metrics}
