"""The client against what real servers say and count."""

import asyncio

import pytest

from evaluation.llm.client import Endpoint, ModelClient, ModelError
from evaluation.scoring.judges.records import Question
from evaluation.scoring.judges.truncation import lengthen, was_read_whole
from tests.support.model_servers import GATEWAY_KEY

pytestmark = pytest.mark.models


@pytest.fixture(params=["llama.cpp", "LiteLLM"])
def base(request, text_port):
    is_direct = request.param == "llama.cpp"
    return f"http://127.0.0.1:{text_port}/v1" if is_direct else request.getfixturevalue("gateway_base")


def ask(base, question, model="text"):
    async def run():
        messages = [{"role": "system", "content": question.system}, {"role": "user", "content": question.data}]
        async with ModelClient(Endpoint((base,), model, GATEWAY_KEY)) as client:
            return await client.complete(messages, max_tokens=4)

    return asyncio.run(run())


def test_a_prompt_beyond_the_context_is_an_overflow(base):
    with pytest.raises(ModelError) as raised:
        ask(base, Question(purpose="", system="Read this.", data="lamp " * 20_000))
    assert raised.value.is_overflow, raised.value


def test_a_question_that_fits_is_known_to_have_been_read_whole(base):
    question = Question(purpose="", system="Read this.", data="lamp " * 100)
    assert was_read_whole(ask(base, question).input_tokens, ask(base, lengthen(question)).input_tokens)


def test_a_model_that_the_gateway_lacks_is_the_endpoints_fault_and_is_named(gateway_base):
    with pytest.raises(ModelError, match="no-such-model") as raised:
        ask(gateway_base, Question(purpose="", system="", data="Hi"), "no-such-model")
    assert (raised.value.is_final, raised.value.is_transient) == (False, False)
