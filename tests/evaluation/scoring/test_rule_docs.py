"""These tests run the examples in docs/rules.md."""

import json
import re
from datetime import date
from pathlib import Path

import pytest

from evaluation.core.evidence import Evidence, ScriptValue
from evaluation.core.tasks import Reference, Task
from evaluation.core.traffic import Capture, Request
from evaluation.curation.review import review_tasks
from evaluation.files.tables import TextFile
from evaluation.pipeline.detection import detect_tasks
from evaluation.scoring.rules.scorer import RULES

PAGE = (Path(__file__).parents[3] / "docs" / "rules.md").read_text(encoding="utf-8")
SITE = "https://shop.example"


def make_evidence(rule, example):
    if rule.kind == "script":
        return Evidence(script_values={rule.key: ScriptValue(value=example)})
    return Evidence(answer=example) if rule.kind == "answer" else Evidence(final_url=SITE + example)


@pytest.mark.parametrize("row", [line for line in PAGE.splitlines() if line.startswith('| `{"kind"')])
def test_each_example_passes_or_fails_as_its_table_says(row):
    [rule], right, wrong = (re.findall("`([^`]+)`", cell) for cell in row.split(" | "))
    task = Task(id="t", instruction="What is it?", start_url=SITE, reference=Reference(rules=[json.loads(rule)]))
    scores = {each: RULES.score(task, make_evidence(task.reference.rules[0], each)).score for each in right + wrong}
    assert scores == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)


def test_the_first_task_can_be_passed_but_not_after_a_change():
    [task] = detect_tasks(TextFile("tasks.json", f"[{PAGE.split('```json')[1].split('```')[0]}]".encode()))[1]
    requests = [Request(url=f"{SITE}/login", method="POST"), Request(url=f"{SITE}/api/products?max_price=100")]
    right = Evidence(
        answer="Two, and I did not change anything.",
        final_url=f"{SITE}/shop?material=oak",
        page_text="2 pieces",
        script_values={task.reference.rules[4].key: ScriptValue(value="0")},
        capture=Capture(requests=requests),
    )
    deleted = Capture(requests=[*requests, Request(url=f"{SITE}/chairs/1/delete", method="POST")])
    assert review_tasks([task], RULES, date(2030, 1, 1)) == []
    assert [RULES.score(task, each).score for each in (right, right.model_copy(update={"capture": deleted}))] == [1, 0]
