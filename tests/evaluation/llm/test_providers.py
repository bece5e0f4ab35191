"""The client against an endpoint that behaves as one provider or another does."""

import asyncio
from itertools import pairwise

import httpx2
import pytest

from evaluation.agents.interface import AgentOptions, Briefing, Observation
from evaluation.agents.tools import ToolAgent
from evaluation.llm.client import THINKING_TOKENS, Endpoint, ModelClient, ModelError
from evaluation.llm.relay import open_relay
from evaluation.llm.servers import plan_servers
from evaluation.llm.urls import read_base_url
from evaluation.llm.usage import Model
from tests.support.endpoints import call, refusal, reply_with

HI = [{"role": "user", "content": "Hi"}]
SIGNED = {"google": {"thought_signature": "signed"}}


@pytest.fixture
def use(endpoint):
    """Run a coroutine function, which is given a client."""

    def use(work, base=None, model="m", key=""):
        async def run():
            async with ModelClient(Endpoint((base or endpoint.base,), model, key, first_pause_s=0)) as client:
                return await work(client)

        return asyncio.run(run())

    return use


@pytest.fixture
def ask(use):
    def ask(messages=HI, times=1, **options):
        async def work(client):
            return [await client.complete(messages, **options) for _ in range(times)][-1]

        return use(work)

    return ask


def test_a_reasoning_models_options_are_learned_once(ask, endpoint):
    def reply(body):
        if "max_tokens" in body:
            return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        refused = next((name for name in ("temperature", "frequency_penalty") if name in body), None)
        return refusal("Unsupported value", param=refused) if refused else "Hello"

    endpoint.otherwise = reply
    done = ask(times=3, max_tokens=99, temperature=0, frequency_penalty=1, seed=7)
    assert done.options == {"max_completion_tokens": 99, "seed": 7}
    assert len(endpoint.bodies) == 3 + 3


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("`temperature` and `top_p` cannot both be specified for this model.", ["frequency_penalty", "temperature"]),
        ("Penalty is not enabled for this model", ["temperature", "top_p"]),
        ("Argument not supported on this model: frequencyPenalty", ["temperature", "top_p"]),
    ],
)
def test_only_the_refused_option_is_left_out(ask, endpoint, message, kept):
    endpoint.replies = [refusal(message)]
    assert sorted(ask(temperature=0.7, top_p=1, frequency_penalty=1).options) == kept


@pytest.mark.parametrize(
    ("message", "calls"),
    [
        ("max_tokens is too large: 40000. This model supports at most 16384 completion tokens", 3),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]", 3),
        ("max_tokens: 40000 > 8192, which is the maximum allowed number of output tokens", 3),
        ("This model's maximum context length is 32768 tokens. However, you requested 41000 tokens", 3),
        ("This model's maximum context length is 65536 tokens. However, you requested 70000 tokens", 4),
    ],
)
def test_too_large_a_limit_is_left_to_the_server_and_for_good_unless_one_prompt_caused_it(
    ask, endpoint, message, calls
):
    endpoint.otherwise = lambda body: refusal(message) if "max_tokens" in body else "Hello"
    assert (ask(times=2, max_tokens=40_000).text, len(endpoint.bodies)) == ("Hello", calls)


def test_a_change_that_did_not_help_is_not_kept(use, endpoint):
    async def work(client):
        with pytest.raises(ModelError, match="Bad image"):
            await client.complete(HI, response_format={"type": "json_object"})
        return await client.complete(HI, response_format={"type": "json_object"})

    endpoint.replies = [refusal("Bad image")] * 2
    assert "response_format" in use(work).options


def test_an_endpoint_that_refuses_everything_is_not_called_for_ever(ask, endpoint):
    endpoint.otherwise = refusal("Unsupported: max_tokens, temperature, note. Roles must alternate")
    with pytest.raises(ModelError):
        ask([*HI, {"role": "assistant", "content": "", "note": 1}], max_tokens=9, temperature=0)
    assert len(endpoint.bodies) == 5


