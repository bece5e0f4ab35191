"""Rebuilds upstream's access-restrictions dataset from its reviewed rules and the private evidence."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from evaluation.core.errors import InputError
from evaluation.core.text import decode_text
from evaluation.families.fetch.acceptance.loading import load_rules
from evaluation.families.fetch.acceptance.normalise import key
from evaluation.families.fetch.catalogs import CATALOG, Dataset, check_new, parse_document, read_bound
from evaluation.files.folders import Folder
from evaluation.files.writing import encode_json, write_whole

FIRST_REVIEW = "first-30-rule-review.md"
_SECOND_REVIEW = "remaining-70-rule-review.md"
_COHORT = "qualification/cohort/cohort-manifest.json"
_ROOTS = "qualification/cohort/input-manifest.json"
_LISTS = "list-contracts.json"
_BODIES = "body-contracts.json"
_DATASET_ID = "risk-control-audited-100"
_OWN_PROMPT = "Return the page's text, lists and links as it first loads, with no interaction."
_NUMERALS = {"单": 1, "一": 1, "两": 2, "二": 2, "三": 3, "四": 4, "五": 5}


@dataclass(frozen=True)
class Audit:
    """Holds what upstream pins: the hashes of its reviews and cohort, and their totals."""

    hashes: dict[str, str]
    tasks: int
    anchors: int
    bodies: int
    groups: int


AUDIT = Audit(
    {
        FIRST_REVIEW: "6945a6aa7b0d8d5990d8abf5d24fc41b5a42a22c70940a7c996d8698c6e9bf81",
        _SECOND_REVIEW: "301574dddcfddf6d30ed4d882cdd40b1ae859fdc95a0a02cf9868f55e3fd1079",
        _COHORT: "aeec7ec26d24650896263574135a27fc4848f4d362bd38f0a5b5c167f82abc26",
    },
    tasks=100,
    anchors=1586,
    bodies=79,
    groups=29,
)


class _Proof(BaseModel):
    root: str
    path: str
    sha256: str


class _Member(BaseModel):
    id: str
    url: str
    site_key: str
    target_scope: str
    target_language: str
    reference_proof: _Proof
    observed_final_url: str | None = None


class _Cohort(BaseModel):
    cases: list[_Member]
    scope: Any = None


class _Roots(BaseModel):
    evidence_roots: dict[str, str]


class _Lines(BaseModel):
    lines: tuple[Annotated[int, Field(ge=1)], int]


class _Segments(BaseModel):
    segments: list[_Lines]


class _Contract(BaseModel):
    regions: list[_Lines | _Segments] = []
    drop_exact_lines: list[str] = []
    groups: list[dict[str, Any]] = []
    stable_text_role: str | None = None
    page_patterns: list[str] = []


class _Contracts(BaseModel):
    contracts: dict[str, _Contract]


@dataclass(frozen=True)
class _Review:
    number: int
    id: str
    name: str
    url: str
    anchors: list[list[str]]
    region_count: int


def _read_anchors(written: str) -> list[list[str]]:
    """Return the spellings of each anchor in a review.

    Each is in backticks, perhaps with its English spelling. One that the reviewer names in order to release it is left
    out.
    """
    released = {
        *re.findall(r"不把\s*`([^`]+)`\s*冻结", written),
        *re.findall(r"`([^`]+)`(?=[^。；]*不再冻结)", written),
    }
    found = re.findall(r"`([^`]+)`(?:（英文界面为 `([^`]+)`）)?", written)
    return [list(filter(None, spellings)) for spellings in found if spellings[0] not in released]


def _count_regions(written: str) -> int | None:
    if not written or written.startswith("不另设"):
        return 0
    found = re.search("(单)区", written) or re.search("([一两二三四五])(?:个连续(?:主题)?)?区", written)
    if digits := None if found else re.search(r"([1-5])\s*区", written):
        return int(digits[1])
    return _NUMERALS[found[1]] if found else None


def _read_reviews(text: str, file: str) -> Iterator[_Review]:
    headings = list(re.finditer(r"(?m)^## ([0-9]+)\. ([^｜\n]+)｜(.+)$", text))
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        section = text[heading.end() : following.start() if following else None]
        notes = dict(re.findall(r"(?m)^- \*\*(.+?)：\*\*[ \t]*(.*)$", section))
        link = re.search(r"(?m)^\[打开目标网页\]\((.+)\)$", section)
        anchors = next((note for label, note in notes.items() if label.startswith("稳定文字")), None)
        regions = _count_regions(notes.get("正文参考", "").strip())
        if link is None or anchors is None or regions is None:
            line = text.count("\n", 0, heading.start()) + 1
            raise InputError("lacks its link, its stable text or a count of regions", file=file, line=line)
        yield _Review(int(heading[1]), heading[2], heading[3], link[1], _read_anchors(anchors), regions)


def _cut_regions(review: _Review, contract: _Contract, evidence: str) -> dict[str, Any]:
    lines = evidence.splitlines()
    used = set[int]()
    regions = []
    for place, region in enumerate(contract.regions, start=1):
        spans = [part.lines for part in (region.segments if isinstance(region, _Segments) else [region])]
        if any(not first <= last <= len(lines) for first, last in spans):
            raise InputError(f"gives {review.id} lines that its evidence lacks", file=_BODIES)
        numbers = [number for first, last in spans for number in range(first - 1, last)]
        if len(used) + len(numbers) != len(used := used | set(numbers)):
            raise InputError(f"gives {review.id} regions that overlap", file=_BODIES)
        kept = (lines[number] for number in numbers if lines[number].strip() not in contract.drop_exact_lines)
        regions.append({"id": f"body-region-{place}", "text": "\n".join(kept).strip()})
    shares = {"minimum_coverage": 0.8, "minimum_floor": 0.6, "minimum_region_passes": max(1, len(regions) - 1)}
    return {"version": 3, "unit": "region_compact_hexagram_recall", **shares, "regions": regions}


def _make_contract(review: _Review, owners: list[_Contract], evidence: str) -> dict[str, Any]:
    evidence = key(evidence)
    if absent := next((spellings[0] for spellings in review.anchors if key(spellings[0]) not in evidence), None):
        raise InputError(f"The evidence for {review.id} lacks its anchor {absent}")
    roles = {owner.stable_text_role for owner in owners} - {None}
    if len(roles) > 1:
        raise InputError(f"{_BODIES} and {_LISTS} give {review.id} different roles for its stable text")
    anchors = [{"id": f"stable-{place:02}", "alternatives": each} for place, each in enumerate(review.anchors, start=1)]
    patterns = [pattern for owner in owners for pattern in owner.page_patterns]
    contract = {"version": 1, "schema": "body_text", "minimum_records": 0, "stable_text_anchors": anchors}
    return (
        contract
        | ({"stable_text_role": roles.pop()} if roles else {})
        | ({"page_patterns": patterns} if patterns else {})
    )


def _make_task(review: _Review, member: _Member, prompt: str, owners: list[_Contract], evidence: str) -> dict[str, Any]:
    """Build one task of the dataset.

    Keys are in upstream's order, since the dataset is known by the hash of its bytes.
    """
    body, lists = owners
    if len(body.regions) != review.region_count:
        raise InputError(
            f"gives {review.id} {len(body.regions)} regions, and its review {review.region_count}", file=_BODIES
        )
    route = {"requested_url": member.url, "observed_final_url": member.observed_final_url or review.url}
    origin = {
        "navigation_contract": route | {"target_language": member.target_language},
        "rule_index": review.number,
        "reference_proof": member.reference_proof.model_dump(),
    }
    task: dict[str, Any] = {"id": review.id, "name": review.name, "url": review.url}
    task |= {"category": "risk_control", "track": "risk_control", "task_kind": "body"}
    task |= {"description": member.target_scope, "task_prompt": prompt, "expected_any": [], "forbidden_any": []}
    task |= {"min_content_chars": 1, "ground_truth_main_content": "", "required_facts": []}
    task |= {
        "acceptance_contract": _make_contract(review, owners, evidence),
        "source_benchmark": {"risk_control": origin},
    }
    task |= {"body_requirements": _cut_regions(review, body, evidence)} if body.regions else {}
    task |= {"composite_acceptance": {"version": 1, "groups": lists.groups}} if lists.groups else {}
    try:
        load_rules(task)
    except InputError as error:
        raise InputError(f"{review.id} could not be scored: {error}") from None
    return task


def _find_wording(definitions: Folder) -> Dataset:
    """Return upstream's catalog of the dataset, or an empty one.

    The dataset's name and prompts are upstream's own text, which the catalog holds.
    """
    catalogs = (
        parse_document(folder.read(CATALOG), Dataset, folder.locate(CATALOG)) for folder in definitions.find(CATALOG)
    )
    return next(
        (each for each in catalogs if each.id == _DATASET_ID),
        Dataset(id=_DATASET_ID, name="Access restrictions", cases=[]),
    )


def _count(tasks: list[dict[str, Any]], cohort: _Cohort, audit: Audit) -> dict[str, int]:
    groups = [task["composite_acceptance"]["groups"] for task in tasks if "composite_acceptance" in task]
    counted = [sum("minimum_records" in group for group in each) for each in groups]
    anchors = sum(len(task["acceptance_contract"]["stable_text_anchors"]) for task in tasks)
    bodies = sum("body_requirements" in task for task in tasks)
    totals = Audit(audit.hashes, len(tasks), anchors, bodies, sum(map(len, groups)))
    for name in ("tasks", "anchors", "bodies", "groups"):
        if getattr(totals, name) != getattr(audit, name):
            raise InputError(
                f"The definitions give {getattr(totals, name)} {name}, where the audit has {getattr(audit, name)}"
            )
    return {
        "case_count": len(tasks),
        "site_count": len({member.site_key for member in cohort.cases}),
        "body_case_count": bodies,
        "quantity_case_count": sum(map(bool, counted)),
        "independent_quantity_group_count": sum(counted),
        "list_or_field_case_count": len(groups),
        "composite_group_count": totals.groups,
        "stable_literal_count": anchors,
        "observed_literal_count": anchors,
    }


def compile_dataset(definitions: Folder, evidence_home: Folder, output: Path, audit: Audit) -> dict[str, Any]:
    check_new(output)
    contents = {path: read_bound(definitions, path, sha256) for path, sha256 in audit.hashes.items()}
    contents |= {path: definitions.read(path) for path in (_ROOTS, _LISTS, _BODIES)}
    reviews = [
        review
        for path in (FIRST_REVIEW, _SECOND_REVIEW)
        for review in _read_reviews(decode_text(contents[path], path).replace("\r\n", "\n"), path)
    ]
    cohort = parse_document(contents[_COHORT], _Cohort, _COHORT)
    roots = parse_document(contents[_ROOTS], _Roots, _ROOTS)
    contracts = [parse_document(contents[path], _Contracts, path).contracts for path in (_BODIES, _LISTS)]
    if [(review.number, review.id) for review in reviews] != list(
        enumerate((each.id for each in cohort.cases), start=1)
    ):
        raise InputError("lists other tasks than the reviews, or in another order", file=_COHORT)
    wording = _find_wording(definitions)
    tasks = []
    prompts = {str(row.get("id")): row.get("task_prompt") for row in wording.cases}
    for review, member in zip(reviews, cohort.cases, strict=True):
        proof = member.reference_proof
        if proof.root not in roots.evidence_roots:
            raise InputError(f"has no evidence root called {proof.root}", file=_ROOTS)
        evidence = read_bound(evidence_home.within(roots.evidence_roots[proof.root]), proof.path, proof.sha256)
        owners = [each.get(review.id, _Contract()) for each in contracts]
        tasks.append(
            _make_task(review, member, prompts.get(review.id) or _OWN_PROMPT, owners, evidence.decode(errors="replace"))
        )
    bound = {"cohort_manifest": _COHORT, "first_30_rules": FIRST_REVIEW, "remaining_70_rules": _SECOND_REVIEW}
    bound |= {"list_contracts": _LISTS, "body_contracts": _BODIES}
    dataset = {
        "schema_version": 1,
        "id": _DATASET_ID,
        "name": wording.name,
        "tool": "web_fetch",
        **_count(tasks, cohort, audit),
        "runs_per_case": 1,
        "timeout_ms": 45000,
        "workers": 1,
        "retry_policy": {"declared_retries": 0, "authoritative_response": "final_physical_call"},
        "interaction_policy": "initial_load_only_no_click_input_scroll_pagination_login_or_ocr",
        "qualification_scope": cohort.scope,
        "source_bindings": {
            f"{name}_sha256": hashlib.sha256(contents[path]).hexdigest() for name, path in bound.items()
        },
        "cases": tasks,
    }
    write_whole(output, encode_json(dataset) + b"\n")
    return dataset
