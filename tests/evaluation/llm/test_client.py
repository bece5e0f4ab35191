import asyncio
import time
from email.utils import formatdate

import pytest
from flask import Response

from evaluation.llm import client as module
from evaluation.llm.client import Endpoint, ModelClient, ModelError, read_retry_after
from tests.support.endpoints import ScriptedModel


def complete(*bases, calls=1, **options):
    async def run():
        async with ModelClient(Endpoint(bases, "m", **options)) as client:
            return [await client.complete([{"role": "user", "content": "Hi"}]) for _ in range(calls)][-1]

    return asyncio.run(run())


@pytest.fixture
def pauses(monkeypatch):
    taken, sleep = [], asyncio.sleep
    monkeypatch.setattr(module.asyncio, "sleep", lambda seconds: (seconds and taken.append(seconds), sleep(0))[1])
    return taken


def test_backoff_grows_and_retry_after_is_honoured(endpoint, pauses):
    endpoint.replies = [("", 500), ("", 429, {"Retry-After": "17"}), ("not JSON", 200), "Hello"]
    reply = complete(endpoint.base)
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hello", 100, 10)
    assert (1 <= pauses[0] <= 1.25, pauses[1], 4 <= pauses[2] <= 5) == (True, 17, True)


@pytest.mark.parametrize("reply", [("", 400), ("", 401), ("", 402), ("", 429, {"Retry-After": "3600"})])
def test_what_waiting_cannot_mend_is_not_retried(endpoint, pauses, reply):
    endpoint.otherwise = reply
    with pytest.raises(ModelError, match=f"HTTP {reply[1]}"):
        complete(endpoint.base)
    assert (len(endpoint.bodies), pauses) == (1, [])


def test_retry_after_is_seconds_or_a_date():
    assert read_retry_after(formatdate(time.time() + 60, usegmt=True)) == pytest.approx(60, abs=5)
    assert [read_retry_after(value) for value in ("2.5", "-1", "soon", None)] == [2.5, 0, None, None]


def test_ports_rotate_and_a_failing_one_is_passed_over(endpoint, pauses):
    with ScriptedModel().serve() as other:
        complete(endpoint.base, other.base, calls=4)
        assert (len(endpoint.bodies), len(other.bodies)) == (2, 2)
        endpoint.otherwise, other.otherwise = ("", 503), "From the other"
        assert complete(endpoint.base, other.base).text == "From the other"


def test_a_slow_or_endless_reply_is_cut_off(endpoint):
    endpoint.replies = [lambda _: time.sleep(2) or "Late", lambda _: Response(b" " * 2**16 for _ in range(10**6))]
    with pytest.raises(ModelError, match="no reply within"):
        complete(endpoint.base, timeout_s=0.5, tries=1)
    with pytest.raises(ModelError, match="too large"):
        complete(endpoint.base, tries=1)


def test_nothing_from_this_machines_environment_reaches_the_endpoint(endpoint, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "the-sites-own")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: the-sites-own")
    complete(endpoint.base)
    complete(endpoint.base, api_key="theirs")
    assert "the-sites-own" not in repr(endpoint.headers)
    assert [headers.get("Authorization") for headers in endpoint.headers] == [None, "Bearer theirs"]


def test_an_error_repeats_neither_the_key_nor_the_address(endpoint):
    endpoint.otherwise = (f"Cannot POST {endpoint.base}/chat/completions with dummy-theirs", 404)
    with pytest.raises(ModelError, match=r"Cannot POST \[redacted\]/chat/completions with \[redacted\]"):
        complete(endpoint.base, api_key="dummy-theirs")


def test_a_placeholder_key_is_not_removed_from_the_providers_words(endpoint):
    endpoint.otherwise = ("check your plan", 400)
    with pytest.raises(ModelError, match="check your plan"):
        complete(endpoint.base, api_key="k")