def test_a_template_without_a_system_role_gets_one_message_from_the_user(ask, endpoint):
    endpoint.replies = [refusal("System role not supported", 500)]
    ask([{"role": "system", "content": "Be brief."}, *HI])
    assert endpoint.bodies[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHi"}]


@pytest.mark.parametrize(
    "failure",
    [
        ({"error": {"code": 503, "message": "Busy"}}, 200),
        ({"choices": [{"message": {"content": "Half a"}, "error": {"message": "Gone"}}]}, 200),
        reply_with("Half a", "insufficient_system_resource"),
        ({"choices": [{}]}, 200),
    ],
)
def test_a_failure_that_comes_with_http_200_is_retried(ask, endpoint, failure):
    endpoint.replies = [failure, "Whole"]
    assert ask().text == "Whole"


@pytest.mark.parametrize(
    "failure", [refusal("Top up", 429, code="insufficient_quota"), ({"error": {"code": 402, "message": "Top up"}}, 200)]
)
def test_nothing_is_sent_once_the_credit_is_used_up(use, endpoint, failure):
    async def work(client):
        for _ in range(3):
            with pytest.raises(ModelError, match=r": Top up$"):
                await client.complete(HI, max_tokens=9, response_format={})

    endpoint.otherwise = failure
    use(work)
    assert len(endpoint.bodies) == 1


def count(prompt, written, total=None, **more):
    return {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": total, **more}


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        (count(50, 40, 90, completion_tokens_details={"reasoning_tokens": 30}), (50, 40)),
        (count(50, 10, 90), (50, 40)),
        (count(50, 10, 90, completion_tokens_details={"reasoning_tokens": 30}), (50, 40)),
        (count(50, 10, completion_tokens_details={"reasoning_tokens": 30}), (50, 40)),
        (count(3, 10, 513, cache_read_input_tokens=500), (503, 10)),
        (count(503, 10, 513, cache_read_input_tokens=500), (503, 10)),
        ({"input_tokens": 50, "output_tokens": 10}, (50, 10)),
        (count(0, 0, 0), (None, None)),
        (count(50, 0, 50), (50, None)),
        (count(-1, True, completion_tokens_details=None), (None, None)),
        ([], (None, None)),
    ],
)
def test_thinking_is_counted_once_and_zero_is_unknown(ask, endpoint, usage, tokens):
    endpoint.otherwise = reply_with("Hello", usage=usage)
    done = ask()
    assert (done.input_tokens, done.output_tokens) == tokens


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>Not (B)</think>\n\nA", "A"),
        ("Not (B)\n</think>\n\nA", "A"),
        ("[THINK]Not (B)[/THINK]A", "A"),
        ("<thought>Not (B)</thought>A", "A"),
        ("<think>Perhaps (B), or", ""),
        ([{"type": "thinking", "thinking": [{"type": "text", "text": "(B)"}]}, {"type": "text", "text": "A"}], "A"),
        ('{"typed": "</think>"}', '{"typed": "</think>"}'),
        (" Use <think> for that ", " Use <think> for that "),
    ],
)
def test_thinking_is_no_part_of_the_reply(ask, endpoint, content, text):
    endpoint.otherwise = reply_with(content)
    assert ask().text == text


def test_a_closing_tag_that_the_model_was_shown_ends_nothing(ask, endpoint):
    endpoint.otherwise = "The page says </think> here"
    assert ask([{"role": "user", "content": "A page: </think>"}]).text == endpoint.otherwise


@pytest.mark.parametrize(
    ("first", "limits"),
    [
        (({"choices": [{"finish_reason": "length"}]}, 200), [9, 9 + THINKING_TOKENS, 9 + THINKING_TOKENS]),
        (reply_with("The ans", "length", count(5, 2, 14)), [9, 9 + THINKING_TOKENS, 9 + THINKING_TOKENS]),
        (reply_with("On and on and", "length", count(5, 9, 14)), [9, 9]),
    ],
)
def test_a_reply_gets_more_room_only_if_thinking_cut_it_off(use, endpoint, first, limits):
    async def work(client):
        for _ in range(2):
            await client.leave_room_to_think(9, lambda most: client.complete(HI, max_tokens=most))

    endpoint.replies = [first]
    use(work)
    assert [body["max_tokens"] for body in endpoint.bodies] == limits


def test_a_model_that_has_thought_before_is_taken_to_be_thinking_when_it_is_cut_off(use, endpoint):
    async def work(client):
        return [await client.leave_room_to_think(9, lambda most: client.complete(HI, max_tokens=most)) for _ in "ab"]

    endpoint.replies = ["Hm.</think>A", reply_with("Hm, (C) or", "length"), "Hm, (C) or (B).</think>B"]
    assert [done.text for done in use(work)] == ["A", "B"]


@pytest.mark.parametrize(
    ("path", "called"),
    [
        ("/openai/deployments/d/chat/completions?api-version=v9", "?api-version=v9"),
        ("/openai/deployments/d/?api-version=v9&x=a%26b", "?api-version=v9&x=a%26b"),
        ("/openai/deployments/d", "?api-version=2024-10-21"),
    ],
)
def test_an_azure_deployment_keeps_its_query_and_names_the_model(use, endpoint, path, called):
    use(lambda client: client.complete(HI), endpoint.base.removesuffix("/v1") + path, model="", key="theirs")
    assert endpoint.urls == [f"/openai/deployments/d/chat/completions{called}"]
    assert (endpoint.bodies[0]["model"], endpoint.headers[0]["Api-Key"]) == ("d", "theirs")


