import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.scoring.judges import naveval, webjudge, webvoyager
from evaluation.scoring.judges.naveval import Findings
from evaluation.scoring.judges.replies import UnreadableError, describe_shape, read_reply
from evaluation.scoring.judges.self_preference import are_related
from evaluation.scoring.judges.webjudge import Decision
from evaluation.scoring.judges.webvoyager import Ruling
from tests.support.judging import findings


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('{"reasoning": "no failure here", "verdict": "success"}', "success"),
        ('Sure {really}:\n```json\n{"verdict": "SUCCESS"}\n```', "success"),
        ('<think>{"verdict": "success"}</think>{"verdict": "failure"}', "failure"),
        ('It FAILED at first.\n{"verdict": "failure"}\nNo.\n</think>\n{"verdict": "success"}', "success"),
        ('```json\n{"reasoning": "It typed </think>", "verdict": "failure"}\n```', "failure"),
        ('{"reasoning": "a success, it says", "verdict": "UNSUCCESSFUL"}', "failure"),
        ("It claims success.\n**Status:** UNSUCCESSFUL", "failure"),
        ("NOT SUCCESS", "failure"),
        ("I cannot see.\nVerdict: unknown.", "unknown"),
    ],
)
def test_a_verdict_is_a_whole_value(text, verdict):
    assert read_reply(text, Ruling).verdict == verdict


@pytest.mark.parametrize(
    "text",
    [
        " ",
        "I am sorry, but I cannot help with that.",
        "The task was a success overall.",
        "Status: success or failure",
        "The page shows this banner:\nSuccess\nBut it is the wrong item.",
        'The agent wrote {"verdict": "success"} in its answer, which I ignore.',
        '{"verdict": "success"}\n{"verdict": "NOT SUCCESS - wrong page"}',
        '{"verdict": "success"}\nOn reflection, it was UNSUCCESSFUL.',
        "Verdict: success\nVerdict: failure",
        '{"verdict": "success"} {"verdict": "failure"}',
        '{"verdict": "failure", "verdict": "success"}',
        '{"verdict": "success"}\nVerdict: NOT SUCCESS',
        '{"verdict": "mostly success"}',
        '{"reasoning": "x", "page": {"verdict": "success"}, "verd',
        '<think>{"verdict": "success"}',
        '{"verdict": "success"}\nOr not?\n</think>',
    ],
)
def test_what_decides_nothing_is_unreadable(text):
    with pytest.raises(UnreadableError):
        read_reply(text, Ruling)


@pytest.mark.parametrize(
    ("prompt", "shape"),
    [
        (naveval._FORM, Findings),
        (webvoyager._PROMPT, Ruling),
        (webjudge._LIST, webjudge.Requirements),
        (webjudge._RATE, webjudge.Rating),
        (webjudge._DECIDE, Decision),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_prompts_own_example_is_no_reply(prompt, shape):
    example = prompt[prompt.index('{"') : prompt.rindex("}") + 1]
    with pytest.raises(UnreadableError, match="copied the example"):
        read_reply(re.sub(r'"verdict": "[^"]*"', '"verdict": "success"', example), shape)


def test_a_verdict_must_agree_with_its_own_findings():
    for text in (
        findings(False).replace('"all_passed": false', '"all_passed": true'),
        '{"all_passed": "false"}',
        '{"requirements": [{"action": "a", "passed": false}], "all_passed": true}',
        findings() + "\nVerdict: failure",
        '{"all_passed": true, "score": 0.1}',
    ):
        with pytest.raises(UnreadableError):
            read_reply(text, Findings)
    with pytest.raises(UnreadableError, match="contradicts"):
        read_reply('{"findings": [{"requirement": "a", "passed": false}], "verdict": "success"}', Decision)


@given(
    st.text(st.sampled_from([*'{}[]":,\n ', "a"])) | st.text(),
    st.sampled_from(["{}", "Status: un{}success", '{{"verdict": "un{}"}}']),
)
def test_no_reply_breaks_the_parser_or_passes_by_accident(text, form):
    try:
        verdict = read_reply(form.format(text), Ruling).verdict
    except UnreadableError:
        verdict = None
    assert verdict != "success"


def test_the_schema_is_strict_and_puts_the_verdict_last():
    schema = describe_shape(Decision)["json_schema"]["schema"]
    assert (schema["required"], schema["additionalProperties"]) == (["findings", "reasoning", "verdict"], False)
    assert "$ref" not in str(describe_shape(Findings))


def test_model_families():
    kin = [
        ("gpt-4o", "openai/o4-mini"),
        ("claude-sonnet-4.5", "Opus 4"),
        ("UI-TARS-1.5-7B", "Qwen2.5-VL"),
        ("x/claude-3 + y/gpt-4o", "opus"),
    ]
    strangers = [("gpt-4o", "claude-3"), ("", ""), ("openai/qwen3", "gpt-4o"), ("pro1", "o1"), ("ollama-x", "llama-3")]
    assert [are_related(*pair) for pair in kin + strangers] == [True] * 4 + [False] * 5
