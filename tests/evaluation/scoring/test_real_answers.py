"""This test puts what two real agents answered to rules. A model wrote each pattern, which picks the right answers."""

import json
import re
import zipfile
from functools import cache

import pytest

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Reference, Task
from evaluation.scoring.rules.scorer import RULES


@cache
def read_results(folder):
    results = []
    for name in ("Notte", "BrowserUse"):
        with zipfile.ZipFile(folder / f"{name}.zip") as archive:
            paths = [path for path in archive.namelist() if re.search(r"results(_no_screenshot)?\.json$", path)]
            results += [json.loads(archive.read(path)) for path in paths]
    return [(each["task"]["id"], each["task"]["question"], each["agent_answer"] or "") for each in results]


@pytest.mark.parametrize(
    ("name", "kind", "value", "right", "count"),
    [
        ("Apple--32", "number", "$180", "180", 8),
        ("Apple--32", "number", "$170", r"is up to \$170", 1),
        ("ArXiv--17", "date", "2023-03-27", "27", 3),
        ("ArXiv--17", "date", "2023-03-15", "Version 3 .* March 15", 1),
        ("Google Search--0", "date", "2023-05-05", "May 5", 8),
        ("Wolfram Alpha--0", "number", 11.2, r"11\.2", 16),
        ("Huggingface--3", "text", "replit/replit-code-v1-3b", "replit", 6),
        ("Huggingface--5", "number", "223M", "223M", 12),
        ("Huggingface--5", "number", 223, "223 ", 0),
        ("Coursera--16", "contains", ["Xi Yang", "The Role of Financial Markets"], "Xi Yang.*Role", 14),
    ],
)
def test_just_the_right_answers_pass(name, kind, value, right, count, real_data):
    reference = Reference(rules=[{"kind": "answer", "type": kind, "value": value}])
    passed = [
        answer
        for task_id, question, answer in read_results(real_data)
        if task_id == f"webvoyager--{name}"
        and RULES.score(Task(id="t", instruction=question, reference=reference), Evidence(answer=answer)).score
    ]
    assert len(passed) == count
    assert [answer for answer in passed if not re.search(right, answer)] == []
