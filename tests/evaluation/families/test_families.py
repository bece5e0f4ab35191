"""What every family must do. A new family adds its samples here."""

from functools import reduce
from operator import getitem

import pytest

from evaluation.core.evidence import Evidence
from evaluation.files.sources import open_source
from evaluation.pipeline.detection import detect_results
from evaluation.pipeline.reading import ResultsReader
from evaluation.pipeline.scoring import score_results
from evaluation.registry import FAMILIES
from evaluation.stats.summaries import SCORE
from tests.support import fetching, harbor, journeys, screenshots
from tests.support.results import files_of, write_folder

# One good attempt, then one bad one.
SAMPLES = {
    "operator": files_of("P", "F"),
    "navigation": journeys.files_of("/lamps", "/chairs"),
    "fetch": {"tides/response.md": b"Tide table", "ferry/response.md": b"Closed"},
    "reconstruction": harbor.trial_files("books") | harbor.trial_files("diner", []),
    "visual": screenshots.upstream_files(action_ground=[("B", 1), ("A", 1)]),
}
TASKS = {"navigation": journeys.read_tasks(2), "fetch": fetching.tasks_of(*fetching.CASES[:2])}


@pytest.fixture(params=FAMILIES)
def sample(request, tmp_path):
    with open_source(write_folder(tmp_path / "results", SAMPLES[request.param])) as source:
        yield FAMILIES[request.param], source


def test_family_is_detected_and_tells_good_from_bad(sample):
    family, source = sample
    assert detect_results(source) is family
    assert [outcome.score for outcome in score_results(family, source, tasks=TASKS.get(family.name)).outcomes] == [1, 0]


def test_saved_evidence_rescores_alike_and_empty_evidence_never_passes(sample):
    family, source = sample
    for scorer in family.scorers:
        for result in ResultsReader(family, source).read():
            task = TASKS.get(family.name, [result.task])[0]
            saved = Evidence.model_validate_json(result.evidence.model_dump_json())
            assert scorer.score(task, saved) == scorer.score(task, result.evidence)
            assert not scorer.score(task, Evidence()).score


def test_every_declared_metric_is_in_the_summary(sample):
    family, source = sample
    summary = score_results(family, source, tasks=TASKS.get(family.name)).summary
    for metric in (
        SCORE,
        family.metrics.published,
        *family.metrics.all,
        *family.metrics.columns,
        *family.metrics.curves,
    ):
        *groups, key = metric.key.split(".")
        assert key in reduce(getitem, groups, summary)
