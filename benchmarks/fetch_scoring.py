"""Times the scoring of a 100 KB and a 1 MB response, for each kind of rule.

python -m benchmarks.fetch_scoring
"""

import gc
import json
import random
import sys
import time
from collections.abc import Callable
from typing import Any

from evaluation.core.evidence import Evidence
from evaluation.files.tables import TextFile
from evaluation.kinds.fetch import FETCH_KIND, Call, Retrieval
from evaluation.pipeline.detection import detect_tasks

MOST_GROWTH = 13  # for ten times the size
_SIZES = (100_000, 1_000_000)
_ROUNDS = 5
_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices("aeioubcdfglmnprst", k=_RANDOM.randint(2, 9))) for _ in range(5000)] + list(
    "渡轮码头夏季"
)
_COLUMNS = [{"id": "Name", "kind": "text"}, {"id": "Count", "kind": "integer"}]
_GROUP = {"id": "g", "kind": "table", "minimum_records": 9, "identity_column": "Name", "required_columns": _COLUMNS}


def _make_text(seed: int, words: int = 12) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=words))


def _contract(schema: str, **rest: Any) -> dict[str, Any]:
    anchors = [{"id": f"a{n}", "alternatives": [_make_text(n, 1 + n % 2)]} for n in range(30)]
    return {
        "acceptance_contract": {
            "version": 1,
            "schema": schema,
            "minimum_records": 9,
            "stable_text_anchors": anchors,
            **rest,
        }
    }


_REGIONS = [{"id": f"r{n}", "text": " ".join(map(_make_text, range(n * 15, n * 15 + 20)))} for n in range(5)]
_TEXT = {
    "required_facts": [{"id": f"f{n}", "alternatives": [_make_text(-n, 3)]} for n in range(30)],
    "forbidden_any": ["Access denied", "CAPTCHA"],
    "required_patterns": [{"id": "p", "pattern": r"\bqu\w+"}],
    "body_requirements": {
        "version": 3,
        "unit": "region_compact_hexagram_recall",
        "regions": _REGIONS,
        "minimum_coverage": 0.8,
        "minimum_floor": 0.6,
        "minimum_region_passes": 4,
    },
}
_LINKS = _contract("named_link", hosts=["example.test"], entry_path=r"/item/\d+")

# Each kind has its rules, the start of its response, and a function that gives the response's nth piece.
_KINDS: dict[str, tuple[dict[str, Any], str, Callable[[int], str]]] = {
    "Body and facts, Markdown": (_TEXT, "", lambda n: f"{_make_text(n)} **[more](/{n})**.\n\n"),
    "Body and facts, HTML": (_TEXT, "<html>", lambda n: f"<div class=a><p>{_make_text(n)} <b>more</b></p></div>"),
    "Links, Markdown": (_LINKS, "", lambda n: f"- [{_make_text(n, 5)}](/item/{n})\n"),
    "Links, HTML": (_LINKS, "<ul>", lambda n: f"<li><img src=a.png><a href=/item/{n}>{_make_text(n, 5)}</a></li>"),
    "Products": (_contract("product"), "", lambda n: f"## {_make_text(n, 5)}\n${n}.50\n"),
    "A table": (
        {"composite_acceptance": {"version": 1, "groups": [_GROUP]}},
        "| Name | Count |\n|---|---|\n",
        lambda n: f"| {_make_text(n, 5)} | {n} |\n",
    ),
    "Resources": (
        {"task_kind": "resource", "expected_resources": [{"id": "r", "urls": ["/7.png"]}]},
        "",
        lambda n: f"![{_make_text(n, 5)}](/{n}.png)\n",
    ),
}


def _write(start: str, piece: Callable[[int], str], size_bytes: int) -> Evidence:
    parts = [start]
    written = 0
    while written < size_bytes:
        parts.append(piece(len(parts)))
        written += len(parts[-1].encode())
    return Evidence(payloads={FETCH_KIND.name: Retrieval(calls=[Call(text="".join(parts))])})


def main() -> int:
    worst = 0.0
    for name, (rules, start, piece) in _KINDS.items():
        row = {"id": "a", "url": "https://example.test/", "expected_any": [], **rules}
        family, (task,) = detect_tasks(TextFile("task.jsonl", json.dumps(row).encode()))
        responses = [_write(start, piece, size) for size in _SIZES]
        times = [float("inf")] * len(_SIZES)
        for _ in range(_ROUNDS):
            for place, evidence in enumerate(responses):
                gc.collect()
                began = time.perf_counter()
                verdict = family.find_scorer().score(task, evidence)
                times[place] = min(times[place], time.perf_counter() - began)
                assert verdict.checks, verdict.reason
        worst = max(worst, times[1] / times[0])
        print(f"{name}: {times[0] * 1000:.0f} ms for 100 KB, and {times[1] / times[0]:.1f} times that for 1 MB")
    print(f"The steepest is {worst:.1f} times (target {MOST_GROWTH})")
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
