import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.core.errors import InputError
from evaluation.core.evidence import Evidence
from evaluation.curation.exports import export_tasks
from evaluation.families.visual import VISUAL
from evaluation.families.visual.replies import read_choice, read_choice_leniently, unwrap
from evaluation.families.visual.tasks import TaskRow
from evaluation.files.sources import open_source
from evaluation.files.tables import TextFile
from evaluation.kinds.visual import VISUAL_KIND, Reply
from evaluation.pipeline.detection import detect_results, detect_tasks
from evaluation.pipeline.scoring import score_results
from tests.support.results import write_zip
from tests.support.screenshots import port_files, task_files, upstream_files

TASKS = VISUAL.tasks.read(TextFile("tasks.jsonl", task_files()["tasks.jsonl"]))


def judge(subtask, reply, answer):
    task = TaskRow(id="a", task_type=subtask, answer=answer).to_task(1)
    return VISUAL.find_scorer().score(
        task, Evidence(answer=reply, payloads={VISUAL_KIND.name: Reply(is_processed=True)})
    )


@pytest.fixture
def score(tmp_path):
    def score(files, **options):
        with open_source(write_zip(tmp_path / "r.zip", files)) as source:
            return score_results(detect_results(source), source, **options)

    return score


def test_all_62_vectors_match(shared_data):
    vectors = json.loads((shared_data / "visualwebbench/vectors.json").read_text())
    for vector in vectors:
        verdict = judge(vector["task_type"], vector["prediction"], vector["answer"])
        found = {name: 100 * value for name, value in verdict.measures.items()} | {"correct": verdict.score == 1}
        assert {name: found[name] for name in vector["scores"]} == pytest.approx(vector["scores"], abs=1e-9), vector
    assert len(vectors) == 62


def test_the_ports_own_rows_load(shared_data):
    family, tasks = detect_tasks(TextFile.read(shared_data / "visualwebbench/smoke.jsonl"))
    assert (family, len({task.facets["subtask"] for task in tasks if not task.unscorable_reason})) == (VISUAL, 7)


@pytest.mark.parametrize(("subtask", "answer"), [("web_caption", "潮汐表"), ("webqa", ["", "潮汐表"])])
def test_awkward_replies_get_a_score(subtask, answer):
    scores = [judge(subtask, reply, answer).score for reply in ("", ".", "word " * 5000, "潮汐表")]
    assert scores == pytest.approx([0, 0, 0, 1])


@pytest.mark.parametrize(
    ("subtask", "reply", "kept"),
    [
        ("web_caption", 'Here:\n<meta name="description" content="A "B">C"> bye', 'A "B">C'),
        ("web_caption", "<meta name='description' content='A'>", "<meta name='description' content='A'>"),
        ("element_ocr", "It reads: \"'Open: 9 to 5'\"\n", "Open: 9 to 5"),
        ("element_ocr", ' "Open" ', ' "Open" '),
        ("webqa", " Answer: 5 ", " Answer: 5 "),
    ],
)
def test_post_processing(subtask, reply, kept):
    assert unwrap(subtask, reply) == kept


@pytest.mark.parametrize(
    "reply", ["**B**", "Answer:B", "B\n", "b.", "B)", "answer: b", "A box holds it, so the answer is `B`"]
)
def test_only_the_lenient_parser_reads(reply):
    assert (read_choice(reply) == 1, read_choice_leniently(reply)) == (False, 1)


@given(st.text("ABCHZab ().:*\nß") | st.text())
def test_a_parser_gives_an_option_or_nothing(reply):
    assert {read_choice(reply), read_choice_leniently(reply)} <= {None, *range(8)}


def test_subtasks_weigh_alike_and_the_ports_scores_are_not_taken(score):
    files = port_files("Old Lisbon", "**B**", {"answer_text": "B", "choice_index": 0}, {"error": "Timed out"})
    summary = score(files).summary
    assert [summary["score"], summary["published"]["row_mean"]] == pytest.approx([(1 + 1 / 3) / 2, 2 / 4])
    assert [summary[name] for name in ("unread", "formatting_loss", "crashed")] == [1, 1, 1]
    assert score(files, scorer_name="lenient").summary["score"] == pytest.approx((1 + 2 / 3) / 2)
    assert score(port_files("old lisbon")).summary["score"] == 0


def test_upstreams_files_bring_their_references_and_a_suite_uses_its_own(score):
    files = upstream_files(element_ground=[("B", 1), ("B", 1)], element_ocr=[("Open: 9", "Open: 9")])
    assert score(files).summary["score"] == pytest.approx(1)
    report = score(files, tasks=TASKS)
    assert [(each.task_id, each.status) for each in report.outcomes] == list(
        zip(("q1", "g1", "g2", "g3"), ("missing", "passed", "failed", "missing"), strict=True)
    )
    assert (report.summary["score"], report.summary["other_reference"]) == (pytest.approx(1 / 6), 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"webqa.json": b"{}"}, "webqa.json: should be a JSON list"),
        ({"webqa.json": b'[{"gold": "a"}]'}, 'webqa.json#1: "pred" is missing'),
        (upstream_files(action_ground=[("A", 9)]), "action_ground.json#1: has an answer that is no choice"),
    ],
)
def test_a_bad_file_is_named(score, files, message):
    with pytest.raises(InputError, match=message):
        score(files)


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_tasks_export_without_loss(file_format):
    assert detect_tasks(TextFile(f"t.{file_format}", export_tasks(VISUAL, TASKS, file_format))) == (VISUAL, TASKS)


@pytest.mark.parametrize("reply", ["The answer is (B). Box C is an advert.", "Option A is the logo, so I pick (B)"])
def test_the_lenient_parser_keeps_what_the_strict_one_reads_well(reply):
    assert read_choice(reply) == read_choice_leniently(reply) == 1


def test_a_blank_reference_stays_in_the_denominator(score):
    assert score(upstream_files(heading_ocr=[("a", "a"), ("a", ""), ("a", "...")])).summary["score"] == pytest.approx(
        1 / 3
    )


def test_a_row_is_told_by_its_subtask_and_keeps_no_description_that_is_not_asked():
    def detect(**row):
        return detect_tasks(TextFile("t.jsonl", json.dumps({"id": "a", "question": "q", **row}).encode()))

    assert detect(task_type="search", image_path="a.png", url="https://a.test/")[0].name == "operator"
    family, (task,) = detect(task_type="element_ocr", elem_desc="Secret", answer="Secret")
    assert (family, "Secret" in task.without_reference().model_dump_json()) == (VISUAL, False)