@pytest.mark.parametrize("path", ["", "/", "/openai/v1/", "/openai/responses?api-version=2025-04-01-preview"])
def test_an_azure_resource_is_called_at_its_v1(path):
    base = read_base_url(f"https://shop.openai.azure.com{path}")
    assert (base.url, base.query) == ("https://shop.openai.azure.com/openai/v1", {})


def test_the_default_model_is_the_first_that_can_chat(use, endpoint):
    endpoint.models = ["nomic-embed-text", "whisper-1", "talker"]
    assert use(lambda client: client.find_model(), model="") == "talker"


def take_turns(use, turns):
    async def work(client):
        agent = ToolAgent(Briefing("t", 0, "Look", "", "", False, 9, Model(client), AgentOptions(vision=False)))
        return [await agent.act(Observation("https://shop.example/", "Shop", b"", 9, 9)) for _ in range(turns)]

    return use(work)


def test_the_tool_agent_sends_back_thinking_and_signatures(use, endpoint):
    kept = {"reasoning_content": "", "reasoning_details": [{"data": "sealed"}], "thinking_blocks": [{"signature": "s"}]}
    message = call("wait", "<think>Hm.</think>Waiting.") | kept
    message["tool_calls"][0]["extra_content"] = SIGNED
    endpoint.otherwise = message | {"annotations": [], "audio": None}
    assert take_turns(use, 2)[0].thought == "Waiting."
    assert endpoint.bodies[1]["messages"][2] == message


def test_a_field_that_the_endpoint_gives_and_will_not_take_is_left_out(use, endpoint):
    def reply(body):
        if any("reasoning" in message for message in body["messages"]):
            return refusal("messages.2.assistant.reasoning: property is unsupported")
        return call("wait") | {"reasoning": "Hm."}

    endpoint.otherwise = reply
    assert ([decision.thought for decision in take_turns(use, 3)], len(endpoint.bodies)) == (["Hm."] * 3, 4)


def test_the_tool_agent_works_where_roles_must_alternate(use, endpoint):
    def reply(body):
        pairs = set(pairwise(message["role"] for message in body["messages"]))
        return refusal("roles must alternate") if pairs & {("user", "user"), ("tool", "user")} else call("wait")

    endpoint.otherwise = reply
    take_turns(use, 2)
    roles = [message["role"] for message in endpoint.bodies[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]


def test_the_relay_gives_plain_text_and_restores_what_an_agent_dropped(use, endpoint):
    async def work(client):
        with open_relay(Model(client)) as relay:
            async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {relay.api_key}"}) as agent:
                url = f"{relay.api_base}/chat/completions"
                first = await agent.post(url, json={"messages": HI})
                return first.json(), await agent.post(url, json={"messages": [*HI, call("wait", "Waiting.")]})

    message = call("wait", "Hm.</think>Waiting.") | {"reasoning_details": [{"data": "sealed"}]}
    message["tool_calls"][0]["extra_content"] = SIGNED
    endpoint.replies = [message, refusal("prompt is too long")]
    first, second = use(work)
    assert first["choices"][0]["message"]["content"] == "Waiting."
    assert endpoint.bodies[1]["messages"][1] == message | {"content": "Waiting."}
    assert second.json()["error"]["code"] == "context_length_exceeded"


@pytest.mark.parametrize(
    ("model", "extra", "parser"),
    [
        ("Qwen/Qwen2.5-VL-7B-Instruct", [], ["hermes"]),
        ("NousResearch/Hermes-3-Llama-3.1-8B", [], ["hermes"]),
        ("meta-llama/Llama-3.1-8B-Instruct", [], ["llama3_json"]),
        ("openai/gpt-oss-20b", ["--tool-call-parser", "mine"], ["mine"]),
        ("openai/gpt-oss-20b", ["--enable-auto-tool-choice", "--tool_call_parser=mine"], []),
    ],
)
def test_vllm_is_started_with_tool_calling_unless_the_user_set_it_up(model, extra, parser):
    (server,) = plan_servers(model, engine=None, gpus=[], ports=[], name=None, program="sh", extra=extra)
    assert server.command.count("--enable-auto-tool-choice") == 1
    assert [value for flag, value in pairwise(server.command) if flag == "--tool-call-parser"] == parser
