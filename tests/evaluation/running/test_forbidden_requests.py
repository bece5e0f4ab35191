"""Rules that forbid requests, on what a real browser recorded."""

from evaluation.core.evidence import Evidence
from evaluation.core.tasks import Reference, Task
from evaluation.scoring.rules.scorer import RULES


def test_an_agent_that_sends_nothing_after_a_setup_is_known_to_have_sent_nothing(run, traps):
    url = traps.page("Hello")
    rule = {"kind": "request", "method": "POST", "url": "/**", "forbid": True}
    reference = Reference(setup=[{"script": "localStorage.seen = 1"}], rules=[rule])
    task = Task(id="t", instruction="Change nothing.", start_url=url, reference=reference)
    stored = Evidence.model_validate_json(run(url, task=task).model_dump_json(exclude_defaults=True))
    assert stored.capture.requests == []
    assert [(each.passed, each.detail) for each in RULES.score(task, stored).checks] == [(True, "It did not.")]
