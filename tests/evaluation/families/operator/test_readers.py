import hashlib
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evaluation.core.errors import InputError
from evaluation.core.evidence import Action, Evidence
from evaluation.core.limits import Limits
from evaluation.core.redaction import redact
from evaluation.core.verdicts import Status
from evaluation.families.operator import OPERATOR
from evaluation.files.sources import open_source
from tests.support import results
from tests.support.results import RECORDING, RESULT, recording, result, step, write_zip


@pytest.fixture
def read(tmp_path):
    def read(document, webp=RECORDING, **limits):
        content = document if isinstance(document, bytes) else json.dumps(document).encode()
        files = {f"task/3/{RESULT}": content} | ({} if webp is None else {"task/3/Summary.WEBP": webp})
        with open_source(write_zip(tmp_path / "r.zip", files), Limits(**limits)) as source:
            return OPERATOR.own_layouts[0].read_result(source, f"task/3/{RESULT}")

    return read


@pytest.mark.parametrize(
    ("reply", "thought", "action", "timing"),
    [
        (results.browser_use_reply(), "Open the list.", Action(name="click_element", arguments={"index": 9}), "before"),
        (results.notte_reply(), "Buy.", Action(name="click", arguments={"id": "B3"}), "after"),
        (
            results.convergence_reply(),
            "Type the query.",
            Action(name="type", arguments={"entries": '[{"mark_id":2}]', "submit": True}),
            "before",
        ),
    ],
)
def test_each_agents_reply_is_parsed(read, reply, thought, action, timing):
    trajectory = read(result(steps=[step(reply)])).evidence.trajectory
    parsed = trajectory.steps[0]
    assert (parsed.thoughts[-1].text, parsed.actions, parsed.unparsed) == (thought, [action], "")
    assert trajectory.screenshot_timing == timing


@pytest.mark.parametrize("reply", [{"content": "I shall click."}, "I shall click.", {"say": "I shall click."}])
def test_unknown_reply_is_kept_as_text(read, reply):
    parsed = read(result(steps=[step(reply)])).evidence.trajectory.steps[0]
    assert "I shall click." in parsed.unparsed
    assert not parsed.actions


def test_crash_has_a_traceback_and_unknown_usage(read):
    evidence = read(result(code="C"), webp=b"").evidence
    assert (evidence.crash, evidence.answer) == (results.TRACEBACK, "")
    assert (evidence.duration_s, evidence.input_tokens, evidence.step_count) == (None, None, None)


def test_unjudged_run_is_no_crash(read):
    found = read(result(code="N"))
    assert OPERATOR.scorers[0].score(found.task, found.evidence).status is Status.UNSCORED


def test_judge_outage_stands_as_reported_with_a_caveat(read):
    verdict = read(result(eval={"eval": "failure", "reason": "Failed to get response"})).evidence.reported
    assert verdict.status is Status.FAILED
    assert "never replied" in verdict.caveat


def test_zero_step_time_is_unknown(read):
    assert read(result(steps=[step(duration=0.0)])).evidence.trajectory.steps[0].duration_s is None


def test_trial_comes_from_the_folder_when_the_file_has_none(read):
    assert read(result(run_id=-1)).trial == 3


@pytest.mark.parametrize(
    ("webp", "frames", "spare", "uncertain"),
    [
        (recording(4), [1, 2, 3], 0, False),
        (recording(3), [1, 2, None], 0, True),
        (recording(6), [1, 2, 3], 2, True),
        (None, [None] * 3, 0, False),
    ],
)
def test_screenshots_follow_the_title_card(read, webp, frames, spare, uncertain):
    trajectory = read(result(), webp).evidence.trajectory
    assert [each.screenshot and each.screenshot.frame for each in trajectory.steps] == frames
    assert (len(trajectory.spare_screenshots), trajectory.pairing_uncertain) == (spare, uncertain)


def test_damaged_recording_is_left_out_and_named(read):
    found = read(result(), b"<svg onload=alert(1)>")
    assert (found.images, found.unreadable) == ({}, ("task/3/Summary.WEBP",))


def test_image_over_the_pixel_limit_is_named(read):
    with pytest.raises(InputError, match="WEBP: is over the limit of 3,000 pixels"):
        read(result(), image_pixels=3000)


def test_repeated_messages_are_kept_once(read):
    transcript = read(result()).transcript
    assert [message.role for message in transcript.messages] == ["system", "user", "assistant"]
    assert [call.sent for call in transcript.calls] == [[0, 1]] * 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_resaved_file_gives_the_same_evidence(read, encoding):
    text = json.dumps(result(), indent=2).replace("\n", "\r\n")
    assert read(text.encode(encoding)).evidence == read(result()).evidence


def test_half_an_emoji_and_nul_can_be_stored(read):
    assert read(result(agent_answer="a\ud83d b\0 😀")).evidence.answer == "a\ufffd b\ufffd 😀"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (b'{\n"success": tru', r"json:2: is not valid JSON"),
        (b"", "it is empty"),
        (b"[]", "should be a JSON object"),
        (result(eval={"eval": "great"}), '"eval.eval" should be'),
        (result(duration_in_s=float("nan")), '"duration_in_s" should be a finite number'),
        (result(run_id=10**6), '"run_id" should be less than 100'),
        (result(task={"id": "a"}), '"task.question" is missing'),
    ],
)
def test_broken_file_is_named_with_its_cause(read, document, message):
    with pytest.raises(InputError, match=message) as raised:
        read(document)
    assert str(raised.value).startswith(f"task/3/{RESULT}")


keys = st.sampled_from(["content", "tool_calls", "function", "arguments", "name", "state", "current_state", "action"])
shapes = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3) | inner.map(json.dumps),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(shapes, st.sampled_from(["message", "action", *result()]))
def test_any_shape_gives_storable_evidence_or_a_message(read, shape, place):
    reply = shape if place == "message" else results.browser_use_reply(action={"act": shape})
    with suppress(InputError):
        evidence = redact(read(result(**{"steps": [step(reply, sent=[reply])], place: shape})).evidence)
        assert Evidence.model_validate_json(evidence.model_dump_json()) == evidence


@pytest.mark.parametrize("extra", [1.5, 2**70, float("nan"), "é\u2028\x01"])
def test_digest_is_that_of_the_compact_json_as_stored_fingerprints_expect(read, extra):
    document = result() | {"extra": extra}
    compact = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()
    expected = hashlib.sha256(hashlib.sha256(compact).digest() + RECORDING).hexdigest()
    assert read(json.dumps(document, indent=2).encode()).digest == expected
