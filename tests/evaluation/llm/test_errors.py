"""Failures as providers word them, and the kind that each is."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.llm.completions import find_failure
from evaluation.llm.errors import ModelError, read_failure, read_pause

QUOTA = "You exceeded your current quota, please check your plan and billing details."
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["error", "message", "code", "choices", "finish_reason"]), inner)
    ),
    max_leaves=10,
)


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def name_kind(status, body):
    message, said = read_failure(body if isinstance(body, str) else json.dumps(body))
    failure = ModelError(message, status, said=said)
    kinds = {
        "overflow": failure.is_overflow,
        "filtered": failure.is_final and not failure.is_overflow,
        "credit": failure.is_out_of_credit,
        "transient": failure.is_transient,
    }
    return " ".join(name for name, holds in kinds.items() if holds) or "refused"


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, error("Too much.", code="context_length_exceeded"), "overflow"),
        (400, {"object": "error", "message": "This model's maximum context length is 8192 tokens."}, "overflow"),
        (400, error("The prompt (length 9000) is longer than the maximum model length of 8192"), "overflow"),
        (400, error("request (9000 tokens) exceeds the available context size (8192 tokens)"), "overflow"),
        (400, error("prompt is too long: 210000 tokens > 200000 maximum"), "overflow"),
        (400, [error("The input token count (9) exceeds the maximum number of tokens allowed (8).")], "overflow"),
        (400, error("Provider returned error", metadata={"raw": "Input is too long for this model"}), "overflow"),
        (500, error("litellm.ContextWindowExceededError: too much"), "overflow"),
        (400, error("Prompt exceeds max length"), "overflow"),
        (422, {"detail": "The conversation does not fit in the context window"}, "overflow"),
        (413, "<h1>nginx</h1>", "overflow"),
        (429, error("Request too large for a model on tokens per min (TPM): Limit 30000"), "overflow"),
        (400, error("The response was filtered.", code="content_filter"), "filtered"),
        (429, error(QUOTA, code="insufficient_quota"), "credit"),
        (429, error(f"litellm.RateLimitError: {QUOTA}", code="429"), "credit"),
        (400, error("Your credit balance is too low to access the API."), "credit"),
        (402, error("This request requires more credits, or fewer max_tokens."), "credit"),
        (403, error("Key limit exceeded"), "credit"),
        (400, error("Budget has been exceeded! Current cost: 2, Max budget: 1"), "credit"),
        (429, [error("Your prepayment credits are depleted.", status="RESOURCE_EXHAUSTED")], "credit"),
        (429, [error(f"{QUOTA} Please retry in 36.4s.", status="RESOURCE_EXHAUSTED")], "transient"),
        (429, error("Too many tokens, please wait before trying again."), "transient"),
        (500, error("Context size has been exceeded."), "transient"),  # llama.cpp, when other calls fill its cache
        (504, error("context deadline exceeded"), "transient"),
        (400, error("Function call is missing a thought_signature"), "refused"),
        (400, error("API key not valid."), "refused"),
        (422, {"detail": [{"msg": "Field required", "input": "Insufficient funds: prompt is too long"}]}, "refused"),
    ],
)
def test_a_failure_is_told_by_its_words(status, body, kind):
    assert name_kind(status, body) == kind


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (error("No such model", type="invalid_request_error", param=None), "No such model"),
        ({"error": "model not found"}, "model not found"),
        (error("Provider returned error", metadata={"raw": "Bad image"}), "Provider returned error Bad image"),
        ({"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs"}]}, "body seed Extra inputs"),
        ({"reason": "odd"}, '{"reason": "odd"}'),
    ],
)
def test_the_providers_own_words_are_taken_out_of_its_body(body, message):
    assert read_failure(json.dumps(body))[0] == message


@pytest.mark.parametrize(
    ("headers", "body", "pause_s"),
    [
        ({"retry-after-ms": "1500", "retry-after": "2"}, "", 1.5),
        ({"retry-after": "2"}, "Please retry in 9s", 2),
        ({}, '{"retryDelay": "36s"}', 36),
        ({}, "Please try again in 250ms.", 0.25),
        ({}, "Please try again later", None),
    ],
)
def test_a_pause_is_read_from_headers_or_else_from_the_message(headers, body, pause_s):
    assert read_pause(headers, body) == pause_s


@settings(derandomize=True, max_examples=100, deadline=None)
@given(JSON)
def test_any_body_can_be_read(document):
    failure = find_failure(document)
    assert failure is None or 400 <= failure[0] < 600
    assert read_failure(json.dumps(document))[0] is not None
